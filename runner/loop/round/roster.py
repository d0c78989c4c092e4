"""Which agent is called. One that is limited, down or logged out is passed over until it may be back."""

import logging
import time
from dataclasses import dataclass

from runner.agents.output.reply import UNAVAILABLE, CallOutcome, Reply
from runner.backlog.item import Item
from runner.core.errors import SetupError
from runner.core.formats.text import suggest
from runner.core.git.state import State, digest, transact
from runner.core.project.config import PATH, Agent, Config
from runner.core.project.notify import notify_once, settled
from runner.core.project.project import Project

log = logging.getLogger(__name__)
OVERAGE = "loop/overage.json"  # when each agent's paid extra usage ends, so that no wake pays to learn it again
_REST = 600  # seconds, for an agent that did not say when it is back
_USUAL_USAGE_WINDOW = 5 * 3600
_LONGEST_USAGE_WINDOW = 32 * 86400
_ON_OVERAGE = "its plan's usage is spent, and further calls are paid for; set `max_cost` to allow them"


class UnknownAgent(SetupError):
    pass


@dataclass(frozen=True)
class Absence:
    reply: Reply
    until: float


def places_for(config: Config, item: Item, failed_rounds: int) -> list[str]:
    """The agents for an item, in the order to try them. After a failed round the next one goes first."""
    if item.use_agent:
        require_named(config, item.use_agent, item.id)
        return [f"agents.{item.use_agent}"]
    places = list(config.places("agent"))
    first = failed_rounds % len(places)
    return places[first:] + places[:first]


def require_named(config: Config, name: str, item_id: str) -> None:
    if name not in config.agents:
        hint = suggest(name, config.agents, f"add it under `agents` in {PATH}")
        raise UnknownAgent(f"{item_id} has use_agent {name!r}, which is none of `agents`", hint)


class Roster:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._away: dict[str, Absence] = {}
        if project.config.max_cost is None:
            for key, until in _overages(State(project.repo)).items():
                if until < time.time() + _LONGEST_USAGE_WINDOW:  # or it was stored by a clock that was wrong
                    self._away[key] = _on_overage(until)

    def absence(self, agent: Agent) -> Absence | None:
        absence = self._away.get(digest(agent))
        if absence and time.time() < absence.until:
            return absence
        return None

    def hear(self, agent: Agent, reply: Reply) -> None:
        topic = f"login of {agent.name}"
        if reply.outcome == CallOutcome.LOGIN:
            notify_once(self._project, topic, f"The agent ({agent.name}) needs a login. This counts against no item.")
        if reply.outcome in UNAVAILABLE:
            self._away[digest(agent)] = Absence(reply, reply.resets_at or time.time() + _REST)
            return
        settled(self._project, topic)
        if reply.overage and self._project.config.max_cost is None:
            self._start_overage(agent, reply.resets_at or time.time() + _USUAL_USAGE_WINDOW)

    def _start_overage(self, agent: Agent, until: float) -> None:
        log.warning(f"{agent.name}: {_ON_OVERAGE}")
        self._away[digest(agent)] = _on_overage(until)
        known = {digest(agent): until}
        transact(self._project.repo, "overage", lambda state: state.put(OVERAGE, _overages(state) | known))


def _overages(state: State) -> dict[str, float]:
    return state.load(OVERAGE, dict[str, float]) or {}


def _on_overage(until: float) -> Absence:
    return Absence(Reply(CallOutcome.LIMITED, _ON_OVERAGE, resets_at=until), until)
