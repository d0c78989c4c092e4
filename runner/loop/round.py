"""A round: one try at an item. The agent works, its change is checked and queued, and it gets one repair."""

from dataclasses import replace
from enum import Enum, auto

from runner.agents.failure import FailedAt, Failure
from runner.agents.job import AgentJob, JobResult, Purpose
from runner.agents.reply import UNAVAILABLE, CallOutcome
from runner.agents.report import SCHEMA, Outcome
from runner.backlog import filing
from runner.backlog.waiting import NeedKind, NeedsYou
from runner.checks.fewer_tests import falls_short
from runner.checks.reviewer import Brief, Ruling, read_verdict
from runner.core import disk
from runner.core.formats.text import one_line, shortened
from runner.core.process.pulse import PULSE
from runner.loop import tryout
from runner.loop.choose import failures
from runner.loop.cost import COST_ACCEPTED, logged_cost
from runner.loop.ending import End, Ending
from runner.loop.evidence import Evidence
from runner.loop.gates.gate import GateJob
from runner.loop.judge import Judge
from runner.loop.landing.entries import Change, Stack
from runner.loop.landing.queue import Place
from runner.loop.landing.submission import Decision, Submission
from runner.loop.prompt import asked, prompt
from runner.loop.roster import places_for
from runner.loop.round_endings import RoundEndings
from runner.loop.round_state import RoundState
from runner.loop.stable_health import StableHealth
from runner.loop.tryout import Tried, Tryout
from runner.testsuite.change import SuiteChange
from runner.workspace import transcript

RESOLUTIONS = 3
_QUOTED = 250  # characters of an agent's words, in a failure's cause
_ACTIVITY = {
    Purpose.IMPLEMENT: "the agent is working",
    Purpose.REPAIR: "the agent is repairing",
    Purpose.RESOLVE: "the agent is resolving a conflict",
}


class Phase(Enum):
    CHECK_PARTS = auto()
    CALL_AGENT = auto()
    FOLLOW_REPORT = auto()
    CHECK_CHANGE = auto()
    TRY_OUT = auto()
    REVIEW = auto()
    GATE_AND_LAND = auto()
    HOLD = auto()


_WITHOUT_AGENT = (Phase.CHECK_PARTS, Phase.CHECK_CHANGE, Phase.TRY_OUT, Phase.GATE_AND_LAND, Phase.HOLD)


