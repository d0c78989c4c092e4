"""Recording what an agent's call cost, also when the call has filled the disk.

The sum then waits in the name of an empty file that was made beforehand, since a rename takes no block and no inode.
"""

import threading
from pathlib import Path

from runner.core.git.repo import Repo
from runner.core.project import disk
from runner.loop.records import journal

_PREFIX = "unrecorded-cost-"
_RENAMING = threading.Lock()


def record(repo: Repo, cost: float, is_on_plan: bool) -> None:
    try:
        with disk.explaining(repo):
            journal.spend(repo, cost, is_on_plan)
    except disk.DiskFull:
        with _RENAMING:
            note, earlier = _find_note(repo)
            note.rename(_note_of(repo, earlier + cost))
        raise


def catch_up(repo: Repo) -> None:
    """Record the sum that waits, and have the file ready for the next one."""
    with _RENAMING:
        note, cost = _find_note(repo)
        if cost:
            journal.spend(repo, cost)
            note.rename(_note_of(repo, 0))
        else:
            note.touch()


def _find_note(repo: Repo) -> tuple[Path, float]:
    note = next(repo.private.glob(f"{_PREFIX}*"), _note_of(repo, 0))
    return note, float(note.name.removeprefix(_PREFIX))


def _note_of(repo: Repo, cost: float) -> Path:
    return repo.private / f"{_PREFIX}{cost:.6f}"
