"""Files that ship with ua, and writes that survive a kill."""

import os
import threading
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent


def shipped(folder: str) -> Path:
    """A top-level folder of the project. The wheel carries it inside the package."""
    inside = _PACKAGE / folder
    return inside if inside.is_dir() else _PACKAGE.parent / folder


def replace(path: Path, data: str | bytes) -> None:
    """Write `path` so that a reader sees the old content or the new, never half."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{os.getpid()}-{threading.get_native_id()}.tmp")
    try:
        draft.write_bytes(data.encode() if isinstance(data, str) else data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def add_lines(path: Path, *lines: str) -> None:
    """Add those that the file lacks."""
    present = (read(path) or b"").splitlines()
    if missing := [line.encode() for line in lines if line.encode() not in present]:
        replace(path, b"\n".join([*present, *missing, b""]))


def read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
