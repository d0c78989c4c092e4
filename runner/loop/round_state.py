"""What a round has in hand: its item, its work so far, and its transcript."""

import threading
from dataclasses import replace
from typing import Any

from runner.agents.job import JobResult, Purpose
from runner.agents.reply import CallOutcome
from runner.agents.report import AgentReport, Outcome, last_words, read_report
from runner.backlog.item import Item
from runner.core.git.diff import Diff
from runner.loop import work as kept_work
from runner.loop.activity import Show
from runner.loop.context import LoopContext
from runner.loop.item_commits import ItemCommits, OutageNote
from runner.loop.judge import AgentsChange
from runner.loop.request import Request

ATTEMPTS = 2


class RoundState:
    def __init__(self, context: LoopContext, request: Request, outage: OutageNote, news: threading.Event) -> None:
        """`news` is set when the round no longer needs an agent."""
        self.context = context
        self.needs_agent = True
        self.show: Show = lambda activity: None
        self._news = news
        self.request = request
        self.transcript = context.transcript(UA_ITEM_ID=request.item.id)
        self.work = kept_work.pick_up(context.stable, request.item)
        self.gate_seconds = 0.0
        self._outage = outage
        self._commit = ""  # of the work, once it is kept
        self._diff = Diff(context.repo, self.work.base, self.work.tree)  # which remembers its files

    @property
    def item(self) -> Item:
        return self.request.item

    @property
    def may_repair(self) -> bool:
        return self.work.attempt < ATTEMPTS

    def change(self) -> AgentsChange:
        work = self.work
        if (self._diff.old, self._diff.new) != (work.base, work.tree):
            self._diff = Diff(self.context.repo, work.base, work.tree)
        return AgentsChange(
            parent=work.base,
            diff=self._diff,
            may_repair=self.may_repair,
            conflicts=work.conflicts,
            tests_changed=work.report.tests_changed,
            notes=work.report.notes,
        )

    def report_after(self, call: JobResult) -> AgentReport:
        """What a repair or a resolution does not say again still stands."""
        work = self.work
        redact = self.context.redact
        if call.reply.outcome != CallOutcome.FINISHED:
            return work.report
        earlier = work.report if work.report.outcome == Outcome.DONE else AgentReport()
        report = read_report(call.reply, redact, earlier)
        words = "" if report else last_words(call.reply, redact)
        self.transcript.note(said=words)
        report = report or earlier
        if report.outcome != Outcome.DONE:
            return report
        has_changed = call.tree != self.context.repo.objects.tree(work.base)
        if not has_changed and (words or report.summary):
            return replace(report, outcome=Outcome.QUESTION, question=words or report.summary)
        if work.due == Purpose.RESOLVE:
            return replace(earlier, tests_changed=report.tests_changed or earlier.tests_changed)
        return report

    def catch_up(self) -> None:
        """Put the work on today's stable if it merges cleanly, so that what is tested may be what lands."""
        stable = self.context.stable
        tip = stable.tip()
        if stable.records.same_code(self.work.base, tip):
            return
        merged = stable.records.merge_code(self.work.base, tip, self.commit())
        if not merged.conflicts and merged.tree != stable.repo.objects.tree(tip):
            self.start_from(tip, merged.tree)

    def call_off_if_unwanted(self) -> None:
        """From another thread. It stops the round's agent."""
        if not self.request.current(self.context.stable.tip()):
            self.transcript.cancel.set()

    def was_called_off(self) -> bool:
        return self.transcript.cancel.is_set()

    def read_item_again(self) -> bool:
        """False means that the work is no longer wanted."""
        item = self.request.current(self.context.stable.tip())
        if item:
            self.request = replace(self.request, item=item)
        return item is not None

    def keep(self, **changes: Any) -> None:
        self.work = replace(self.work, transcript_id=self.transcript.id, **changes)
        self._commit = kept_work.keep(self.context.repo, self.work)

    def start_from(self, base: str, tree: str) -> None:
        self.work = replace(self.work, base=base, tree=tree)
        self._commit = ""

    def commit(self) -> str:
        self._commit = self._commit or kept_work.keep(self.context.repo, self.work)
        return self._commit

    def commits(self) -> ItemCommits:
        stable = self.context.stable
        return ItemCommits(stable, self.request, self.work, self.transcript, self.gate_seconds, self._outage)

    def release_agent(self) -> None:
        if self.needs_agent:
            self.needs_agent = False
            self._news.set()
