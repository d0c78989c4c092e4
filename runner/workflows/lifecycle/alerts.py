"""Telling people that a workflow fails, that it works again, or that it has not succeeded for too long."""

import time
from dataclasses import replace

from runner.core.formats.clock import span
from runner.core.formats.text import count
from runner.core.git.state import State, transact
from runner.core.project import notify
from runner.core.project.project import Project
from runner.workflows.definition.model import Workflow
from runner.workflows.lifecycle import approving
from runner.workflows.lifecycle.approving import Request
from runner.workflows.store import approvals, runs, workflow_state
from runner.workflows.store.approvals import Approval
from runner.workflows.store.folder import RunFolder
from runner.workflows.store.runs import Run, Status

_REMIND_AFTER = 24 * 3600
_QUOTED_LINES = 15
_QUOTED_BYTES = 1500


def tell_of_end(project: Project, run: Run, wanted: bool | None = None) -> None:
    """`wanted` is the workflow's `on_error.notify`. Whoever starts a run by hand sees its result anyway."""
    if run.status == Status.SUCCESS:
        _tell_of_recovery(project, run)
    if run.status != Status.FAILED or wanted is False:
        return
    if wanted:
        notify.notify_once(project, _failing(run.workflow), _failure(project, run), occasion=f"{run.id} {run.turn}")
    elif run.cause.kind != "manual":
        notify.notify_once(project, _failing(run.workflow), _failure(project, run))


def tell_of_cut_chain(project: Project, run: Run) -> None:
    """Once, until the workflow has succeeded again."""
    news = (
        f"{run.workflow} did not run: {run.reason}. Start it with `ua workflow run`, or call it from a `workflow` task."
    )
    notify.notify_once(project, _cut_off(run.workflow), news)


def watch_approvals(project: Project) -> None:
    """For each tick: remind people of each that has waited for a day, and wake the runs of those that are too late."""
    for request in approving.requests(State(project.repo)):
        approval = request.approval
        is_overdue = time.time() - (approval.told_at or request.run.created_at) >= _REMIND_AFTER
        if approval.is_too_late:
            _update(project, request, replace(approval, is_expired=True))
        elif is_overdue and _update(project, request, replace(approval, told_at=time.time())):
            notify.notify(project, _reminder(project, request))


def _update(project: Project, request: Request, approval: Approval) -> bool:
    """False if someone else has changed it meanwhile."""

    def change(state: State) -> bool:
        is_unchanged = approvals.of_run(state, request.run.id).get(request.task) == request.approval
        if is_unchanged:
            approvals.put(state, request.run.id, request.task, approval)
        return is_unchanged

    return transact(project.repo, f"watch the approval of {request.run.id}", change)


def _reminder(project: Project, request: Request) -> str:
    run = request.run
    news = f"{run.workflow} still waits for approval, after {span(time.time() - run.created_at)}"
    behind = sum(waits for other, waits in runs.lane(State(project.repo), run.lane).items() if other != run.id)
    if behind:
        news += f", and holds back {count(behind, 'later run')}"
    choices = f"To go on: ua workflow approve {run.id}. To end it: ua workflow cancel {run.id}"
    return "\n".join(filter(None, [f"{news}.", request.message, choices]))


def _failure(project: Project, run: Run) -> str:
    lines = [f"{run.workflow} failed: {run.reason}"]
    if run.failed_task:
        output = RunFolder(project.repo, run.id).log(run.failed_task, _QUOTED_BYTES)  # a log is masked as it is written
        lines += [f"| {line}" for line in output.strip().splitlines()[-_QUOTED_LINES:]]
    lines.append(f"See `ua workflow logs {run.id}`.")
    return "\n".join(lines)


def _tell_of_recovery(project: Project, run: Run) -> None:
    topics = [_failing(run.workflow), _overdue(run.workflow)]
    notify.settled(project, _cut_off(run.workflow))
    notify.notify_of_recovery(project, topics, f"{run.workflow} works again: run {run.id} succeeded.")


def watch(project: Project, workflow: Workflow) -> None:
    """For each tick. A workflow that has never succeeded counts from the first."""

    def begin(state: State) -> None:
        known = workflow_state.get(state, workflow.name)
        if not known.quiet_since or known.quiet_since > time.time() + (workflow.alert_after or 0):
            workflow_state.put(state, replace(known, quiet_since=_last_success(state, known.last) or time.time()))

    transact(project.repo, f"watch {workflow.name}", begin)
    state = State(project.repo)
    news = lateness(state, workflow)
    if news:
        since = workflow_state.get(state, workflow.name).quiet_since
        notify.notify_once(project, _overdue(workflow.name), f"{news}. See `ua routines`.", occasion=str(since))


def lateness(state: State, workflow: Workflow) -> str:
    """Words for it, if no run has succeeded within `alert_after`."""
    if not workflow.alert_after:
        return ""
    since = workflow_state.get(state, workflow.name).quiet_since
    if not since or time.time() - since <= workflow.alert_after:
        return ""
    return f"no run of {workflow.name} has succeeded for {span(time.time() - since)}"


def _last_success(state: State, newest: str) -> float | None:
    for run in runs.back_from(state, newest):
        if run.status == Status.SUCCESS and run.ended_at and run.ended_at <= time.time():
            return run.ended_at
    return None


def _failing(name: str) -> str:
    return f"failing: {name}"


def _overdue(name: str) -> str:
    return f"overdue: {name}"


def _cut_off(name: str) -> str:
    return f"cut off: {name}"
