"""Making the pull requests what the review says: opening them, bringing them up to date, and closing them."""

from collections.abc import Sequence
from functools import partial

from runner.backlog.comments import comments, is_revising
from runner.backlog.item import DONE, Item
from runner.backlog.links import Message, link_of, linked, with_message
from runner.core.formats.text import escaped, inert, listing, one_line, printable
from runner.core.git import securing
from runner.core.git.repo import Move
from runner.core.git.state import digest
from runner.forge.api.model import Thread, as_own
from runner.forge.exchange.context import Context
from runner.forge.exchange.groups import groups, item_ids
from runner.forge.exchange.heads import next_heads
from runner.forge.exchange.pushes import PUSH
from runner.forge.pushing import Request, fitted, marker_of, push_branch
from runner.review.choosing import Choice
from runner.review.offer import failure_on_the_base
from runner.review.pending import Pending

_LONGEST_TITLE = 250
_LONGEST_TEXT = 60_000


def offer(context: Context, found: Pending) -> None:
    if context.settings.pull_requests == "none" or context.notes.offers == _all_that_counts(context, found):
        return
    errors_before = len(context.errors)
    grouped = groups(context.stable, found, context.settings.pull_requests)
    _close_spent(
        context, found, {key: branch for branch, choice in grouped.by_branch.items() for key in item_ids(choice)}
    )
    context.notes.waits = grouped.waits
    for branch, choice in grouped.by_branch.items():
        with context.step():
            why = _offer(context, branch, choice)
            context.notes.waits.update(dict.fromkeys(item_ids(choice) if why else (), why))
    if len(context.errors) == errors_before:
        context.notes.offers = _all_that_counts(context, found)


def _all_that_counts(context: Context, found: Pending) -> str:
    items = context.backlog.items
    changed = [items[change.name] for change in found.changes if change.name in items]
    states = [(item.id, item.status, item.depends_on) for item in changed]
    branches = {number: link_of(item).branch for number, (item, *_) in context.pulls().items()}
    heads = [(number, context.head(branch), context.last_push(branch)) for number, branch in branches.items()]
    commits = [change.commits for change in found.changes]
    return digest(
        found.base, commits, states, heads, context.settings.pull_requests, context.stable.project.config.gate
    )


def _close_spent(context: Context, found: Pending, branches: dict[str, str]) -> None:
    """An item leaves its pull request when its change has left the review, or belongs on another branch."""
    listed = {change.name for change in found.changes}
    for number, items in context.pulls().items():
        branch = link_of(items[0]).branch
        gone = [item for item in items if item.id not in listed or branches.get(item.id, branch) != branch]
        if not gone or not context.will(f"#{number}: take out {listing(item.id for item in gone)}"):
            continue
        closing = Message(number, "closed", _why_closed(context, gone[0], branches), closes=True)
        sender = gone[0].id if len(gone) == len(items) else ""
        context.change([item.id for item in gone], partial(_without_pull, sender=sender, closing=closing))


def _without_pull(item: Item, sender: str, closing: Message) -> Item:
    item = linked(item, pull=0)
    return with_message(item, closing) if item.id == sender else item


def _why_closed(context: Context, item: Item, branches: dict[str, str]) -> str:
    if item.id in branches:
        return f"This change now goes with others, on `{branches[item.id]}`."
    if item.status == DONE or is_revising(item):
        return f"`{context.stable.branches.base}` has this change already."
    return "This change was rejected."


def _offer(context: Context, branch: str, choice: Choice) -> str:
    """Returns why the pull request is missing or behind, if it is."""
    backlog = context.backlog
    items = [backlog[key] for key in item_ids(choice) if key in backlog.items]
    key = f"offer-{digest([change.commits for change in choice.changes if change.item_id])}"
    number = next((link_of(item).pull for item in items if link_of(item).pull and link_of(item).branch == branch), 0)
    if number:
        return _update(context, number, branch, choice, items, key)
    if all(link_of(item).offered == key for item in items) or any(item.status != DONE for item in items):
        return ""
    if not context.will(f"open a pull request for {listing(item_ids(choice))}"):
        return ""
    made_earlier = [pull for pull in context.forge.pulls_from(branch) if pull.is_open or pull.key == key]
    if made_earlier:
        _adopt(context, made_earlier[0], branch, items)
        return ""
    why = _push(context, branch, choice, next_heads(context.stable, choice, "", may_add=False, may_replace=True))
    if not why:
        title, text = _words(context, choice, items, key)
        pull = context.forge.open_pull(branch, context.stable.branches.base, title, text)
        context.notes.said[f"{pull.number}/text"] = digest(title, text)
        _link(context, pull, branch, items)
    return why


