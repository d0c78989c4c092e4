"""What a wake, a day, and an item over its life have spent on agents."""

import math
import threading
import time
from dataclasses import dataclass
from operator import attrgetter

from runner.agents.output.reply import CallOutcome, Reply
from runner.backlog.item import Item
from runner.core.project.notify import notify_once, settled
from runner.core.project.project import Project
from runner.loop.records import journal
from runner.stable.branch import Stable
from runner.stable.changes import message_of
from runner.stable.facts import facts_of

COST_ACCEPTED = "cost_accepted"  # the item's field: the dollars that no longer count towards `max_item_cost`
USUAL_DAILY_CAP = 25
_HOUR = 3600
_DAY = 24 * _HOUR
_TOPIC = "daily cap"


@dataclass
class Cap:
    left: float
    when_used: str  # why the wake then ends
    is_the_users: bool = True  # the default one counts only what is paid by use, and stops no call half-way
    dearest: float | None = None  # of one call; None until there has been one


def _cap_of_wake(project: Project) -> Cap | None:
    """A continuous loop's wakes share `max_cost` by the hour."""
    most = project.config.max_cost
    if most is None:
        return None
    shared = _costs(project, _HOUR) if project.config.schedule == "continuous" else []
    return Cap(max(0, most - sum(shared)), f"the cost cap of ${most:.2f} is used")


def _cap_of_day(project: Project) -> Cap | None:
    given = project.config.max_daily_cost
    most = USUAL_DAILY_CAP if given is None else given
    if most == math.inf:
        return None
    costs = _costs(project, _DAY)
    spent = sum(costs) - (sum(_costs(project, _DAY, journal.ON_PLAN)) if given is None else 0)
    if spent < most / 2:  # no sooner, or each hour that drops out of the day would bring another message
        settled(project, _TOPIC)
    words = f"${most:.2f} has been spent in 24 hours, which is all that max_daily_cost allows"
    return Cap(max(0, most - spent), words, is_the_users=given is not None, dearest=max(costs, default=0))


def _costs(project: Project, seconds: float, folder: str = journal.SPENT) -> list[float]:
    now = time.time()
    payments = journal.payments_since(project.repo, now - seconds, folder)
    return [cost for paid_at, cost in payments if paid_at < now + _HOUR]  # later ones are a wrong clock's


def logged_cost(stable: Stable, item: Item) -> float:
    """Of the item's rounds that are in the log."""
    lines = stable.records.log(stable.tip()).of(item.id)
    return sum(facts_of(message_of(stable.repo, line.commit)).cost or 0 for line in lines)


class CostMeter:
    def __init__(self, project: Project) -> None:
        self.spent = 0.0
        self._project = project
        self._daily = _cap_of_day(project)
        self._caps = [cap for cap in (_cap_of_wake(project), self._daily) if cap]
        self._lock = threading.Lock()

    @property
    def left(self) -> float | None:
        """What one call may spend, for a program that can be told."""
        return min((cap.left for cap in self._caps if cap.is_the_users), default=None)

    def add(self, reply: Reply) -> None:
        cost = reply.cost or 0
        with self._lock:
            self.spent += cost
            for cap in self._caps:
                if cap.is_the_users or not reply.is_on_plan:
                    cap.left -= cost
                    cap.dearest = max(cap.dearest or 0, cost)
            if reply.outcome == CallOutcome.CAPPED and self.left is not None:  # it stopped itself, just short of one
                min((cap for cap in self._caps if cap.is_the_users), key=attrgetter("left")).left = 0

    def allows(self, besides: int = 0) -> bool:
        """May one more call start, if `besides` others may each cost as much as the dearest so far?"""
        if besides and any(cap.dearest is None for cap in self._caps):
            return False
        return all(besides * (cap.dearest or 0) < cap.left for cap in self._caps)

    def why_stopped(self) -> str:
        """Empty if it allows another call."""
        return next((cap.when_used for cap in self._caps if cap.left <= 0), "")

    def tell_if_day_is_used(self) -> None:
        if self._daily and self._daily.left <= 0:
            notify_once(self._project, _TOPIC, f"The loop rests: {self._daily.when_used}.")
