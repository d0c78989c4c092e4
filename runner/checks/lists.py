"""Every check, in the order that they run. The dearer ones come later."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from runner.checks import (
    conflicts,
    criteria,
    empty,
    fewer_tests,
    litter,
    old_tests,
    proof,
    protected,
    reported,
    reviewer,
    scripts,
    secrets,
)
from runner.checks.evidence import Verdict
from runner.checks.inputs import ChangeInput, HeadInput, RunsInput, StackInput
from runner.core.failure import Failure

Given = TypeVar("Given")


@dataclass(frozen=True)
class Stage(Generic[Given]):
    when: str


FILES = Stage[ChangeInput]("as soon as the agent has ended")
GATE = Stage[StackInput]("in a fresh checkout, after `setup`; and again whenever what is ahead in the queue changes")
RUNS = Stage[RunsInput]("once the change's tests have run")
REVIEW = Stage[Verdict]("once the reviewer has answered")
HEAD = Stage[HeadInput]("just before it lands, or is held")

CHECKS: list[tuple[Stage[Any], Callable[[Any], Failure | None]]] = [
    (FILES, empty.check),
    (FILES, secrets.check),  # before those that quote a file's name in the log
    (FILES, protected.check),
    (FILES, conflicts.check),
    (FILES, litter.check),
    (FILES, reported.check),
    (GATE, scripts.gate),
    (GATE, scripts.item_check),
    (RUNS, old_tests.check),
    (RUNS, fewer_tests.check),
    (RUNS, proof.check),
    (RUNS, criteria.check),  # after the proof, which finds the tests that depend on the change
    (REVIEW, reviewer.check),
    (HEAD, fewer_tests.at_head),
]


def checks_at(stage: Stage[Given]) -> list[Callable[[Given], Failure | None]]:
    return [check for at, check in CHECKS if at is stage]


def first_objection(stage: Stage[Given], given: Given) -> Failure | None:
    for check in checks_at(stage):
        failure = check(given)
        if failure:
            return failure
    return None
