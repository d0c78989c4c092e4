"""A change that edits the tests must still pass them as they were."""

from dataclasses import replace
from enum import StrEnum

from runner.agents.failure import FailedAt, Failure
from runner.checks.fewer_tests import names
from runner.core.formats.text import listing, one_line
from runner.testsuite.change import SuiteChange
from runner.testsuite.results import Run

_ADVICE = (
    "Make the code pass the tests as they were. If the item itself calls for changing them, keep your edits, "
    "and declare them under `tests_changed` in your report."
)


class OldTests(StrEnum):
    UNTOUCHED = "untouched"
    PASSED = "passed"
    FAILED = "failed"


def check(tests: SuiteChange, run: Run, fewer: Failure | None) -> Failure | None:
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