class Round:
    def __init__(self, state: RoundState, health: StableHealth) -> None:
        self._state = state
        self._context = state.context
        self._stable = state.context.stable
        self._transcript = state.transcript
        self._health = health
        self._end = RoundEndings(state)
        self._judge = Judge(state.context, state.transcript, lambda activity: state.show(activity))
        self._tried = Tried(Evidence())
        self._suite_change: SuiteChange | None = None
        self._gate_must_come_first = False
        self._resolutions = 0
        failed_rounds = failures(state.item, self._stable.records.log(self._stable.tip()))
        self._agents = places_for(self._context.config, state.item, failed_rounds)

    def play(self) -> Ending:
        state = self._state
        self._transcript.note(item=state.item.id, title=state.item.title, result="unfinished")
        with self._context.activities.line(state.item.id) as state.show, self._context.queue.place() as place:
            if state.work.transcript_id:
                state.show("going on with the work that was kept")
            ending = self._go_through_phases(place)
        self._transcript.note(result=ending.end, summary=ending.detail, cost=state.work.spent.cost)
        return ending

    def _go_through_phases(self, place: Place) -> Ending:
        step: Phase | Failure | Ending = self._first_phase()
        while True:
            PULSE.note()
            if self._state.was_called_off() and not isinstance(step, Ending):
                return self._end.unwanted()
            if step in _WITHOUT_AGENT:
                self._state.release_agent()
            match step:
                case Phase.CHECK_PARTS:
                    step = self._check_parts()
                case Phase.CALL_AGENT:
                    step = self._call_agent()
                case Phase.FOLLOW_REPORT:
                    step = self._follow_report()
                case Phase.CHECK_CHANGE:
                    step = self._check_change()
                case Phase.TRY_OUT:
                    step = self._try_out()
                case Phase.REVIEW:
                    step = self._review()
                case Phase.GATE_AND_LAND:
                    step = self._gate_and_land(place)
                case Phase.HOLD:
                    place.leave()
                    step = self._hold()
                case Failure():
                    place.leave()
                    step = self._repair_or_abort(step)
                case Ending():
                    return step

    def _first_phase(self) -> Phase:
        work = self._state.work
        if filing.parts_of(self._state.item) and not work.transcript_id:
            return Phase.CHECK_PARTS
        return Phase.CALL_AGENT if work.due else Phase.FOLLOW_REPORT

    def _check_parts(self) -> Phase | Failure | Ending:
        """The parts of this item have landed, so only its own check is left."""
        state = self._state
        checked = self._stable.tip()
        state.start_from(checked, self._stable.repo.objects.tree(checked))
        if state.item.check:
            state.show("its parts are done; running its check")
            failure = self._context.gates.run(checked, self._transcript, state.item.check)
            if failure:
                return failure
        return self._end.done_by_parts(checked) or Phase.CHECK_PARTS

    def _call_agent(self) -> Phase | Failure | Ending:
        state = self._state
        work = state.work
        assert work.due
        ending = self._end_for_cost()
        if ending:
            return ending
        state.needs_agent = True
        state.show(_ACTIVITY[work.due])
        red = self._health.known(work.base)
        text = prompt(self._stable, state.item, work, red.failure if red else None)
        job = AgentJob(work.due, work.item_id, work.attempt, text, work.base, work.tree, state.item.check)
        result = self._context.call_agent(replace(job, schema=SCHEMA), self._agents, self._transcript)
        self._stable.fence()  # a take-over ends this loop's programs, and what they leave is no result
        state.keep(
            tree=result.tree,
            agent=result.agent or work.agent,
            spent=work.spent.plus(result),
            due=work.due if result.failure else None,
            report=state.report_after(result),
            verdict=None,
        )
        self._transcript.check_stop()
        return self._end.if_unavailable(result) or self._after_call(result)

    def _after_call(self, result: JobResult) -> Phase | Failure:
        if self._was_capped(result):
            return Phase.CALL_AGENT  # which finds the cap used
        return result.failure or Phase.FOLLOW_REPORT

    def _was_capped(self, result: JobResult) -> bool:
        return result.reply.outcome == CallOutcome.CAPPED and self._context.meter.left is not None

    def _end_for_cost(self) -> Ending | None:
        state = self._state
        most = self._context.config.max_item_cost
        if most is not None:
            cost = logged_cost(self._stable, state.item) + (state.work.spent.cost or 0)
            if cost - (state.item.fields.get(COST_ACCEPTED) or 0) > most:
                return self._end.too_dear(cost, most)
        if not self._context.meter.allows():
            return Ending(End.DEFERRED, state.item.id, "the cost cap is used; the work so far is kept")
        return None

    def _follow_report(self) -> Phase | Failure | Ending:
        report = self._state.work.report
        words = report.summary or "it gave no reason"
        match report.outcome:
            case Outcome.PARTIAL:
                return Failure(FailedAt.AGENT, f"it says that the work is partial: {shortened(words, _QUOTED)}", words)
            case Outcome.QUESTION:
                return self._end.wait(NeedsYou(NeedKind.QUESTION, report.question or words))
            case Outcome.ALREADY_DONE:
                return self._end.wait(NeedsYou(NeedKind.ALREADY_DONE, words))
            case Outcome.SPLIT:
                refusal = filing.split_refusal(self._stable.backlog(), self._state.item, report.items)
                return Failure(FailedAt.AGENT, refusal) if refusal else self._end.split()
        return Phase.CHECK_CHANGE

    def _check_change(self) -> Phase | Failure:
        found = self._judge.examine(self._state.change())
        if isinstance(found, Failure):
            return found
        self._tried = Tried(found)
        return Phase.TRY_OUT

    def _try_out(self) -> Phase | Failure:
        state = self._state
        config = self._context.config
        evidence = self._tried.evidence
        if not self._tests().touches_tests and not config.reviewer:
            self._tried = Tried(tryout.without_runs(state, self._tests(), evidence))
            return self._hold_or_land()
        state.catch_up()
        tried = Tryout(state, self._judge, self._tests()).run(evidence, self._may_gate_wait())
        if isinstance(tried, Failure):
            return tried
        self._tried = tried
        if config.reviewer and tried.evidence.awaits_verdict:
            return Phase.REVIEW
        return self._hold_or_land()

    def _tests(self) -> SuiteChange:
        diff = self._state.change().diff
        if not self._suite_change or self._suite_change.diff is not diff:
            self._suite_change = SuiteChange(diff, self._context.config.tests)
        return self._suite_change

    def _may_gate_wait(self) -> bool:
        """Behind other changes it is gated in the queue in any case, and then one run of the suite will do."""
        config = self._context.config
        if self._gate_must_come_first or config.reviewer or self._state.item.changes_tests:
            return False
        if config.cache:  # which a checkout keeps only after a gate that passed
            return False
        return not self._context.gates.turns.are_idle

    def _hold_or_land(self) -> Phase:
        return Phase.HOLD if self._tried.evidence.objections else Phase.GATE_AND_LAND

    def _review(self) -> Phase | Failure | Ending:
        state = self._state
        verdict = state.work.verdict
        if not verdict:
            return self._call_reviewer()
        if verdict.objection and verdict.ruling == Ruling.CHANGES and state.may_repair:
            return verdict.objection
        self._tried = replace(self._tried, evidence=self._tried.evidence.reviewed(verdict))
        return self._hold_or_land()

    def _call_reviewer(self) -> Phase | Ending:
        state = self._state
        ending = self._end_for_cost()
        if ending:
            return ending
        state.needs_agent = True
        result = self._judge.call_reviewer(state.change(), state.item.id, self._brief())
        was_cut_short = result.reply.outcome in (*UNAVAILABLE, CallOutcome.STOPPED) or self._was_capped(result)
        verdict = None if was_cut_short else read_verdict(result.reply, self._context.redact)
        findings = verdict.findings if verdict else state.work.findings
        state.keep(spent=state.work.spent.plus(result), verdict=verdict, findings=findings)
        self._transcript.check_stop()
        return self._end.if_unavailable(result) or Phase.REVIEW

    def _brief(self) -> Brief:
        work = self._state.work
        return Brief(
            asked=asked(self._state.item),
            results=self._tried.evidence.for_reviewer,
            said=work.report.summary or transcript.facts(self._stable.repo, self._transcript.id).get("said", ""),
            notes=work.report.notes,
            tests_changed=work.report.tests_changed,
            earlier_findings=work.findings,
        )

    def _hold(self) -> Failure | Ending:
        """A person is asked only about a change that passes the gate."""
        state = self._state
        if not self._tried.passed_code:
            state.show("running the gate, before it is held")
            job = GateJob(state.commit(), self._transcript, state.item.check, state.change().diff.present_paths)
            failure = self._context.gates.verdict(job).failure
            if failure:
                return failure
        return self._end.hold(self._tried.evidence.objecting(self._lost_tests(state.work.base, state.commit())))

    def _lost_tests(self, parent: str, commit: str) -> Failure | None:
        if self._state.item.changes_tests:
            return None
        return self._judge.lost_tests(parent, commit)

    def _last_check(self, stack: Stack) -> Failure | None:
        before = stack.parent.commit
        added = self._tried.tests_to_come
        if added and falls_short(self._judge.known_of(before).tests, self._judge.known_of(stack.commit).tests, added):
            return Failure(FailedAt.TRYOUT, "the gate ran fewer new tests than the small runs did")
        return self._lost_tests(before, stack.commit)

    def _gate_and_land(self, place: Place) -> Phase | Failure | Ending:
        state = self._state
        submission = Submission(
            change=Change(state.work.base, state.commit()),
            landing=state.commits(),
            transcript=self._transcript,
            show=state.show,
            trailers=self._tried.evidence.trailers,
            own_paths=state.change().diff.present_paths,
            passed_code=self._tried.passed_code,
            last_check=self._last_check,
        )
        decision = place.decide(submission)
        state.gate_seconds += decision.gate_seconds
        if decision.landed:
            self._health.landed()
            return self._end.landed(decision.landed)
        if not state.read_item_again():
            return self._end.unwanted()
        self._move_onto(decision)
        failure = decision.failure
        if decision.stack.conflicts:
            return self._hand_back_conflict(place, decision)
        if failure and failure.step == FailedAt.TRYOUT:
            place.leave()
            self._gate_must_come_first = True
            return Phase.CHECK_CHANGE
        if failure and failure.step.may_be_overruled and not state.change().gets_repair(failure):
            self._tried = Tried(self._tried.evidence.objecting(failure), passed_code=decision.stack.code)
            return Phase.HOLD
        return failure or Phase.CHECK_CHANGE  # with no failure, the item's check changed during the gate

    def _move_onto(self, decision: Decision) -> None:
        """What comes next starts from the tree that was judged, on today's stable."""
        records = self._stable.records
        base = self._stable.tip()
        if not records.same_code(decision.stack.parent.commit, base):
            base = decision.stack.parent.commit
        self._state.start_from(base, records.transplant(decision.stack.tree, base))

    def _hand_back_conflict(self, place: Place, decision: Decision) -> Phase | Failure:
        assert decision.failure
        self._resolutions += 1
        self._state.keep(due=Purpose.RESOLVE, conflicts=decision.stack.conflicts)
        if self._resolutions > RESOLUTIONS:
            return decision.failure
        if self._resolutions == 1:  # after a second conflict it keeps the head, so that it cannot be starved
            place.leave()
        return Phase.CALL_AGENT

    def _repair_or_abort(self, failure: Failure) -> Phase | Ending:
        state = self._state
        work = state.work
        disk.check_room(self._stable.repo, failure.output)
        self._transcript.note(output=failure.output)
        if failure.step.may_fail_on_stable_too:
            self._health.test(work.base, trust_earlier_pass=state.may_repair)
        if self._health.known(work.base) and failure.step != FailedAt.WEAK_TESTS:
            self._health.count_try(work.fingerprint)
            return self._end.excused(failure)
        if not state.may_repair:
            return self._end.abort(failure)
        state.show(one_line(str(failure)))
        state.keep(due=Purpose.REPAIR, attempt=work.attempt + 1, failure=failure)
        return Phase.CALL_AGENT
