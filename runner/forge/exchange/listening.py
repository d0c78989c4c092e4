"""Reading what has happened on the forge, and finding what `decide.py` needs to know of it."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from runner.backlog.item import BLOCKED, CANCELLED, DONE, Item
from runner.backlog.links import link_of
from runner.backlog.waiting import needs_you
from runner.core.formats.text import listing
from runner.forge.api.forge import has_label
from runner.forge.api.model import Remark, Thread
from runner.forge.exchange import decide, effects, pushes, texts
from runner.forge.exchange.context import ONE_BRANCH, Context
from runner.forge.exchange.decide import Action, Command, Do, Labelled, Standing
from runner.forge.exchange.families import Families
from runner.forge.exchange.speaking import own_remark
from runner.review.landings import listed_as
from runner.review.pending import Pending, pending

_MARGIN = 60  # seconds by which a forge's lists may lag


def listen(context: Context) -> int:
    """Returns the time before which all has now been read."""
    forge = context.forge
    notes = context.notes
    threads = [] if notes.since else _at_first(context)
    changed, listed_at = _changed(context)
    threads = list({thread.number: thread for thread in [*threads, *changed]}.values())
    remarks = forge.remarks_since(notes.since)
    fresh = [thread for thread in threads if notes.seen.get(thread.number) != thread.updated_at]
    if any(thread.is_pull for thread in fresh):
        context.fetch()  # a merge that the forge has told of must be in the base

    errors_before = len(context.errors)
    for issue in (thread for thread in fresh if not thread.is_pull):
        with context.step():
            effects.apply(context, _about_issue(context, issue), issue)
    pushes.take_all(context, closed={thread.number for thread in threads if not thread.is_open})
    _obey(context, remarks, [thread for thread in fresh if thread.is_pull and thread.is_open])
    for pull in (thread for thread in fresh if thread.is_pull and not thread.is_open):
        with context.step():
            end_pull(context, pull)
    if len(context.errors) > errors_before:
        return notes.since
    notes.seen = {thread.number: thread.updated_at for thread in threads if thread.updated_at < listed_at}
    return listed_at - _MARGIN


def _changed(context: Context) -> tuple[list[Thread], int]:
    """The threads that concern ua, and when they were listed.

    A second change in the same second would look like none, so a list with one of this very second is read again.
    """
    ours = Families(context.backlog).threads
    for pause in (0, 1):
        time.sleep(pause)
        listed = context.forge.changed(context.notes.since)
        listed_at = context.forge.client.now or int(time.time())
        threads = [one for one in listed if one.number in ours or has_label(one, context.settings.label)]
        if all(thread.updated_at < listed_at for thread in threads):
            break
    return threads, listed_at


def _at_first(context: Context) -> list[Thread]:
    """With no notes: the issues that have the label, and from then on what came after the oldest open item."""
    threads = context.forge.labelled(context.settings.label)
    links = [link_of(item) for item in context.backlog.items.values() if item.status != DONE or link_of(item).pull]
    now = context.forge.client.now or int(time.time())
    context.notes.since = min([now - _MARGIN, *(link.since for link in links if link.since)])
    return threads


def _about_issue(context: Context, issue: Thread) -> Action | None:
    forge = context.forge
    label = context.settings.label
    item = Families(context.backlog).item_of(issue)
    is_linked = bool(item and link_of(item).issue)
    if not issue.is_open or not has_label(issue, label):
        return decide.about_withdrawal(issue, item) if item and is_linked else None
    if item and is_linked and item.status != CANCELLED:
        return None
    labelling = forge.labelling(issue.number, label)
    is_by_writer = bool(labelling and forge.is_writer(labelling.by))
    return decide.about_label(Labelled(issue, labelling, is_by_writer, forge.is_writer(issue.author)), item)


def end_pull(context: Context, pull: Thread) -> None:
    for item in reversed(context.pulls().get(pull.number, [])):
        standing = Standing(item, has_change=bool(listed_as(pending(context.stable), item.id)))
        effects.apply(context, decide.about_closing(pull, standing, rejects=link_of(item).branch != ONE_BRANCH))


def _obey(context: Context, remarks: Sequence[Remark], changed_pulls: Sequence[Thread]) -> None:
    commands = [(command, remark.id) for remark in remarks if (command := decide.command_in(remark))]
    for pull in changed_pulls:
        with context.step():
            reviews = context.forge.reviews(pull.number) if pull.number in context.pulls() else []
            commands += [(command, 0) for review in reviews if (command := decide.command_of(review, pull.number))]
    for command, remark_id in sorted(commands, key=lambda pair: pair[0].at):
        with context.step():
            for action in _about_command(context, command, remark_id):
                effects.apply(context, action)


def _about_command(context: Context, command: Command, remark_id: int) -> Iterator[Action]:
    families = Families(context.backlog)
    items = families.threads.get(command.thread, [])
    is_handled = any(command.event in link_of(item).handled for item in items)
    if not items or is_handled or _is_ignored(context, command):
        return
    found = pending(context.stable)
    item, command = _addressed(items, command, found)
    if not item:
        names = listing([f"`{other.id}`" for other in items], 20)
        text = f"Name the item first, as in `/ua {items[0].id} TEXT`. These are here: {names}."
        yield Action(Do.REPLY, command.thread, command.event, items[0].id, text)
        return
    listed = listed_as(found, item.id)
    if needs_you(item):
        shown = own_remark(context, families.thread_for_need(item), texts.key_of_need(item, context.stable))
        is_as_shown = bool(shown and shown.id < remark_id)
    else:
        is_as_shown = all(change.change.time <= command.at for change in listed)
    yield decide.about_command(command, Standing(item, bool(listed), is_as_shown))


def _is_ignored(context: Context, command: Command) -> bool:
    """Only a writer's acts count. The notes spare a second question about one that did not."""
    if command.event not in context.notes.said and not context.forge.is_writer(command.by):
        context.notes.said[command.event] = "ignored"
    return command.event in context.notes.said


def _addressed(items: Sequence[Item], command: Command, found: Pending) -> tuple[Item | None, Command]:
    """Of several: the one that it names first, the last to edit the file that it is about, or the one that waits."""
    if len(items) == 1:
        return items[0], command
    first_word, *rest = command.text.split(maxsplit=1) or [""]
    by_id = {item.id: item for item in items}
    if first_word.strip("`:") in by_id:
        return by_id[first_word.strip("`:")], replace(command, text="".join(rest))
    paths = {line.path for line in command.lines}
    for change in reversed(found.changes):
        if change.name in by_id and paths & change.replayed.edits.keys():
            return by_id[change.name], command
    waiting = [item for item in items if item.status == BLOCKED]
    return (waiting[0] if len(waiting) == 1 else None), command
