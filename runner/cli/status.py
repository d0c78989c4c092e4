import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

import click

from runner.backlog.item import BLOCKED
from runner.cli import options, show
from runner.core.formats import clock
from runner.core.formats.text import count, listing, wrapped
from runner.core.git.state import State
from runner.core.project.config import RECORD
from runner.core.project.project import open_project
from runner.pipelines import loader
from runner.stable.branch import Stable
from runner.team import commands
from runner.views.status import Need, ProjectStatus, status
from runner.workflows.lifecycle import approving

EVERY = 2  # seconds
FETCH_EVERY = 30
MOST_NEEDS = 20
_MOST_LINES = 12  # of one question
_TITLE_WIDTH = len("Needs you  ")


@click.command("status", cls=options.UaCommand)
@click.option("--watch", is_flag=True, help="Show it again every two seconds, until Ctrl-C.")
@options.as_json
@options.here
def command(watch: bool, as_json: bool) -> None:
    """Show on one screen what the loop is doing, what needs you, what fires next, and how today went.

    It fetches first, unless this clone has runs, cases or pauses that it does not share.
    """
    repo = options.repo()
    fetched_at = float("-inf")
    while True:
        project = open_project(repo, options.wants_here(), or_last_good=True)
        if time.monotonic() - fetched_at > FETCH_EVERY:
            fetched_at = time.monotonic()
            branches = project.config.branches
            commands.read(project, [branches.base, branches.stable, RECORD])
            project = open_project(repo, options.wants_here(), or_last_good=True)
        stable = Stable(project)
        found = status(loader.load(project), stable)
        _note_shown(stable, found)
        if watch and sys.stdout.isatty():
            click.clear()
        if as_json:
            show.as_json(asdict(found))
        else:
            show.table(["", ""], _rows(found))
        if not watch:
            return
        time.sleep(EVERY)


def _rows(found: ProjectStatus) -> Iterator[tuple[str, str]]:
    sections = {
        "Loop": [f"{found.loop.state}: {found.loop.detail}", *found.loop.doing],
        "Backlog": _backlog(found),
        "Needs you": _needs(found) or ["nothing"],
        "Next": _coming(found) or ["nothing is scheduled"],
        "Today": _today(found),
    }
    if found.backlog.links:
        sections["Forge"] = _links(found)
    if found.runs.unfinished:
        sections["Queue"] = [f"{count(found.runs.unfinished, 'unfinished run')}: {listing(found.runs.at_work)}"]
    if found.pace.in_words:
        sections["Last 24h"] = found.pace.in_words
    if found.team:
        sections["Team"] = [found.team]
    for title, (first, *rest) in sections.items():
        yield title, first
        for line in rest:
            yield "", line


def _coming(found: ProjectStatus) -> list[str]:
    caveat = "" if found.is_ticking else ", but only if ticks come"
    return [f"in {clock.span((routine.next or 0) - time.time())}: {routine.name}{caveat}" for routine in found.coming]


def _needs(found: ProjectStatus) -> list[str]:
    shown = found.needs if len(found.needs) <= MOST_NEEDS + 1 else found.needs[:MOST_NEEDS]
    lines = []
    for need in shown:
        lines += _wrapped(need)
    if len(shown) < len(found.needs):
        lines.append(f"and {len(found.needs) - len(shown)} more, which --json lists")
    return lines


def _wrapped(need: Need) -> list[str]:
    """A table would cut a long question, and its command with it."""
    colon = "" if need.what.endswith(("?", ".", "!")) else ":"
    line = f"{need.what}{colon} `{need.command}`"
    width = max(40, shutil.get_terminal_size().columns - _TITLE_WIDTH)
    if "\n" not in line and (len(line) <= width or not sys.stdout.isatty()):
        return [line]
    lines = wrapped(need.what, width if sys.stdout.isatty() else 0)
    if len(lines) > _MOST_LINES:
        lines = [*lines[: _MOST_LINES - 1], "…"]
    return [*map(show.Verbatim, lines), f"→ {need.command}"]


def _backlog(found: ProjectStatus) -> list[str]:
    backlog = found.backlog
    if not backlog.statuses:
        return ["empty"]
    waiting = len(backlog.waiting)
    statuses = Counter(backlog.statuses) - Counter({BLOCKED: waiting}) + Counter({"waiting for you": waiting})
    counts = ", ".join(f"{number:,} {status}" for status, number in statuses.items())
    lines = [f"{counts}; {backlog.ready:,} ready to start"]
    if backlog.next:
        item_id, title = backlog.next[0]
        lines.append(f"next is {item_id}: {title}")
    return lines


def _links(found: ProjectStatus) -> list[str]:
    links = found.backlog.links
    lines = [f"{item_id}: {' '.join(urls.values())}" for item_id, urls in list(links.items())[:MOST_NEEDS]]
    if len(lines) < len(links):
        lines.append(f"and {len(links) - len(lines)} more, which --json lists")
    return lines


def _today(found: ProjectStatus) -> list[str]:
    today = found.today
    rounds = today.in_words
    if today.cost:
        rounds += f", ${today.cost:.2f}"
    runs = found.runs
    if runs.success_rate is None:
        return [rounds]
    ended = count(runs.success + runs.failed, "run")
    mean = clock.span(runs.mean_seconds or 0)
    return [rounds, f"{ended}, {runs.success_rate:.0%} succeeded, in {mean} on average"]


def _note_shown(stable: Stable, found: ProjectStatus) -> None:
    for request in approving.requests(State(stable.repo)):
        approving.note_shown(stable.project, request.run)
    if found.backlog.waiting:
        from runner.review import versions
        from runner.stable import edits

        versions.note_glimpse(stable, edits.live(stable).items.values())
