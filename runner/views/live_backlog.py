"""The live backlog as its pages list and search it. It is worked out once for each state of the branches."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from runner.backlog.backlog import Backlog
from runner.backlog.item import BLOCKED, CANCELLED, DONE, OPEN, Item
from runner.backlog.waiting import needs_you
from runner.core.git.state import LocalState
from runner.iterations.log import ABORTED, Log
from runner.loop.records import choose
from runner.stable import edits
from runner.stable.branch import Stable
from runner.views.backlog_order import listing_order

NEEDS_ME = "needs-me"
ALL = "all"


@dataclass(frozen=True)
class LiveBacklog:
    backlog: Backlog
    log: Log

    @cached_property
    def tabs(self) -> dict[str, list[Item]]:
        """Open items come in the loop's order, and the others newest first."""
        ordered = listing_order(self.backlog, self.log)
        by_status = {}
        for status in (OPEN, BLOCKED, DONE, CANCELLED):
            group = [item for item in ordered if item.status == status]
            if status != OPEN:
                group.reverse()
            by_status[status] = group
        for_a_person = [item for item in by_status[BLOCKED] if needs_you(item) or self.last_failure(item)]
        everything = [item for group in by_status.values() for item in group]
        return {NEEDS_ME: for_a_person, **by_status, ALL: everything}

    def search(self, words: Sequence[str]) -> dict[str, list[Item]]:
        if not words:
            return self.tabs
        found = {key for key, text in self._searched_texts.items() if all(word in text for word in words)}
        return {tab: [item for item in items if item.id in found] for tab, items in self.tabs.items()}

    def failures(self, item: Item) -> int:
        return choose.failures(item, self.log)

    def last_failure(self, item: Item) -> str:
        """Why its last round failed, if that still counts against it."""
        lines = self.log.of(item.id)
        if not lines or lines[-1].result != ABORTED or needs_you(item):
            return ""
        if item.status == BLOCKED or (item.status == OPEN and self.failures(item)):
            return lines[-1].summary
        return ""

    @cached_property
    def _searched_texts(self) -> dict[str, str]:
        return {key: _text_of(list(item.fields.values())).casefold() for key, item in self.backlog.items.items()}


def _text_of(value: object) -> str:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(map(_text_of, value))
    return str(value)


def live_backlog(stable: Stable) -> LiveBacklog:
    return _live_backlog(stable, stable.tip(), stable.base(), LocalState(stable.repo).id(edits.PENDING))


@lru_cache(maxsize=1)
def _live_backlog(stable: Stable, tip: str, _base: str, _held_edits: str | None) -> LiveBacklog:
    """The unused arguments key the cache."""
    return LiveBacklog(edits.live(stable), stable.records.log(tip))
