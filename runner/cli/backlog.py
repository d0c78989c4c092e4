import shlex
import tempfile
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import click

from runner.backlog.backlog import PATH, Backlog, parse
from runner.backlog.comments import comments
from runner.backlog.item import BLOCKED, COMMENTS, DONE, OPEN, STATUSES, Item, as_id
from runner.backlog.merge import merge
from runner.backlog.waiting import ANSWERS, NEEDS_YOU, answers, needs_you
from runner.cli import backlog_import, options, show
from runner.core.errors import UaError
from runner.core.formats.text import count, listing
from runner.core.project import seen
from runner.iterations.log import Log
from runner.loop.records import choose
from runner.loop.round.roster import require_named
from runner.review import actions, versions
from runner.stable import edits
from runner.stable.branch import Stable
from runner.views.backlog_order import listing_order

_LONG_FIELDS = ("motivation", "acceptance", "notes")


@click.group("backlog", cls=options.UaGroup)
def command() -> None:
    """List and change the work to do.

    These act on the live backlog on qa/stable, also while the loop runs. Your checkout is not touched.
    """


command.add_command(backlog_import.command)


def _live() -> tuple[Stable, Backlog]:
    stable = options.stable()
    edits.reach(stable)
    return stable, edits.live(stable)


def _as_json(item: Item) -> dict[str, Any]:
    return {**item.fields, "status": item.status}


@command.command("list")
@click.option("--all", "everything", is_flag=True, help="Done and cancelled items too.")
@click.option("--status", type=click.Choice(STATUSES, case_sensitive=False), help="Only items with this status.")
@click.option("--older-than", "age", type=options.Duration(), help="Only items that were waiting this long ago too.")
@options.as_json
@options.here
def list_(everything: bool, status: str | None, age: float | None, as_json: bool) -> None:
    """List the items that are left, next first. --json lists every item, in the file's order."""
    stable, backlog = _live()
    edits.mention_unseen(stable)
    old_enough: Collection[str] = backlog.items.keys()
    if age is not None:
        old_enough = actions.waiting_since(stable, backlog, time.time() - age)
    if as_json:
        items = [item for item in backlog.items.values() if item.id in old_enough]
        if status:
            items = [item for item in items if item.status == status]
        show.as_json([_as_json(item) for item in items])
        return
    log = stable.records.log(stable.tip())
    statuses = _statuses_to_list(status, everything)
    items = [item for item in listing_order(backlog, log) if item.status in statuses and item.id in old_enough]
    _show_list(items, backlog, log)


def _statuses_to_list(status: str | None, everything: bool) -> Sequence[str]:
    if status:
        return [status]
    if everything:
        return STATUSES
    return [OPEN, BLOCKED]


def _show_list(items: list[Item], backlog: Backlog, log: Log) -> None:
    if items:
        rows = [_row(item, backlog, log) for item in items]
        show.table(["ID", "STATUS", "PRIORITY", "TITLE"], rows)
    hidden = len(backlog.items) - len(items)
    if not backlog.items:
        show.say(choose.why_idle(backlog))
    elif hidden:
        show.say(f"{count(hidden, 'item')} not shown; --all lists them")


def _row(item: Item, backlog: Backlog, log: Log) -> tuple[str, str, str, str]:
    priority = "" if item.priority is None else f"{item.priority:g}"
    need = needs_you(item)
    if need:
        return item.id, item.status, priority, f"{item.title} ({need})"
    if item.status != OPEN:
        return item.id, item.status, priority, item.title
    waits = backlog.waits_for(item)
    if waits:
        return item.id, "waiting", priority, f"{item.title} (after {listing(waits)})"
    title = item.title
    failures = choose.failures(item, log)
    if failures:
        title += f" (failed {count(failures, 'round')})"
    return item.id, item.status, priority, title


@command.command("show")
@click.argument("item_id", metavar="ID")
@options.as_json
@options.here
def show_(item_id: str, as_json: bool) -> None:
    """Show one item and its rounds."""
    stable, backlog = _live()
    item = backlog[item_id]
    versions.note_glimpse(stable, [item])
    if as_json:
        show.as_json(_as_json(item))
        return
    show.heading(f"{item.id}: {item.title}")
    show.table(["", ""], _short_fields(item))
    need = needs_you(item)
    if need:
        _show_section("Needs you", [f"{need}\n{need.command(item.id)}"])
    _show_section("Answers", [f"{question}\n→ {answer}" for question, answer in answers(item)])
    _show_section("Comments", [str(comment) for comment in comments(item)])
    log = stable.records.log(stable.tip())
    for name in _LONG_FIELDS:
        _show_section(name.capitalize(), item.texts(name))
    rounds = [f"{line.ts} {line.result} {line.commit} {line.summary}" for line in log.of(item.id)]
    _show_section("Rounds", rounds)


def _short_fields(item: Item) -> list[tuple[str, Any]]:
    rows = []
    for name, value in _as_json(item).items():
        if name in ("id", "title", NEEDS_YOU, ANSWERS, COMMENTS) or name in _LONG_FIELDS:
            continue
        if isinstance(value, list):
            value = listing([str(element) for element in value], 99)
        rows.append((name, value))
    return rows


def _show_section(heading: str, texts: list[str]) -> None:
    if not texts:
        return
    show.heading(f"\n{heading}")
    bullet = "- " if len(texts) > 1 else ""
    indented = [f"  {bullet}{text}".replace("\n", "\n  ") for text in texts]
    show.say("\n".join(indented))


