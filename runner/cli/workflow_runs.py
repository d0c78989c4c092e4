"""The commands of `ua workflow` that start or end a run."""

import shlex
import threading
import time
from collections.abc import Sequence
from datetime import datetime

import click

from runner.cli import following, options, show, signals
from runner.cli.workflow_tables import show_tasks, with_condition
from runner.core import files
from runner.core.errors import SetupError, UaError
from runner.core.formats import clock
from runner.core.git import remote
from runner.core.git.state import State
from runner.core.project import seen
from runner.core.project.project import Project, open_project
from runner.pipelines import loader
from runner.team import actions
from runner.views import runs as views
from runner.worker.route_tasks import execute_attempt
from runner.workflows.definition.model import Task, Workflow
from runner.workflows.lifecycle import approving, calling
from runner.workflows.lifecycle.control import ByHand
from runner.workflows.loading import catalog
from runner.workflows.run import execute_run
from runner.workflows.store import runs
from runner.workflows.store.causes import enclosing_run
from runner.workflows.store.folder import RunFolder
from runner.workflows.store.runs import Run, Status

_QUOTED_BYTES = 4096  # of a failed task's log


@click.command("run", cls=options.UaCommand)
@click.argument("name")
@click.option(
    "--vars", "given", type=options.Pair(), multiple=True, help="Set an input or a variable. May be repeated."
)
@click.option("--commit", "revision", metavar="REV", help="Run it on this commit, as a change trigger would.")
@click.option(
    "--date", "day", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="Run it for this day, such as 2027-01-03."
)
@click.option("--force", is_flag=True, help="Run it though it has succeeded on a later commit of this branch.")
@click.option("--idempotency-key", "key", metavar="KEY", help="The same key again gives the same run.")
@click.option("--dry-run", is_flag=True, help="Show what would run, and run nothing.")
@options.as_json
@options.here
def run_(
    name: str,
    given: Sequence[tuple[str, str]],
    revision: str | None,
    day: datetime | None,
    force: bool,
    key: str | None,
    dry_run: bool,
    as_json: bool,
) -> int:
    """Run a workflow as your checkout has it, and wait for it.

    A routine gets the base branch's files, as from its trigger; --here gives it yours. Exits 1 if the run fails, is cancelled or is skipped. Ctrl-C cancels it.
    """
    project = _definitions_to_run(options.project_for_runs(here=True))
    workflow_file = catalog.load(project)[name]
    change = None
    if revision is not None:
        from runner.scheduler import changes

        change = changes.event_by_hand(project, workflow_file.workflow, revision)
    if key is not None and not key.strip():
        raise SetupError("the idempotency key is empty", "give one, or leave the option out")
    if dry_run:
        steps = list(views.preview(project, workflow_file, dict(given), change))
        _show_preview(steps, as_json)
        return 0
    asked_at = time.time()
    slot = _slot_on(project, workflow_file.workflow, day) if day else ""
    how = ByHand(change, slot, as_trigger_would=not options.wants_here(), force=force)
    if how.as_trigger_would and workflow_file.workflow.is_routine and not enclosing_run():
        _fetch_base(project)
    fired = actions.fire_by_hand(project, workflow_file, dict(given), key, how)
    if fired.place.checkout and not (change or fired.cause.caller or workflow_file.workflow.checkout):
        where = f"{fired.place.branch} at {fired.place.commit[:12]}"
        show.aside(f"it gets the files of {where}, as from its trigger; --here gives it yours")
    if key and fired.created_at < asked_at:
        show.aside(f"that key has fired before, so this is run {fired.id}, with the inputs that it had")
    return _see_through(project, fired, as_json)


@click.command(cls=options.UaCommand)
@click.argument("name", metavar="RUN")
@click.option("--force", is_flag=True, help="Retry it though a newer run has succeeded.")
@options.as_json
@options.here
def retry(name: str, force: bool, as_json: bool) -> int:
    """Go on with a run from what failed or was rolled back, with its own revision, inputs and outputs."""
    project = options.project_for_runs(here=True)
    retried = actions.retry(project, name, force)
    return _see_through(project, retried, as_json)


@click.command(cls=options.UaCommand)
@click.argument("name", metavar="RUN")
@options.here
def cancel(name: str) -> None:
    """End a run and all its processes, wherever it was started."""
    project = options.project_for_runs()
    run = actions.cancel(project, name)
    following.follow(loader.load(project), [run], _report_others(run))
    cancelled = runs.get(State(project.repo), run.id)
    if cancelled.status.over or not runs.is_elsewhere(project.repo, cancelled):
        following.result(cancelled)
    else:
        show.say(f"run {run.id} is to be cancelled; {_left_to(cancelled)}")
    for item in run.waits_for:
        show.say(f"its item stays in the backlog; to drop it, run `ua backlog close {item}`")


@click.command(cls=options.UaCommand)
@click.argument("name", metavar="RUN")
@click.argument("task", default="")
@options.as_json
@options.here
def approve(name: str, task: str, as_json: bool) -> int:
    """Let a run that waits for approval go on, and wait for it. To say no, cancel it.

    With no TASK, this gives every approval that it waits for and that you may give.
    """
    project = options.project_for_runs()
    given = _approve_as_shown(project, name, task)
    for request in given:
        show.aside(f"approved {request.task} of {request.run.workflow}: {request.message}".removesuffix(": "))
    state = State(project.repo)
    run = runs.get(state, name)
    approving.note_shown(project, run)
    is_left_to_another = runs.is_elsewhere(project.repo, run) and not approving.requests_of(state, run)
    if is_left_to_another and not as_json:  # its record says that it waits for approval, until that clone goes on
        show.aside(_left_to(run))
        return 0
    return _see_through(project, run, as_json, [request.run for request in given])


