import threading

import click

from runner.cli import digest, following, options, show, signals
from runner.worker.route_tasks import execute_attempt


@click.command("serve", cls=options.UaCommand)
@click.option("--port", type=click.IntRange(0, 65535), default=8642, show_default=True, help="0 takes a free one.")
@options.here
def command(port: int) -> None:
    """Tick without end, take webhooks, and serve the pages on 127.0.0.1.

    It prints the address to open, with the token that every page needs. On SIGTERM or Ctrl-C it ends the work under
    way, which the next start goes on with.
    """
    from runner.scheduler.scheduler import Scheduler
    from runner.web.server import serving

    stop = threading.Event()
    signals.handle(threading.Event(), stop)
    scheduler = Scheduler(
        options.repo(), options.wants_here(), stop, following.result, execute_attempt, digest.send_if_due
    )
    scheduler.catch_up()
    following.mention_other_ticker(scheduler.definitions.project)
    with serving(scheduler, port) as address:
        show.say(f"serving at {address}")
        scheduler.serve()
