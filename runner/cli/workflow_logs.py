"""The commands of `ua workflow` that list runs and show what they printed."""

import shlex
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import click

from runner.cli import following, options, show
from runner.cli.workflow_tables import show_tasks
from runner.core.errors import SetupError, UaError
from runner.core.formats import clock
from runner.core.formats.templates import as_text
from runner.core.git.state import State
from runner.core.project.project import Project
from runner.views import runs as views
from runner.workflows.lifecycle import approving, checkouts
from runner.workflows.loading import catalog
from runner.workflows.store import runs, workflow_state
from runner.workflows.store.folder import RunFolder
from runner.workflows.store.runs import Run, Status

LOG_BYTES = 2**20  # of each task, when all are shown
SINGLE_LOG_BYTES = 16 * LOG_BYTES
_LOOK_AGAIN = 0.2  # seconds


@click.command(cls=options.UaCommand)
@click.argument("name", metavar="NAME|RUN")
@click.argument("task", required=False)
@click.option("--limit", type=click.IntRange(min=1), default=20, metavar="N", help="How many runs to list.")
@click.option(
    "--follow",
    "-f",
    is_flag=True,
    help="Print a run's logs as they grow, until it ends or waits. For a workflow, its newest run.",
)
@options.as_json
def logs(name: str, task: str | None, limit: int, follow: bool, as_json: bool) -> None:
    """List a workflow's runs, newest first; or show one run, with its tasks' logs."""
    project = options.with_fresh_state(options.project_for_runs(here=True))
    state = State(project.repo)
    workflow = _workflow_meant(project, state, name)
    if follow and workflow:
        name = workflow_state.get(state, workflow).last
        if not name:
            raise SetupError(f"{workflow} has not run yet", f"start it with `ua workflow run {shlex.quote(workflow)}`")
    elif workflow:
        history = views.history(project, workflow, limit)
        _list_runs(project, history, as_json, if_none=f"{workflow} has not run yet")
        return
    run = runs.get(state, name)
    if follow:
        _follow(project, run, task)
    elif as_json:
        show.as_json(views.as_json(project, run))
    elif task:
        _show_task_log(project, run, task)
    else:
        _show_run(project, run)
        _show_all_logs(project, run)


@click.command(cls=options.UaCommand)
@options.as_json
def instances(as_json: bool) -> None:
    """List the runs that are unfinished."""
    project = options.with_fresh_state(options.project_for_runs(here=True))
    _list_runs(project, views.unfinished(project), as_json, if_none="no run is unfinished")


def _workflow_meant(project: Project, state: State, name: str) -> str | None:
    """None if `name` can only be a run's id. A name that can be neither is refused."""
    loaded = catalog.load(project)
    if workflow_state.get(state, name).last:  # it has run, though its file may be gone
        return name
    if runs.ID.fullmatch(name) and not loaded.get(name):
        return None
    return loaded[name].name


def _show_run(project: Project, run: Run) -> None:
    facts = [
        ("fired", _fired_at(project, run)),
        ("revision", f"{run.path}, git show {run.revision[:12]}"),
    ]
    if run.place.checkout:
        facts.append(("files", f"a private checkout of {run.place.commit[:12]}"))
    kept = checkouts.kept(project, run)
    if kept:
        facts.append(("kept in", str(kept)))
    if run.inputs:
        inputs = [f"{name}={as_text(value)}" for name, value in run.inputs.items()]
        facts.append(("inputs", ", ".join(inputs)))
    show.result(views.state_of(project, run), following.summary(run))
    show.table(["", ""], facts)
    show.say()
    show_tasks(project, run)
    for request in approving.requests_of(State(project.repo), run):
        show.say(f"{request.task} asks for approval: {request.message}".removesuffix(": "))
    approving.note_shown(project, run)


def _show_all_logs(project: Project, run: Run) -> None:
    folder = RunFolder(project.repo, run.id)
    for row in views.task_rows(project, run):
        text = folder.log(row.key, LOG_BYTES).strip("\n")
        if text:
            show.styled([("", ""), (f"== {row.key}", "bold"), (text, "")])


def _show_task_log(project: Project, run: Run, task: str) -> None:
    if not any(row.key == task for row in views.task_rows(project, run)):
        raise SetupError(f"run {run.id} has no task {task!r}", f"see `ua workflow logs {run.id}`")
    text = RunFolder(project.repo, run.id).log(task, SINGLE_LOG_BYTES).strip("\n")
    if text:
        show.say(text)


def _follow(project: Project, run: Run, task: str | None) -> None:
    if run.clone and runs.is_elsewhere(project.repo, run):
        raise UaError(f"the logs of run {run.id} are in the clone of {run.clone.name}", "follow it there")
    folder = RunFolder(project.repo, run.id)
    printed: Counter[str] = Counter()
    while True:
        run = runs.get(State(project.repo), run.id)
        is_at_work = run.status in (Status.PENDING, Status.RETRYING) or views.state_of(project, run) == Status.RUNNING
        for key in folder.progress():
            if task in (None, key):
                printed[key] += _print_new_lines(folder.log_file(key), printed[key], key, to_its_end=not is_at_work)
        if not is_at_work:
            break
        time.sleep(_LOOK_AGAIN)
    show.result(views.state_of(project, run), following.summary(run))


def _print_new_lines(path: Path, start: int, key: str, to_its_end: bool) -> int:
    """Returns how many bytes that was."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(start)
        data = file.read()
        if not to_its_end:
            data = data[: data.rfind(b"\n") + 1]
        for line in data.decode(errors="replace").splitlines():
            show.say(f"{key} | {line}")
        return len(data)
    return 0


def _list_runs(project: Project, found: list[Run], as_json: bool, if_none: str) -> None:
    if as_json:
        show.as_json([views.brief(project, run) for run in found])
    elif found:
        rows = [_run_cells(project, run) for run in found]
        show.table(["RUN", "WORKFLOW", "FIRED", "STATUS", "TIME", "CAUSE"], rows)
    else:
        show.say(if_none)


def _run_cells(project: Project, run: Run) -> tuple[str, ...]:
    took = clock.span(run.seconds) if run.started_at else ""
    cause = str(run.cause)
    if run.reason:
        cause += f": {run.reason}"
    return run.id, run.workflow, _fired_at(project, run), views.state_of(project, run), took, cause


def _fired_at(project: Project, run: Run) -> str:
    return clock.minute(project.config.timezone, run.created_at)


COMMANDS = (logs, instances)
