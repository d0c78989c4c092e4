"""Trying a change's tests before it joins the queue: one job with the gate and the small runs, and afresh what is left."""

from dataclasses import dataclass, replace

from runner.agents.failure import FailedAt, Failure
from runner.checks import criteria, proof
from runner.checks.old_tests import OldTests
from runner.checks.proof import OwnTests, Proof
from runner.checks.small_runs import Observed
from runner.loop.evidence import Evidence
from runner.loop.gates.gate import GateJob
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
        state = self._state
        state.show("running its tests" if gate_may_wait else "running the gate")
        run = self._gates.verdict(self._job(gate_may_wait))
        state.gate_seconds += run.seconds if run.outcome.result else 0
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
            return Tried(evidence, passed_code=state.context.stable.records.code(state.commit()))
        return Tried(evidence, tests_to_come=_added(observed.own, observed.old))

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
        if self._tests.touches_tests and not self._old_tests_are_cleared(observed, before, gate):
            found.append(self._judge.old_tests_afresh(self._tests, self._change.parent))
        if gate:
            found.append(self._judge.lost_tests(self._change.parent, self._state.commit()))
        return [objection for objection in found if objection]

    def _old_tests_are_cleared(self, observed: Observed, before: Results, gate: GateResult | None) -> bool:
        """By the small runs: they passed, and the new tests are not needed to make up the count."""
        own, old = observed.own, observed.old
        if gate and self._tests.reaches_all_tests:
            own, old = gate.run, observed.all_old
        if not old:
            is_count_enough = before.are_named or not before.count
            return is_count_enough and not self._tests.edits_old_tests
        if not old.is_green:
            return False
        return not gate or not falls_short(before, gate.tests, _added(own, old))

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
            return without_runs(self._state, evidence)
        own = self._own_tests(observed, before, gate)
        without = observed.without
        if not without and not own.were_not_run and not self._tests.changes_only_tests:
            own = self._own_tests(Observed(), before, gate or self._judge.known_of(self._state.commit()))
            without = self._without_afresh(own)
        verdict = self._verdict(own, without, observed, before)
        witnesses = own.witnesses(without) if without and verdict and verdict != Proof.NOT_RUN else []
        claims = self._state.work.report.shown_by
        checked = criteria.checked(self._state.item.texts("acceptance"), claims, own.run.results, witnesses)
        return replace(evidence, proof=verdict, mutants=observed.mutants, criteria=checked)

    def _own_tests(self, observed: Observed, before: GateResult, gate: GateResult | None) -> OwnTests:
        in_gate = gate.tests if gate else None
        if observed.own and observed.old:
            return OwnTests(self._tests, observed.own, observed.old.results, in_gate, before.tests.failed)
        assert gate
        return OwnTests(self._tests, gate.run, before.tests, in_gate, before.tests.failed)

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
        """None means that there is no telling, since something other than the new tests fails without the change."""
        if own.were_not_run:
            return Proof.NOT_RUN
        if self._tests.changes_only_tests:
            return Proof.PASSES_WITHOUT
        if not without:
            return None
        verdict = proof.verdict(own, without, observed.mutants)
        is_by_name = own.run.results.are_named and bool(without.results.each)
        if before.failure and verdict != Proof.PASSES_WITHOUT and not is_by_name:
            return None
        return verdict


def without_runs(state: RoundState, evidence: Evidence) -> Evidence:
    """For a change that writes no test, or where the proof is switched off."""
    claimed = criteria.checked(state.item.texts("acceptance"), state.work.report.shown_by, Results(), witnesses=())
    return replace(evidence, proof=Proof.NO_TESTS if state.context.config.proof else None, criteria=claimed)


def falls_short(before: Results, after: Results, added: int) -> bool:
    """Has the count grown by less than the number of new tests?"""
    return bool(before.count) and (after.count or 0) - added < (before.count or 0)


def _added(own: Run | None, old: Run | None) -> int:
    if not own or not old:
        return 0
    return (own.results.count or 0) - (old.results.count or 0)