def _adopt(context: Context, pull: Thread, branch: str, items: Sequence[Item]) -> None:
    """ua was killed before it could note it. What has happened there since is read again."""
    _link(context, pull, branch, items)
    context.notes.since = min(context.notes.since, pull.created_at)
    context.notes.seen.pop(pull.number, None)


def _link(context: Context, pull: Thread, branch: str, items: Sequence[Item]) -> None:
    def link(item: Item) -> Item:
        since = link_of(item).since or pull.created_at
        return linked(item, pull=pull.number, pull_url=pull.url, branch=branch, offered=pull.key, since=since)

    context.change([item.id for item in items], link)


def _update(context: Context, number: int, branch: str, choice: Choice, items: Sequence[Item], key: str) -> str:
    head = context.head(branch)
    if head != context.last_push(branch):
        return f"its branch has a push that is not on `{context.stable.name}`"
    has_same_items = all(link_of(item).pull == number for item in items) and len(items) == len(context.pulls()[number])
    has_persons_commit = any(link_of(item).count(PUSH) for item in items)
    heads = next_heads(context.stable, choice, head, may_add=has_same_items, may_replace=not has_persons_commit)
    if heads and context.will(f"#{number}: bring {branch} up to date"):
        why = _push(context, branch, choice, heads)
        if why:
            return why
    title, text = _words(context, choice, items, key)
    if context.notes.said.get(f"{number}/text") != digest(title, text) and context.will(f"#{number}: update its text"):
        context.forge.edit_pull(number, title, text)
        context.notes.said[f"{number}/text"] = digest(title, text)
    is_noted = all((link_of(item).pull, link_of(item).offered) == (number, key) for item in items)
    if not is_noted and not context.options.dry_run:
        url = link_of(context.pulls()[number][0]).pull_url
        context.change([item.id for item in items], partial(_holding, number=number, url=url, branch=branch, key=key))
    return ""


def _holding(item: Item, number: int, url: str, branch: str, key: str) -> Item:
    link = link_of(item)
    if link.pull == number and link.offered != key and item.status == DONE and comments(item):
        item = with_message(
            item, Message(number, f"revised-{key}", f"`{item.id}` is revised, and has passed the gate.")
        )
    return linked(item, pull=number, pull_url=url, branch=branch, offered=key)


def _push(context: Context, branch: str, choice: Choice, heads: Sequence[str]) -> str:
    """The first that passes the gate. Returns why none did."""
    stable = context.stable
    for head in heads:
        failure, _transcript_id = failure_on_the_base(stable, choice, head, context.options.stop)
        if not failure:
            securing.secure_commits(stable.repo, head, known=[choice.pending.base])
            push_branch(Request(stable, context.remote, head, branch, title="", body=""))
            stable.repo.move([Move(stable.project.ref(branch), head), Move(marker_of(branch), head)])
            return ""
    return f"on `{stable.branches.base}`, without the changes before it, it fails at {escaped(str(failure))}"


def _words(context: Context, choice: Choice, items: Sequence[Item], key: str) -> tuple[str, str]:
    stable = context.stable
    title, review = context.options.describe(stable, choice)
    closing = [f"Closes #{link_of(item).issue}" for item in items if link_of(item).issue]
    advice = "To have it revised, comment `/ua TEXT` or request changes."
    text = "\n\n".join([*closing, advice, fitted(review, _LONGEST_TEXT, len)])
    title = inert(one_line(stable.without_secrets(title)))[:_LONGEST_TITLE]
    return title, as_own(key, printable(stable.without_secrets(text)))
