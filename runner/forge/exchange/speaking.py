"""ua's comments. Each has a key, and one that is there already is edited or left alone, so none is doubled."""

from runner.backlog.item import BLOCKED, DONE, Item
from runner.backlog.links import Message, having_handled, link_of, linked, with_message
from runner.core.formats.text import listing, one_line, shortened
from runner.core.git.state import digest
from runner.forge.api.client import Refusal
from runner.forge.api.model import Remark, as_data, as_own
from runner.forge.exchange import texts
from runner.forge.exchange.context import Context
from runner.forge.exchange.families import Families
from runner.review.pending import Pending

_MERGED = "merged"


def speak(context: Context, found: Pending) -> None:
    families = Families(context.backlog)
    unmerged = {change.name for change in found.changes}
    messages = []
    finished = []
    for item in context.backlog.items.values():
        link = link_of(item)
        thread = families.thread_for_need(item)
        if link.issue:
            family = families.threads[link.issue]
            messages.append(Message(link.issue, "status", texts.status(family, unmerged, context.notes.waits)))
            if item.status == DONE and _MERGED not in link.handled and not unmerged & {one.id for one in family}:
                finished.append(item)
        if thread and item.status == BLOCKED:
            messages.append(texts.about_need(item, context.stable, thread, context.forge.page))
        if link.pull and item.id in context.notes.waits:
            why = context.notes.waits[item.id]
            messages.append(Message(link.pull, f"behind-{digest(why)}", f"This is behind `{item.id}`: {why}."))
    for message in messages:
        with context.step():
            say(context, message)
    _close_issues(context, finished)
    _send_outboxes(context)


def _close_issues(context: Context, finished: list[Item]) -> None:
    """`Closes #N` does that only for a pull request into the default branch."""

    def closing(item: Item) -> Item:
        return with_message(having_handled(item, _MERGED), Message(link_of(item).issue, _MERGED, "", closes=True))

    if finished and context.will(f"close the issue of {listing(item.id for item in finished)}"):
        context.change([item.id for item in finished], closing)


def _send_outboxes(context: Context) -> None:
    sent: dict[str, set[Message]] = {}
    for item in context.backlog.items.values():
        for message in link_of(item).outbox:
            with context.step():
                say(context, message)
                sent.setdefault(item.id, set()).add(message)

    def emptied(item: Item) -> Item:
        return linked(item, outbox=tuple(one for one in link_of(item).outbox if one not in sent[item.id]))

    if sent and not context.options.dry_run:
        context.change(list(sent), emptied)


def say(context: Context, message: Message) -> None:
    name = f"{message.thread}/{message.key}"
    text = context.stable.without_secrets(message.text)
    if context.notes.said.get(name) == digest(text):
        return
    try:
        if text:
            _post(context, message.thread, message.key, text)
        if message.closes and not context.options.dry_run:
            context.forge.close(message.thread)
    except Refusal as refusal:
        if not refusal.is_gone:
            raise
    context.notes.said[name] = digest(text)


def _post(context: Context, thread: int, key: str, text: str) -> None:
    posted = own_remark(context, thread, key)
    if (posted and posted.text == as_data(text)) or not context.will(f"#{thread}: say {shortened(one_line(text), 80)}"):
        return
    if posted:
        context.forge.edit_comment(posted.id, as_own(key, text))
    else:
        context.forge.comment(thread, as_own(key, text))


def own_remark(context: Context, thread: int, key: str) -> Remark | None:
    """Anyone can write the key. An app, such as GitHub Actions, is not listed as a writer."""
    for remark in context.forge.remarks(thread):
        if remark.key == key and (remark.author.endswith("[bot]") or context.forge.is_writer(remark.author)):
            return remark
    return None
