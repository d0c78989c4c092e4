"""Merging two versions of the backlog by id and field, never by line."""

import json
import re
from collections.abc import Mapping
from typing import Any

from runner.backlog.backlog import Backlog, unused_id
from runner.backlog.item import CANCELLED, OPEN, Item, as_list
from runner.backlog.layout import same

_ABSENT: Any = ...
Items = Mapping[str, Item]


def merge(ancestor: Backlog, ours: Backlog, theirs: Backlog) -> Backlog:
    """A one-sided change wins. Where both changed a field, theirs (the person's) wins and ours is noted."""
    if not ancestor.items and not ours.items:
        return theirs
    old, new = _set_apart(ancestor.items, ours.items, theirs.items)
    merged: dict[str, Item] = {}
    for key in _order(list(old), list(ours.items), list(new)):
        item = _merge_item(old.get(key), ours.items.get(key), new.get(key))
        if item:
            merged[key] = item
    _keep_dependencies(merged, {**new, **ours.items})
    return ours.holding(merged.values())


def already_taken(ancestor: Backlog, taken: Backlog, theirs: Backlog) -> Backlog:
    """The ancestor, moved forward over the changes in `theirs` that were merged before as `taken`."""
    caught_up = []
    for key in theirs.items.keys() & taken.items.keys():
        old = ancestor.items.get(key, taken.items[key])
        caught_up.append(_catch_up(old, taken.items[key], theirs.items[key]))
    return ancestor.put(*caught_up)


def _catch_up(old: Item, taken: Item, theirs: Item) -> Item:
    fields = dict(old.fields)
    if fields != taken.fields:
        for name in {*fields, *theirs.fields}:
            value = theirs.fields.get(name, _ABSENT)
            if same(taken.fields.get(name, _ABSENT), value):
                fields[name] = value
    return _item_of(fields)


def _item_of(fields: Mapping[str, Any]) -> Item:
    return Item({name: value for name, value in fields.items() if value is not _ABSENT})


def _set_apart(old: Items, ours: Items, theirs: Items) -> tuple[Items, Items]:
    """Two different items that were added under one id stay two: theirs gets a new id, and keeps it."""
    renamed: dict[str, str] = {}
    for key, item in theirs.items():
        if key not in ours:
            continue
        title = old.get(key, item).title
        if ours[key].title == title:
            continue
        earlier_id = _earlier_renaming(key, title, ours, theirs)
        if earlier_id:
            renamed[key] = earlier_id
        elif key not in old:
            renamed[key] = unused_id(key, {*ours, *theirs, *renamed.values()})
    if not renamed:
        return old, theirs
    return with_new_ids(old, renamed), with_new_ids(theirs, renamed)


def _earlier_renaming(key: str, title: str, ours: Items, theirs: Items) -> str | None:
    """The id, such as `key-2`, that an earlier merge gave to their item."""
    for other, item in ours.items():
        if item.title == title and other not in theirs and re.fullmatch(rf"{re.escape(key)}-\d+", other):
            return other
    return None


def with_new_ids(items: Items, renamed: Mapping[str, str]) -> Items:
    result = {}
    for key, item in items.items():
        if renamed.keys() & item.depends_on:
            item = item.with_(depends_on=[renamed.get(other, other) for other in item.depends_on])
        if key in renamed:
            result[renamed[key]] = item.with_(id=renamed[key])
        else:
            result[key] = item
    return result


def _order(old: list[str], ours: list[str], theirs: list[str]) -> list[str]:
    """Order decides what is next, so a person's reordering counts as a change."""
    shared = set(old) & set(theirs)
    old_order = [key for key in old if key in shared]
    their_order = [key for key in theirs if key in shared]
    if their_order != old_order:
        return _interleave(theirs, ours)
    return _interleave(ours, theirs)


def _interleave(leading: list[str], other: list[str]) -> list[str]:
    """`leading`, with each id that only `other` has put before the shared id that follows it there."""
    placed = set(leading)
    before: dict[str, list[str]] = {}
    unplaced: list[str] = []
    for key in other:
        if key not in placed:
            unplaced.append(key)
        elif unplaced:
            before[key] = unplaced
            unplaced = []
    order: list[str] = []
    for key in leading:
        order.extend(before.get(key, ()))
        order.append(key)
    return order + unplaced


def _merge_item(old: Item | None, ours: Item | None, theirs: Item | None) -> Item | None:
    if ours and theirs:
        if old and same(old.fields, theirs.fields):
            return ours
        return _merge_fields(old, ours, theirs)
    survivor = ours or theirs
    if not old or not survivor:
        return survivor
    if same(old.fields, survivor.fields):
        return None
    # Deleted on one side and changed on the other: keep it, but pay no agent for work that a person dropped.
    if ours and ours.status == OPEN:
        return ours.with_(status=CANCELLED).noting("cancelled, because a person deleted it from the backlog")
    return survivor


def _merge_fields(old: Item | None, ours: Item, theirs: Item) -> Item:
    fields = dict(ours.fields)
    notes = []
    for name in {**ours.fields, **theirs.fields}:
        old_value = _compared(old, name)
        our_value = _compared(ours, name)
        their_value = _compared(theirs, name)
        if name == "id" or same(their_value, old_value) or same(their_value, our_value):
            continue
        both_changed = not same(our_value, old_value)
        if both_changed and name == "notes":
            fields[name] = _united(ours.fields.get(name), theirs.fields.get(name))
            continue
        fields[name] = theirs.fields.get(name, _ABSENT)
        if both_changed and our_value is not _ABSENT:
            notes.append(f"{name} was {json.dumps(our_value, ensure_ascii=False)} before a person's edit")
    merged = _item_of(fields)
    for note in notes:
        merged = merged.noting(note)
    return merged


def _compared(item: Item | None, name: str) -> Any:
    if name == "status":  # every item starts open, so a copy that still says so has changed nothing
        return item.status if item else OPEN
    if not item:
        return _ABSENT
    return item.fields.get(name, _ABSENT)


def _united(ours: str | list[str] | None, theirs: str | list[str] | None) -> str | list[str]:
    if isinstance(ours, str) and isinstance(theirs, str):
        our_lines = ours.split("\n") if ours else []
        return "\n".join(_followed_by_new(our_lines, theirs.split("\n")))
    return _followed_by_new(as_list(ours), as_list(theirs))


def _followed_by_new(ours: list[str], theirs: list[str]) -> list[str]:
    return ours + [note for note in theirs if note not in ours]


def _keep_dependencies(merged: dict[str, Item], known: Items) -> None:
    """An item that one side deleted comes back if the other made something depend on it."""
    waiting = list(merged.values())
    while waiting:
        for key in waiting.pop().depends_on:
            if key not in merged and key in known:
                merged[key] = known[key]
                waiting.append(known[key])
