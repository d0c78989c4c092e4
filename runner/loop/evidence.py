"""What the checks found out about a change. It goes into the commit's trailers, so that a fresh clone has it."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from typing import TypeVar

import msgspec

from runner.agents.failure import FailedAt, Failure
from runner.checks.criteria import Criterion
from runner.checks.old_tests import OldTests
from runner.checks.proof import Proof
from runner.checks.reviewer import Ruling, Verdict
from runner.stable.changes import CommittedChange, data_in, words_in
from runner.stable.committer import Data, Trailers, Words
from runner.testsuite.mutants import Fault, Tally

FLAKY = "Flaky"  # the trailer
T = TypeVar("T")
Word = TypeVar("Word", bound=StrEnum)
_ABOUT_OLD_TESTS = {
    OldTests.UNTOUCHED: "It edits no file of tests that was there before.",
    OldTests.PASSED: "It edits tests or their configuration. Its code passes them as they were.",
    OldTests.FAILED: "It edits tests or their configuration, and its code FAILS them as they were.",
}


@dataclass(frozen=True)
class Evidence:
    objections: tuple[Failure, ...] = ()  # that stand, and that a person may overrule
    tests_changed: str = ""  # as the agent declared
    notes: tuple[str, ...] = ()  # the agent's doubts and choices
    old_tests: OldTests = OldTests.UNTOUCHED
    proof: Proof | None = None
    mutants: Tally = field(default_factory=Tally)
    criteria: tuple[Criterion, ...] = ()  # those for which the agent named a test
    is_flaky: bool = False
    verdict: Verdict | None = None

    @property
    def awaits_verdict(self) -> bool:
        """No reviewer is paid for a change that a person must look at in any case."""
        return all(self._reviewer_may_waive(objection) for objection in self.objections)

    def objecting(self, objection: Failure | None) -> "Evidence":
        if not objection or objection.step in (earlier.step for earlier in self.objections):
            return self
        return replace(self, objections=(*self.objections, objection))

    def reviewed(self, verdict: Verdict) -> "Evidence":
        if verdict.ruling != Ruling.APPROVE:
            return replace(self.objecting(verdict.objection), verdict=verdict)
        standing = tuple(objection for objection in self.objections if not self._reviewer_may_waive(objection))
        return replace(self, objections=standing, verdict=verdict)

    def _reviewer_may_waive(self, objection: Failure) -> bool:
        return objection.step == FailedAt.OLD_TESTS and bool(self.tests_changed)

    @property
    def for_reviewer(self) -> list[str]:
        results = ["It passes the gate.", _ABOUT_OLD_TESTS[self.old_tests]]
        if self.proof:
            results.append(f"The verdict on its tests is: {self.proof.in_words}.")
        for fault in self.mutants.missed:
            results.append(
                f"Its own tests missed a fault that was planted at {fault.path}:{fault.line}: {fault.change}."
            )
        for criterion in self.criteria:
            finding = "passes with the change, and not without it" if criterion.shown else "ua could not confirm"
            results.append(f'For "{criterion.text}" its author names {criterion.test}, which {finding}.')
        return results

    @property
    def trailers(self) -> Trailers:
        trailers = {
            "Proof": self.proof,
            "Mutants-Caught": self.mutants.caught if self.mutants.tried else None,
            "Mutant-Missed": Data([asdict(fault) for fault in self.mutants.missed]),
            "Criterion": Data([asdict(criterion) for criterion in self.criteria]),
            "Old-Tests": None if self.old_tests == OldTests.UNTOUCHED else self.old_tests,
            "Tests-Changed": Words([self.tests_changed]),
            "Note": Words(self.notes),
            "Review": self.verdict.ruling if self.verdict else None,
            "Finding": Words(self.verdict.findings if self.verdict else ()),
        }
        return {**trailers, FLAKY: "yes"} if self.is_flaky else trailers


def evidence_of(change: CommittedChange) -> Evidence:
    """What its trailers say. The objections are not among that."""
    trailers = change.trailers
    ruling = _one_of(Ruling, trailers.get("Review"))
    return Evidence(
        tests_changed="\n".join(words_in(change.message, "Tests-Changed")),
        notes=words_in(change.message, "Note"),
        old_tests=_one_of(OldTests, trailers.get("Old-Tests")) or OldTests.UNTOUCHED,
        proof=_one_of(Proof, trailers.get("Proof")),
        mutants=Tally(int(change.number("Mutants-Caught") or 0), _all_of(Fault, change, "Mutant-Missed")),
        criteria=_all_of(Criterion, change, "Criterion"),
        is_flaky=FLAKY in trailers,
        verdict=Verdict(ruling, words_in(change.message, "Finding")) if ruling else None,
    )


def _one_of(kind: type[Word], text: str | None) -> Word | None:
    return next((word for word in kind if word == text), None)


def _all_of(kind: type[T], change: CommittedChange, key: str) -> tuple[T, ...]:
    """Anyone may write a trailer, so one of another shape is left out."""
    found = []
    for value in data_in(change.message, key):
        with suppress(msgspec.ValidationError):
            found.append(msgspec.convert(value, kind))
    return tuple(found)
