"""`ua report`: what the loop did in a span of time. All but outages, the pace and stray costs comes from git."""

import time
from dataclasses import dataclass, field

from runner.core.formats import clock
from runner.iterations.log import DONE, HASH_LENGTH, Line
from runner.loop.records import journal, pace
from runner.loop.records.pace import Pace
from runner.stable.branch import Stable
from runner.stable.changes import CommittedChange, history
from runner.stable.trailers import REVERTS


@dataclass
class Tally:
    landed: int = 0
    rejected: int = 0
    aborted: int = 0
    waited: int = 0  # rounds that ended with the item waiting for a person, or for its parts
    cost: float = 0

    @property
    def rounds(self) -> int:
        return self.landed + self.aborted + self.waited

    @property
    def in_words(self) -> str:
        words = f"{self.landed} landed, {self.rejected} rejected, {self.aborted} aborted"
        if self.waited:
            words += f", {self.waited} waited"
        return words

    def count_round(self, line: Line, waits: set[str]) -> None:
        if line.result == DONE:
            self.landed += 1
        elif line.commit in waits:
            self.waited += 1
        else:
            self.aborted += 1

    def count_commit(self, change: CommittedChange) -> None:
        if REVERTS in change.trailers:
            self.rejected += 1
        self.cost = round(self.cost + (change.facts.cost or 0), 4)


@dataclass(frozen=True)
class Outage:
    ended: str
    seconds: float


@dataclass
class Report(Tally):
    since: str = ""
    tokens: int = 0
    agent_seconds: float = 0
    days: dict[str, Tally] = field(default_factory=dict)
    outages: list[Outage] = field(default_factory=list)
    pace: Pace = field(default_factory=Pace)


def report(stable: Stable, seconds: float) -> Report:
    zone = stable.project.config.timezone
    start = max(0, time.time() - seconds)
    tip = stable.tip()
    found = Report(since=clock.stamp(zone, start))

    def tallies(instant: float) -> tuple[Tally, Tally]:
        day = clock.stamp(zone, instant)[:10]
        return found, found.days.setdefault(day, Tally())

    changes = history(stable.repo, "--first-parent", tip, f"--since-as-filter={found.since}")
    waits = {change.commit[:HASH_LENGTH] for change in changes if change.facts.is_wait}
    for line in stable.records.log(tip).lines:
        logged_at = line.time
        if logged_at and logged_at >= start:
            for tally in tallies(logged_at):
                tally.count_round(line, waits)
    for change in changes:
        if change.facts.agent or REVERTS in change.trailers:
            for tally in tallies(change.time):
                tally.count_commit(change)
        if change.facts.spent:
            found.tokens += change.facts.spent.tokens or 0
            found.agent_seconds += change.facts.spent.seconds
    in_commits = found.cost
    found.cost = journal.whole_cost(stable.repo, start, in_commits)
    if found.cost > in_commits:  # so that the days add up to it
        for tally in found.days.values():
            tally.cost = 0
        for paid_at, cost in journal.payments_since(stable.repo, start):
            _, day = tallies(paid_at)
            day.cost = round(day.cost + cost, 4)
    found.pace = pace.since(stable.repo, start)
    found.days = dict(sorted(found.days.items()))
    outages = _outages(stable, start, changes)
    found.outages = [Outage(clock.stamp(zone, ended_at), round(outages[ended_at])) for ended_at in sorted(outages)]
    return found


def _outages(stable: Stable, start: float, changes: list[CommittedChange]) -> dict[float, float]:
    """The seconds of each, by when it ended. One that another machine had is known from a commit's trailer."""
    outages = {gap.end: gap.end - gap.start for gap in journal.outages(stable.repo, start)}
    for change in changes:
        seconds = change.facts.outage_seconds
        if seconds and not any(-1 <= change.time - ended_at < journal.OUTAGE_AFTER for ended_at in outages):
            outages[change.time] = seconds
    return outages
