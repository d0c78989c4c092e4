import threading

import click

from runner.cli import options, progress, show, signals
from runner.forge.exchange.context import ExchangeOptions
from runner.forge.exchange.run import exchange
from runner.loop.wake.run import fetched
from runner.review.people import require_person
from runner.views.review.offer import describe


@click.command("sync", cls=options.UaCommand)
@click.option("--dry-run", is_flag=True, help="Show what would be done, and do nothing.")
@options.here
def command(dry_run: bool) -> None:
    """Exchange news with the forge now, as each wake does at its start and its end.

    Labelled issues become items, writers' comments are acted on, and landed changes get their pull requests. It may run
    the gate, and calls no agent. It needs `forge` in the configuration.
    """
    require_person("`ua sync`")
    stable = fetched(options.repo(), options.wants_here())
    steps: list[str] = []

    def report(step: str) -> None:
        steps.append(step)
        show.result("would" if dry_run else "forge", step)

    stop = threading.Event()
    with progress.live(), signals.handled(stop):
        exchange(stable, ExchangeOptions(describe, report, stop, dry_run))
    if not steps:
        show.say("nothing is new on the forge")