def _definitions_to_run(checkout: Project) -> Project:
    """Inside a task, they are those of its run's commit."""
    caller = runs.find(State(checkout.repo), enclosing_run())
    if not caller or not caller.place.commit or options.wants_here():
        return checkout
    return calling.definitions_for(open_project(checkout.repo), caller)


def _slot_on(project: Project, workflow: Workflow, day: datetime) -> str:
    """Its schedule's first time on that day, or else midnight."""
    from runner.scheduler import due, slots

    for trigger in workflow.triggered_by("schedule"):
        zone = due.zone_of(trigger, project.config)
        slot = slots.following(trigger.cron, zone, day.replace(tzinfo=zone).timestamp() - 1)
        if slot and clock.stamp(zone, slot).startswith(day.date().isoformat()):
            return clock.stamp(zone, slot)
    return clock.stamp(project.config.timezone, day.replace(tzinfo=project.config.timezone).timestamp())


def _fetch_base(project: Project) -> None:
    branches = [project.config.branches.base]
    if project.remote and remote.fetch(project.repo, project.remote, remote.tracking(project.remote, branches)).code:
        show.aside(f"cannot reach {project.remote}; going by the last fetch")


def _approve_as_shown(project: Project, name: str, task: str) -> list[approving.Request]:
    start = f"run/{name.strip().lower()}"
    shown = next((version for key, version in seen.versions(project.repo).items() if key.startswith(start)), None)
    try:
        return actions.approve(project, name, task, shown)
    except approving.RequestChanged as changed:
        run = runs.get(State(project.repo), name)
        for request in approving.requests_of(State(project.repo), run):
            show.say(f"{request.task}: {request.message}".removesuffix(": "))
        approving.note_shown(project, run)
        raise UaError(changed.message, "it is shown above; if your yes stands, run the command again") from None


def _show_preview(steps: list[tuple[int, Task, str]], as_json: bool) -> None:
    if as_json:
        show.as_json([_step_as_json(step, task, does) for step, task, does in steps])
    else:
        rows = [(step, task.id, task.type, with_condition(task, does)) for step, task, does in steps]
        show.table(["STEP", "TASK", "TYPE", "WOULD DO"], rows)


def _step_as_json(step: int, task: Task, does: str) -> dict[str, object]:
    return {"step": step, "id": task.id, "type": task.type, "if": task.when, "does": does}


def _report_others(own: Run) -> following.Report:
    def report(run: Run) -> None:
        if run.id != own.id:
            following.aside(run)

    return report


def _see_through(project: Project, fired: Run, as_json: bool, first: Sequence[Run] = ()) -> int:
    """`first` are runs that it has called, and waits for."""
    if enclosing_run():
        _wait_inside_task(project, fired)
    else:
        definitions = loader.load(open_project(project.repo, options.wants_here(), or_last_good=True))
        following.follow(definitions, first or [fired], _report_others(fired), project)
    run = runs.get(State(project.repo), fired.id)
    _show_outcome(project, run, as_json)
    approving.note_shown(project, run)
    if run.status == Status.FAILED:
        _raise_for_failed_task(project, run)
    if run.status.over:
        return 0 if run.status == Status.SUCCESS else 1
    requests = approving.requests_of(State(project.repo), run)
    if requests:
        for request in requests:
            if request.message:
                show.aside(request.message)
        show.aside(f"`ua workflow approve {run.id}` lets it go on, and `ua workflow cancel {run.id}` ends it")
    elif runs.is_elsewhere(project.repo, run):
        show.aside(_left_to(run))
    else:
        show.aside("`ua tick` goes on with it when it can")
    return 0


def _wait_inside_task(project: Project, fired: Run) -> None:
    """To the end, even through an approval: the script's next line takes this command's end for the run's."""
    stop = threading.Event()
    signals.handle(threading.Event(), stop)

    def advance(run_id: str) -> Run | None:
        return execute_run.advance(project, run_id, stop, execute_attempt)

    calling.see_through(project, fired.id, advance, stop, until=lambda _run: False)


def _left_to(run: Run) -> str:
    assert run.clone
    return f"the clone of {run.clone.name} sees to it when it next fetches"


def _show_outcome(project: Project, run: Run, as_json: bool) -> None:
    if as_json:
        show.as_json(views.as_json(project, run))
        return
    if run.tasks:
        show_tasks(project, run)
    following.result(run)


def _raise_for_failed_task(project: Project, run: Run) -> None:
    if run.failed_task:
        output = RunFolder(project.repo, run.id).log(run.failed_task, _QUOTED_BYTES)
        hint = f"see `ua workflow logs {run.id}`; {_retry_hint(project, run)}"
        raise UaError(f"{run.workflow} failed at {run.reason}", hint, output)


def _retry_hint(project: Project, run: Run) -> str:
    definition_now = files.read(project.repo.root / run.path) or b""
    newest = project.repo.commit(project.base_ref)
    if run.place.checkout and run.place.branch == project.config.branches.base and run.place.commit != newest:
        return f"a retry keeps the old {run.place.commit[:12]}, and `ua workflow run {shlex.quote(run.workflow)}` takes the newest"
    if project.repo.blob_id(definition_now) == run.revision:
        return f"`ua workflow retry {run.id}` goes on from there"
    return f"a retry keeps the old {run.path}, and `ua workflow run {shlex.quote(run.workflow)}` takes yours"


COMMANDS = (run_, approve, cancel, retry)
