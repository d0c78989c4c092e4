"""How a wake's rounds have ended so far, and what follows from that: the breaker, notifications, and an agent that is away."""

import logging
import shlex
from collections import Counter

from runner.agents.job import JobResult
from runner.agents.output.reply import CallOutcome
from runner.backlog import breaker
from runner.backlog.waiting import NeedKind, needs_you
from runner.core.errors import UaError, Unavailable
from runner.core.formats import clock
from runner.core.project.notify import notify, notify_once
from runner.core.project.project import Project
from runner.loop.round.ending import End, Ending

log = logging.getLogger(__name__)
TRIPS_IN_A_WAKE = 3
ASKS_IN_A_ROW = 3  # an agent that asks about everything may be unable to work at all
_QUOTED = 600  # characters of an agent's error


class LoginNeeded(Unavailable):
    pass


class AlreadyTold(UaError):
    """This trouble has a notification of its own."""


def unavailable(project: Project, call: JobResult) -> Unavailable:
    reply = call.reply
    cause = f"the agent is {reply.outcome.state}"
    said = reply.message[-_QUOTED:]
    if reply.outcome == CallOutcome.LOGIN:
        hint = f"log in to {call.agent} on this machine; this counts against no item"
        return LoginNeeded(cause, f"{hint}. A key in an unusual variable needs sandbox.agent.env", said)
    when = f"after {clock.stamp(project.config.timezone, reply.resets_at)}" if reply.resets_at else "later"
    return Unavailable(cause, f"this counts against no item; come back {when}", said)


class WakeTally:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.ends: Counter[End] = Counter()
        self.tripped: list[str] = []  # the ids of items
        self.asked_in_a_row = 0
        self.unavailable: JobResult | None = None
        self.without_agent: dict[str, JobResult] = {}  # by id: items whose `use_agent` is away, while others go on

    @property
    def breaker_stops(self) -> bool:
        limit = 1 if self._project.config.on_breaker == "stop" else TRIPS_IN_A_WAKE
        return len(self.tripped) >= limit

    def add(self, ending: Ending, has_own_agent: bool = False) -> None:
        self.ends[ending.end] += 1
        if ending.unavailable and has_own_agent:
            self.without_agent[ending.item_id] = ending.unavailable
        elif ending.unavailable:
            self.unavailable = ending.unavailable
        if ending.end == End.LANDED and self.asked_in_a_row < ASKS_IN_A_ROW:
            self.asked_in_a_row = 0
        has_asked = ending.need and ending.need.kind in (NeedKind.QUESTION, NeedKind.ALREADY_DONE)
        if has_asked or ending.end == End.BLOCKED:
            self.asked_in_a_row += 1
        self._tell_what_waits(ending)
        if ending.failures and ending.failures % breaker.TRIPS_AT == 0:
            self._trip(ending)

    def require_agent_available(self) -> None:
        call = self.unavailable or next(iter(self.without_agent.values()), None)
        if call:
            raise unavailable(self._project, call)

    def _tell_what_waits(self, ending: Ending) -> None:
        needs = {ending.item_id: ending.need} | {item.id: needs_you(item) for item in ending.follow_ups}
        lines = [f"{item_id}: {need}\n{need.advice(item_id)}" for item_id, need in needs.items() if need]
        if ending.end == End.BLOCKED:
            reopen = f"ua backlog reopen {shlex.quote(ending.item_id)}"
            lines.append(
                f"{ending.item_id} is blocked: {ending.detail}\nThe other items go on. To try it again: `{reopen}`"
            )
        if lines:
            notify(self._project, "\n\n".join(lines))

    def _trip(self, ending: Ending) -> None:
        self.tripped.append(ending.item_id)
        news = f"{ending.item_id} has failed {ending.failures} rounds in a row"
        if ending.failures == breaker.BLOCKED_AT:
            news += f", and is blocked until `ua backlog reopen {ending.item_id}`"
        else:
            news += ", and goes last from now on"
        log.warning(news)
        if ending.failures in (breaker.TRIPS_AT, breaker.BLOCKED_AT):
            notify_once(self._project, "breaker", f"{news}: {ending.detail}", occasion=ending.detail)
