"""What a change's own tests show: did they run, do they fail without it, and do they notice faults in it?"""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from runner.agents.failure import FailedAt, Failure
from runner.testsuite.change import SuiteChange
from runner.testsuite.mutants import Tally
from runner.testsuite.results import Results, Run, Test

_ADVICE = "Make the tests check what the new code does, so that each of these faults makes one of them fail."


class Proof(StrEnum):
    PROVED = "proved"
    WEAK = "weak"
    NOT_RUN = "not_run"
    PASSES_WITHOUT = "passes_without"
    NO_TESTS = "no_tests"

    @property
    def in_words(self) -> str:
        return _WORDS[self]

    @property
    def is_flagged(self) -> bool:
        return self in (Proof.WEAK, Proof.NOT_RUN)


_WORDS = {
    Proof.PROVED: "proved: its tests fail without it",
    Proof.WEAK: "weak tests: they fail without it, but noticed no fault that was planted in it",
    Proof.NOT_RUN: "tests not run: all of its new tests were skipped, expected to fail, or never collected",
    Proof.PASSES_WITHOUT: "not proved: its tests pass without it",
    Proof.NO_TESTS: "not proved: it has no tests",
}


@dataclass(frozen=True)
class OwnTests:
    """A run of the change's tests on the change, beside one of the same files as they were."""

    change: SuiteChange
    run: Run
    earlier: Results
    gate: Results | None = None  # a test that the gate leaves out guards nothing, though it passes when asked for
    failed_before: Collection[Test] = ()  # where stable was red

    @cached_property
    def written(self) -> list[Test]:
        """Those that the change added or edited. A file's other tests fail without it too, if its imports do."""
        names = self.change.written_names
        new = self._new
        return [test for test in self.run.results.tests if test.definition in names or test in new]

    @property
    def were_not_run(self) -> bool:
        results = self.run.results
        if not results.are_named:
            has_grown = results.count is None or self.earlier.count is None or results.count > self.earlier.count
            return self.change.more_definitions > 0 and not has_grown
        if not self.written:
            return self.change.more_definitions > 0
        return not self._that_passed(self.written)

    def witnesses(self, without: Run) -> list[Test]:
        """The tests that pass with the change, and not without it."""
        if not self._shows_a_loss(without):
            return []
        lost = self.run.results.passed - without.results.passed
        candidates = {*self.written, *without.results.failed} if self.written else set(lost)
        return self._that_passed([test for test in lost if test in candidates and test not in self.failed_before])

    def depending_on_change(self, without: Run, mutants: Tally) -> list[Test]:
        """A witness that never ran without the change may only share its file's imports, so it must catch a mutant."""
        ran = without.results.tests
        return [
            test for test in self.witnesses(without) if test in ran or test in mutants.catchers or not mutants.tried
        ]

    def fail_in(self, without: Run) -> bool:
        if self.run.results.are_named and self.written:
            return bool(self.witnesses(without))
        return self._shows_a_loss(without)

    def _shows_a_loss(self, without: Run) -> bool:
        return not without.is_green or (without.results.count or 0) < (self.run.results.count or 0)

    @property
    def _new(self) -> set[Test]:
        if self.earlier.count and not self.earlier.are_named:
            return set()
        return set(self.run.results.tests - self.earlier.tests)

    def _that_passed(self, tests: list[Test]) -> list[Test]:
        passed = self.run.results.passed
        in_gate = self.gate if self.gate and self.gate.are_named else self.run.results
        names = in_gate.passed_names
        return [test for test in tests if test in passed and test.definition in names]


def verdict(own: OwnTests, without: Run, mutants: Tally) -> Proof:
    if not own.fail_in(without):
        return Proof.PASSES_WITHOUT
    if mutants.missed and not mutants.caught:
        return Proof.WEAK
    return Proof.PROVED


def check(proof: Proof | None, mutants: Tally) -> Failure | None:
    """Weak tests are worth the repair, and never stop a change from landing."""
    if proof != Proof.WEAK:
        return None
    faults = [f"{fault.path}:{fault.line}: {fault.change}\n    {fault.code}" for fault in mutants.missed]
    cause = "its tests still pass with any one of the faults that ua planted in it"
    return Failure(FailedAt.WEAK_TESTS, cause, "\n".join([*faults, "", _ADVICE]))
