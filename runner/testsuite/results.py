"""What a run of tests came to: each test's result where the runner tells it, and how many passed."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

# What a runner adds to a function's name for each of its cases: `test_a[1]`, `testA(int)[1]` and `TestA/empty`.
_WITH_CASE = re.compile(r"(\w+)(?:\(.*\))?(?:\[.*\])?|((?:Test|Fuzz)\w*)/.*", re.DOTALL)
_COVERAGE = re.compile(
    r"coverage.*(?:not met|not meet|not reached|fail.under|threshold)|threshold.*not met", re.IGNORECASE
)


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"  # or expected to fail


@dataclass(frozen=True)
class Test:
    """Two tests may have the same suite and name, so they are always counted, and never put in a set."""

    __test__ = False  # for pytest, which would try to collect it

    suite: str  # its file, class or package; empty where the runner does not say
    name: str

    @property
    def definition(self) -> str:
        return defined_as(self.name)

    def __str__(self) -> str:
        return f"{self.suite}::{self.name}" if self.suite else self.name


Result = tuple[Test, Status]


def defined_as(name: str) -> str:
    """A test's name as its source has it."""
    found = _WITH_CASE.fullmatch(name)
    if not found:
        return name
    return found[1] or found[2]


@dataclass(frozen=True)
class Results:
    each: tuple[Result, ...] = ()
    count: int | None = None  # of those that passed; None if there is no telling

    @property
    def are_named(self) -> bool:
        """False also where only one of a gate's runners names its tests."""
        return bool(self.each) and self.passed.total() >= (self.count or 0)

    @property
    def tests(self) -> Counter[Test]:
        return Counter(test for test, _ in self.each)

    @property
    def passed(self) -> Counter[Test]:
        return self._with(Status.PASSED)

    @property
    def passed_names(self) -> set[str]:
        """As their definitions have them."""
        return {test.definition for test in self.passed}

    @property
    def failed(self) -> Counter[Test]:
        return self._with(Status.FAILED)

    @property
    def skipped(self) -> Counter[Test]:
        return self._with(Status.SKIPPED)

    @property
    def fails_in_part(self) -> bool:
        """Where no test passes at all, it is rather the set-up that is at fault."""
        return bool(self.failed and self.passed)

    def _with(self, wanted: Status) -> Counter[Test]:
        return Counter(test for test, status in self.each if status == wanted)


@dataclass(frozen=True)
class Run:
    exited_well: bool
    results: Results
    output: str = ""  # its last part
    seconds: float = 0
    timed_out: bool = False

    @property
    def is_green(self) -> bool:
        """A threshold for coverage fails any part of a suite, and says nothing against its tests."""
        if self.exited_well:
            return True
        if self.results.failed:
            return False
        return bool(self.results.count) and bool(_COVERAGE.search(self.output))
