"""Writing notes into an Obsidian vault.

Each note carries a hash of the rest of itself. So ua knows which notes it wrote, and whether a person has edited one.
"""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from runner.core import files
from runner.core.errors import SetupError
from runner.core.formats.text import printable

_BATCH = 200  # notes; few enough that they are written just after they were checked for a person's edits
_OPENING = b"---\n"
_HASH_HEADER = re.compile(rb"\A---\nua_hash: \"(\w+)\"\n")


@dataclass
class Exported:
    written: int = 0
    unchanged: int = 0
    kept: list[str] = field(default_factory=list)  # because they are a person's, or a person has edited them


def export(vault: Path, notes: Iterable[tuple[str, str]]) -> Exported:
    """Each note is its name in the vault, without `.md`, and its text, which starts with front matter."""
    if vault.exists() and not vault.is_dir():
        raise SetupError(f"{vault} is not a folder", "name a vault, or a folder in one")
    exported = Exported()
    to_write: dict[Path, bytes] = {}
    for name, text in notes:
        path = vault / f"{name}.md"
        old = _existing(path)
        new = _with_hash(text)
        if old == new:
            exported.unchanged += 1
        elif _may_replace(path, old):
            to_write[path] = new
            exported.written += 1
        else:
            exported.kept.append(f"{name}.md")
        if len(to_write) == _BATCH:
            files.replace_all(to_write)
            to_write.clear()
    files.replace_all(to_write)
    return exported


def _existing(path: Path) -> bytes | None:
    """A folder in a note's place counts as a note without a hash, so that it is kept."""
    try:
        return files.read(path)
    except IsADirectoryError:
        return b""


def _with_hash(text: str) -> bytes:
    """The hash becomes the first property of the front matter."""
    rest = printable(text).encode().removeprefix(_OPENING)
    return _OPENING + b'ua_hash: "%b"\n' % _hash(rest) + rest


def _may_replace(path: Path, old: bytes | None) -> bool:
    if path.is_symlink():
        return False
    return old is None or _is_untouched(old)


def _is_untouched(note: bytes) -> bool:
    header = _HASH_HEADER.match(note)
    if not header:
        return False
    return header[1] == _hash(note[header.end() :])


def _hash(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest()[:16].encode()
