"""Seeing through what a command has caused, in the foreground."""

import logging
import signal
import threading
from collections.abc import Callable, Sequence

from runner.cli import options, progress, show, signals
from runner.core.errors import Interrupted
from runner.core.formats.clock import span
from runner.core.git import sharing
from runner.core.git.state import State, transact
from runner.core.project.project import Project
from runner.pipelines import loader
from runner.pipelines.loader import Definitions
from runner.scheduler.dispatcher import Dispatcher
from runner.views.team import who_ticks
from runner.worker.route_tasks import execute_attempt
from runner.workflows.lifecycle import control
from runner.workflows.store.causes import enclosing_run
from runner.workflows.store.runs import Run

log = logging.getLogger(__name__)
Report = Callable[[Run], None]


def definitions() -> Definitions:
    loaded = loader.load(options.project_for_runs())
    loaded.mention_passed_over()
    return loaded


def definitions_to_read() -> Definitions:
    """For a command that only shows the state. One that changes it fetches by itself."""
    loaded = definitions()
    options.with_fresh_state(loaded.project)
    return loaded


def mention_other_ticker(project: Project) -> None:
    if not sharing.ticks_here(State(project.repo)):
        show.say(f"{who_ticks(project)}, so nothing fires here; `ua tick --take-over` changes that")


def summary(run: Run) -> str:
    text = f"{run.workflow}, run {run.id} ({run.cause})"
    if run.started_at and run.status.over:
        text += f" in {span(run.seconds)}"
    if run.reason:
        text += f": {run.reason}"
    return text


def aside(run: Run) -> None:
    log.info(f"{run.status} {summary(run)}")


def result(run: Run) -> None:
    show.result(run.status, summary(run))


def follow(loaded: Definitions, fired: Sequence[Run], report: Report = aside, project: Project | None = None) -> None:
    """Inside a run, whoever owns that run sees to it. Ctrl-C cancels `fired`; after any other signal, a tick goes on."""
    if enclosing_run():
        return
    stop = threading.Event()
    received = signals.handle(threading.Event(), stop)
    with progress.live():
        _drain(loaded, fired, report, project, stop)
    if signal.SIGINT in received and fired:
        cancelled = [_cancel_here(loaded.project, run) for run in fired]
        stop_again = threading.Event()
        signals.handle(threading.Event(), stop_again)
        with progress.live():
            _drain(loaded, cancelled, report, project, stop_again)
    if received:
        raise Interrupted("stopped", "`ua workflow instances` shows what is left, and `ua tick` goes on with it")


def _cancel_here(project: Project, run: Run) -> Run:
    """Ctrl-C does not wait for the remote."""
    return transact(project.repo, f"cancel {run.id}", lambda state: control.cancel(state, project, run.id))


def _drain(
    loaded: Definitions, runs: Sequence[Run], report: Report, project: Project | None, stop: threading.Event
) -> None:
    dispatcher = Dispatcher(loaded, stop, report, execute_attempt, everything=False)
    dispatcher.want(runs, project)
    dispatcher.drain()
