"""Files that ship with ua, and writes that survive a kill or a power cut."""

import errno
import fcntl
import os
import stat
import sys
import threading
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

PACKAGE = Path(__file__).parent.parent
_CANNOT_SYNC = (errno.EINVAL, errno.ENOTSUP, errno.EROFS)  # as some network and shared folders answer
_WORTH_THREADS = 20  # files
_SYNCS_AT_ONCE = 16
_DEEP = 300  # characters; macOS allows a path 1,024 bytes


def shipped(folder: str) -> Path:
    """A top-level folder of the project. The wheel carries it inside the package."""
    inside = PACKAGE / "shipped" / folder
    if inside.is_dir():
        return inside
    return PACKAGE.parent / folder


def replace(path: Path, data: str | bytes, mode: int | None = None, *, durable: bool = True) -> None:
    """Write `path` so that a reader sees the old content or the new, never half.

    It is on disk when this returns. A file that is not `durable`, such as a cache, may be empty after a power cut.
    """
    if isinstance(data, str):
        data = data.encode(errors="backslashreplace")
    replace_all({path: data}, mode, durable=durable)


def replace_all(contents: Mapping[Path, bytes], mode: int | None = None, *, durable: bool = True) -> None:
    """`replace` for each, with the waits for the disk shared."""
    folders = {path.parent for path in contents}
    new_folders = [new for folder in folders for new in _make_folder(folder)]
    suffix = f".{os.getpid()}-{threading.get_native_id()}.tmp"
    drafts = {path: path.with_name(path.name + suffix) for path in contents}
    try:
        for path, draft in drafts.items():
            draft.write_bytes(contents[path])
            if mode:
                draft.chmod(mode)
        if durable:
            _sync_all(drafts.values())
        for path, draft in drafts.items():
            draft.replace(path)
    except BaseException:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
        raise
    if durable:
        _sync_all(sorted(folders | {new.parent for new in new_folders}, reverse=True))


def _make_folder(path: Path) -> list[Path]:
    """Returns the folders that were missing."""
    missing = list(takewhile(lambda folder: not folder.is_dir(), [path, *path.parents]))
    path.mkdir(parents=True, exist_ok=True)
    return missing


def _sync_all(paths: Collection[Path]) -> None:
    """`sync` for each. A file system answers many that come at once with one write of its journal."""
    if len(paths) < _WORTH_THREADS:
        for path in paths:
            sync(path)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_SYNCS_AT_ONCE) as threads:
        list(threads.map(sync, paths))  # which raises the first error


def sync(path: Path) -> bool:
    """Wait until a file's content, or a folder's list of names, is on disk. False if there is no such path."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except (FileNotFoundError, NotADirectoryError):
        return False
    try:
        _flush(descriptor)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:
            raise
    finally:
        os.close(descriptor)
    return True


def _flush(descriptor: int) -> None:
    if sys.platform == "darwin":  # where fsync stops at the disk's own cache
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def add_lines(path: Path, *lines: str) -> None:
    """Add those that the file lacks."""
    present = (read(path) or b"").splitlines()
    missing = [line.encode() for line in lines if line.encode() not in present]
    if missing:
        replace(path, b"\n".join([*present, *missing, b""]))


def stamp(path: Path) -> tuple[int, int] | None:
    """Changes when the file does."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_mtime_ns, status.st_size


def head(path: Path, size: int) -> bytes:
    """The first bytes of a file; none if it is missing."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        return file.read(min(size, path.stat().st_size + 1))
    return b""


def tail(path: Path, size: int) -> bytes:
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - size))
        return file.read(size)
    return b""


def read(path: Path) -> bytes | None:
    try:
        with path.open("rb", buffering=0) as file:
            return file.readall()
    except (FileNotFoundError, NotADirectoryError):
        return None


def remove(path: Path | str) -> None:
    """Delete a file or a folder, however deep it is, and even if a job made it read-only. No link is followed."""
    top = Path(path)
    if top.is_symlink() or not top.is_dir():
        top.unlink(missing_ok=True)
        return
    top.chmod(stat.S_IRWXU)
    folders = [top]
    for folder in folders:
        with suppress(FileNotFoundError):
            folders += _unlink_files(folder, top)
    for folder in reversed(folders):
        with suppress(FileNotFoundError):
            folder.rmdir()


def _unlink_files(folder: Path, top: Path) -> list[Path]:
    """Returns the folders in it. One whose path would grow too long for the system is moved up to `top`."""
    inner = []
    for entry in list(os.scandir(folder)):
        path = Path(entry.path)
        if not entry.is_dir(follow_symlinks=False):
            path.unlink(missing_ok=True)
            continue
        path.chmod(stat.S_IRWXU)
        is_deep = len(entry.path) - len(str(top)) > _DEEP
        inner.append(path.rename(top / os.urandom(8).hex()) if is_deep else path)
    return inner


def expand_home(text: str) -> Path:
    """As in a shell, a `~name` that is no user's stays as it is, where `Path.expanduser` would raise."""
    return Path(os.path.expanduser(text))  # noqa: PTH111
