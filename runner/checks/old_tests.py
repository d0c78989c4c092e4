"""A change that edits the tests must still pass them as they were."""

from dataclasses import replace

from runner.checks import fewer_tests
from runner.checks.evidence import OldTests
from runner.checks.fewer_tests import names
from runner.checks.inputs import Gates, RunsInput
from runner.core.failure import FailedAt, Failure
from runner.core.formats.text import listing, one_line
from runner.testsuite.change import SuiteChange
from runner.testsuite.results import Run

_ADVICE = (
    "Make the code pass the tests as they were. If the item itself calls for changing them, keep your edits, "
    "and declare them under `tests_changed` in your report."
)


def check(given: RunsInput) -> Failure | None:
    if given.item.changes_tests or not given.tests.touches_tests:
        return None
    objection = None if _are_cleared(given) else _against_them(given)
    if objection and objection.step == FailedAt.OLD_TESTS:
        given.evidence = replace(given.evidence, old_tests=OldTests.FAILED)
    elif given.tests.edits_old_tests:
        given.evidence = replace(given.evidence, old_tests=OldTests.PASSED)
    return objection


def afresh(gates: Gates, tests: SuiteChange, parent: str, is_declared: bool) -> Failure | None:
    """With `setup` and the whole gate."""
    objects = gates.repo.objects
    why = "running the old tests on the new code"
    gates.show(why)
    mixture = objects.scratch_commit(tests.with_old_tests, parent, message="mixture")
    if is_declared:
        run = gates.pool.expected_failure(mixture, gates.transcript, why, runs=1).run
    else:
        run = gates.pool.result(mixture, gates.transcript, why).run
    if not run.is_green:
        return _objection(tests, run, None)
    before = objects.scratch_commit(objects.tree(tests.diff.old), parent)
    return _objection(tests, run, fewer_tests.lost(gates, before, mixture))


def _are_cleared(given: RunsInput) -> bool:
    """They ran and passed, and the new tests are not needed to make up the count."""
    tests = given.tests
    before = given.before.tests
    observed = given.observed
    if given.gate and tests.reaches_all_tests:
        observed = replace(observed, own=given.gate.run, old=observed.all_old)
    if not observed.old:
        is_count_enough = before.are_named or not before.count
        return is_count_enough and not tests.edits_old_tests
    left_out = (tests.changed_old_names & before.passed_names) - observed.old.results.passed_names
    if not observed.old.is_green or left_out:
        return False
    return not given.gate or not fewer_tests.falls_short(before, given.gate.tests, observed.tests_added)


def _against_them(given: RunsInput) -> Failure | None:
    """A small run is believed against them only where the agent says so too."""
    is_declared = bool(given.evidence.tests_changed)
    old = given.observed.old
    if is_declared and old and old.results.failed and not old.is_green:
        return _objection(given.tests, old, None)
    return afresh(given.gates, given.tests, given.parent, is_declared)


def _objection(tests: SuiteChange, run: Run, fewer: Failure | None) -> Failure | None:
    """`run` is the gate's on the new code with the old tests, and `fewer` the objection to what passed in it."""
    if run.is_green and not (fewer and tests.edits_old_tests):
        return fewer
    edited = listing(file.path for file in replace(tests.diff, old=tests.with_old_tests).files)
    cause = f"the change edits {one_line(edited)}, and fails without that edit"
    output = run.output
    if run.results.failed:
        cause += f": {names(run.results.failed)}"
    elif run.is_green and fewer:
        cause += f": {fewer.cause}"
        output = ""
    return Failure(FailedAt.OLD_TESTS, cause, f"{output}\n\n{_ADVICE}".strip())
