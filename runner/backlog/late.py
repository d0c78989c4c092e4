"""An edit that has waited for the remote. Its items may have moved on since it was made."""

import json
import re
from dataclasses import dataclass

from runner.backlog.backlog import Backlog, unused_id
from runner.backlog.item import COMMENTS, Item
from runner.backlog.merge import merge, with_new_ids
from runner.backlog.waiting import ANSWERS, HELD_COMMIT, NEEDS_YOU
from runner.core.formats.text import shortened

_STAGE = (NEEDS_YOU, HELD_COMMIT, ANSWERS, COMMENTS)  # with its status, how far an item has got
_LONGEST_NOTE = 2000


@dataclass(frozen=True)
class Replayed:
    backlog: Backlog
    news: tuple[str, ...]  # for the person who made the edit


def replay(before: Backlog, after: Backlog, now: Backlog) -> Replayed:
    """What it does to an item that has moved on is kept as a note. What it adds is added, under a free id."""
    added = _ids_for_added(before, after, now)
    renamed = _ids_given_earlier(before, after, now) | added
    old = with_new_ids(before.items, renamed)
    new = dict(with_new_ids(after.items, renamed))
    news = [f"the new item {key} is now {new_id}, since another has taken that id" for key, new_id in added.items()]
    for key, item in old.items():
        edited = new.get(key)
        current = now.items.get(key)
        if edited != item and current and _stage(current) not in (_stage(item), _stage(edited)):
            words = _in_words(item, edited)
            news.append(f"an edit to {key} was not made, since it has moved on and is {current.status}: {words}")
            now = now.put(current.noting(f"a person's edit came too late, and was not made: {words}"))
            new[key] = item
    return Replayed(merge(before.holding(old.values()), now, after.holding(new.values())), tuple(news))


def _stage(item: Item | None) -> list[object]:
    return [item.status, *map(item.fields.get, _STAGE)] if item else []


def _ids_for_added(before: Backlog, after: Backlog, now: Backlog) -> dict[str, str]:
    """Two people who add the very same item mean one, as long as nothing has become of it."""
    renamed: dict[str, str] = {}
    for key, item in after.items.items():
        if key not in before.items and now.items.get(key, item) != item:
            renamed[key] = unused_id(key, {*now.items, *after.items, *renamed.values()})
    return renamed


def _ids_given_earlier(before: Backlog, after: Backlog, now: Backlog) -> dict[str, str]:
    """To items that an earlier edit of this clone added, and that this one goes on with."""
    renamed = {}
    for other in now.items.keys() - after.items.keys():
        key = re.sub(r"-\d+$", "", other)
        item = before.items.get(key)
        if item and item != now.items.get(key) and item.with_(id=other) == now.items[other]:
            renamed[key] = other
    return renamed


def _in_words(item: Item, edited: Item | None) -> str:
    if not edited:
        return "it deleted the item"
    changed = {name: value for name, value in edited.fields.items() if item.fields.get(name) != value}
    return shortened(json.dumps(changed, ensure_ascii=False), _LONGEST_NOTE)
