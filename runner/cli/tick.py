import threading

import click

from runner.cli import digest, following, options, progress, show, signals
from runner.core.errors import Interrupted, SetupError
from runner.core.project.project import Project
from runner.scheduler.scheduler import Scheduler
from runner.team import share
from runner.worker.route_tasks import execute_attempt
from runner.workflows.store.runs import Run, Status


@click.command("tick", cls=options.UaCommand)
@click.option("--take-over", is_flag=True, help="Make this the one clone that ticks, where the state is shared.")
@options.here
def command(take_over: bool) -> int:
    """Start the loop and the workflows that are due, go on with interrupted runs, wait for them, and exit.

    One call is a tick. `ua schedule install` has this machine tick every minute. Ticks may overlap, and an idle one
    prints nothing. Exits 2 if a file is invalid, and 1 if a run failed, after it has done all the rest.

    After `ua share`, one clone ticks. In any other this says which, and goes on only with runs that began here.
    """
    failures = []

    def report(run: Run) -> None:
        following.result(run)
        if run.status == Status.FAILED:
            failures.append(run)

    stop = threading.Event()
    signals.handle(threading.Event(), stop)
    scheduler = Scheduler(options.repo(), options.wants_here(), stop, report, execute_attempt, digest.send_if_due)
    if take_over:
        _take_over(scheduler.definitions.project)
    scheduler.catch_up()
    following.mention_other_ticker(scheduler.definitions.project)
    with progress.live():
        scheduler.tick()
    if stop.is_set():
        raise Interrupted("stopped", "the next tick goes on from here")
    if scheduler.definitions.catalog.errors:
        return SetupError.exit_code
    if failures:
        return 1
    return scheduler.loop.exit_code


def _take_over(project: Project) -> None:
    former = share.take_ticking(project, from_another=True)
    if former:
        show.say(f"this clone ticks now; that of {former.name} finishes the runs that it has, and starts no more")
