"""Locks that end with their process. Their files are never deleted while in use, which would admit a second holder."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def held(path: Path, patience: float = 0) -> Iterator[bool]:
    """Yields whether the lock was had within `patience` seconds."""
    from filelock import FileLock, Timeout

    with ExitStack() as stack:
        mine = False
        with suppress(Timeout):
            mine = bool(stack.enter_context(FileLock(path).acquire(timeout=patience, poll_interval=0.003)))
        yield mine


def is_held(path: Path) -> bool:
    if not path.exists():
        return False
    with held(path) as mine:
        return not mine
