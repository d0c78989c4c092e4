"""The commits that end a round on stable: an item's landing, or the record of why it did not land."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from runner.agents.failure import FailedAt, Failure
from runner.agents.report import Outcome
from runner.backlog import breaker, filing
from runner.backlog.backlog import Backlog
from runner.backlog.item import BLOCKED, DONE, Item
from runner.backlog.waiting import NeedsYou, released, waiting
from runner.core.formats import clock
from runner.core.formats.text import one_line, shortened
from runner.iterations import log
from runner.loop.gates.results import about_sandbox
from runner.loop.landing.submission import Gated
from runner.loop.request import Request
from runner.loop.work import Work
from runner.stable.branch import Stable
from runner.stable.committer import Committer, Trailers
from runner.workspace.transcript import Transcript

_LONGEST_SUMMARY = 300
_BacklogChange = Callable[[Backlog, Item, list[str]], Backlog]  # from the item, and the results of its logged rounds


@dataclass(frozen=True)
class OutageNote:
    """The first line that a wake logs tells of the outage before it."""

    seconds: float  # 0 if there was none
    lines_before: int  # in the log, when the wake began

    def seconds_to_tell(self, stable: Stable, tip: str) -> float:
        is_first_line = len(stable.records.log(tip).lines) == self.lines_before
        return self.seconds if is_first_line else 0


def outage_prefix(seconds: float) -> str:
    if not seconds:
        return ""
    return f"resumed after an outage of {clock.span(seconds)}; "


@dataclass(frozen=True)
class Logged:
    """A round whose line is in the log."""

    item: Item  # as the round left it
    follow_ups: tuple[Item, ...]


@dataclass(frozen=True)
class ItemCommits:
    stable: Stable
    request: Request
    work: Work
    transcript: Transcript
    earlier_gate_seconds: float
    outage: OutageNote

    @property
    def item_check(self) -> str:
        return self.request.item.check

    @property
    def failure_if_empty(self) -> Failure:
        return Failure(FailedAt.AGENT, f"its change is on {self.stable.name} already")

    def commit(self, committer: Committer, tip: str, gated: Gated) -> str | None:
        item = self.request.current(tip)
        if not item or item.check != self.item_check:
            return None
        done = released(item, DONE).without(filing.SPLIT_INTO)
        backlog = self.stable.backlog(tip).put(done, *self._follow_ups(tip))
        outage = self.outage.seconds_to_tell(self.stable, tip)
        summary = outage_prefix(outage) + item.title
        tree = self.stable.records.tree_with(gated.tree, backlog)
        trailers = {**self._trailers(outage, gated.seconds), **gated.trailers}
        return committer.land(tip, tree, done, summary, trailers, self.work.report.summary)

    def logged(self, landed: str) -> Logged:
        after = self.stable.backlog(landed).items
        follow_ups: tuple[Item, ...] = ()
        if self.work.report.items:
            before = self.stable.backlog(f"{landed}~2").items
            follow_ups = tuple(item for item in after.values() if item.id not in before)
        return Logged(after[self.request.item.id], follow_ups)

    def record_failure(self, committer: Committer, failure: Failure) -> Logged | None:
        def noted(backlog: Backlog, item: Item, results: list[str]) -> Backlog:
            now = clock.stamp(self.stable.project.config.timezone)
            changed = item.noting(f"{now} failed at {failure} (transcript {self.transcript.id})")
            if breaker.failures(item, results) + 1 == breaker.BLOCKED_AT:
                changed = changed.with_(status=BLOCKED)
            return backlog.put(changed)

        subject = committer.subject("note", self.request.item.id)
        return self._abort(committer, subject, f"failed at {failure}", noted, {})

    def record_wait(self, committer: Committer, need: NeedsYou, fields: Mapping[str, object]) -> Logged | None:
        def made_to_wait(backlog: Backlog, item: Item, results: list[str]) -> Backlog:
            return backlog.put(waiting(breaker.forgiving(item, len(results) + 1), need).with_(**fields))

        subject = committer.subject("backlog", self.request.item.id, "hold")
        summary = shortened(one_line(f"waits for you; {need}"), _LONGEST_SUMMARY)
        return self._abort(committer, subject, summary, made_to_wait, {"Needs-You": need.kind})

    def record_split(self, committer: Committer) -> Logged | None:
        parts = self.work.report.items

        def split(backlog: Backlog, item: Item, results: list[str]) -> Backlog:
            return filing.with_split(backlog, breaker.forgiving(item, len(results) + 1), parts)

        subject = committer.subject("backlog", self.request.item.id, "split")
        return self._abort(committer, subject, f"split into {len(parts)} items", split, {"Split": len(parts)})

    def _abort(
        self, committer: Committer, subject: str, summary: str, change: _BacklogChange, trailers: Trailers
    ) -> Logged | None:
        """The backlog's change and the log line land together. None means that the item is no longer wanted."""
        logged = None

        def commit_on(tip: str) -> str | None:
            nonlocal logged
            logged = None
            item = self.request.current(tip)
            if not item:
                return None
            results = [line.result for line in self.stable.records.log(tip).of(item.id)]
            follow_ups = self._follow_ups(tip)
            backlog = change(self.stable.backlog(tip), item, results).put(*follow_ups)
            logged = Logged(backlog[item.id], tuple(follow_ups))
            outage = self.outage.seconds_to_tell(self.stable, tip)
            note = committer.edit(tip, backlog, subject, {**self._trailers(outage), **trailers})
            return committer.record(note, item.id, log.ABORTED, outage_prefix(outage) + summary)

        self.stable.advance(commit_on)
        return logged

    def _follow_ups(self, tip: str) -> list[Item]:
        if self.work.report.outcome == Outcome.SPLIT:
            return []
        return filing.follow_ups(self.stable.backlog(tip), self.work.report.items, after=self.request.item.id)

    def _trailers(self, outage: float, gate_seconds: float = 0) -> Trailers:
        config = self.stable.project.config
        return {
            "Agent": self.work.agent or config.require_agent().name,
            "Gate": config.gate_hash,
            **about_sandbox(config, self.transcript),
            "Attempts": self.work.attempt,
            **self.work.spent.trailers,
            "Gate-Seconds": f"{self.earlier_gate_seconds + gate_seconds:.1f}",
            "Transcript": self.transcript.id,
            "Outage-Seconds": round(outage) or None,
        }
