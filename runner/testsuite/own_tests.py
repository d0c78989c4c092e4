"""Which of the tests in a run a change wrote, and which of them depend on it."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from runner.testsuite.change import SuiteChange
from runner.testsuite.mutants import Tally
from runner.testsuite.results import Results, Run, Test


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
