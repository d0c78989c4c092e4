"""A wake that the scheduler owes. One process at most waits for the lock with it."""

import time
from collections.abc import Iterator
from contextlib import ExitStack

from runner.core import locks
from runner.core.errors import SetupError, Unavailable
from runner.core.git.repo import Repo
from runner.core.project import disk_alarm
from runner.core.project.project import Project, open_project
from runner.loop.records import journal, lockfile
from runner.loop.records.cost import CostMeter
from runner.loop.wake.run import run_loop
from runner.loop.wake.wake import WakeOptions
from runner.stable import edits
from runner.stable.branch import Stable

HOUR = 3600
_RESTS: dict[int | None, int] = {
    0: 0,
    130: 0,
    Unavailable.exit_code: 600,
}  # seconds after a wake, by its exit code; after any other, an hour
_AFTER_A_CRASH = 60


def wakes(repo: Repo, here: bool, options: WakeOptions) -> Iterator[str]:
    """Yields each one's summary. With `schedule: continuous`, one follows another while items are ready."""
    with ExitStack() as waiting:
        with disk_alarm.watching(open_project(repo, here)):
            is_the_waiter = waiting.enter_context(locks.held(journal.waiter_lock(repo), patience=0.5))
        if not is_the_waiter or not journal.owed(repo):
            return

        def begun() -> None:
            journal.clear_owed(repo)
            waiting.close()

        try:
            yield run_loop(repo, here, True, options, begun)
        except SetupError as error:
            journal.end(repo, error.message, error.exit_code)
            begun()
            raise
    while True:
        project = open_project(repo, here)
        if project.config.schedule != "continuous" or not goes_on(project):
            return
        yield run_loop(repo, here, False, options)


def goes_on(project: Project) -> bool:
    """Should a continuous loop start now? It wakes hourly in any case, to sync and to ask for ideas."""
    if journal.paused(project.repo) or not CostMeter(project).allows():
        return False
    holder = lockfile.holder(project.repo)
    if holder and holder.alive(project.config.lock_stale_after):
        return False
    last = journal.last(project.repo) or journal.WakeRecord()
    if last.ended_at is None:
        return abs(time.time() - last.started_at) > _AFTER_A_CRASH
    rested = abs(time.time() - last.ended_at)  # the clock may have gone back since
    if rested < _RESTS.get(last.exit_code, HOUR):
        return False
    try:
        return rested > HOUR or bool(edits.live(Stable(project)).ready())
    except SetupError:
        return True  # the wake will say what is wrong
