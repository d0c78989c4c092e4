"""An item as it stood when its round began. People may close or reword it meanwhile, on any branch."""

from contextlib import suppress
from dataclasses import dataclass

from runner.backlog.backlog import Backlog
from runner.backlog.item import OPEN, Item
from runner.core.errors import SetupError
from runner.core.formats import clock
from runner.stable import edits
from runner.stable.branch import Stable


@dataclass(frozen=True)
class OutageNote:
    """The first line that a wake logs tells of the outage before it."""

    seconds: float  # 0 if there was none
    lines_before: int  # in the log, when the wake began

    def seconds_to_tell(self, stable: Stable, tip: str) -> float:
        is_first_line = len(stable.records.log(tip).lines) == self.lines_before
        return self.seconds if is_first_line else 0


def outage_prefix(seconds: float) -> str:
    if not seconds:
        return ""
    return f"resumed after an outage of {clock.span(seconds)}; "


@dataclass
class Request:
    stable: Stable
    item: Item
    synced_heads: tuple[str, str | None] | None  # the branches whose edits stable had taken in by then
    outage: OutageNote

    def read_again(self) -> bool:
        """False means that the work is no longer wanted."""
        item = self.current(self.stable.tip())
        self.item = item or self.item
        return item is not None

    def current(self, tip: str) -> Item | None:
        """The item on stable now. None if it was closed, reworded or made to wait."""
        if all(self._is_asked_for(backlog) for backlog in self._backlogs(tip)):
            return self.stable.backlog(tip)[self.item.id]
        return None

    def was_reworded(self, tip: str) -> bool:
        item = self._ready_in(self._backlogs(tip)[-1])
        return item is not None and item.wording != self.item.wording

    def _backlogs(self, tip: str) -> list[Backlog]:
        backlogs = [self.stable.backlog(tip)]
        if self.stable.heads() != self.synced_heads:
            with suppress(SetupError):  # the next sync will name a broken backlog
                backlogs.append(edits.live(self.stable))
        return backlogs

    def _is_asked_for(self, backlog: Backlog) -> bool:
        item = self._ready_in(backlog)
        return item is not None and item.wording == self.item.wording

    def _ready_in(self, backlog: Backlog) -> Item | None:
        item = backlog.items.get(self.item.id)
        if item and item.status == OPEN and not backlog.waits_for(item):
            return item
        return None
