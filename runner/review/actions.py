"""Adding, editing, closing, reopening and answering items, for the commands and the pages alike.

`shown` is the `version` of the item that the person was looking at. If it has another by now, the action is refused.
"""

import json
import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from runner.backlog import breaker
from runner.backlog.backlog import Backlog
from runner.backlog.comments import STARTS_FROM, finished, given_up, revises, settled
from runner.backlog.item import BLOCKED, CANCELLED, DONE, OPEN, Item, as_id
from runner.backlog.waiting import NeedKind, NeedsYou, needs_you, released, with_answer
from runner.core.errors import SetupError, UaError
from runner.core.formats.text import listing
from runner.core.git.state import digest
from runner.stable.absorbed import readable_backlog
from runner.stable.branch import Stable
from runner.stable.edits import Edit, edit


class ItemChanged(UaError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} has changed since it was shown", "look at it again, and then decide")
        self.name = name


def version(item: Item) -> str:
    return digest(json.dumps(item.fields, sort_keys=True))


def require_as_shown(item: Item, shown: str | None) -> None:
    if shown is not None and shown != version(item):
        raise ItemChanged(item.id)


def add(stable: Stable, title: str, fields: Mapping[str, Any], item_id: str | None = None) -> Item:
    if not title.strip():
        raise SetupError("the title is empty", 'say what to do, as in "Add a dark theme"')
    title = stable.without_secrets(title)  # before an id is made from it

    def change(backlog: Backlog) -> Backlog:
        if item_id is not None and as_id(item_id) in backlog.items:
            raise SetupError(f"the id {item_id!r} is taken, by {backlog[item_id].title!r}", "choose another")
        _require_items(backlog, fields.get("depends_on", ()))
        new_id = item_id or backlog.fresh_id(title)
        return backlog.put(Item({"id": new_id, "title": title, "status": OPEN, **fields}))

    made = edit(stable, "add", change)
    return made.after[made.about]


def _require_items(backlog: Backlog, ids: Sequence[str]) -> list[Item]:
    """Raises, with a suggestion, for an id that the backlog lacks."""
    return [backlog[item_id] for item_id in ids]


def set_fields(stable: Stable, item_id: str, fields: Mapping[str, Any], shown: str | None = None) -> Edit:
    """Set fields of an item. One whose value is None is removed."""
    removed = [name for name, value in fields.items() if value is None]

    def change(backlog: Backlog) -> Backlog:
        item = backlog[item_id]
        require_as_shown(item, shown)
        _require_items(backlog, fields.get("depends_on") or ())
        return backlog.put(item.with_(**fields).without(*removed))

    return edit(stable, "edit", change)


def close(stable: Stable, ids: Sequence[str], reason: str | None, shown: str | None = None) -> Edit:
    return _each(stable, "close", ids, closed, reason, shown)


def closed(item: Item) -> Item:
    if item.status == DONE:
        raise UaError(f"{item.id} is done already", f"to take its change out, run `ua reject {item.id}`")
    return given_up(item)


def reopen(stable: Stable, ids: Sequence[str], reason: str | None, shown: str | None = None) -> Edit:
    return _each(stable, "reopen", ids, partial(reopened, stable), reason, shown)


def reopened(stable: Stable, item: Item) -> Item:
    results = [line.result for line in stable.records.log(stable.tip()).of(item.id)]
    opened = breaker.reopened(item, results)
    return released(opened, OPEN) if needs_you(item) else opened


def answer(stable: Stable, item_id: str, text: str, shown: str | None = None) -> Edit:
    if not text.strip():
        raise SetupError("the answer is empty", "say what the next agent should know")
    return _each(stable, "answer", [item_id], partial(answered, text=text), None, shown)


def answered(item: Item, text: str) -> Item:
    need = require_need(item)
    if need.kind not in (NeedKind.QUESTION, NeedKind.ALREADY_DONE):
        raise UaError(f"{item.id} has no question: {need}", f"run {need.choices(item.id)}")
    return with_answer(released(item, OPEN), need.text, text.strip())


