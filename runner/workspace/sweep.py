"""One walk over a checkout, for what git's own commands leave different from a fresh clone."""

import os
from collections.abc import Iterator
from pathlib import Path

from runner.core.files import remove

ATTRIBUTES = ".gitattributes"
# uv builds a project again only when one of these is newer than its last build, as each is in a fresh clone.
KEYS_OF_BUILDS = ("pyproject.toml", "setup.py", "setup.cfg")
_DEEPEST = 200  # folders, and bytes of a path; only what has run wild under `cache` goes further
_LONGEST = 3500
_NOTED = {os.fsencode(name) for name in (ATTRIBUTES, *KEYS_OF_BUILDS)}


def sweep(folder: bytes, depth: int = 0) -> Iterator[Path]:
    """Remove what `git clean` overlooks: sockets, pipes and nested `.git`. Yields the files named above."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name == b".git":
                if depth:
                    remove(Path(os.fsdecode(entry.path)))
            elif entry.is_file(follow_symlinks=False):
                if entry.name in _NOTED:
                    yield Path(os.fsdecode(entry.path))
            elif entry.is_dir(follow_symlinks=False) and depth < _DEEPEST and len(entry.path) < _LONGEST:
                yield from sweep(entry.path, depth + 1)
            elif not entry.is_symlink():
                remove(Path(os.fsdecode(entry.path)))
