"""How a call of an agent ended."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from runner.agents.output.answer import last_object

MAX_ANSWER = 2**18  # of a message, in which JSON is looked for


class CallOutcome(StrEnum):
    FINISHED = "finished"
    FAILED = "failed"
    TIMED_OUT = "timed out"
    STOPPED = "stopped"
    CAPPED = "reached the cost cap"
    LIMITED = "limited"
    LOGIN = "login needed"
    DOWN = "unavailable"

    @property
    def state(self) -> str:
        """Completes "the agent is …"."""
        if self == CallOutcome.LIMITED:
            return "at its usage limit"
        if self == CallOutcome.LOGIN:
            return "not logged in"
        return self.value


# These say nothing about the item, so none ever counts against it.
UNAVAILABLE = (CallOutcome.LIMITED, CallOutcome.LOGIN, CallOutcome.DOWN)


@dataclass(frozen=True)
class Reply:
    outcome: CallOutcome
    message: str = ""  # the agent's last words, or its error
    tokens: int | None = None
    cost: float | None = None  # US dollars
    resets_at: float | None = None  # of a limit, in epoch seconds
    overage: bool = False  # the call ran on paid extra usage
    is_on_plan: bool = False  # a subscription covers it, so `cost` is only what it would have cost

    @property
    def json(self) -> dict[str, Any] | None:
        """The last JSON object in the message, whatever prose or fences stand around it."""
        return last_object(self.message, MAX_ANSWER)
