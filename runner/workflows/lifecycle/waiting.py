"""Runs that wait with no process: for an item, an approval or another run, or for their next try."""

import time
from collections.abc import Callable

from runner.backlog.backlog import Backlog
from runner.backlog.item import OPEN
from runner.core.git.state import State
from runner.core.project.project import Project
from runner.workflows.store import approvals, runs
from runner.workflows.store.runs import Run, Status

WORTH_WAITING = 300  # seconds; a run whose next try is further off is left to a later tick


def live_backlog(project: Project) -> Backlog:
    from runner.stable import edits
    from runner.stable.branch import Stable

    return edits.live(Stable(project))


def is_due(state: State, run: Run, backlog: Callable[[], Backlog]) -> bool:
    """Would an owner have anything to do?"""
    if run.status.over:
        return False
    if run.cancelled_by:
        return True
    if run.status == Status.RETRYING:
        return run.wake_at <= time.time()
    if run.status == Status.WAITING:
        return _has_news(state, run) or has_verdict(run, backlog)
    return True


def has_verdict(run: Run, backlog: Callable[[], Backlog]) -> bool:
    """Has an item that it waits for been closed? Nothing else ends a wait while the state stays the same."""
    return any(not _is_open(backlog(), item_id) for item_id in run.waits_for)


def is_due_soon(run: Run) -> bool:
    return run.status == Status.RETRYING and run.wake_at < time.time() + WORTH_WAITING


def _has_news(state: State, run: Run) -> bool:
    if runs.unfinished_children(state, run) != run.children:
        return True
    return any(approval.by and not approval.is_used for approval in approvals.of_run(state, run.id).values())


def _is_open(backlog: Backlog, item_id: str) -> bool:
    return item_id in backlog.items and backlog.items[item_id].status == OPEN
