"""How a round ended."""

from dataclasses import dataclass
from enum import StrEnum

from runner.agents.job import JobResult
from runner.backlog.item import Item
from runner.backlog.waiting import NeedsYou


class End(StrEnum):
    LANDED = "landed"
    ABORTED = "aborted"
    BLOCKED = "blocked"  # its round broke off twice
    WAITING = "waiting"  # for a person
    SPLIT = "split"
    EXCUSED = "excused"  # it failed, but so does stable
    WITHDRAWN = "withdrawn"  # the item was closed meanwhile
    RESTARTED = "restarted"  # the item was reworded meanwhile
    DEFERRED = "deferred"  # the agent is unavailable, or the cost cap is used; the work is kept
    PROPOSED = "proposed"  # an empty backlog was refilled
    REFUSED = "refused"  # or the agent's proposal would not do


LOGGED = (End.LANDED, End.ABORTED, End.BLOCKED, End.WAITING, End.SPLIT)  # these add a line to the log


@dataclass(frozen=True)
class Ending:
    end: End
    item_id: str
    detail: str
    failures: int = 0  # in a row, this one included
    unavailable: JobResult | None = None  # the call that found no agent
    need: NeedsYou | None = None
    follow_ups: tuple[Item, ...] = ()
