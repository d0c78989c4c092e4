"""Going on with a run that has waited."""

from dataclasses import replace

from runner.core.git.state import State, transact
from runner.core.project.project import Project
from runner.workflows.lifecycle.waiting import Items
from runner.workflows.store import runs
from runner.workflows.store.folder import Journal
from runner.workflows.store.runs import Run, Status


def take(project: Project, run: Run, journal: Journal) -> None:
    """End the waits whose items are no longer open. Any other task that waits is looked at again."""
    _forget_ended_children(project, run)
    waits = {key: progress for key, progress in journal.tasks.items() if progress.status == Status.WAITING}
    items = Items(project)
    for key, progress in waits.items():
        if not progress.item:
            journal.note(key, replace(progress, status=Status.RETRYING, attempts=max(0, progress.attempts - 1)))
            continue
        from runner.workflows.tasks.backlog import verdict

        result = verdict(items, progress.item, progress.waits_for_merge)
        if result.status == Status.WAITING:
            continue
        status = result.status
        if result.permanent:  # so that its fallbacks have their turn
            status = Status.RETRYING
        journal.note(key, replace(progress, status=status, reason=result.reason, permanent=result.permanent))


def _forget_ended_children(project: Project, owned: Run) -> None:
    """So that their end wakes the run only once."""

    def change(state: State) -> None:
        run = runs.get(state, owned.id)
        children = runs.unfinished_children(state, run)
        if children != run.children:
            runs.put(state, replace(run, children=children))

    if owned.children:
        transact(project.repo, f"go on with {owned.workflow} {owned.id}", change)