def accept(stable: Stable, item_id: str, shown: str | None = None) -> Edit:
    """For all that waits but a held change, which must pass the gate."""
    return _each(stable, "accept", [item_id], partial(accepted, by=stable.repo.actor), None, shown)


def accepted(item: Item, by: str) -> Item:
    need = require_need(item)
    match need.kind:
        case NeedKind.ALREADY_DONE:
            return finished(item).noting(f"done already, as {by} accepted: {need.text}")
        case NeedKind.PROPOSAL | NeedKind.COST:
            return released(item, OPEN)
    raise UaError(f"{item.id} cannot be accepted: {need}", f"run `{need.command(item.id)}`")


def decline(stable: Stable, item_id: str, reason: str | None, close: bool = False, shown: str | None = None) -> Edit:
    return _each(stable, "reject", [item_id], partial(declined, close=close), reason, shown)


def declined(item: Item, close: bool = False) -> Item:
    """No to what an item waits for: a proposal, or more spending, cancels it; otherwise it is open again."""
    need = require_need(item)
    if close or need.kind in (NeedKind.PROPOSAL, NeedKind.COST):
        return given_up(item)
    match need.kind:
        case NeedKind.APPROVAL:
            item = item.without(STARTS_FROM) if revises(item) else settled(item)
            return released(item, OPEN).noting(f"a person rejected a change that was held at {need.text}")
        case NeedKind.ALREADY_DONE:
            return released(item, OPEN).noting("an agent found it done already, and a person says that it is not")
    hint = f"run `{need.command(item.id)}`, or `ua backlog close {shlex.quote(item.id)}`"
    raise UaError(f"{item.id} has nothing to reject: {need}", hint)


def stranded_by(backlog: Backlog, ids: Sequence[str]) -> str:
    """In words, the items that can no longer start, since they depend on one of these that is cancelled."""
    cancelled = {item_id for item_id in ids if item_id in backlog.items and backlog[item_id].status == CANCELLED}
    left = [backlog[item_id] for item_id in backlog.items if backlog[item_id].status in (OPEN, BLOCKED)]
    stranded = [item.id for item in left if cancelled.intersection(item.depends_on)]
    if not stranded:
        return ""
    ways = f"change depends_on with `ua backlog edit`, or run `ua backlog close {shlex.join(stranded)}`"
    return f"{listing(stranded, 20)} cannot start without it; {ways}"


def require_need(item: Item) -> NeedsYou:
    need = needs_you(item)
    if not need:
        raise UaError(f"{item.id} is {item.status}, and does not wait for you", "`ua status` lists the items that do")
    return need


def waiting_since(stable: Stable, backlog: Backlog, instant: float) -> set[str]:
    """The items that are left to do now, and were at that instant."""
    before = f"--before=@{max(0, int(instant))} +0000"
    left_then: set[str] = set()
    for tip in (stable.tip(), stable.base()):
        commit = stable.repo.git("rev-list", "-1", "--first-parent", before, tip)
        if commit:
            left_then |= _left_to_do(readable_backlog(stable, commit))
    return _left_to_do(backlog) & left_then


def _left_to_do(backlog: Backlog) -> set[str]:
    return {key for key, item in backlog.items.items() if item.status in (OPEN, BLOCKED)}


def _each(
    stable: Stable,
    action: str,
    ids: Sequence[str],
    change: Callable[[Item], Item],
    reason: str | None,
    shown: str | None,
) -> Edit:
    def change_all(backlog: Backlog) -> Backlog:
        changed = []
        for item_id in ids:
            require_as_shown(backlog[item_id], shown)
            item = change(backlog[item_id])
            if reason:
                item = item.noting(reason)
            changed.append(item)
        return backlog.put(*changed)

    return edit(stable, action, change_all)
