"""Runs that wait with no process: for an item, an approval or another run, or for their next try."""

import time
from functools import cached_property
from typing import TYPE_CHECKING

from runner.backlog import filing
from runner.backlog.backlog import Backlog
from runner.backlog.item import DONE, OPEN, Item
from runner.core.git.state import State
from runner.core.project.project import Project
from runner.workflows.store import approvals, runs
from runner.workflows.store.runs import Run, Status

if TYPE_CHECKING:
    from runner.stable.branch import Stable

WORTH_WAITING = 300  # seconds; a run whose next try is further off is left to a later tick


class Items:
    """What has become of the backlog's items. Nothing is read before it is asked for."""

    def __init__(self, project: Project) -> None:
        self._project = project

    @cached_property
    def _stable(self) -> "Stable":
        from runner.stable.branch import Stable

        return Stable(self._project)

    @cached_property
    def _backlog(self) -> Backlog:
        from runner.stable import edits

        return edits.live(self._stable)

    @cached_property
    def _unmerged(self) -> set[str | None]:
        from runner.review.pending import pending

        return {change.item_id for change in pending(self._stable).changes}

    def get(self, item_id: str) -> Item | None:
        return self._backlog.items.get(item_id)

    def awaits_merge(self, item: Item) -> bool:
        """The code of an item that was split is in its parts."""
        parts = [self._backlog[part] for part in filing.filed_parts(self._backlog, item.id)]
        return item.id in self._unmerged or any(map(self.awaits_merge, parts))

    def is_under_way(self, item_id: str, until_merged: bool) -> bool:
        item = self.get(item_id)
        if item and item.status == DONE:
            return until_merged and self.awaits_merge(item)
        return item is not None and item.status == OPEN


def is_due(state: State, run: Run, items: Items) -> bool:
    """Would an owner have anything to do?"""
    if run.status.over:
        return False
    if run.cancelled_by:
        return True
    if run.status == Status.RETRYING:
        return run.wake_at <= time.time()
    if run.status == Status.WAITING:
        return _has_news(state, run) or has_verdict(run, items)
    return True


def has_verdict(run: Run, items: Items) -> bool:
    """Has an item that it waits for been closed? Nothing else ends a wait while the state stays the same."""
    waits = [task for task in run.tasks.values() if task.item and task.status == Status.WAITING]
    return any(not items.is_under_way(task.item, task.waits_for_merge) for task in waits)


def is_due_soon(run: Run) -> bool:
    return run.status == Status.RETRYING and run.wake_at < time.time() + WORTH_WAITING


def _has_news(state: State, run: Run) -> bool:
    if runs.unfinished_children(state, run) != run.children:
        return True
    return any((one.by or one.is_too_late) and not one.is_used for one in approvals.of_run(state, run.id).values())