@command.command()
@click.argument("title")
@click.option("--id", "item_id", metavar="ID", help="Its id. The default is made from the title.")
@click.option("--motivation", metavar="TEXT", help="Why it matters.")
@click.option("--acceptance", metavar="TEXT", multiple=True, help="How to tell that it is done. May be repeated.")
@click.option("--depends-on", metavar="ID", multiple=True, help="An item that must be done first. May be repeated.")
@click.option("--priority", type=int, help="Lower goes first.")
@click.option("--check", metavar="COMMAND", help="A command that must pass after the gate.")
@click.option("--changes-tests", is_flag=True, default=None, help="Let its change edit and remove tests.")
@click.option("--use-agent", metavar="NAME", help="One of the configuration's `agents`, to work on it.")
@options.as_json
@options.here
def add(title: str, item_id: str | None, as_json: bool, **given: Any) -> None:
    """Add an item."""
    fields = {}
    for name, value in given.items():
        if value in (None, ()):
            continue
        fields[name] = list(value) if isinstance(value, tuple) else value
    stable = options.stable()
    if "use_agent" in fields:
        require_named(stable.project.config, given["use_agent"].strip(), "the item")
    item = actions.add(stable, title, fields, item_id)
    if as_json:
        show.as_json(_as_json(item))
    else:
        show.say(f"added {item.id}")


@command.command()
@options.here
def edit() -> None:
    """Edit the live backlog in $EDITOR. What the loop does meanwhile is kept."""
    stable = options.stable()
    edits.reach(stable)
    broken = edits.broken_text(stable)
    before = Backlog() if broken else edits.live(stable)
    with tempfile.NamedTemporaryFile(prefix="ua-backlog-", suffix=".json", delete=False) as file:
        file.write(broken or before.data)
    click.edit(filename=file.name)
    try:
        after = stable.records.parse(Path(file.name).read_bytes(), file.name)
        if broken:
            made = edits.replace_broken(stable, after)
        else:
            made = edits.edit(stable, "edit", lambda now: merge(before, now, after))
    except UaError as error:
        raise type(error)(str(error), f"the backlog is unchanged, and your text is kept in {file.name}") from None
    Path(file.name).unlink()
    _report(stable, made, "nothing was changed")


@command.command()
@options.here
def apply() -> None:
    """Hand over the changes in your checkout's .ua/backlog.json, committed or not."""
    stable = options.stable()
    edits.reach(stable)
    _report(stable, edits.apply(stable), f"your {PATH} has nothing that the live backlog lacks")


@command.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--reason", metavar="TEXT", help="Goes into the item's notes.")
@options.here
def close(ids: tuple[str, ...], reason: str | None) -> None:
    """Cancel items. One that has landed and awaits a revision is done again, as it is."""
    made = actions.close(options.stable(), ids, reason)
    _report_status(made, ids)
    stranded = actions.stranded_by(made.after, made.changed)
    if stranded:
        show.say(stranded)


@command.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--reason", metavar="TEXT", help="Goes into the item's notes, for the next agent.")
@options.here
def reopen(ids: tuple[str, ...], reason: str | None) -> None:
    """Open items again, with their count of failures reset."""
    made = actions.reopen(options.stable(), ids, reason)
    _report_status(made, ids)
    for item_id in made.changed:
        if made.before[item_id].status == DONE:
            show.say(
                f"its code stays, and the next agent builds on it; `ua reject {shlex.quote(item_id)}` takes that out"
            )


@command.command("merge-driver")
@click.argument("paths", metavar="ANCESTOR CURRENT OTHER", nargs=3, type=click.Path(exists=True, path_type=Path))
def merge_driver(paths: tuple[Path, Path, Path]) -> None:
    """Merge three backlogs by id and field, into CURRENT. Git calls this after `ua init --merge-driver`."""
    ancestor_path, current_path, other_path = paths
    ancestor = parse(ancestor_path.read_bytes(), f"the ancestor's {PATH}")
    current = parse(current_path.read_bytes(), f"this branch's {PATH}", earlier=ancestor)
    other = parse(other_path.read_bytes(), f"the other branch's {PATH}", earlier=ancestor)
    merged_items = merge(ancestor, other, current).items.values()
    merged = current.holding(merged_items)
    checked = parse(merged.data, f"the merged {PATH}", earlier=current)
    current_path.write_bytes(checked.data)


def _report_status(made: edits.Edit, ids: tuple[str, ...]) -> None:
    for given_id in ids:
        item_id = as_id(given_id)
        status = made.after[item_id].status
        if item_id in made.changed:
            show.say(f"{item_id} is {status}")
        else:
            show.say(f"{item_id} is {status} already")


def _report(stable: Stable, made: edits.Edit, if_unchanged: str) -> None:
    before, after = (
        [backlog[key] for key in made.changed if key in backlog.items] for backlog in (made.before, made.after)
    )
    seen.follow(stable.repo, versions.of_items(stable, before), versions.of_items(stable, after))
    if not made.changed:
        show.say(if_unchanged if made.empty else "changed the order")
    for item_id in made.changed:
        if item_id not in made.before.items:
            show.say(f"added {item_id}")
        elif item_id not in made.after.items:
            show.say(f"removed {item_id}")
        else:
            show.say(f"changed {item_id}")
