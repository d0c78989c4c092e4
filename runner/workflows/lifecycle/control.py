"""What people do to runs and workflows: fire, cancel, retry and mute. Each is a change for one transaction."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from runner.core.errors import SetupError, UaError
from runner.core.git import sharing
from runner.core.git.state import State
from runner.core.project.project import Project
from runner.workflows.definition.graph import Graph
from runner.workflows.lifecycle import checkouts, replacing, staleness, stored_inputs, transitions
from runner.workflows.lifecycle.create_run import Firing, conclude, fire, halt, on_commit
from runner.workflows.lifecycle.revision import revision_of
from runner.workflows.loading.catalog import WorkflowFile
from runner.workflows.store import events, runs, workflow_state
from runner.workflows.store.causes import Cause
from runner.workflows.store.folder import RunFolder
from runner.workflows.store.runs import Run, Status


@dataclass(frozen=True)
class ByHand:
    change: dict[str, Any] | None = None  # the event of the commit to run it on
    slot: str = ""  # the time that `{{date}}` gives
    as_trigger_would: bool = False  # a routine then gets the base's files
    force: bool = True


def fire_by_hand(
    state: State, project: Project, workflow_file: WorkflowFile, given: Mapping[str, Any], key: str, how: ByHand
) -> Run:
    for_date = f", for {how.slot[:10]}" if how.slot else ""
    firing = Firing(
        Cause("manual", f"by {project.repo.actor}{for_date}", slot=how.slot),
        key,
        offered=given,
        chain=events.enclosing_chain(state),
        is_trial=how.as_trigger_would and workflow_file.workflow.is_routine,
        may_go_back=how.force or bool(how.change),
    )
    if how.change:
        firing = on_commit(firing, workflow_file, how.change)
    return fire(state, project, workflow_file, firing)


def cancel(state: State, project: Project, name: str) -> Run:
    run = runs.ask_to_cancel(state, name, state.repo.actor)
    if run.status.over and run.status != Status.CANCELLED:
        raise UaError(f"run {run.id} has already ended as {run.status}", f"see `ua workflow logs {run.id}`")
    if runs.is_elsewhere(state.repo, run) and _needs_no_owner_to_end(state, project, run):
        return _end_as_cancelled(state, project, run)
    return run


def _needs_no_owner_to_end(state: State, project: Project, run: Run) -> bool:
    """It has no process to stop, and nothing to clean up."""
    if run.status != Status.WAITING or run.is_resumed:
        return False
    try:
        graph = Graph(revision_of(project, run).workflow)
    except SetupError:
        return False
    if graph.rollbacks or graph.finals:
        return False
    children = [runs.get(state, child) for child in runs.unfinished_children(state, run)]
    return all(_needs_no_owner_to_end(state, project, child) for child in children)


def _end_as_cancelled(state: State, project: Project, run: Run) -> Run:
    """Its own clone may be idle for days, and it would hold up its queue for as long."""
    for child in runs.unfinished_children(state, run):
        _end_as_cancelled(state, project, runs.get(state, child))
    tasks = {key: transitions.closed(progress) for key, progress in run.tasks.items()}
    return conclude(state, project, replace(run, status=Status.CANCELLED, reason=f"by {run.cancelled_by}", tasks=tasks))


def retry(state: State, project: Project, name: str, force: bool = False) -> Run:
    """Open a run again. What succeeded in it is not repeated."""
    run = runs.get(state, name)
    if run.status == Status.SUCCESS:
        hint = "start another with `ua workflow run`"
        raise UaError(f"run {run.id} succeeded, so nothing is left to retry", hint)
    if run.status == Status.RETRYING:
        return runs.put(state, replace(run, wake_at=0))
    if not run.status.over:
        return run
    return _reopen(state, project, run, force)


def _reopen(state: State, project: Project, run: Run, force: bool) -> Run:
    if run.cause.case:
        raise UaError(f"run {run.id} is a case's automation", f"run `ua case retry {run.cause.case.address}`")
    workflow_file = revision_of(project, run)
    skip = halt(state, project, workflow_file, Cause("manual"))
    if skip:
        raise UaError(f"{run.workflow} cannot run: {skip.reason}")
    if workflow_file.workflow.concurrency.overlap == "latest":
        replacing.require_latest(state, run)
    if not force:
        staleness.require_no_newer_success(state, run)
    checkouts.require_whole(state.repo, run)
    clone = _clone_for_retry(state, run)
    if clone and not sharing.is_this(state.repo, clone):  # any payload is there
        stored_inputs.require_accepted(run, workflow_file.workflow)
    else:
        stored_inputs.load(project, run, workflow_file.workflow)
    runs.enter(state, run, waits=workflow_file.workflow.concurrency.overlap != "allow")
    reopened = replace(
        run,
        status=Status.PENDING,
        reason="",
        skip_code=None,
        cancelled_by="",
        started_at=run.started_at or run.created_at,
        ended_at=None,
        turn=run.turn + 1,
        retries=0,
        outcome=None,
        seconds_before_retry=run.seconds,
        clone=clone,
    )
    return runs.put(state, reopened)


def _clone_for_retry(state: State, run: Run) -> sharing.Clone | None:
    """Only the clone that has its tasks' outputs can go on with it."""
    shared = sharing.of(state)
    if not shared:
        return None
    if sharing.is_this(state.repo, run.clone) or RunFolder(state.repo, run.id).journal.exists():
        return sharing.this_clone(state.repo)
    if run.clone and shared.ticker and run.clone.id == shared.ticker.id:
        return run.clone
    where = f"the clone of {run.clone.name}" if run.clone else "another clone"
    hint = "retry it there, or start another with `ua workflow run`"
    raise UaError(f"what run {run.id} has done so far is in {where}", hint)


def mute(state: State, name: str, muted: bool) -> None:
    before = workflow_state.get(state, name)
    if muted:
        workflow_state.put(state, replace(before, muted=workflow_state.BY_A_PERSON + state.repo.actor))
    else:
        workflow_state.put(state, replace(before, muted="", recent=""))
