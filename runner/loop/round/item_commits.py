"""The commits that end a round on stable: an item's landing, or the record of why it did not land."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from runner.agents.output.report import AgentReport, Outcome
from runner.backlog import breaker, filing
from runner.backlog.backlog import Backlog
from runner.backlog.comments import finished
from runner.backlog.item import BLOCKED, Item
from runner.backlog.waiting import NeedsYou, waiting
from runner.core.failure import Failure
from runner.core.formats import clock
from runner.core.formats.text import one_line, shortened
from runner.iterations import log
from runner.loop.round.candidate import Gated
from runner.loop.round.request import Request, outage_prefix
from runner.stable.branch import Stable
from runner.stable.committer import Committer
from runner.stable.facts import Facts

_LONGEST_SUMMARY = 300
_BacklogChange = Callable[[Backlog, Item, list[str]], Backlog]  # from the item, and the results of its logged rounds


@dataclass(frozen=True)
class Logged:
    """A round whose line is in the log."""

    item: Item  # as the round left it
    follow_ups: tuple[Item, ...]


@dataclass(frozen=True)
class ItemCommits:
    stable: Stable
    request: Request
    report: AgentReport
    facts: Facts

    def commit(self, committer: Committer, gated: Gated) -> str | None:
        tip = gated.tip
        item = self.request.current(tip)
        if not item or item.check != self.request.item.check:
            return None
        backlog = self.stable.backlog(tip).put(finished(item), *self._follow_ups(tip))
        outage = self.request.outage.seconds_to_tell(self.stable, tip)
        gated = replace(gated, facts=replace(gated.facts, outage_seconds=round(outage)))
        tree = self.stable.records.tree_with(gated.tree, backlog)
        return committer.land(tip, tree, item, outage_prefix(outage) + item.title, gated.trailers, self.report.summary)

    def logged(self, landed: str) -> Logged:
        after = self.stable.backlog(landed).items
        follow_ups: tuple[Item, ...] = ()
        if self.report.items:
            before = self.stable.backlog(f"{landed}~2").items
            follow_ups = tuple(item for item in after.values() if item.id not in before)
        return Logged(after[self.request.item.id], follow_ups)

    def record_failure(self, committer: Committer, failure: Failure, blocks: bool = False) -> Logged | None:
        def noted(backlog: Backlog, item: Item, results: list[str]) -> Backlog:
            now = clock.stamp(self.stable.project.config.timezone)
            changed = item.noting(f"{now} failed at {failure} (transcript {self.facts.transcript})")
            if blocks or breaker.failures(item, results) + 1 == breaker.BLOCKED_AT:
                changed = changed.with_(status=BLOCKED)
            return backlog.put(changed)

        subject = committer.subject("note", self.request.item.id)
        return self._abort(committer, subject, f"failed at {failure}", noted, self.facts)

    def record_wait(self, committer: Committer, need: NeedsYou, fields: Mapping[str, object]) -> Logged | None:
        def made_to_wait(backlog: Backlog, item: Item, results: list[str]) -> Backlog:
            return backlog.put(waiting(breaker.forgiving(item, len(results) + 1), need).with_(**fields))

        subject = committer.subject("backlog", self.request.item.id, "hold")
        summary = shortened(one_line(f"waits for you; {need}"), _LONGEST_SUMMARY)
        return self._abort(committer, subject, summary, made_to_wait, replace(self.facts, needs_you=need.kind))

    def record_split(self, committer: Committer) -> Logged | None:
        parts = self.report.items

        def split(backlog: Backlog, item: Item, results: list[str]) -> Backlog:
            return filing.with_split(backlog, breaker.forgiving(item, len(results) + 1), parts)

        subject = committer.subject("backlog", self.request.item.id, "split")
        return self._abort(
            committer, subject, f"split into {len(parts)} items", split, replace(self.facts, parts=len(parts))
        )

    def _abort(
        self, committer: Committer, subject: str, summary: str, change: _BacklogChange, facts: Facts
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
            outage = self.request.outage.seconds_to_tell(self.stable, tip)
            note = committer.edit(tip, backlog, subject, replace(facts, outage_seconds=round(outage)).trailers)
            return committer.record(note, item.id, log.ABORTED, outage_prefix(outage) + summary)

        self.stable.advance(commit_on)
        return logged

    def _follow_ups(self, tip: str) -> list[Item]:
        if self.report.outcome == Outcome.SPLIT:
            return []
        return filing.follow_ups(self.stable.backlog(tip), self.report.items, after=self.request.item.id)
