"""No fewer tests may pass than before, and new tests cannot make up for old ones that were silenced."""

from collections import Counter
from collections.abc import Iterable

from runner.checks.inputs import Gates, HeadInput, RunsInput
from runner.core.failure import FailedAt, Failure
from runner.core.formats.text import count, listing, one_line, shortened
from runner.core.git.diff import Diff
from runner.testsuite.change import SuiteChange
from runner.testsuite.definitions import times_defined
from runner.testsuite.results import Results, Test

_LONGEST_NAME = 120
_ADVICE = (
    "Bring back the tests that are gone or skipped. If the item itself calls for removing them, "
    "declare that under `tests_changed` in your report."
)


def check(given: RunsInput) -> Failure | None:
    if given.item.changes_tests:
        return None
    observed = given.observed
    objections = []
    if given.gate:
        objections.append(lost(given.gates, given.parent, given.commit))
    if observed.own and observed.old:
        objections.append(_now_skipped(observed.old.results, observed.own.results))
    if given.gate:
        objections.append(_marked_as_skipped(given.tests, given.before.tests, given.gate.tests))
    return next(filter(None, objections), None)


def at_head(given: HeadInput) -> Failure | None:
    if given.may_lose_tests:
        return None
    before = given.gates.known_of(given.parent).tests
    after = given.gates.known_of(given.commit).tests
    if given.tests_to_come and falls_short(before, after, given.tests_to_come):
        return Failure(FailedAt.TRYOUT, "the gate ran fewer new tests than the small runs did")
    return lost(given.gates, given.parent, given.commit)


def lost(gates: Gates, parent: str, commit: str) -> Failure | None:
    """What another machine found of the parent is not held against a change."""
    diff = Diff(gates.repo, parent, commit)
    after = gates.known_of(commit).tests
    if not compared(diff, gates.known_of(parent).tests, after):
        return None
    return compared(diff, gates.known_of(parent, must_be_fresh=True).tests, after)


def compared(diff: Diff, before: Results, after: Results) -> Failure | None:
    fewer = by_count(before.count, after.count)
    if fewer and before.are_named and after.each:
        return _objection(f"{fewer.cause}; missing: {names(before.passed - after.passed)}")
    if fewer:
        return fewer
    skipped = _now_skipped(before, after)
    if skipped:
        return skipped
    failing = (before.passed - after.passed) & after.failed
    if failing:
        return _objection(f"passed before, and failing now, though the gate exits 0: {names(failing)}")
    gone = _gone_though_defined(diff, before, after)
    if gone:
        return _objection(f"passed before, and still defined, but no longer run: {names(gone)}")
    return None


def by_count(before: int | None, after: int | None) -> Failure | None:
    """None stands for a gate that gives no count."""
    if not before:
        return None
    if after is None:
        return _objection(f"the gate prints no count of tests any more; {before:,} passed before")
    if after < before:
        return _objection(f"{count(after, 'test')} passed, and {before:,} did before")
    return None


def _now_skipped(before: Results, after: Results) -> Failure | None:
    skipped = (before.passed - after.passed) & (after.skipped - before.skipped)
    if not skipped:
        return None
    return _objection(f"passed before, and skipped now: {names(skipped)}")


def _marked_as_skipped(tests: SuiteChange, before: Results, after: Results) -> Failure | None:
    """For a gate that only counts: an old test has a new marker, and the count has not kept up with the new ones."""
    marked = sorted(tests.newly_skipping_names & tests.changed_old_names)
    if after.are_named or not marked or not falls_short(before, after, tests.more_definitions):
        return None
    return _objection(f"marked to be skipped now: {names(Test('', name) for name in marked)}")


def falls_short(before: Results, after: Results, added: int) -> bool:
    """Has the count grown by less than the number of new tests?"""
    return bool(before.count) and (after.count or 0) - added < (before.count or 0)


def names(tests: Iterable[Test]) -> str:
    return listing(shortened(one_line(str(test)), _LONGEST_NAME) for test in tests)


def _objection(cause: str) -> Failure:
    return Failure(FailedAt.TEST_COUNT, cause, _ADVICE)


def _gone_though_defined(diff: Diff, before: Results, after: Results) -> list[Test]:
    """One that has moved still runs under its name, and one whose name is made up as it runs has no definition."""
    if not after.are_named:
        return []
    missing = _passing_definitions(before) - _passing_definitions(after)
    were_defined = times_defined(diff.repo, diff.old, missing)
    are_defined = times_defined(diff.repo, diff.new, missing)
    stayed = {name for name in missing if 0 < were_defined[name] <= are_defined[name]}
    return [test for test in before.passed - after.passed if test.definition in stayed]


def _passing_definitions(results: Results) -> Counter[str]:
    """In how many places a test of each name passes. The cases of one function count once."""
    plain = [test.name for test in results.passed.elements() if test.name == test.definition]
    with_cases = {(test.suite, test.definition) for test in results.passed if test.name != test.definition}
    parents = {(test.suite, test.name) for test in results.passed}  # Go lists the function too
    return Counter([*plain, *(name for _, name in with_cases - parents)])
