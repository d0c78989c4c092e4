"""When the loop woke, how each wake ended, what it spent, and whether it is paused."""

import time
from datetime import UTC
from typing import Any

from runner.core.clock import span, stamp
from runner.core.repo import Repo
from runner.core.state import State, transact
from runner.iterations.log import Log

LAST = "loop/wake.json"
OUTAGES = "loop/outages"
SPENT = "loop/spent"
RESUMED = "resumed after an outage of"
PAUSED = "loop/paused.json"
OUTAGE_AFTER = 2 * 3600


def begin(repo: Repo, log: Log) -> str:
    """Record this wake. Returns what its first summary must start with."""
    now = time.time()
    logged = log.lines[-1].time if log.lines else None  # all that a fresh clone knows of earlier wakes

    def record(state: State) -> float:
        last = state.get(LAST, {})
        before = max(last.get("ended_at") or last.get("started_at", 0), logged or 0)
        gap = now - before if before and now - before > OUTAGE_AFTER else 0
        if gap:
            state.put(f"{OUTAGES}/{int(now)}.json", {"from": before, "to": now})
        state.put(LAST, {"started_at": now})
        return gap

    gap = transact(repo, "wake", record)
    return f"{RESUMED} {span(gap)}; " if gap else ""


def end(repo: Repo, reason: str, exit_code: int) -> None:
    ending = {"ended_at": time.time(), "reason": reason, "exit_code": exit_code}
    transact(repo, f"wake ended: {reason}", lambda state: state.put(LAST, state.get(LAST, {}) | ending))


def last(repo: Repo) -> dict[str, Any]:
    """The last wake: `started_at`, and once it is over `ended_at`, `reason` and `exit_code`."""
    wake: dict[str, Any] = State(repo).get(LAST, {})
    return wake


def outages(repo: Repo, since: float) -> list[tuple[float, float]]:
    """When each ended, and how long it was."""
    state = State(repo)
    found = (state.get(f"{OUTAGES}/{name}") for name in state.names(OUTAGES) if name >= f"{int(since):010}")
    return [(outage["to"], outage["to"] - outage["from"]) for outage in found]


def spend(repo: Repo, cost: float) -> None:
    path, entry = f"{SPENT}/{stamp(UTC)[:10]}.json", [time.time(), cost]
    transact(repo, "pay an agent", lambda state: state.put(path, [*state.get(path, []), entry]))


def spent_since(repo: Repo, since: float) -> float:
    state = State(repo)
    days = (state.get(f"{SPENT}/{name}") for name in state.names(SPENT) if name >= stamp(UTC, since)[:10])
    return float(sum(cost for day in days for at, cost in day if at >= since))


def paused(repo: Repo) -> dict[str, Any] | None:
    switch: dict[str, Any] | None = State(repo).get(PAUSED)
    return switch


def pause(repo: Repo) -> None:
    transact(repo, "pause the loop", lambda state: state.put(PAUSED, {"since": stamp()}))


def resume(repo: Repo) -> None:
    transact(repo, "resume the loop", lambda state: state.delete(PAUSED))
