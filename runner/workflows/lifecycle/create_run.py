"""Firing: the one way that a run comes to be. It is committed as pending before anything else happens."""

import shlex
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from runner.core.errors import SetupError, UaError
from runner.core.formats.documents import decode
from runner.core.git import sharing
from runner.core.git.state import State, digest
from runner.core.project.masks import concealed
from runner.core.project.project import Project
from runner.core.project.secrets import Secrets, named_in
from runner.workflows.definition import inputs
from runner.workflows.lifecycle import placing, replacing, staleness, trust
from runner.workflows.lifecycle.origin import first_commit
from runner.workflows.loading.catalog import WorkflowFile
from runner.workflows.store import approvals, events, payloads, runs, workflow_state
from runner.workflows.store.causes import MAX_LINKS, Cause, Chain
from runner.workflows.store.runs import Run, Skip, SkipCode, Status


@dataclass(frozen=True)
class Firing:
    cause: Cause
    key: str  # the same key gives the same run
    offered: Mapping[str, Any] = field(default_factory=dict)
    chain: Chain = field(default_factory=Chain)
    refusal: str = ""  # why it is only recorded
    commit: str = ""  # that fired it
    is_trial: bool = False  # of a routine, by hand
    may_go_back: bool = True  # to files that are older than those of a success


class QueueFull(UaError):
    """A webhook's sender can come back, so its firing is refused and not recorded."""


def run_id(workflow: str, firing: Firing) -> str:
    return digest(workflow, firing.cause.kind, firing.key)


def on_commit(firing: Firing, workflow_file: WorkflowFile, change: dict[str, Any]) -> Firing:
    """A firing by hand, with the event and the inputs that a `change` trigger would give it."""
    cause = replace(firing.cause, detail=f"{firing.cause.detail}, on {change['commit'][:12]}", event=change)
    declared = {name: value for name, value in change.items() if name in workflow_file.workflow.inputs}
    return replace(firing, cause=cause, offered={**declared, **firing.offered}, commit=change["commit"])


def fire(state: State, project: Project, workflow_file: WorkflowFile, firing: Firing) -> Run:
    workflow = workflow_file.workflow
    known = runs.find(state, run_id(workflow.name, firing))
    if known:
        payloads.discard_own(state, known.id)  # another writer may have come first
        return known
    run = _new_run(state, project, workflow_file, firing)
    if not firing.may_go_back:
        staleness.require_not_behind(state, project, run)
    skip = _why_skipped(state, project, workflow_file, firing, run)
    if skip and skip.code == SkipCode.QUEUE_FULL and firing.cause.kind == "webhook":
        raise QueueFull(skip.reason)
    try:
        given = inputs.bind(workflow, firing.offered, by_hand=firing.cause.kind == "manual")
        run = _with_inputs(project, workflow_file, run, given)
    except SetupError as error:
        if firing.cause.kind in ("manual", "webhook"):  # the caller is there to be told
            raise
        run = replace(run, input_fault=error.message)
        if not skip:
            return conclude(state, project, replace(run, status=Status.FAILED, reason=error.message))
    if skip:
        skipped = replace(run, status=Status.SKIPPED, reason=skip.reason, skip_code=skip.code, ended_at=run.created_at)
        return runs.put(state, skipped)
    trust.note_own(project, run)
    if workflow.concurrency.overlap == "latest":
        replacing.replace_waiting(state, run)
    runs.enter(state, run, waits=workflow.concurrency.overlap != "allow")
    return runs.put(state, run)


def halt(state: State, project: Project, workflow_file: WorkflowFile, cause: Cause, run_id: str = "") -> Skip | None:
    """Why no task of this workflow may run now."""
    workflow = workflow_file.workflow
    switches = workflow_state.get(state, workflow.name)
    quoted_name = shlex.quote(workflow.name)
    if workflow_state.expired(workflow, project.config):
        reason = f"it expired on {workflow.expires}; change `expires` in {workflow_file.source.path}"
        return Skip(SkipCode.EXPIRED, reason)
    is_let_through = switches.has_muted_itself and run_id and switches.trial == run_id
    if switches.muted and not is_let_through:
        return Skip(SkipCode.MUTED, f"it is muted ({switches.muted}); run `ua workflow unmute {quoted_name}`")
    if cause.kind == "manual":  # the rest stops only triggers
        return None
    if switches.paused:
        return Skip(SkipCode.PAUSED, f"it is paused; run `ua workflow resume {quoted_name}`")
    if workflow_state.allowance_used(state, project.config):
        reason = "this month's minutes are used; wait for the 1st (UTC), or raise monthly_minutes"
        return Skip(SkipCode.MINUTES_USED, reason)
    return None


