"""A decision counts only for the version that this clone last showed."""

import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import click

from runner.backlog.item import Item
from runner.backlog.waiting import needs_you
from runner.cli import show
from runner.core.errors import UaError
from runner.core.formats.text import listing
from runner.core.project import seen
from runner.loop.records.merges import held_merge
from runner.review import actions, versions
from runner.stable import edits
from runner.stable.branch import Stable
from runner.views.review import terminal
from runner.views.review.account import named, what_waits

Version = Callable[[Stable, Item], tuple[str, str]]

remember = click.option(
    "--remember", is_flag=True, help="Also add the text to .ua/lessons.md, which every agent is given."
)


@contextmanager
def as_shown(
    stable: Stable, names: Sequence[str], version: Version = versions.of_what_waits
) -> Iterator[dict[str, str]]:
    """Gives what each name stands at, for the decision to compare as it is made."""
    names = [name.strip() for name in names]
    backlog = edits.live(stable)
    items = [backlog[name] for name in names if name in backlog.items]
    merges = {name: versions.of_held_merge(stable, name) for name in names if held_merge(stable, name)}
    now = {item.id: version(stable, item) for item in items} | merges
    outdated = [name for name, (key, current) in now.items() if seen.is_outdated(stable.repo, key, current)]
    for name in outdated:
        _show_again(stable, name, backlog.items.get(name))
    if outdated:
        seen.note(stable.repo, dict(now[name] for name in outdated))
        cause = f"{listing(outdated)} has changed since you last saw it, so nothing was done"
        raise UaError(cause, "it is shown above; if your decision stands, run the command again")
    before = versions.of_items(stable, items)
    yield {item.id: actions.version(item) for item in items} | {name: commit for name, (_, commit) in merges.items()}
    after = edits.live(stable).items
    seen.follow(stable.repo, before, versions.of_items(stable, [after[item.id] for item in items if item.id in after]))


def _show_again(stable: Stable, name: str, item: Item | None) -> None:
    if item and versions.asks(item):
        show.say("\n".join([f"{item.id}: {needs_you(item)}", *item.texts("motivation"), *item.texts("acceptance")]))
        return
    try:
        show_change(stable, name)
    except UaError as error:
        show.say(error.message)


def show_change(stable: Stable, name: str) -> None:
    waits = what_waits(stable, name)
    for entry in named(stable, name):
        show.styled(terminal.change_lines(entry.less_why_held if waits else entry, width()))
    for text in waits:
        show.styled([("", ""), (text, "yellow")])


def note_shown(stable: Stable, name: str) -> None:
    name = name.strip()
    item = stable.backlog().items.get(name)
    if item:
        seen.note(stable.repo, dict([versions.of_change(stable, item), versions.of_what_waits(stable, item)]))
    elif held_merge(stable, name):
        seen.note(stable.repo, dict([versions.of_held_merge(stable, name)]))


def width() -> int:
    return max(40, shutil.get_terminal_size().columns) if sys.stdout.isatty() else 0
