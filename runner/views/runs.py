"""Runs as people read them: each task with its latest progress, and what a run would do."""

import math
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import tzinfo
from itertools import islice, takewhile
from typing import Any

import msgspec

from runner.core.errors import SetupError
from runner.core.formats import clock, templates
from runner.core.formats.text import listing
from runner.core.git.state import State
from runner.core.process.output import MASK, masked
from runner.core.project.project import Project
from runner.core.project.secrets import Secrets
from runner.workflows.definition import inputs
from runner.workflows.definition.graph import Graph
from runner.workflows.definition.model import Task, Workflow, rollback_id
from runner.workflows.lifecycle import checkouts, create_run
from runner.workflows.lifecycle.revision import revision_of
from runner.workflows.loading.catalog import WorkflowFile
from runner.workflows.store import runs, workflow_state
from runner.workflows.store.causes import Cause
from runner.workflows.store.folder import RunFolder, as_of
from runner.workflows.store.runs import Progress, Run, Status
from runner.workflows.tasks.scope import RunFacts, Scope

MAX_OUTPUT = 2**20  # of one task, in JSON
_INNER_KEY_MARK = re.compile(r"[>\[.]")  # what follows a task's id in the key of a fallback, an element or a branch
_PART_MARK = re.compile(r"[\[.]")  # the same, of an element or a branch alone


@dataclass(frozen=True)
class TaskRow:
    key: str
    progress: Progress
    source: str  # the key of its output and log
    top: bool
    state: str  # its status, unless that would mislead


def state_of(project: Project, run: Run) -> str:
    """Its status; but a running run that nobody owns was interrupted."""
    if runs.is_elsewhere(project.repo, run):
        return run.status.value
    if run.status == Status.RUNNING and not RunFolder(project.repo, run.id).has_owner:
        return "interrupted"
    return run.status.value


def history(project: Project, name: str, limit: int) -> list[Run]:
    state = State(project.repo)
    newest_first = runs.back_from(state, workflow_state.get(state, name).last)
    return list(islice(newest_first, limit))


def unfinished(project: Project) -> list[Run]:
    state = State(project.repo)
    found = [runs.get(state, run_id) for run_id in runs.unfinished(state)]
    return sorted(found, key=lambda run: run.created_at)


def definition_of(project: Project, run: Run) -> Workflow | None:
    try:
        return revision_of(project, run).workflow
    except SetupError:
        return None


def task_rows(project: Project, run: Run) -> list[TaskRow]:
    """In the file's order, each followed by its branches, elements and fallbacks."""
    workflow = definition_of(project, run)
    known = _latest_progress(project, run)
    fallback_keys = {key.rpartition(">")[2]: key for key in known if ">" in key}  # by the task that ran as one
    not_run = Progress(Status.SKIPPED if run.status.over else Status.PENDING)
    is_out_of_sight = _may_be_at_work_elsewhere(project, run)
    rows = []
    for top, keys in _keys_by_top_task(workflow, known).items():
        own_key = top
        if top not in known:
            own_key = fallback_keys.get(top, top)
        inner_keys = sorted((key for key in keys if key != top), key=_element_order)
        for key in [own_key, *inner_keys]:
            progress = known.get(key, not_run)
            is_top = key == own_key
            label = top if is_top else key
            state = _task_state(progress, known.get(rollback_id(key)), is_out_of_sight)
            rows.append(TaskRow(key=label, progress=progress, source=progress.stand_in or key, top=is_top, state=state))
    return rows


def _may_be_at_work_elsewhere(project: Project, run: Run) -> bool:
    """A clone pushes its tasks' progress only when the run waits or ends, and may not have pushed its start yet."""
    if not runs.is_elsewhere(project.repo, run):
        return False
    if run.status == Status.PENDING:
        return not ahead_of(State(project.repo), run)
    return run.status == Status.RUNNING or (run.status == Status.WAITING and run.is_resumed)


def _task_state(progress: Progress, rollback: Progress | None, is_out_of_sight: bool) -> str:
    is_final = progress.status == Status.SUCCESS and not progress.is_undone
    if is_out_of_sight and not is_final:
        return "unknown"
    was_taken_back = progress.is_undone and rollback and rollback.status == Status.SUCCESS
    if progress.status == Status.SUCCESS and was_taken_back:
        return "rolled back"
    return progress.status.value


def newer_commit(project: Project, run: Run) -> str:
    """The tip of the branch whose files the run has, if that has moved on. A retry keeps the run's own commit."""
    if not run.place.checkout or not run.place.branch:
        return ""
    tip = project.repo.commit(project.ref(run.place.branch))
    if not tip or tip == run.place.commit or not project.repo.commit(run.place.commit):
        return ""
    return "" if project.repo.contains(run.place.commit, tip) else tip


def _element_order(key: str) -> list[float]:
    """Elements that run at once reach the journal in any order. What is no element comes after them."""
    indexes = [float(index) for index in re.findall(r"\[(\d+)\]", key)]
    return indexes or [math.inf]


def _latest_progress(project: Project, run: Run) -> dict[str, Progress]:
    """While a run goes on, its folder knows more than its record. Between two tries, the last one counts."""
    known = dict(run.tasks)
    if not run.status.over and run.status != Status.RETRYING:
        for key, progress in RunFolder(project.repo, run.id).progress().items():
            known[key] = as_of(run, progress)
    return known


