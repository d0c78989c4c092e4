import shlex
import threading

import click

from runner.backlog.item import OPEN
from runner.backlog.waiting import needs_you
from runner.cli import options, progress, show, signals
from runner.loop.wake.run import fetched
from runner.loop.wake.sync import forget_merge, held_merge
from runner.review.accept import decline
from runner.review.landings import Landings
from runner.review.reject import Rejection, outcome, reject
from runner.stable import edits
from runner.worker.route_agents import execute_job


@click.command("reject", cls=options.UaCommand)
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option(
    "--reason", metavar="TEXT", help="Goes into the item's notes, for the next agent. A landed item needs one."
)
@click.option("--resolve", is_flag=True, help="If later work conflicts with the revert, call the agent.")
@click.option("--close", is_flag=True, help="Cancel the item as well, so that it is not done again.")
@options.here
def command(ids: tuple[str, ...], reason: str | None, resolve: bool, close: bool) -> None:
    """Take landed items out of qa/stable, and open them again.

    Each is reverted through the gate, newest first, and no history is rewritten. If later work cannot
    do without an item, it stays, and that work is named. For a resolution or a person's commit, give the commit
    that `ua review` shows.

    A held change is dropped, and its item is open again. A proposal, or an item over its cost limit, is cancelled.
    """
    stable = fetched(options.repo(), options.wants_here())
    backlog = edits.live(stable)
    waiting = [name.strip() for name in ids if name.strip() in backlog.items and needs_you(backlog[name])]
    merges = [name for name in ids if held_merge(stable, name)]
    landed = [name for name in ids if name.strip() not in (*waiting, *merges)]
    if landed and reason is None:
        first = Landings(stable).find(landed[0])
        raise click.UsageError(f"{first.name} has landed, so give --reason for the next agent")
    for branch in merges:
        forget_merge(stable, branch)
        show.result("rejected", f"{branch}: the resolution is dropped, and the next wake has the agent try again")
    for item_id in dict.fromkeys(waiting):
        item = decline(stable, item_id, reason, close)
        show.result("rejected", f"{item.id}: it is {item.status} now")
        if item.status == OPEN:
            show.say(f"the agent will try it again, unless you run `ua backlog close {shlex.quote(item.id)}`")
    if not landed:
        return
    stop = threading.Event()
    with progress.live(), signals.handled(stop):
        for change in reject(stable, landed, Rejection(reason or "", resolve, close), stop, execute_job):
            show.result("rejected", f"{change.name}: {outcome(stable, change)}")
