"""A run goes on with the inputs that it was given, or not at all. A default never stands in for one."""

import json
from dataclasses import replace
from typing import Any

from runner.core import files
from runner.core.errors import SetupError
from runner.core.process.output import MASK
from runner.core.project.project import Project
from runner.workflows.definition import inputs
from runner.workflows.definition.graph import Graph
from runner.workflows.definition.model import Workflow
from runner.workflows.store import events
from runner.workflows.store.causes import Cause
from runner.workflows.store.folder import RunFolder
from runner.workflows.store.runs import Run

_START_ANEW = "start a new run, with the right inputs"


def load(project: Project, run: Run, workflow: Workflow) -> dict[str, Any]:
    """What the run was given. `workflow` is its own revision."""
    require_accepted(run, workflow)
    if not run.payload:
        return run.inputs
    data = files.read(RunFolder(project.repo, run.id).payload(run.payload))
    if not data:
        raise SetupError("its inputs were kept out of git, and are no longer on this machine", "fire it anew")
    try:
        given: dict[str, Any] = json.loads(data)
    except ValueError:
        raise SetupError("its inputs were kept out of git, and their file is damaged", "fire it anew") from None
    return given


def whole_cause(project: Project, run: Run, workflow: Workflow) -> Cause:
    """With the values of its event that were kept out of git. Without them it may go on only if it reads none."""
    cause = run.cause
    if not cause.withheld:
        return cause
    real = events.withheld(project.repo, cause.withheld)
    if real:
        return replace(cause, event=real)
    masked_keys = {key for key, value in (cause.event or {}).items() if MASK.decode() in json.dumps(value)}
    keys_read = {f"{name}.".split(".")[1] for name in Graph(workflow).all_reads if _is_event(name)}
    if masked_keys & {*workflow.inputs, *keys_read} or "" in keys_read:
        hint = "emit it again in the clone that runs this, or pass the secret as {{secrets.NAME}}"
        raise SetupError("its event held a secret, which only the clone that emitted it has", hint)
    return cause


def _is_event(reference: str) -> bool:
    return reference.partition(".")[0] == "event"


def require_accepted(run: Run, workflow: Workflow) -> None:
    """A firing whose inputs were refused is recorded with none."""
    if run.inputs:
        return
    if run.input_fault:
        raise SetupError(f"run {run.id} never had its inputs: {run.input_fault}", _START_ANEW)
    # Release 0.1.0 noted no fault. But it kept the event, which is all that a trigger had offered.
    if run.cause.kind not in ("event", "change", "schedule"):
        return
    try:
        inputs.require_acceptable(workflow, run.cause.event or {})
    except SetupError as error:
        raise SetupError(f"run {run.id} never had its inputs: {error.message}", _START_ANEW) from None
