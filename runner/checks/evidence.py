"""What the checks found out about a change. It goes into the commit's trailers, so that a fresh clone has it."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import TypeVar

import msgspec

from runner.stable.trailers import Data, Trailers, Words, data_in, number_in, own_trailers, words_in
from runner.testsuite.mutants import Fault, Tally
from runner.testsuite.results import Results

_NO_COUNT = "none"
T = TypeVar("T")
Word = TypeVar("Word", bound=StrEnum)


class OldTests(StrEnum):
    UNTOUCHED = "untouched"
    PASSED = "passed"
    FAILED = "failed"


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
class Criterion:
    text: str
    test: str | None = None  # as the agent named it
    shown: bool = False  # that test ran, passed, and does not pass without the change
    has_passed: bool = False  # with the change


class Ruling(StrEnum):
    APPROVE = "approve"
    CHANGES = "changes"
    ASK = "ask"
    UNREADABLE = "unreadable"


@dataclass(frozen=True)
class Verdict:
    ruling: Ruling
    findings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Evidence:
    tests_changed: str = ""  # as the agent declared
    notes: tuple[str, ...] = ()  # the agent's doubts and choices
    lacks_report: bool = False
    old_tests: OldTests = OldTests.UNTOUCHED
    proof: Proof | None = None
    mutants: Tally = field(default_factory=Tally)
    criteria: tuple[Criterion, ...] = ()  # those for which the agent named a test
    tests_before: Results | None = None  # of the gate without the change, and with it. Only their counts are stored
    tests_after: Results | None = None
    is_flaky: bool = False
    verdict: Verdict | None = None
    held_for: tuple[str, ...] = ()  # the checks that objected
    accepted_by: str = ""

    @property
    def trailers(self) -> Trailers:
        return {
            "Proof": self.proof,
            "Mutants-Caught": self.mutants.caught if self.mutants.tried else None,
            "Mutant-Missed": Data([asdict(fault) for fault in self.mutants.missed]),
            "Criterion": Data([asdict(criterion) for criterion in self.criteria]),
            "Old-Tests": None if self.old_tests == OldTests.UNTOUCHED else self.old_tests,
            "Tests-Changed": Words([self.tests_changed]),
            "Note": Words(self.notes),
            "Report": "none" if self.lacks_report else None,
            "Review": self.verdict.ruling if self.verdict else None,
            "Finding": Words(self.verdict.findings if self.verdict else ()),
            "Tests-Before": _as_count(self.tests_before),
            "Tests-After": _as_count(self.tests_after),
            "Flaky": "yes" if self.is_flaky else None,
            "Held-For": ", ".join(self.held_for) or None,
            "Accepted-By": self.accepted_by or None,
        }


def evidence_of(message: str) -> Evidence:
    trailers = own_trailers(message)
    ruling = _one_of(Ruling, trailers.get("Review"))
    return Evidence(
        tests_changed="\n".join(words_in(message, "Tests-Changed")),
        notes=words_in(message, "Note"),
        old_tests=_one_of(OldTests, trailers.get("Old-Tests")) or OldTests.UNTOUCHED,
        proof=_one_of(Proof, trailers.get("Proof")),
        mutants=Tally(int(number_in(trailers, "Mutants-Caught") or 0), _all_of(Fault, message, "Mutant-Missed")),
        criteria=_all_of(Criterion, message, "Criterion"),
        tests_before=_counted(trailers.get("Tests-Before", "")),
        tests_after=_counted(trailers.get("Tests-After", "")),
        is_flaky="Flaky" in trailers,
        lacks_report="Report" in trailers,
        verdict=Verdict(ruling, words_in(message, "Finding")) if ruling else None,
        held_for=tuple(filter(None, trailers.get("Held-For", "").split(", "))),
        accepted_by=trailers.get("Accepted-By", ""),
    )


def _as_count(results: Results | None) -> int | str | None:
    if not results:
        return None
    return _NO_COUNT if results.count is None else results.count


def _counted(text: str) -> Results | None:
    if text == _NO_COUNT:
        return Results()
    return Results(count=int(text)) if text.isdecimal() else None


def _one_of(kind: type[Word], text: str | None) -> Word | None:
    return next((word for word in kind if word == text), None)


def _all_of(kind: type[T], message: str, key: str) -> tuple[T, ...]:
    """Anyone may write a trailer, so one of another shape is left out."""
    found = []
    for value in data_in(message, key):
        with suppress(msgspec.ValidationError):
            found.append(msgspec.convert(value, kind))
    return tuple(found)
