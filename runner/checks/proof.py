"""What a change's own tests show: did they run, do they fail without it, and do they notice faults in it?"""

from dataclasses import replace

from runner.checks.evidence import Proof
from runner.checks.inputs import RunsInput
from runner.core.failure import FailedAt, Failure
from runner.testsuite.mutants import Tally
from runner.testsuite.own_tests import OwnTests
from runner.testsuite.results import Run

_ADVICE = "Make the tests check what the new code does, so that each of these faults makes one of them fail."


def check(given: RunsInput) -> Failure | None:
    """Weak tests are worth the repair, and never stop a change from landing."""
    if not given.config.proof:
        return None
    if not given.tests.writes_tests:
        given.evidence = replace(given.evidence, proof=None if given.tests.writes_doctests else Proof.NO_TESTS)
        return None
    mutants = given.observed.mutants
    own = _in_small_runs(given) or _in_gate(given)
    without = given.observed.without
    if not without and not own.were_not_run and not given.tests.changes_only_tests:
        own = _in_gate(given)
        without = _without_afresh(given, own)
    proof = _verdict(given, own, without)
    given.evidence = replace(given.evidence, proof=proof, mutants=mutants)
    given.own_results = own.run.results
    if without and proof in (Proof.PROVED, Proof.WEAK):
        given.witnesses = own.depending_on_change(without, mutants)
    return _weakness(mutants) if proof == Proof.WEAK else None


def _in_small_runs(given: RunsInput) -> OwnTests | None:
    observed = given.observed
    if not observed.own or not observed.old:
        return None
    in_gate = given.gate.tests if given.gate else None
    return OwnTests(given.tests, observed.own, observed.old.results, in_gate, given.before.tests.failed)


def _in_gate(given: RunsInput) -> OwnTests:
    before = given.before.tests
    return OwnTests(given.tests, given.gates.known_of(given.commit).run, before, failed_before=before.failed)


def _without_afresh(given: RunsInput, own: OwnTests) -> Run | None:
    """None if `setup` fails there. An exit code does not say which test failed, so it must come twice."""
    gates = given.gates
    why = "running the new tests on the old code"
    gates.show(why)
    commit = gates.repo.objects.scratch_commit(given.tests.with_old_code, given.parent)
    result = gates.pool.expected_failure(commit, gates.transcript, why, runs=1 if own.run.results.are_named else 2)
    if result.failure and result.failure.step != FailedAt.GATE:
        return None
    return result.run


def _verdict(given: RunsInput, own: OwnTests, without: Run | None) -> Proof | None:
    """None means that there is no telling."""
    if own.were_not_run:
        return Proof.NOT_RUN
    if given.tests.changes_only_tests:
        return Proof.PASSES_WITHOUT
    if not without:
        return None
    if not own.fail_in(without):
        may_have_skipped = own.run.results.count is None and bool(given.tests.newly_skipping_names)
        return None if may_have_skipped else Proof.PASSES_WITHOUT
    is_by_name = own.run.results.are_named and bool(without.results.each)
    if given.before.failure and not is_by_name:
        return None
    mutants = given.observed.mutants
    return Proof.WEAK if mutants.missed and not mutants.caught else Proof.PROVED


def _weakness(mutants: Tally) -> Failure:
    faults = [f"{fault.path}:{fault.line}: {fault.change}\n    {fault.code}" for fault in mutants.missed]
    cause = "its tests still pass with any one of the faults that ua planted in it"
    return Failure(FailedAt.WEAK_TESTS, cause, "\n".join([*faults, "", _ADVICE]))
