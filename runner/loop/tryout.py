"""Trying a change's tests before it joins the queue: one job with the gate and the small runs, and afresh what is left."""

from dataclasses import dataclass, replace

from runner.agents.failure import FailedAt, Failure
from runner.checks import criteria, fewer_tests, old_tests, proof
from runner.checks.old_tests import OldTests
from runner.checks.proof import OwnTests, Proof
from runner.checks.small_runs import Observed
from runner.loop.evidence import Evidence
from runner.loop.gates.gate import GateJob
from runner.loop.gates.pool import GateRun
from runner.loop.gates.results import GateResult
from runner.loop.judge import Judge
from runner.loop.round_state import RoundState
from runner.testsuite.change import SuiteChange
from runner.testsuite.results import Results, Run


@dataclass(frozen=True)
class Tried:
    evidence: Evidence
    passed_code: str = ""  # empty if the gate is still to be run
    tests_to_come: int = 0  # by which the count must then have grown


class Tryout:
    def __init__(self, state: RoundState, judge: Judge, tests: SuiteChange) -> None:
        self._state = state
        self._judge = judge
        self._tests = tests
        self._change = state.change()
        self._gates = state.context.gates
        self._config = state.context.config

    def run(self, evidence: Evidence, gate_may_wait: bool) -> Tried | Failure:
        run = self._run_job(gate_may_wait)
        if run.failure:
            return run.failure
        gate = run.outcome.result
        observed = run.outcome.observed or Observed()
        before = self._before(observed, gate)
        objections = self._objections(observed, before.tests, gate)
        for objection in objections:
            if self._change.gets_repair(objection):
                return objection
            evidence = evidence.objecting(objection)
        evidence = replace(evidence, old_tests=self._old_tests(objections), is_flaky=run.is_flaky)
        evidence = self._with_proof(evidence, observed, before, gate)
        weakness = proof.check(evidence.proof, evidence.mutants)
        if weakness and self._change.may_repair:
            return weakness
        if gate:
            return Tried(evidence, passed_code=self._state.context.stable.records.code(self._state.commit()))
        return Tried(evidence, tests_to_come=_added(observed.own, observed.old))

    def _run_job(self, gate_may_wait: bool) -> GateRun:
        self._state.show("running its tests" if gate_may_wait else "running the gate")
        run = self._gates.verdict(self._job(gate_may_wait))
        if run.outcome.result:
            self._state.gate_seconds += run.seconds
        elif not run.outcome.observed:
            return self._run_job(gate_may_wait=False)
        return run

    def _job(self, gate_may_wait: bool) -> GateJob:
        state = self._state
        return GateJob(
            state.commit(),
            state.transcript,
            state.item.check,
            own_paths=self._tests.diff.present_paths,
            needs_pin=False,
            tests=self._tests if self._tests.touches_tests else None,
            gate_may_wait=gate_may_wait,
        )

    def _before(self, observed: Observed, gate: GateResult | None) -> GateResult:
        """A fresh clone knows only stable's count, and a change to the tests could hide behind that."""
        before = self._judge.known_of(self._change.parent)
        now = gate.run if gate else observed.own
        lacks_names = now and now.results.are_named and before.tests.count and not before.tests.each
        if lacks_names and self._tests.touches_tests:
            return self._judge.known_of(self._change.parent, must_be_fresh=True)
        return before

    def _objections(self, observed: Observed, before: Results, gate: GateResult | None) -> list[Failure]:
        if self._state.item.changes_tests:
            return []
        found = []
        if self._tests.touches_tests:
            found.append(self._against_old_tests(observed, before, gate))
        if gate:
            found.append(self._judge.lost_tests(self._change.parent, self._state.commit()))
        if observed.own and observed.old:
            found.append(self._judge.redacted(fewer_tests.now_skipped(observed.old.results, observed.own.results)))
        if gate:
            found.append(fewer_tests.marked_as_skipped(self._tests, before, gate.tests))
        return [objection for objection in found if objection]

    def _against_old_tests(self, observed: Observed, before: Results, gate: GateResult | None) -> Failure | None:
        """A small run may clear them. It is believed against them only where the agent says so too."""
        if self._old_tests_are_cleared(observed, before, gate):
            return None
        if self._change.tests_changed and observed.old and observed.old.results.failed and not observed.old.is_green:
            return self._judge.redacted(old_tests.check(self._tests, observed.old, None))
        return self._judge.old_tests_afresh(self._tests, self._change)

    def _old_tests_are_cleared(self, observed: Observed, before: Results, gate: GateResult | None) -> bool:
        """They ran and passed, and the new tests are not needed to make up the count."""
        own, old = observed.own, observed.old
        if gate and self._tests.reaches_all_tests:
            own, old = gate.run, observed.all_old
        if not old:
            is_count_enough = before.are_named or not before.count
            return is_count_enough and not self._tests.edits_old_tests
        left_out = (self._tests.changed_old_names & before.passed_names) - old.results.passed_names
        if not old.is_green or left_out:
            return False
        return not gate or not fewer_tests.falls_short(before, gate.tests, _added(own, old))

    def _old_tests(self, objections: list[Failure]) -> OldTests:
        if any(objection.step == FailedAt.OLD_TESTS for objection in objections):
            return OldTests.FAILED
        if self._tests.edits_old_tests and not self._state.item.changes_tests:
            return OldTests.PASSED
        return OldTests.UNTOUCHED

    def _with_proof(
        self, evidence: Evidence, observed: Observed, before: GateResult, gate: GateResult | None
    ) -> Evidence:
        if not self._config.proof or not self._tests.writes_tests:
            return without_runs(self._state, self._tests, evidence)
        own = self._in_small_runs(observed, before, gate) or self._in_gate(before)
        without = observed.without
        if not without and not own.were_not_run and not self._tests.changes_only_tests:
            own = self._in_gate(before)
            without = self._without_afresh(own)
        verdict = self._verdict(own, without, observed, before)
        showing = []
        if without and verdict in (Proof.PROVED, Proof.WEAK):
            showing = own.depending_on_change(without, observed.mutants)
        claims = self._state.work.report.shown_by
        checked = criteria.checked(self._state.item.texts("acceptance"), claims, own.run.results, showing)
        return replace(evidence, proof=verdict, mutants=observed.mutants, criteria=checked)

    def _in_small_runs(self, observed: Observed, before: GateResult, gate: GateResult | None) -> OwnTests | None:
        if not observed.own or not observed.old:
            return None
        in_gate = gate.tests if gate else None
        return OwnTests(self._tests, observed.own, observed.old.results, in_gate, before.tests.failed)

    def _in_gate(self, before: GateResult) -> OwnTests:
        gate = self._judge.known_of(self._state.commit())
        return OwnTests(self._tests, gate.run, before.tests, failed_before=before.tests.failed)

    def _without_afresh(self, own: OwnTests) -> Run | None:
        """None if `setup` fails there. An exit code does not say which test failed, so it must come twice."""
        state = self._state
        why = "running the new tests on the old code"
        state.show(why)
        commit = state.context.repo.objects.scratch_commit(self._tests.with_old_code, self._change.parent)
        result = self._gates.expected_failure(commit, state.transcript, why, runs=1 if own.run.results.are_named else 2)
        if result.failure and result.failure.step != FailedAt.GATE:
            return None
        return result.run

    def _verdict(self, own: OwnTests, without: Run | None, observed: Observed, before: GateResult) -> Proof | None:
        """None means that there is no telling."""
        if own.were_not_run:
            return Proof.NOT_RUN
        if self._tests.changes_only_tests:
            return Proof.PASSES_WITHOUT
        if not without:
            return None
        verdict = proof.verdict(own, without, observed.mutants)
        may_have_skipped = own.run.results.count is None and bool(self._tests.newly_skipping_names)
        if verdict == Proof.PASSES_WITHOUT and may_have_skipped:
            return None
        is_by_name = own.run.results.are_named and bool(without.results.each)
        if before.failure and verdict != Proof.PASSES_WITHOUT and not is_by_name:
            return None
        return verdict


def without_runs(state: RoundState, tests: SuiteChange, evidence: Evidence) -> Evidence:
    """For a change that writes no test that ua can run apart, or where the proof is switched off."""
    claimed = criteria.checked(state.item.texts("acceptance"), state.work.report.shown_by, Results(), witnesses=())
    has_none = state.context.config.proof and not tests.writes_doctests
    return replace(evidence, proof=Proof.NO_TESTS if has_none else None, criteria=claimed)


def _added(own: Run | None, old: Run | None) -> int:
    if not own or not old:
        return 0
    return (own.results.count or 0) - (old.results.count or 0)
