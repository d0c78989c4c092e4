"""Which items a thread is about. The parts of an item that was split speak on that item's issue."""

from collections import defaultdict
from functools import cached_property

from runner.backlog.backlog import Backlog
from runner.backlog.filing import SPLIT_FROM
from runner.backlog.item import Item, as_id
from runner.backlog.links import link_of
from runner.forge.api.model import Thread


class Families:
    def __init__(self, backlog: Backlog) -> None:
        self._items = backlog.items

    def whole_of(self, item: Item) -> Item:
        seen = {item.id}
        while (whole := self._items.get(as_id(item.fields.get(SPLIT_FROM, "")))) and whole.id not in seen:
            seen.add(whole.id)
            item = whole
        return item

    def issue_of(self, item: Item) -> int:
        return link_of(item).issue or link_of(self.whole_of(item)).issue

    def thread_for_need(self, item: Item) -> int:
        return link_of(item).pull or self.issue_of(item)

    @cached_property
    def threads(self) -> dict[int, list[Item]]:
        found = defaultdict(list)
        for item in self._items.values():
            for number in filter(None, (self.issue_of(item), link_of(item).pull)):
                found[number].append(item)
        return dict(found)

    def item_of(self, issue: Thread) -> Item | None:
        """Or the one that an import made of it."""
        linked_to_it = (item for item in self._items.values() if link_of(item).issue == issue.number)
        imported = (item for item in self._items.values() if item.fields.get("url") == issue.url)
        return next(linked_to_it, None) or next(imported, None)
