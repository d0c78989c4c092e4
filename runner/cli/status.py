import sys
import time
from collections.abc import Iterator
from dataclasses import asdict

import click

from runner.cli import options, show
from runner.core import clock
from runner.core.project import open_project
from runner.core.text import count, listing
from runner.pipelines import book as books
from runner.stable.branch import Stable
from runner.views.status import Status, status

EVERY = 2  # seconds
MOST_NEEDS = 8


@click.command("status", cls=options.Command)
@click.option("--watch", is_flag=True, help="Show it again every two seconds, until Ctrl-C.")
@options.as_json
@options.here
def command(watch: bool, as_json: bool) -> None:
    """Show on one screen what the loop is doing, what needs you, what fires next, and how today went.

    It goes by the last fetch, and does not call the remote.
    """
    repo = options.repo()
    while True:
        project = open_project(repo, options.wants_here())
        found = status(books.load(project), Stable(project))
        if watch and sys.stdout.isatty():
            click.clear()
        if as_json:
            show.as_json(asdict(found))
        else:
            show.table(["", "", ""], _rows(found))
        if not watch:
            return
        time.sleep(EVERY)


def _rows(found: Status) -> Iterator[tuple[str, str, str]]:
    sections = {
        "Loop": [(found.loop.state, found.loop.detail), *(("", doing) for doing in found.loop.doing)],
        "Backlog": _backlog(found),
        "Needs you": _needs(found),
        "Next": [(f"in {clock.span((one.next or 0) - time.time())}", one.name) for one in found.coming]
        or [("", "nothing is scheduled")],
        "Today": _today(found),
        "Queue": [(f"{found.runs.unfinished} unfinished", listing(found.runs.at_work))],
    }
    for title, rows in sections.items():
        yield from ((title if not at else "", *row) for at, row in enumerate(rows))


def _backlog(found: Status) -> list[tuple[str, str]]:
    backlog = found.backlog
    counts = ", ".join(f"{number:,} {word}" for word, number in backlog.statuses.items()) or "it is empty"
    return [(f"{backlog.ready:,} ready", counts), *(("next", f"{key}: {title}") for key, title in backlog.next[:1])]


def _needs(found: Status) -> list[tuple[str, str]]:
    rows = [("", f"{need.what}: `{need.command}`") for need in found.needs[:MOST_NEEDS]]
    rows += [("", f"and {len(found.needs) - MOST_NEEDS} more, which --json lists")] * (len(found.needs) > MOST_NEEDS)
    return rows or [("", "nothing")]


def _today(found: Status) -> list[tuple[str, str]]:
    today, runs = found.today, found.runs
    rounds = f"{today.aborted} aborted, {today.rejected} rejected" + f", ${today.cost:.2f}" * bool(today.cost)
    rates = (
        f"{runs.success_rate:.0%} succeeded, in {clock.span(runs.mean_seconds or 0)} on average"
        if runs.success_rate is not None
        else ""
    )
    return [(f"{today.landed} landed", rounds), (count(runs.success + runs.failed, "run"), rates)]
