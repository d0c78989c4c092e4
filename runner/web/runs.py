"""A run's page, which opens at the task that matters."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from starlette.responses import Response

from runner.core import files
from runner.core.errors import SetupError
from runner.core.git.state import State
from runner.team import actions
from runner.views import run_inputs
from runner.views import runs as views
from runner.views.runs import TaskRow
from runner.web.frame import forms
from runner.web.frame.page_request import Handler, ListPage, PageRequest
from runner.web.frame.plain_text import plain_text
from runner.web.graph_layout import lay_out
from runner.workflows.definition import inputs
from runner.workflows.definition.graph import Graph
from runner.workflows.lifecycle import approving, checkouts
from runner.workflows.lifecycle.control import ByHand
from runner.workflows.lifecycle.staleness import WouldGoBack
from runner.workflows.loading.catalog import WorkflowFile
from runner.workflows.store import runs
from runner.workflows.store.folder import RunFolder
from runner.workflows.store.runs import Run

PER_PAGE = 50
MOST_DRAWN = 100  # tasks
LOG_BYTES = 20_000  # the end of each log


@dataclass(frozen=True)
class LogEnd:
    text: str
    size: int  # of the whole log, in bytes

    @property
    def is_whole(self) -> bool:
        return self.size <= LOG_BYTES


def show(request: PageRequest) -> Response:
    project = request.project
    state = State(project.repo)
    run = runs.get(state, request["id"])
    workflow = views.definition_of(project, run)
    layout = None
    if workflow and 1 < len(workflow.tasks) <= MOST_DRAWN:
        layout = lay_out(Graph(workflow))
    rows = views.task_rows(project, run)
    failures = views.failures(rows)
    focus = request["task"]
    if failures and not focus:
        focus = failures[0].key
    part = _page_of_tasks(request, rows, focus)
    folder = RunFolder(project.repo, run.id)
    current = request.definitions.catalog.workflows.get(run.workflow)
    return request.page(
        "run.html",
        run=run,
        state=views.state_of(project, run),
        workflow=workflow,
        current=current,
        kept=checkouts.kept(project, run),
        new_revision=_new_revision(request, run, current),
        newer_commit=views.newer_commit(project, run) if _may_be_retried(run) else "",
        base=project.config.branches.base,
        elsewhere=run.clone if runs.is_elsewhere(project.repo, run) else None,
        may_repeat=current and _may_repeat(run, current),
        never_had_inputs=workflow and run_inputs.refusal(run, workflow),
        inputs=run_inputs.of_run(run, workflow),
        requests=[(asked, _version_of(state, asked.run)) for asked in approving.requests_of(state, run)],
        actor=project.repo.actor,
        ahead=views.ahead_of(state, run),
        layout=layout,
        statuses={row.key: row.state for row in rows},
        failures=failures,
        delayed=[row for row in rows if row.progress.retry_at and row.progress.status == runs.Status.RETRYING],
        focus=focus,
        part=part,
        logs={row.key: _log_end(folder, row.key) for row in part.rows},
    )


def _may_be_retried(run: Run) -> bool:
    return run.status.over and run.status != runs.Status.SUCCESS and not run.cause.case


def _version_of(state: State, run: Run) -> str:
    return approving.version(approving.requests_of(state, run))


def _page_of_tasks(request: PageRequest, rows: list[TaskRow], focus: str) -> ListPage[TaskRow]:
    keys = [row.key for row in rows]
    if focus in keys and not request["page"]:
        return request.paginate(rows, PER_PAGE, number=keys.index(focus) // PER_PAGE + 1)
    return request.paginate(rows, PER_PAGE)


def _log_end(folder: RunFolder, key: str) -> LogEnd:
    _changed_at, size = files.stamp(folder.log_file(key)) or (0, 0)
    text = folder.log(key, LOG_BYTES)
    if size > LOG_BYTES:
        _cut_line, _, whole_lines = text.partition("\n")
        text = whole_lines or text
    return LogEnd(text, size)


def _new_revision(request: PageRequest, run: Run, current: WorkflowFile | None) -> str:
    """The file's revision, if it has changed since the run was fired."""
    if not current:
        return ""
    revision = request.project.repo.blob_id(current.source.data)
    return "" if revision == run.revision else revision


def _may_repeat(run: Run, current: WorkflowFile) -> bool:
    """A run by hand trusts its inputs, so those of an event or a webhook go through the form, where they are seen."""
    if run.cause.foreign or run.cause.case or run.cause.event or run.input_fault:
        return False
    known = {*current.workflow.inputs, *current.workflow.variables}
    if not known.issuperset(run.inputs):  # one that was renamed would get its default
        return False
    return all(name in run.inputs for name in inputs.lacking(current.workflow))


def whole_log(request: PageRequest) -> Response:
    run = runs.get(State(request.project.repo), request["id"])
    path = RunFolder(request.project.repo, run.id).log_file(request["task"])
    if not path.exists():
        raise SetupError(f"this machine has no log of {request['task']!r} in run {run.id}")
    return plain_text(path)


def cancel(request: PageRequest) -> Response:
    run = actions.cancel(request.project, request["id"])
    return request.redirect(f"/runs/{run.id}")


def approve(request: PageRequest) -> Response:
    try:
        actions.approve(request.project, request["id"], request["task"], request.given.get(forms.SHOWN))
    except approving.RequestChanged:
        raise forms.Stale("What the run asks") from None
    return request.redirect(f"/runs/{request['id']}", "Approved.")


def retry(request: PageRequest) -> Response:
    run = runs.get(State(request.project.repo), request["id"])
    request.require_shown("The run", run.turn, run.status)
    try:
        actions.retry(request.project, run.id, force=bool(request[forms.CONFIRMED]))
    except WouldGoBack as refusal:
        request.confirm("Retry an older run?", f"{refusal.message}.", "Retry it all the same")
        raise
    return request.redirect(f"/runs/{run.id}")


def repeat(request: PageRequest) -> Response:
    """A new run, of the file as it is now."""
    project = request.project
    run = runs.get(State(project.repo), request["id"])
    current = request.definitions.catalog[run.workflow]
    request.require_shown(current.source.path, _new_revision(request, run, current))
    if not _may_repeat(run, current):
        raise SetupError(f"run {run.id} cannot be repeated as it was", "start one from the workflow's page")
    return start_run(request, current, run_inputs.given_to(project, run))


def start_run(request: PageRequest, workflow_file: WorkflowFile, given: Mapping[str, Any]) -> Response:
    how = ByHand(as_trigger_would=not request.project.here, force=bool(request[forms.CONFIRMED]))
    try:
        fired = actions.fire_by_hand(request.project, workflow_file, given, how=how)
    except WouldGoBack as refusal:
        request.confirm("Run it on older files?", f"{refusal.message}.", "Run it all the same")
        raise
    return request.redirect(f"/runs/{fired.id}")


PAGES: dict[str, Handler] = {"/runs/{id}": show, "/runs/{id}/log": whole_log}
ACTIONS: dict[str, Handler] = {
    "/runs/{id}/approve": approve,
    "/runs/{id}/cancel": cancel,
    "/runs/{id}/retry": retry,
    "/runs/{id}/repeat": repeat,
}
