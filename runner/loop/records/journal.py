"""When the loop woke here and how each wake ended; and, for all clones, what it spent and whether it is paused."""

import time
from dataclasses import dataclass, replace
from datetime import UTC
from pathlib import Path

import msgspec

from runner.core.formats.clock import is_ahead, stamp
from runner.core.git.repo import Repo
from runner.core.git.state import LocalState, State, transact, transact_locally
from runner.core.process import marks
from runner.iterations.log import Log

LAST = "loop/wake.json"
OUTAGES = "loop/outages"
SPENT = "loop/spent"
ON_PLAN = "loop/on-plan"  # those of the payments in SPENT that a subscription covered
PAUSED = "loop/paused.json"
FORGE_TROUBLE = "loop/forge.json"
OWED = "loop/owed.json"
OUTAGE_AFTER = 2 * 3600

Payment = tuple[float, float]  # when, and US dollars


@dataclass(frozen=True)
class WakeRecord:
    started_at: float = 0  # 0 for one that failed before it began
    ended_at: float | None = None  # None while it runs, and after a kill
    reason: str = ""
    exit_code: int | None = None
    needs_login: bool = False
    away_since: float | None = None  # since when every wake has found the agent or the remote away


class Gap(msgspec.Struct, frozen=True):
    """A time in which the loop did not wake."""

    start: float = msgspec.field(name="from")
    end: float = msgspec.field(name="to")


@dataclass(frozen=True)
class Pause:
    since: str
    at: float = 0  # so that a second pause is a change, which a merge can see
    now: bool = False  # the agents at work are stopped too


@dataclass(frozen=True)
class OwedWake:
    since: float


def begin(repo: Repo, log: Log) -> float:
    """Record this wake. Returns the seconds of the outage before it, or 0."""
    now = time.time()
    last_logged = _last_logged(log, now)

    def record(state: State) -> float:
        previous = state.load(LAST, WakeRecord) or WakeRecord()
        last_seen = max(previous.ended_at or previous.started_at, last_logged)
        state.put(LAST, WakeRecord(started_at=now, away_since=previous.away_since))
        if is_ahead(last_seen, now):
            _forget_outages_ahead(state, now)
        if not last_seen or now - last_seen <= OUTAGE_AFTER:
            return 0
        state.put(f"{OUTAGES}/{int(now)}.json", Gap(last_seen, now))
        return now - last_seen

    return transact_locally(repo, "wake", record)


def _last_logged(log: Log, now: float) -> float:
    """All that a fresh clone knows of earlier wakes."""
    times = (line.time or 0 for line in reversed(log.lines))
    return next((at for at in times if not is_ahead(at, now)), 0)


def _forget_outages_ahead(state: State, now: float) -> None:
    """A clock that leapt ahead took its leap for one."""
    for name in state.names(OUTAGES):
        if is_ahead(int(name.removesuffix(".json")), now):
            state.delete(f"{OUTAGES}/{name}")


def end(repo: Repo, reason: str, exit_code: int, needs_login: bool = False, is_away: bool = False) -> None:
    now = time.time()

    def record(state: State) -> None:
        wake = state.load(LAST, WakeRecord) or WakeRecord()
        wake = replace(wake, ended_at=now, reason=reason, exit_code=exit_code, needs_login=needs_login)
        away_since = min(wake.away_since or now, now)  # the clock may have gone back
        state.put(LAST, replace(wake, away_since=away_since if is_away else None))

    transact_locally(repo, f"wake ended: {reason}", record)


def last(repo: Repo) -> WakeRecord | None:
    return LocalState(repo).load(LAST, WakeRecord)


def note_forge_trouble(repo: Repo, cause: str) -> None:
    """Of the last exchange; empty if it went well."""
    if cause != forge_trouble(repo):
        transact_locally(repo, "exchange with the forge", lambda state: state.put(FORGE_TROUBLE, cause))


def forge_trouble(repo: Repo) -> str:
    return LocalState(repo).load(FORGE_TROUBLE, str) or ""


def outages(repo: Repo, since: float) -> list[Gap]:
    state = LocalState(repo)
    names = [name for name in state.names(OUTAGES) if name >= f"{int(since):010}"]
    gaps = [state.load(f"{OUTAGES}/{name}", Gap) for name in names]
    return [gap for gap in gaps if gap]


def spend(repo: Repo, cost: float, is_on_plan: bool = False) -> None:
    day = stamp(UTC)[:10]
    payment = (time.time(), cost)

    def record(state: State) -> None:
        for folder in (SPENT, ON_PLAN) if is_on_plan else (SPENT,):
            path = f"{folder}/{day}.json"
            state.put(path, [*_payments(state, path), payment])

    transact(repo, "pay an agent", record)


def payments_since(repo: Repo, since: float, folder: str = SPENT) -> list[Payment]:
    state = State(repo)
    first_day = stamp(UTC, since)[:10]
    days = [_payments(state, f"{folder}/{name}") for name in state.names(folder) if name >= first_day]
    return [(paid_at, cost) for day in days for paid_at, cost in day if paid_at >= since]


def spent_since(repo: Repo, since: float) -> float:
    return sum(cost for _, cost in payments_since(repo, since))


def whole_cost(repo: Repo, since: float, in_commits: float) -> float:
    """Commits know the rounds of every machine. Calls that led to no commit are known to `ua/state` alone."""
    return round(max(in_commits, spent_since(repo, since)), 4)


def _payments(state: State, path: str) -> list[Payment]:
    return state.load(path, list[Payment]) or []


def owe(state: LocalState, slot: float) -> None:
    """A scheduled wake stays owed until it has the lock."""
    state.put(OWED, state.load(OWED, OwedWake) or OwedWake(slot))


def owed(repo: Repo) -> float | None:
    wake = LocalState(repo).load(OWED, OwedWake)
    return wake.since if wake else None


def clear_owed(repo: Repo) -> None:
    transact_locally(repo, "a scheduled wake begins", lambda state: state.delete(OWED))


def waiter_lock(repo: Repo) -> Path:
    return repo.private / "loop.waiter"


def note_activity(repo: Repo, worker: int, activity: str) -> None:
    """For `ua status`, in another process."""
    (repo.private / f"worker-{worker}.doing").write_text(f"{marks.own_tag()} {activity}", "utf-8", "replace")


def activities(repo: Repo, token: str) -> list[str]:
    """What the workers of the loop with this token are doing."""
    found = []
    for path in sorted(repo.private.glob("worker-*.doing")):
        tag, _, activity = path.read_text("utf-8", "replace").partition(" ")
        if tag == token and activity:
            found.append(activity)
    return found


def paused(repo: Repo) -> Pause | None:
    return State(repo).load(PAUSED, Pause)


def pause(state: State, now: bool = False) -> None:
    state.put(PAUSED, Pause(stamp(), time.time(), now))


def resume(state: State) -> bool:
    """False if it was not paused."""
    was_paused = state.read(PAUSED) is not None
    state.delete(PAUSED)
    return was_paused
