"""A person's yes to a run that waits for one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from runner.core import files
from runner.core.errors import UaError
from runner.core.formats.text import listing
from runner.core.git.state import State, digest
from runner.core.project import seen
from runner.core.project.project import Project
from runner.workflows.store import approvals, runs
from runner.workflows.store.approvals import Approval
from runner.workflows.store.causes import enclosing_run
from runner.workflows.store.folder import RunFolder
from runner.workflows.store.runs import Run, Status


class RequestChanged(UaError):
    pass


@dataclass(frozen=True)
class Request:
    run: Run
    task: str
    approval: Approval
    message: str  # whole, in the clone that has the run


def requests(state: State) -> Iterator[Request]:
    """All that wait for a person."""
    for run_id in approvals.run_ids(state):
        yield from _own_requests(state, runs.get(state, run_id))


def requests_of(state: State, run: Run) -> list[Request]:
    """The run's own, and those of the workflows that it has called."""
    found = list(_own_requests(state, run))
    for child in run.children:
        found += requests_of(state, runs.get(state, child))
    return found


def _own_requests(state: State, run: Run) -> Iterator[Request]:
    if run.status.over or run.cancelled_by:
        return
    for task, approval in approvals.asked_by(state, run.id).items():
        whole = files.read(RunFolder(state.repo, run.id).request_file(task))
        yield Request(run, task, approval, whole.decode() if whole else approval.message)


def version(asked: Iterable[Request]) -> str:
    return digest([(request.run.id, request.run.turn, request.task, request.message) for request in asked])


def approve(state: State, name: str, task: str = "", shown: str | None = None) -> list[Request]:
    """Gives each approval that the run waits for and that this person may give. Returns those.

    `shown` is the `version` of the run's requests that the person looked at.
    """
    if enclosing_run():
        raise UaError("a run cannot give an approval", "a person must run `ua workflow approve`")
    run = runs.get(state, name)
    asked = [request for request in requests_of(state, run) if task in ("", request.task)]
    if not asked:
        raise UaError(_why_nothing_is_asked(run, task), f"see `ua workflow logs {run.id}`")
    if shown not in (None, version(requests_of(state, run))):
        raise RequestChanged(f"run {run.id} asks for something else now, so nothing was approved", "look at it again")
    if any(request.approval.is_too_late for request in asked):
        raise UaError(f"the time for approving run {run.id} is over", "the next tick ends it; start another")
    actor = state.repo.actor
    allowed = [request for request in asked if request.approval.may_come_from(actor)]
    if not allowed:
        raise UaError(f"{actor} may not approve run {run.id}", f"ask {listing(asked[0].approval.approvers)}")
    for request in allowed:
        approvals.put(state, request.run.id, request.task, replace(request.approval, by=actor))
        _say_who_goes_on(state, runs.get(state, request.run.id), request.task)
    return allowed


def _say_who_goes_on(state: State, run: Run, task: str) -> None:
    """Another clone may be idle for long, and until then the run's record would say that it waits for approval."""
    if not run.clone or not runs.is_elsewhere(state.repo, run) or run.status != Status.WAITING:
        return
    tasks = dict(run.tasks)
    if task in tasks:
        tasks[task] = replace(tasks[task], reason=f"approved by {state.repo.actor}")
    reason = run.reason
    if not approvals.asked_by(state, run.id):
        reason = f"for the clone of {run.clone.name} to go on, since it is approved"
    runs.put(state, replace(run, tasks=tasks, reason=reason))


def _why_nothing_is_asked(run: Run, task: str) -> str:
    if run.status.over:
        because = f" ({run.reason})" if run.reason else ""
        return f"run {run.id} has already ended as {run.status}{because}"
    if run.cancelled_by:
        return f"run {run.id} is being cancelled by {run.cancelled_by}"
    if task:
        return f"run {run.id} waits for no approval at {task}"
    return f"run {run.id} waits for no approval"


def note_shown(project: Project, run: Run) -> None:
    """The person has seen what the run asks."""
    asked = requests_of(State(project.repo), run)
    if asked:
        seen.note(project.repo, {f"run/{run.id}": version(asked)})
