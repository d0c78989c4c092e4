"""How a call of an agent ended."""

from dataclasses import dataclass
from enum import StrEnum


class Outcome(StrEnum):
    FINISHED = "finished"
    FAILED = "failed"
    TIMED_OUT = "timed out"
    STOPPED = "stopped"
    LIMITED = "limited"
    LOGIN = "login needed"
    DOWN = "unavailable"

    @property
    def state(self) -> str:
        """Completes "the agent is …"."""
        return {Outcome.LIMITED: "at its usage limit", Outcome.LOGIN: "not logged in"}.get(self, self.value)


# These say nothing about the item, so none is ever charged to it.
UNAVAILABLE = (Outcome.LIMITED, Outcome.LOGIN, Outcome.DOWN)


@dataclass(frozen=True)
class Reply:
    outcome: Outcome
    message: str = ""  # the agent's last words, or its error
    tokens: int | None = None
    cost: float | None = None  # US dollars
    resets_at: float | None = None  # of a limit, in epoch seconds
