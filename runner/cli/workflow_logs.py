"""The commands of `ua workflow` that list runs and show what they printed."""

import click

from runner.cli import following, options, show
from runner.cli.workflow_tables import show_tasks
from runner.core.errors import SetupError
from runner.core.formats import clock
from runner.core.formats.templates import as_text
from runner.core.git.state import State
from runner.core.project.project import Project
from runner.views import runs as views
from runner.workflows.lifecycle import checkouts
from runner.workflows.loading import catalog
from runner.workflows.store import runs, workflow_state
from runner.workflows.store.folder import RunFolder
from runner.workflows.store.runs import Run

LOG_BYTES = 2**20  # of each task, when all are shown
SINGLE_LOG_BYTES = 16 * LOG_BYTES


@click.command(cls=options.UaCommand)
@click.argument("name", metavar="NAME|RUN")
@click.argument("task", required=False)
@click.option("--limit", type=click.IntRange(min=1), default=20, metavar="N", help="How many runs to list.")
@options.as_json
def logs(name: str, task: str | None, limit: int, as_json: bool) -> None:
    """List a workflow's runs, newest first; or show one run, with its tasks' logs."""
    project = options.with_fresh_state(options.checkout())
    state = State(project.repo)
    workflow = _workflow_meant(project, state, name)
    if workflow:
        history = views.history(project, workflow, limit)
        _list_runs(project, history, as_json, if_none=f"{workflow} has not run yet")
        return
    run = runs.get(state, name)
    if as_json:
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
    project = options.with_fresh_state(options.checkout())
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
