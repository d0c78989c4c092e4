"""The ways in which a round ends, and what each records."""

from collections.abc import Mapping
from dataclasses import replace

from runner.agents.job import JobResult
from runner.agents.output.reply import UNAVAILABLE
from runner.agents.output.report import MOST_CHARACTERS, AgentReport, Outcome
from runner.backlog import breaker, filing
from runner.backlog.comments import is_revising
from runner.backlog.item import BLOCKED
from runner.backlog.waiting import HELD_COMMIT, NeedKind, NeedsYou
from runner.checks import litter
from runner.checks.evidence import Evidence
from runner.core.failure import FailedAt, Failure
from runner.core.formats.text import listing, one_line, shortened
from runner.loop.records import held
from runner.loop.records import work as kept_work
from runner.loop.records.choose import failures
from runner.loop.records.cost import COST_ACCEPTED, logged_cost
from runner.loop.round.candidate import Candidate, Gated
from runner.loop.round.ending import End, Ending
from runner.loop.round.item_commits import ItemCommits
from runner.loop.round.request import Request

_QUOTED = 250  # characters of an agent's words, in a failure's cause


class RoundEndings:
    def __init__(self, candidate: Candidate, request: Request) -> None:
        self._candidate = candidate
        self._request = request
        self._stable = request.stable
        self._id = request.item.id

    @property
    def commits(self) -> ItemCommits:
        report = self._candidate.work.report
        report = replace(report, summary=report.summary or self._candidate.revision.summary)
        return ItemCommits(self._stable, self._request, report, self._candidate.facts)

    def landed(self, commit: str) -> Ending:
        logged = self.commits.logged(commit)
        return Ending(End.LANDED, self._id, one_line(logged.item.title), follow_ups=logged.follow_ups)

    def done_by_parts(self, checked: str) -> Ending | None:
        """None means that stable's code, or the item's check, has changed since `checked` passed."""
        stable = self._stable
        item = self._request.item
        commits = replace(
            self.commits, report=AgentReport(summary=f"Done by its parts: {', '.join(filing.parts_of(item))}.")
        )

        def commit_on(tip: str) -> str | None:
            if item.check and not stable.records.same_code(checked, tip):
                return None
            gated = Gated(tip, stable.repo.objects.tree(tip), commits.facts, Evidence())
            return commits.commit(self._candidate.committer, gated)

        commit = stable.advance(commit_on)
        if commit:
            return self.landed(commit)
        return None if self._request.read_again() else self.unwanted()

    def as_reported(self) -> Ending | None:
        """None means that the report counts as a failure."""
        report = self._candidate.work.report
        words = report.summary or "it gave no reason"
        if report.outcome == Outcome.QUESTION:
            return self._wait(NeedsYou(NeedKind.QUESTION, report.question or words))
        if report.outcome == Outcome.ALREADY_DONE:
            return self._wait(NeedsYou(NeedKind.ALREADY_DONE, words))
        failure = Failure(FailedAt.AGENT, f"it says that the work is partial: {shortened(words, _QUOTED)}", words)
        if report.outcome == Outcome.SPLIT:
            refusal = filing.split_refusal(self._stable.backlog(), self._request.item, report.items)
            if is_revising(self._request.item):
                refusal = "a revision cannot be split"
            if not refusal:
                return self._split()
            failure = Failure(FailedAt.AGENT, refusal)
        self._candidate.object(failure)
        return None

    def abort(self, failure: Failure) -> Ending:
        self._shelve()
        logged = self.commits.record_failure(self._candidate.committer, failure)
        if not logged:
            return self.unwanted()
        in_a_row = failures(logged.item, self._stable.records.log(self._stable.tip()))
        if logged.item.status == BLOCKED:
            in_a_row = breaker.BLOCKED_AT
        detail = f"{failure} (transcript {self._candidate.transcript.id})"
        return Ending(End.ABORTED, self._id, detail, in_a_row, follow_ups=logged.follow_ups)

    def hold(self) -> Ending:
        candidate = self._candidate
        objections = candidate.progress.objections
        steps = tuple(objection.step for objection in objections)
        evidence = replace(candidate.counted(candidate.work.base, candidate.commit), held_for=steps)
        facts = replace(candidate.facts, spent=None, gate="", gate_seconds=None)  # the log's commit has the cost
        trailers = {**facts.trailers, **evidence.trailers}
        diff = candidate.diff_between(candidate.work.base, candidate.work.tree)
        may_push = FailedAt.SUSPECTED_SECRET not in steps and not litter.is_bulky(diff)
        commit = held.hold(self._stable, self._request.item, candidate.work, trailers, may_push)
        reasons = [str(objection) for objection in objections]
        if evidence.tests_changed:
            reasons.append(f"the agent says that tests had to change: {evidence.tests_changed}")
        candidate.transcript.note(output=objections[0].output)
        text = shortened("; ".join(reasons), MOST_CHARACTERS)
        return self._wait(NeedsYou(NeedKind.APPROVAL, text), {HELD_COMMIT: commit})

    def if_too_dear(self) -> Ending | None:
        """Before a call: of this item, or of the wake."""
        context = self._candidate.context
        work = self._candidate.work
        item = self._request.item
        most = context.config.max_item_cost
        cost = 0 if most is None else logged_cost(self._stable, item) + (work.spent.cost or 0)
        if most is not None and cost - (item.fields.get(COST_ACCEPTED) or 0) > most:
            need = NeedsYou(NeedKind.COST, f"it has cost ${cost:.2f}, and max_item_cost is ${most:.2f}")
            ending = self._wait(need, {COST_ACCEPTED: round(cost, 4)})
            if ending.need:
                kept_work.carry_over(self._stable, work, item)
            return ending
        if not context.meter.allows():
            return Ending(End.DEFERRED, self._id, "the cost cap is used; the work so far is kept")
        return None

    def excused(self, failure: Failure) -> Ending:
        self._set_aside()
        return Ending(End.EXCUSED, self._id, f"{failure}, but {self._stable.name} fails the gate too")

    def unwanted(self) -> Ending:
        ref = self._set_aside()
        if self._request.was_reworded(self._stable.tip()):
            return Ending(End.RESTARTED, self._id, f"the item was reworded; the work so far is kept as {ref}")
        return Ending(End.WITHDRAWN, self._id, f"the item is no longer ready; the work is kept as {ref}")

    def if_unavailable(self, call: JobResult) -> Ending | None:
        if call.reply.outcome not in UNAVAILABLE:
            return None
        return Ending(End.DEFERRED, self._id, f"the agent is {call.reply.outcome.state}", unavailable=call)

    def _wait(self, need: NeedsYou, fields: Mapping[str, object] | None = None) -> Ending:
        if need.kind != NeedKind.APPROVAL:
            self._shelve_if_changed()
        logged = self.commits.record_wait(self._candidate.committer, need, fields or {})
        if not logged:
            return self.unwanted()
        return Ending(End.WAITING, self._id, str(need), need=need, follow_ups=logged.follow_ups)

    def _split(self) -> Ending:
        self._shelve_if_changed()
        logged = self.commits.record_split(self._candidate.committer)
        if not logged:
            return self.unwanted()
        return Ending(End.SPLIT, self._id, f"into {listing(filing.parts_of(logged.item), filing.MOST_PARTS)}")

    def _set_aside(self) -> str:
        ref = self._shelve()
        kept_work.forget(self._stable.repo, self._candidate.work)
        return ref

    def _shelve(self) -> str:
        return kept_work.shelve(self._stable.repo, self._candidate.work, self._candidate.transcript.id)

    def _shelve_if_changed(self) -> None:
        work = self._candidate.work
        if work.tree != self._stable.repo.objects.tree(work.base):
            self._shelve()
