"""The ways in which a round ends, and what each records."""

from collections.abc import Mapping
from dataclasses import replace

from runner.agents.failure import FailedAt, Failure
from runner.agents.job import JobResult
from runner.agents.reply import UNAVAILABLE
from runner.agents.report import MOST_CHARACTERS, AgentReport
from runner.backlog import breaker, filing
from runner.backlog.item import BLOCKED
from runner.backlog.waiting import HELD_COMMIT, NeedKind, NeedsYou
from runner.core.formats.text import listing, one_line, shortened
from runner.loop import held
from runner.loop import work as kept_work
from runner.loop.choose import failures
from runner.loop.cost import COST_ACCEPTED
from runner.loop.ending import End, Ending
from runner.loop.evidence import Evidence
from runner.loop.gates.results import about_sandbox
from runner.loop.landing.submission import Gated
from runner.loop.round_state import RoundState
from runner.stable.committer import Committer


class RoundEndings:
    def __init__(self, state: RoundState) -> None:
        self._state = state
        self._stable = state.context.stable
        self._id = state.item.id

    def landed(self, commit: str) -> Ending:
        logged = self._state.commits().logged(commit)
        return Ending(End.LANDED, self._id, one_line(logged.item.title), follow_ups=logged.follow_ups)

    def done_by_parts(self, checked: str) -> Ending | None:
        """None means that stable's code, or the item's check, has changed since `checked` passed."""
        state = self._state
        stable = self._stable
        summary = f"Done by its parts: {', '.join(filing.parts_of(state.item))}."
        state.work = replace(state.work, report=AgentReport(summary=summary))
        committer = self._committer()

        def commit_on(tip: str) -> str | None:
            if state.item.check and not stable.records.same_code(checked, tip):
                return None
            return state.commits().commit(committer, tip, Gated(stable.repo.objects.tree(tip), 0, {}))

        commit = stable.advance(commit_on)
        if commit:
            return self.landed(commit)
        return None if state.read_item_again() else self.unwanted()

    def abort(self, failure: Failure) -> Ending:
        self._shelve()
        logged = self._state.commits().record_failure(self._committer(), failure)
        if not logged:
            return self.unwanted()
        in_a_row = failures(logged.item, self._stable.records.log(self._stable.tip()))
        if logged.item.status == BLOCKED:
            in_a_row = breaker.BLOCKED_AT
        detail = f"{failure} (transcript {self._state.transcript.id})"
        return Ending(End.ABORTED, self._id, detail, in_a_row, follow_ups=logged.follow_ups)

    def wait(self, need: NeedsYou, fields: Mapping[str, object] | None = None) -> Ending:
        if need.kind != NeedKind.APPROVAL:
            self._shelve_if_changed()
        logged = self._state.commits().record_wait(self._committer(), need, fields or {})
        if not logged:
            return self.unwanted()
        return Ending(End.WAITING, self._id, str(need), need=need, follow_ups=logged.follow_ups)

    def hold(self, evidence: Evidence) -> Ending:
        state = self._state
        work = state.work
        steps = [objection.step for objection in evidence.objections]
        counts = state.context.gates.results.trailers(work.base, state.commit())
        facts = {"Agent": work.agent, "Attempts": work.attempt, "Transcript": state.transcript.id}
        facts |= about_sandbox(state.context.config, state.transcript)
        trailers = {**facts, **evidence.trailers, **counts, "Held-For": ", ".join(steps)}
        commit = held.hold(self._stable, state.item, work, trailers, may_push=FailedAt.SUSPECTED_SECRET not in steps)
        reasons = [str(objection) for objection in evidence.objections]
        if evidence.tests_changed:
            reasons.append(f"the agent says that tests had to change: {evidence.tests_changed}")
        state.transcript.note(output=evidence.objections[0].output)
        text = shortened("; ".join(reasons), MOST_CHARACTERS)
        return self.wait(NeedsYou(NeedKind.APPROVAL, text), {HELD_COMMIT: commit})

    def too_dear(self, cost: float, most: float) -> Ending:
        state = self._state
        need = NeedsYou(NeedKind.COST, f"it has cost ${cost:.2f}, and max_item_cost is ${most:.2f}")
        ending = self.wait(need, {COST_ACCEPTED: round(cost, 4)})
        if ending.need:
            kept_work.carry_over(self._stable, state.work, state.item)
        return ending

    def split(self) -> Ending:
        self._shelve_if_changed()
        logged = self._state.commits().record_split(self._committer())
        if not logged:
            return self.unwanted()
        return Ending(End.SPLIT, self._id, f"into {listing(filing.parts_of(logged.item), filing.MOST_PARTS)}")

    def excused(self, failure: Failure) -> Ending:
        self._set_aside()
        return Ending(End.EXCUSED, self._id, f"{failure}, but {self._stable.name} fails the gate too")

    def unwanted(self) -> Ending:
        ref = self._set_aside()
        if self._state.request.was_reworded(self._stable.tip()):
            return Ending(End.RESTARTED, self._id, f"the item was reworded; the work so far is kept as {ref}")
        return Ending(End.WITHDRAWN, self._id, f"the item is no longer ready; the work is kept as {ref}")

    def if_unavailable(self, call: JobResult) -> Ending | None:
        if call.reply.outcome not in UNAVAILABLE:
            return None
        return Ending(End.DEFERRED, self._id, f"the agent is {call.reply.outcome.state}", unavailable=call)

    def _set_aside(self) -> str:
        ref = self._shelve()
        kept_work.forget(self._stable.repo, self._state.work)
        return ref

    def _shelve(self) -> str:
        return kept_work.shelve(self._stable.repo, self._state.work, self._state.transcript.id)

    def _shelve_if_changed(self) -> None:
        work = self._state.work
        if work.tree != self._stable.repo.objects.tree(work.base):
            self._shelve()

    def _committer(self) -> Committer:
        return self._state.context.gates.committer(self._state.transcript)
