import threading

import click

from runner.cli import deciding, options, progress, show, signals
from runner.loop.wake.run import fetched
from runner.review.accept import accept
from runner.worker.route_agents import execute_job


@click.command("accept", cls=options.UaCommand)
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--resolve", is_flag=True, help="If later work conflicts with a held change, call the agent.")
@options.here
def command(ids: tuple[str, ...], resolve: bool) -> None:
    """Say yes to items that wait for you.

    A held change lands through the gate, with a trailer that names you; `ua review ID` shows it first. An item that
    the agent found done already becomes done. A proposal, or an item over its cost limit, is opened.
    """
    stable = fetched(options.repo(), options.wants_here())
    stop = threading.Event()
    with deciding.as_shown(stable, ids) as shown, progress.live(), signals.handled(stop):
        for name in ids:
            item = accept(stable, name, resolve, stop, execute_job, shown.get(name.strip()))
            if item:
                show.result(item.status, f"{item.id}: {item.title}")
            else:
                show.result("landed", f"{name}: on {stable.name}, accepted by {stable.repo.actor}")