def _keys_by_top_task(workflow: Workflow | None, keys: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    if workflow:
        groups = {task.id: [] for task in workflow.tasks}
    for key in keys:
        top = _INNER_KEY_MARK.split(key, maxsplit=1)[0]
        groups.setdefault(top, []).append(key)
    return groups


def failures(rows: list[TaskRow]) -> list[TaskRow]:
    """The tasks that failed; but for a loop or a condition, the elements or the branch that made it fail."""
    failed = []
    top_recovered = False
    for row in rows:
        if row.top:
            top_recovered = row.progress.status == Status.SUCCESS
        if row.progress.status == Status.FAILED and not top_recovered:
            failed.append(row)
    containers = {row.key[: mark.start()] for row in failed for mark in _PART_MARK.finditer(row.key)}
    return [row for row in failed if row.key not in containers]


def ahead_of(state: State, run: Run) -> list[str]:
    """The ids of the runs that must end before this one starts, oldest first."""
    if run.status != Status.PENDING:
        return []
    queue = runs.lane(state, run.lane)
    if not queue.get(run.id):
        return []
    return list(takewhile(lambda other: other != run.id, queue))


def as_json(project: Project, run: Run) -> dict[str, Any]:
    folder = RunFolder(project.repo, run.id)
    tasks = {row.key: _task_as_json(folder, row) for row in task_rows(project, run)}
    kept = checkouts.kept(project, run)
    return {**brief(project, run), "checkout": kept and str(kept), "tasks": tasks}


def _task_as_json(folder: RunFolder, row: TaskRow) -> dict[str, Any]:
    output, is_whole = folder.output(row.source, MAX_OUTPUT)
    task = {
        "status": row.progress.status,
        "attempts": row.progress.attempts,
        "reason": row.progress.reason,
        "seconds": row.progress.seconds,
        "output": output.encode(errors="replace").decode(),
    }
    if folder.has_lost_output(row.source, row.progress):
        task["output_lost"] = True
    if not is_whole:
        task["truncated"] = True
        task["output_file"] = str(folder.output_file(row.source))
    return task


def brief(project: Project, run: Run) -> dict[str, Any]:
    zone = project.config.timezone
    cause = msgspec.to_builtins(run.cause)
    return {
        "id": run.id,
        "workflow": run.workflow,
        "status": run.status,
        "reason": run.reason,
        "revision": run.revision,
        "commit": run.place.commit or None,
        "inputs": run.inputs,
        "seconds": run.seconds,
        "cause": {name: value for name, value in cause.items() if value},
        "created_at": _stamp_if_set(zone, run.created_at),
        "started_at": _stamp_if_set(zone, run.started_at),
        "ended_at": _stamp_if_set(zone, run.ended_at),
    }


def _stamp_if_set(zone: tzinfo | None, moment: float | None) -> str | float | None:
    if not moment:
        return moment
    return clock.stamp(zone, moment)


def does(task: Task) -> str:
    """What a task is for, in its own words."""
    match task.type:
        case "local":
            return _command_line(task)
        case "remote":
            return f"{task.host}: {_command_line(task)}"
        case "api":
            default_method = "GET" if task.body is None else "POST"
            return f"{task.method or default_method} {task.endpoint}"
        case "subagent":
            return task.prompt or task.name or task.agent
        case "notification":
            return f"{task.channel}: {task.message}"
        case "condition":
            return task.condition
        case "loop":
            body = does(task.task) if task.task else ""
            at_once = f", {task.max_parallel} at once" if task.max_parallel > 1 else ""
            return f"for each of {templates.as_text(task.items)}{at_once}: {body}"
        case "backlog":
            return task.title
        case "workflow":
            return " ".join(
                [task.workflow, *(f"{name}={templates.as_text(value)}" for name, value in task.inputs.items())]
            )
        case "approval":
            return f"{listing(task.approvers) or 'anyone'}: {task.message}".removesuffix(": ")
    raise KeyError(task.type)


def _command_line(task: Task) -> str:
    if isinstance(task.command, str):
        return task.command
    return shlex.join(task.command)


def preview(
    project: Project, workflow_file: WorkflowFile, offered: Mapping[str, Any], event: dict[str, Any] | None = None
) -> Iterator[tuple[int, Task, str]]:
    """Each task's step and what it would do, with the values that are known before a run. No secret is read."""
    workflow = workflow_file.workflow
    scope = preview_scope(project, workflow, inputs.bind(workflow, offered, by_hand=True), event)
    masks = create_run.secrets_of(project, workflow_file).at_hand().values()
    graph = Graph(workflow)
    layers = graph.layers + [[task_id] for task_id in (*graph.rollbacks.values(), *graph.finals)]
    for step, layer in enumerate(layers, 1):
        for task_id in layer:
            task = workflow.by_id[task_id]
            action = scope.fill(does(task))
            yield step, task, masked(action, masks)


def preview_scope(
    project: Project, workflow: Workflow, given: dict[str, Any], event: dict[str, Any] | None = None
) -> Scope:
    facts = RunFacts(
        run_id=placeholder("run.id"),
        status=placeholder("run.status"),
        workflow=workflow.name,
        cause=Cause("manual", event=event),
        moment=clock.stamp(project.config.timezone),
        variables=workflow.variables,
        inputs=workflow.inputs,
        given=given,
    )
    return _PreviewScope(facts, RunFolder(project.repo, "none"), Secrets({}, project.repo.root))


class _PreviewScope(Scope):
    """Leaves in place each name whose value is not known before a run."""

    def __call__(self, name: str) -> Any:
        if name.startswith("secrets."):
            return MASK.decode()
        if name.startswith("tasks."):
            return placeholder(name)
        try:
            return super().__call__(name)
        except SetupError:
            return placeholder(name)


def placeholder(name: str) -> str:
    return "{{" + name + "}}"
