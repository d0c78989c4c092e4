"""What a run's tasks have left that a tool can make again, such as `node_modules`."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from runner.core import files
from runner.core.git.command import Git

BYPRODUCTS = ("__pycache__", ".DS_Store")  # not even a later task misses these
_CACHE_SIGNATURE = b"Signature: 8a477f597d28d172789f06886806bc55"  # how a CACHEDIR.TAG starts


def untracked(repository: Path) -> list[Path]:
    """Ignored or not. A folder is listed as a whole unless git tracks something in it."""
    names = Git(repository).paths("ls-files", "--others", "--directory", "-z")
    return [repository / name for name in names]


def drop(paths: Iterable[Path]) -> list[Path]:
    """Remove what is rebuildable at or under these paths, and return it."""
    dropped = [found for path in paths for found in _find(path)]
    for path in dropped:
        files.remove(path)
    return dropped


def _find(path: Path) -> Iterator[Path]:
    if _is_rebuildable(path):
        yield path
    elif _is_folder(path) and not (path / ".git").exists():  # a repository that a task cloned may track such files
        for inner in path.iterdir():
            yield from _find(inner)


def _is_rebuildable(path: Path) -> bool:
    if path.name in (*BYPRODUCTS, "node_modules"):
        return True
    if not _is_folder(path):
        return False
    tag = path / "CACHEDIR.TAG"
    is_cache = tag.is_file() and files.head(tag, len(_CACHE_SIGNATURE)) == _CACHE_SIGNATURE
    return is_cache or (path / "pyvenv.cfg").is_file()


def holds_a_file(path: Path) -> bool:
    """Byproducts and empty folders do not count."""
    if path.name in BYPRODUCTS:
        return False
    if not _is_folder(path):
        return os.path.lexists(path)
    return any(holds_a_file(inner) for inner in path.iterdir())


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
