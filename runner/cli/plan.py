import json
import shlex
import threading

import click

from runner.backlog import filing
from runner.backlog.item import Item
from runner.cli import options, progress, show, signals
from runner.core import files
from runner.core.formats.documents import decode
from runner.core.formats.text import count, listing, one_line
from runner.loop.wake.run import fetched
from runner.setup.planning import make_plan
from runner.stable import edits
from runner.stable.branch import Stable
from runner.worker.route_agents import execute_job


@click.command("plan", cls=options.UaCommand)
@click.argument("words", metavar="[GOAL]", nargs=-1)
@click.option("--file", "file_name", metavar="FILE", help="Read the goal from a file, or from standard input for -.")
@click.option("--yes", is_flag=True, help="Add the items without asking.")
@options.here
def command(words: tuple[str, ...], file_name: str | None, yes: bool) -> None:
    """Have the agent read the code and propose items for a goal. They are shown, and added on a yes."""
    if bool(words) == bool(file_name):
        raise click.UsageError("give the goal as text or with --file")
    goal = decode(options.read(file_name), file_name) if file_name else " ".join(words)
    stable = fetched(options.repo(), options.wants_here())
    stop = threading.Event()
    with progress.live(), signals.handled(stop):
        plan = make_plan(stable, goal, stop, execute_job)
    items = filing.planned(edits.live(stable), plan.items)
    _show_items(items)
    if len(items) < len(plan.items):
        show.say(f"{count(len(plan.items) - len(items), 'item')} left out, since the backlog has the same title")
    if plan.cost:
        show.say(f"The plan cost ${plan.cost:.2f}.")
    if not items:
        return
    if not yes and not _is_confirmed(f"Add {count(len(items), 'item')}?"):
        _keep_for_later(stable, items)
        return
    made = edits.edit(stable, "plan", lambda backlog: backlog.put(*filing.planned(backlog, plan.items)))
    show.say(f"added {listing(made.changed, len(made.changed))}")


def _show_items(items: list[Item]) -> None:
    for item in items:
        lines = [(f"{item.id}: {item.title}", "bold")]
        lines += [(f"  why        {one_line(text)}", "") for text in item.texts("motivation")]
        lines += [(f"  done when  {one_line(text)}", "") for text in item.texts("acceptance")]
        if item.depends_on:
            lines.append((f"  after      {', '.join(item.depends_on)}", ""))
        show.styled([*lines, ("", "")])


def _is_confirmed(question: str) -> bool:
    try:
        return click.confirm(question)
    except click.Abort:  # as when nobody is there to answer
        show.say()
        return False


def _keep_for_later(stable: Stable, items: list[Item]) -> None:
    """It has been paid for."""
    path = stable.repo.private / "plan.json"
    files.replace(path, json.dumps([item.fields for item in items], indent=2, ensure_ascii=False) + "\n")
    show.say(f"Nothing was added. To add them later, edited or not: ua backlog import {shlex.quote(str(path))}")
