"""Naming a job. A new job ends any other of its name, so only a dead coordinator's replacement may repeat one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

from runner.core import locks
from runner.core.git.repo import Repo
from runner.core.git.state import digest
from runner.loop.records.job_refs import clone_id, job_lock


@dataclass(frozen=True)
class JobName:
    label: str  # for people
    key: str


def of_task(repo: Repo, label: str) -> JobName:
    """In one clone, only the holder of a run's lock sends its tasks. Another clone may have a run of the same id."""
    return JobName(label, f"{clone_id(repo)}-{digest(label)}")


@contextmanager
def of_agent(repo: Repo, label: str) -> Iterator[JobName]:
    """The first name for `label` that no live ua of this clone has: two may plan at once, or resolve one merge."""
    for number in count(1):
        slot = digest(label, number)
        with locks.held(job_lock(repo, slot)) as mine:
            if mine:
                job_lock(repo, slot).touch()  # or a wake may remove it as old
                yield JobName(label, f"{clone_id(repo)}-{slot}")
                return
