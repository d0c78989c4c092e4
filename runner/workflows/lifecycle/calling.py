"""One run calling another workflow, and waiting for its result."""

import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from runner.core.errors import Interrupted, SetupError
from runner.core.git.state import State
from runner.core.project.project import Project, open_project
from runner.workflows.checkout.run_checkout import require_commit
from runner.workflows.lifecycle import waiting
from runner.workflows.lifecycle.create_run import Firing, fire, on_commit
from runner.workflows.loading.catalog import WorkflowFile
from runner.workflows.store import runs
from runner.workflows.store.causes import Cause
from runner.workflows.store.runs import Run, Status

LOOK_AGAIN = 0.2
Advance = Callable[[str], Run | None]  # takes the run of this id as far as it can go, unless another process has it


@dataclass(frozen=True)
class Call:
    caller: str  # a run's id
    workflow_file: WorkflowFile
    given: Mapping[str, Any]
    key: str
    change: dict[str, Any] | None = None  # the event of a commit to run it on, in place of the caller's


def definitions_for(project: Project, caller: Run) -> Project:
    """A called workflow's file comes from its caller's commit; but no other branch gives a trigger its definitions."""
    place = caller.place
    if place.commit:
        require_commit(project, place.commit)
        is_off_base = place.source and not project.repo.contains(place.source, place.commit)
        return replace(project, source=place.source if is_off_base else place.commit, here=False)
    *_, first = _callers(State(project.repo), caller)
    return open_project(project.repo, here=first.cause.kind == "manual" or project.here, or_last_good=True)


def call(state: State, project: Project, called: Call) -> Run:
    caller = runs.get(state, called.caller)
    name = called.workflow_file.name
    under_way = [run.workflow for run in _callers(state, caller)]
    if name in under_way:
        path = " -> ".join([*reversed(under_way), name])
        raise SetupError(f"{name} would wait for itself: {path}", "take one of these calls out")
    cause = Cause(
        "manual",
        f"by {caller.workflow}, run {caller.id}",
        slot=caller.cause.slot,
        event=caller.cause.event,
        withheld=caller.cause.withheld,
        caller=caller.id,
        has_foreign_caller=caller.cause.foreign,
    )
    firing = Firing(cause, called.key, called.given, replace(caller.chain, free=True))
    if called.change:
        firing = on_commit(firing, called.workflow_file, called.change)
    run = fire(state, project, called.workflow_file, firing)
    if not run.status.over and run.id not in caller.children:
        runs.put(state, replace(caller, children=(*runs.unfinished_children(state, caller), run.id)))
    return run


def _callers(state: State, run: Run) -> Iterator[Run]:
    """The run, the one that called it, and so on."""
    yield run
    if run.cause.caller:
        yield from _callers(state, runs.get(state, run.cause.caller))


def see_through(
    project: Project, run_id: str, advance: Advance, stop: threading.Event, until: Callable[[Run], bool]
) -> Run:
    """Execute the run, and any that it waits behind or for; or wait while another process does."""
    while True:
        state = State(project.repo)
        run = runs.get(state, run_id)
        if run.status.over or until(run):
            return run
        if stop.is_set() and not run.cancelled_by:
            raise Interrupted("stopped")
        due = _next_due(state, project, run)
        has_advanced = due is not None and advance(due.id) is not None
        if not has_advanced and stop.wait(LOOK_AGAIN):
            raise Interrupted("stopped")


def _next_due(state: State, project: Project, run: Run) -> Run | None:
    queue = runs.lane(state, run.lane)
    if run.id not in runs.may_start(queue):
        run = runs.get(state, next(iter(queue), run.id))
    if runs.is_elsewhere(project.repo, run):
        return None
    if waiting.is_due(state, run, waiting.Items(project)):
        return run
    for child in runs.unfinished_children(state, run):
        return _next_due(state, project, runs.get(state, child))
    return None


def rests(state: State, run: Run) -> bool:
    """Does it wait for long, itself or behind another? That needs no process."""
    queue = runs.lane(state, run.lane)
    if run.id not in runs.may_start(queue):
        run = runs.get(state, next(iter(queue), run.id))
    if run.cancelled_by:
        return False
    return run.status == Status.WAITING or (run.status == Status.RETRYING and not waiting.is_due_soon(run))
