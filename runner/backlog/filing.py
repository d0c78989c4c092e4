"""Making items of what an agent proposes: the parts of a split, follow-ups, and a plan."""

import re
from collections.abc import Sequence
from typing import Any, Protocol

from runner.backlog.backlog import Backlog, unused_id
from runner.backlog.item import CANCELLED, DONE, OPEN, Item, as_id, as_list
from runner.backlog.waiting import NeedKind, NeedsYou, waiting
from runner.core.formats.text import inert, slug

SPLIT_FROM = "split_from"
SPLIT_INTO = "split_into"  # until the item is done
FEWEST_PARTS = 2
MOST_PARTS = 8
MOST_LEVELS = 2
MOST_FOLLOW_UPS = 8


class Proposed(Protocol):
    @property
    def title(self) -> str: ...

    @property
    def motivation(self) -> str: ...

    @property
    def acceptance(self) -> Sequence[str]: ...

    @property
    def depends_on(self) -> Sequence[str]: ...

    @property
    def label(self) -> str: ...


def new_items(backlog: Backlog, proposed: Sequence[Proposed], may_wait_for: Sequence[str] = ()) -> list[Item]:
    """Open items with ids of their own. They may depend on each other, and on the ids in `may_wait_for`."""
    ids: list[str] = []
    for one in proposed:
        ids.append(unused_id(slug(one.title) or "item", {*backlog.items, *ids}))
    dependencies = _dependencies(proposed, ids, _by_name(backlog, may_wait_for))
    items = []
    for one, item_id in zip(proposed, ids, strict=True):
        optional = {
            "motivation": one.motivation,
            "acceptance": list(one.acceptance),
            "depends_on": dependencies[item_id],
        }
        given = {name: value for name, value in optional.items() if value}
        items.append(Item({"id": item_id, "title": inert(one.title), "status": OPEN, **given}))
    return items


def not_yet_filed(backlog: Backlog, proposed: Sequence[Proposed]) -> list[Proposed]:
    seen = {letters_of(item.title) for item in backlog.items.values()}
    fresh = []
    for one in proposed:
        if letters_of(one.title) not in seen:
            seen.add(letters_of(one.title))
            fresh.append(one)
    return fresh


def planned(backlog: Backlog, proposed: Sequence[Proposed]) -> list[Item]:
    not_cancelled = [item.id for item in backlog.items.values() if item.status != CANCELLED]
    return new_items(backlog, not_yet_filed(backlog, proposed), not_cancelled)


def follow_ups(backlog: Backlog, proposed: Sequence[Proposed], after: str) -> list[Item]:
    if not proposed:
        return []
    items = new_items(backlog, not_yet_filed(backlog, proposed)[:MOST_FOLLOW_UPS], [after])
    return [waiting(item, NeedsYou(NeedKind.PROPOSAL, f"{item.title} (after working on {after})")) for item in items]


def split_refusal(backlog: Backlog, item: Item, parts: Sequence[Proposed]) -> str:
    if not may_split(backlog, item):
        return "this item cannot be split any further"
    if not FEWEST_PARTS <= len(parts) <= MOST_PARTS:
        return f"a split needs {FEWEST_PARTS} to {MOST_PARTS} items, each with a title, and it has {len(parts)}"
    return ""


def may_split(backlog: Backlog, item: Item) -> bool:
    if parts_of(item):
        return False
    ancestor: Item | None = item
    for _ in range(MOST_LEVELS):
        if not ancestor or not ancestor.fields.get(SPLIT_FROM):
            return True
        ancestor = backlog.items.get(as_id(ancestor.fields[SPLIT_FROM]))
    return False


def parts_of(item: Item) -> list[str]:
    return [as_id(part) for part in as_list(item.fields.get(SPLIT_INTO))]


def filed_parts(backlog: Backlog, whole_id: str) -> list[str]:
    return [item.id for item in backlog.items.values() if as_id(item.fields.get(SPLIT_FROM, "")) == whole_id]


def with_wholes_reopened(backlog: Backlog, item: Item) -> Backlog:
    """An item is not done while a part of it is not, and is done again once they all are."""
    whole = backlog.items.get(as_id(item.fields.get(SPLIT_FROM, "")))
    if not whole or whole.status not in (DONE, OPEN) or parts_of(whole):
        return backlog
    whole = whole.with_(status=OPEN, **{SPLIT_INTO: filed_parts(backlog, whole.id)})
    return with_wholes_reopened(backlog.put(whole), whole)


def with_split(backlog: Backlog, item: Item, proposed: Sequence[Proposed]) -> Backlog:
    """The parts take the item's place in the order, and it waits for them."""
    inherited: dict[str, Any] = {name: item.fields[name] for name in ("priority", "use_agent") if name in item.fields}
    parts = [part.with_(**inherited, **{SPLIT_FROM: item.id}) for part in new_items(backlog, proposed)]
    ids = [part.id for part in parts]
    whole = item.with_(depends_on=[*as_list(item.fields.get("depends_on")), *ids], **{SPLIT_INTO: ids})
    items: list[Item] = []
    for other in backlog.items.values():
        items += [*parts, whole] if other.id == item.id else [other]
    return backlog.holding(items)


def letters_of(title: str) -> str:
    return re.sub(r"[\W_]+", "", title.casefold())


def _by_name(backlog: Backlog, ids: Sequence[str]) -> dict[str, str]:
    names = {letters_of(backlog[item_id].title): item_id for item_id in ids}
    return names | {letters_of(item_id): item_id for item_id in ids}


def _dependencies(proposed: Sequence[Proposed], ids: list[str], existing: dict[str, str]) -> dict[str, list[str]]:
    """One that names nothing is taken for the item before it, which errs towards the order given."""
    names = existing | {str(number): item_id for number, item_id in enumerate(ids, 1)}
    for one, item_id in zip(proposed, ids, strict=True):
        names |= {letters_of(name): item_id for name in (item_id, one.title, one.label) if name}
    dependencies: dict[str, list[str]] = {item_id: [] for item_id in ids}
    previous = None
    for one, item_id in zip(proposed, ids, strict=True):
        for name in one.depends_on:
            other = names.get(letters_of(name), previous)
            if other == item_id:  # it counted from 0
                other = previous
            if other and other not in dependencies[item_id] and item_id not in _reached_from(other, dependencies):
                dependencies[item_id].append(other)
        previous = item_id
    return dependencies


def _reached_from(start: str, dependencies: dict[str, list[str]]) -> list[str]:
    reached = [start]
    for item_id in reached:
        reached += [other for other in dependencies.get(item_id, ()) if other not in reached]
    return reached
