import shlex
import threading

import click

from runner.backlog.comments import revises
from runner.backlog.item import OPEN, Item
from runner.backlog.waiting import needs_you
from runner.cli import deciding, options, progress, show, signals
from runner.loop.records import held
from runner.loop.records.merges import forget_merge, held_merge
from runner.loop.wake.run import fetched
from runner.review import actions
from runner.review.accept import decline
from runner.review.landings import Landings
from runner.review.lessons import remembering
from runner.review.reject import Rejection, outcome, reject
from runner.stable import edits
from runner.stable.branch import Stable
from runner.worker.route_agents import execute_job


@click.command("reject", cls=options.UaCommand)
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option(
    "--reason", metavar="TEXT", help="Goes into the item's notes, for the next agent. A landed item needs one."
)
@click.option("--resolve", is_flag=True, help="If later work conflicts with the revert, call the agent.")
@click.option("--close", is_flag=True, help="Cancel the item as well, so that it is not done again.")
@deciding.remember
@options.here
def command(ids: tuple[str, ...], reason: str | None, resolve: bool, close: bool, remember: bool) -> None:
    """Take landed items out of qa/stable, and open them again.

    Each is reverted through the gate, newest first, and no history is rewritten. If later work cannot
    do without an item, it stays, and that work is named. For a resolution or a person's commit, give the commit
    that `ua review` shows.

    A held change is dropped, and its item is open again. A proposal, or an item over its cost limit, is cancelled.
    """
    if remember and not reason:
        raise click.UsageError("--remember needs a --reason to remember")
    stable = fetched(options.repo(), options.wants_here())
    backlog = edits.live(stable)
    names = list(dict.fromkeys(name.strip() for name in ids))
    waiting = [name for name in names if name in backlog.items and _is_about_its_wait(backlog[name], close)]
    merges = [name for name in names if held_merge(stable, name)]
    landed = [name for name in names if name not in (*waiting, *merges)]
    if landed and reason is None:
        first = Landings(stable).find(landed[0])
        raise click.UsageError(f"{first.name} has landed, so give --reason for the next agent")
    with deciding.as_shown(stable, names) as shown, remembering(stable, reason if remember else None):
        for branch in merges:
            forget_merge(stable, branch)
            show.result("rejected", f"{branch}: the resolution is dropped, and the next wake has the agent try again")
        for item_id in waiting:
            _say_declined(decline(stable, item_id, reason, close, shown[item_id]))
        if landed:
            _take_out(stable, landed, Rejection(reason or "", resolve, close))
    stranded = actions.stranded_by(edits.live(stable), names)
    if stranded:
        show.say(stranded)


def _is_about_its_wait(item: Item, close: bool) -> bool:
    """Where an earlier version has landed, only the held revision can be rejected apart from that."""
    if revises(item):
        return bool(held.commit_of(item)) and not close
    return bool(needs_you(item))


def _say_declined(item: Item) -> None:
    show.result("rejected", f"{item.id}: it is {item.status} now")
    if item.status == OPEN:
        show.say(f"the agent will try it again, unless you run `ua backlog close {shlex.quote(item.id)}`")


def _take_out(stable: Stable, names: list[str], rejection: Rejection) -> None:
    stop = threading.Event()
    with progress.live(), signals.handled(stop):
        for change in reject(stable, names, rejection, stop, execute_job):
            show.result("rejected", f"{change.name}: {outcome(stable, change)}")
