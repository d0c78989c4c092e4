"""Keeping disk use bounded: what stays on this machine is removed once it is old."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from runner.core import files
from runner.core.git.repo import Repo

KEEP_DAYS = 30
_DAY = 86400
_NO_LIMIT = float("inf")


def expiry(repo: Repo) -> float:
    """The instant before which things have expired."""
    return _trusted_time(repo.private / "clock-readings") - KEEP_DAYS * _DAY


def _trusted_time(readings: Path) -> float:
    """What the clock said a day or more ago. One that has just leapt ahead would make everything look old."""
    now = time.time()
    stored = files.read(readings)
    try:
        older, newer = map(float, (stored or b"").split())
    except ValueError:
        older = newer = now if stored is None else 0
    if stored is None or abs(now - newer) >= _DAY:
        older = newer
        with suppress(OSError):  # a full disk is when tidying is needed most
            files.replace(readings, f"{older} {now}\n")
    return min(now, older)


def remove_old(
    paths: Iterable[Path], expiry: float, most_bytes: float = _NO_LIMIT, most_files: float = _NO_LIMIT
) -> None:
    """Remove the files or folders from before `expiry`, and the oldest of those past a limit."""
    with suppress(FileNotFoundError):  # another ua is doing the same
        newest_first = sorted(((_modified_at(path), path) for path in paths), reverse=True)
        total_bytes = 0
        for number, (modified_at, path) in enumerate(newest_first, 1):
            total_bytes += path.stat().st_size
            if modified_at < expiry or total_bytes > most_bytes or number > most_files:
                files.remove(path)


def _modified_at(path: Path) -> float:
    inside = path.iterdir() if path.is_dir() else ()
    return max(one.stat().st_mtime for one in (path, *inside))
