"""One notification for a full disk, on which ua cannot write down that it has sent one.

So the record is the sticky bit of ua's private folder: setting it takes no block and no inode, and on a folder
that only its owner may enter it has no other effect.
"""

import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from runner.core.errors import UaError
from runner.core.git.repo import Repo
from runner.core.project import disk
from runner.core.project.notify import notify
from runner.core.project.project import Project


@contextmanager
def watching(project: Project) -> Iterator[None]:
    try:
        with disk.explaining(project.repo):
            yield
    except disk.DiskFull as error:
        with suppress(UaError, OSError):  # which must not hide the cause
            if not _was_told(project.repo) and notify(project, f"ua has stopped: {error.told}."):
                _record(project.repo, was_told=True)
        raise


def settle(repo: Repo) -> None:
    """Work has been done again, so the next full disk is news."""
    with suppress(disk.DiskFull, OSError):
        if _was_told(repo):
            disk.check_room(repo)
            _record(repo, was_told=False)


def settle_after_firing(project: Project) -> None:
    """A firing writes so little that it does not show whether a wake of the loop would fit."""
    if not _was_told(project.repo):
        return
    if not project.config.agent or not disk.tight_folders(project.repo):
        settle(project.repo)


def _was_told(repo: Repo) -> bool:
    return bool(repo.private.stat().st_mode & stat.S_ISVTX)


def _record(repo: Repo, was_told: bool) -> None:
    mode = stat.S_IMODE(repo.private.stat().st_mode) & ~stat.S_ISVTX
    if was_told:
        mode |= stat.S_ISVTX
    repo.private.chmod(mode)
