"""Merging two versions of the backlog by id and field, never by line."""

import json
import re
from collections import defaultdict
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
        if item := _merge_item(old.get(key), ours.items.get(key), new.get(key)):
            merged[key] = item
    _keep_dependencies(merged, {**new, **ours.items})
    return ours.holding(merged.values())


def already_taken(ancestor: Backlog, taken: Backlog, theirs: Backlog) -> Backlog:
    """The ancestor, moved forward over the changes in `theirs` that were merged before as `taken`."""
    caught_up = []
    for key in theirs.items.keys() & taken.items.keys():
        before, now = taken.items[key].fields, theirs.items[key].fields
        fields = dict(ancestor.items.get(key, taken.items[key]).fields)
        if fields != before:
            for name in {*fields, *now}:
                if same(before.get(name, _ABSENT), value := now.get(name, _ABSENT)):
                    fields[name] = value
        caught_up.append(Item({name: value for name, value in fields.items() if value is not _ABSENT}))
    return ancestor.put(*caught_up)


def _set_apart(old: Items, ours: Items, theirs: Items) -> tuple[Items, Items]:
    """Two different items that were added under one id stay two: theirs gets a new id, and keeps it."""
    renamed: dict[str, str] = {}
    for key in (key for key in theirs if key in ours):
        title = old.get(key, theirs[key]).title
        if ours[key].title != title:
            twins = (k for k, item in ours.items() if item.title == title and re.fullmatch(rf"{re.escape(key)}-\d+", k))
            if twin := next((k for k in twins if k not in theirs), None):
                renamed[key] = twin
            elif key not in old:
                renamed[key] = unused_id(key, {**ours, **theirs, **dict.fromkeys(renamed.values())})
    return (_renaming(old, renamed), _renaming(theirs, renamed)) if renamed else (old, theirs)


def _renaming(items: Items, renamed: Mapping[str, str]) -> Items:
    result = {}
    for key, item in items.items():
        if renamed.keys() & item.depends_on:
            item = item.with_(depends_on=[renamed.get(other, other) for other in item.depends_on])
        result[renamed.get(key, key)] = item.with_(id=renamed[key]) if key in renamed else item
    return result


def _order(old: list[str], ours: list[str], theirs: list[str]) -> list[str]:
    """Order decides what is next, so a person's reordering counts as a change."""
    shared = set(old) & set(theirs)
    reordered = [key for key in old if key in shared] != [key for key in theirs if key in shared]
    leading, other = (theirs, ours) if reordered else (ours, theirs)
    placed = set(leading)
    before: dict[str | None, list[str]] = defaultdict(list)
    following = None
    for key in reversed(other):
        if key in placed:
            following = key
        else:
            before[following].append(key)
    return [key for lead in [*leading, None] for key in [*reversed(before.get(lead, [])), lead] if key is not None]


def _merge_item(old: Item | None, ours: Item | None, theirs: Item | None) -> Item | None:
    if ours and theirs:
        return ours if old and same(old.fields, theirs.fields) else _merge_fields(old, ours, theirs)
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
    fields, displaced = dict(ours.fields), []
    for name in {**ours.fields, **theirs.fields}:
        was, mine, yours = (_compared(item, name) for item in (old, ours, theirs))
        if name == "id" or same(yours, was) or same(yours, mine):
            continue
        if same(mine, was):
            fields[name] = theirs.fields.get(name, _ABSENT)
        elif name == "notes":
            fields[name] = _united(ours.fields.get(name), theirs.fields.get(name))
        else:
            fields[name] = theirs.fields.get(name, _ABSENT)
            if mine is not _ABSENT:
                displaced.append(f"{name} was {json.dumps(mine, ensure_ascii=False)} before a person's edit")
    merged = Item({name: value for name, value in fields.items() if value is not _ABSENT})
    for note in displaced:
        merged = merged.noting(note)
    return merged


def _compared(item: Item | None, name: str) -> Any:
    if name == "status":  # every item starts open, so a copy that still says so has changed nothing
        return item.status if item else OPEN
    return item.fields.get(name, _ABSENT) if item else _ABSENT


def _united(ours: str | list[str] | None, theirs: str | list[str] | None) -> str | list[str]:
    if isinstance(ours, str) and isinstance(theirs, str):
        mine = ours.split("\n") if ours else []
        return "\n".join([*mine, *(line for line in theirs.split("\n") if line not in mine)])
    return [*as_list(ours), *(note for note in as_list(theirs) if note not in as_list(ours))]


def _keep_dependencies(merged: dict[str, Item], known: Items) -> None:
    """An item that one side deleted comes back if the other made something depend on it."""
    waiting = list(merged.values())
    while waiting:
        for key in waiting.pop().depends_on:
            if key not in merged and key in known:
                merged[key] = known[key]
                waiting.append(known[key])
