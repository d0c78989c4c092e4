"""How a commit on stable came about. Its trailers say so, and thus a fresh clone knows."""

from dataclasses import dataclass

from runner.stable.trailers import Trailers, Words, number_in, own_trailers, words_in


@dataclass(frozen=True)
class Spent:
    seconds: float = 0
    tokens: int | None = None  # None until an agent reports some
    cost: float | None = None


@dataclass(frozen=True)
class Facts:
    agent: str = ""
    attempts: int = 0
    spent: Spent | None = None
    gate: str = ""  # the hash of its command
    gate_seconds: float | None = None
    sandbox: str = ""
    refused_hosts: tuple[str, ...] = ()
    transcript: str = ""
    outage_seconds: int = 0  # just before the round
    resolved: int = 0  # the files in which an agent resolved a conflict
    resolution: str = ""  # in its words
    needs_you: str = ""  # what the item waits for
    parts: int = 0  # into which the item was split

    @property
    def cost(self) -> float | None:
        return self.spent.cost if self.spent else None

    @property
    def is_wait(self) -> bool:
        """The log calls such a round aborted, though nothing failed."""
        return bool(self.needs_you or self.parts)

    @property
    def trailers(self) -> Trailers:
        return {
            "Agent": self.agent or None,
            "Gate": self.gate or None,
            "Sandbox": self.sandbox or None,
            "Refused-Host": Words(self.refused_hosts),
            "Attempts": self.attempts or None,
            "Agent-Seconds": f"{self.spent.seconds:.1f}" if self.spent else None,
            "Tokens": self.spent.tokens if self.spent else None,
            "Cost": None if self.cost is None else f"{self.cost:.4f}",
            "Gate-Seconds": None if self.gate_seconds is None else f"{self.gate_seconds:.1f}",
            "Transcript": self.transcript or None,
            "Outage-Seconds": self.outage_seconds or None,
            "Resolved": self.resolved or None,
            "Resolution": Words([self.resolution]),
            "Needs-You": self.needs_you or None,
            "Split": self.parts or None,
        }


def facts_of(message: str) -> Facts:
    trailers = own_trailers(message)

    def whole(key: str) -> int:
        return int(number_in(trailers, key) or 0)

    spent = Spent(number_in(trailers, "Agent-Seconds") or 0, whole("Tokens") or None, number_in(trailers, "Cost"))
    return Facts(
        agent=trailers.get("Agent", ""),
        attempts=whole("Attempts"),
        spent=spent if trailers.keys() & {"Agent-Seconds", "Cost"} else None,
        gate=trailers.get("Gate", ""),
        gate_seconds=number_in(trailers, "Gate-Seconds"),
        sandbox=trailers.get("Sandbox", ""),
        refused_hosts=words_in(message, "Refused-Host"),
        transcript=trailers.get("Transcript", ""),
        outage_seconds=whole("Outage-Seconds"),
        resolved=whole("Resolved"),
        resolution="\n".join(words_in(message, "Resolution")),
        needs_you=trailers.get("Needs-You", ""),
        parts=whole("Split"),
    )