def conclude(state: State, project: Project, run: Run, seconds: float = 0) -> Run:
    """Record a run as it ended, and the event that says so."""
    runs.leave(state, run)
    approvals.forget(state, run.id)
    for child in run.children:
        runs.ask_to_cancel(state, child, f"the end of run {run.id}, which called it")
    workflow_state.count_in(state, run, seconds, project.config)
    data = {"workflow": run.workflow, "id": run.id, "status": run.status.value}
    events.record(state, events.Event(events.RUN_FINISHED, data, chain=run.chain, id=digest(run.id, run.turn)))
    return runs.put(state, replace(run, ended_at=time.time()))


def _new_run(state: State, project: Project, workflow_file: WorkflowFile, firing: Firing) -> Run:
    """It becomes the workflow's newest, and the definition is kept as it is now."""
    name = workflow_file.name
    source = workflow_file.source
    before = workflow_state.get(state, name)
    run = Run(
        id=run_id(name, firing),
        workflow=name,
        path=source.path,
        revision=project.repo.blob_id(source.data),
        cause=firing.cause,
        chain=firing.chain.plus(name),
        created_at=time.time(),
        previous=before.last,
        origin=first_commit(project),
        clone=_executing_clone(state, firing.cause),
    )
    revision_path = runs.revision_path(run.revision)
    if not state.read(revision_path):
        state.put(revision_path, source.data)
    workflow_state.put(state, replace(before, last=run.id))
    place = placing.choose(state, project, workflow_file, run, firing.commit, firing.is_trial)
    return replace(run, place=place, head=staleness.head_of(project, place))


def _executing_clone(state: State, cause: Cause) -> sharing.Clone | None:
    shared = sharing.of(state)
    if not shared:
        return None
    if cause.kind == "manual":
        return sharing.this_clone(state.repo)
    return shared.ticker


def _why_skipped(state: State, project: Project, workflow_file: WorkflowFile, firing: Firing, run: Run) -> Skip | None:
    if firing.refusal:
        return Skip(SkipCode.TRIGGER, firing.refusal)
    workflow_state.let_through_if_due(state, run)
    return (
        halt(state, project, workflow_file, firing.cause, run.id)
        or _skip_for_overlap(state, workflow_file, run)
        or _skip_for_chain(run, firing.chain)
    )


def _skip_for_overlap(state: State, workflow_file: WorkflowFile, run: Run) -> Skip | None:
    rules = workflow_file.workflow.concurrency
    ahead = runs.lane(state, run.lane)
    if ahead and rules.overlap == "skip":
        oldest = next(iter(ahead))
        return Skip(SkipCode.OVERLAP, f"run {oldest} is unfinished, and overlap is skip")
    if len(ahead) > rules.queue_size and rules.overlap != "latest":
        reason = f"its queue is full at {rules.queue_size}; see `ua workflow instances`, or raise queue_size"
        return Skip(SkipCode.QUEUE_FULL, reason)
    return None


def _skip_for_chain(run: Run, before: Chain) -> Skip | None:
    if run.cause.kind != "case" and before.workflows and before.workflows[-1] == run.workflow:
        return Skip(SkipCode.CHAIN, "a workflow never triggers itself")
    if run.chain.links > MAX_LINKS:
        return Skip(SkipCode.CHAIN, f"the chain stops after {MAX_LINKS} runs: {' -> '.join(before.workflows)}")
    return None


def _with_inputs(project: Project, workflow_file: WorkflowFile, run: Run, given: dict[str, Any]) -> Run:
    """A payload's values and any secret stay on this machine."""
    if not given:
        return run
    if run.cause.kind == "webhook":
        shown = dict.fromkeys(given, "(from the payload)")
    else:
        shown = concealed(given, masks(project, workflow_file))
    if shown == given:
        return replace(run, inputs=given)
    return replace(run, inputs=shown, payload=payloads.write(project.repo, run.id, given))


def secrets_of(project: Project, *workflow_files: WorkflowFile) -> Secrets:
    """The project's, and those that these workflows name."""
    texts = []
    for workflow_file in workflow_files:
        texts.append(decode(workflow_file.source.data, workflow_file.source.path))
    secrets = Secrets.of(project)
    secrets.add(named_in(texts))
    return secrets


def masks(project: Project, *workflow_files: WorkflowFile) -> list[str]:
    """The values to keep out of git."""
    return list(secrets_of(project, *workflow_files).all_values().values())
