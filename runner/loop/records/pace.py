"""What has limited the loop, the agents or the gate; and how often the gate was flaky."""

from dataclasses import dataclass, replace
from datetime import UTC

from runner.core.formats.clock import stamp
from runner.core.formats.text import count
from runner.core.git.repo import Repo
from runner.core.git.state import State, transact

FOLDER = "loop/pace"


@dataclass(frozen=True)
class Pace:
    agent_seconds: float = 0  # in which faster or more agents would have helped
    gate_seconds: float = 0  # in which agents sat idle, waiting for the gate
    gate_runs: int = 0
    flaky: int = 0  # trees that failed and then passed

    def after(self, seconds: float, is_gate_the_limit: bool) -> "Pace":
        if is_gate_the_limit:
            return replace(self, gate_seconds=self.gate_seconds + seconds)
        return replace(self, agent_seconds=self.agent_seconds + seconds)

    def __add__(self, other: "Pace") -> "Pace":
        return Pace(
            agent_seconds=round(self.agent_seconds + other.agent_seconds, 1),
            gate_seconds=round(self.gate_seconds + other.gate_seconds, 1),
            gate_runs=self.gate_runs + other.gate_runs,
            flaky=self.flaky + other.flaky,
        )

    @property
    def in_words(self) -> list[str]:
        if not self.gate_runs:
            return []
        lines = [f"the gate was flaky {count(self.flaky, 'time')} in {count(self.gate_runs, 'run')}"]
        if not self.flaky:
            lines = [f"the gate was never flaky in {count(self.gate_runs, 'run')}"]
        total = self.agent_seconds + self.gate_seconds
        if self.gate_seconds > self.agent_seconds:
            share = self.gate_seconds / total
            lines.append(f"work waited for the gate {share:.0%} of the time; a faster gate or `setup` would land more")
        elif total:
            lines.append(
                f"work waited for agents {self.agent_seconds / total:.0%} of the time; more `workers` would land more"
            )
        return lines


def record(repo: Repo, pace: Pace) -> None:
    """By the hour, so that a report can start at any."""
    path = f"{FOLDER}/{stamp(UTC)[:10]}.json"
    hour = stamp(UTC)[:13]

    def add(state: State) -> None:
        hours = _hours(state, path)
        state.put(path, hours | {hour: hours.get(hour, Pace()) + pace})

    if pace.gate_runs:
        transact(repo, "the pace of a wake", add)


def since(repo: Repo, instant: float) -> Pace:
    state = State(repo)
    first_hour = stamp(UTC, instant)[:13]
    total = Pace()
    for name in state.names(FOLDER):
        if name >= first_hour[:10]:
            hours = _hours(state, f"{FOLDER}/{name}")
            total = sum((pace for hour, pace in hours.items() if hour >= first_hour), total)
    return total


def _hours(state: State, path: str) -> dict[str, Pace]:
    return state.load(path, dict[str, Pace]) or {}
