"""The checks, in the order that they run.

`loop/tryout.py` follows those for each change with the ones that run tests: `old_tests`, `fewer_tests`, `proof` and
`criteria`. The `reviewer` comes last.
"""

from collections.abc import Callable, Iterable
from typing import TypeVar

from runner.agents.failure import Failure
from runner.checks import conflicts, empty, litter, protected, scripts, secrets
from runner.checks.inputs import ChangeInput, StackInput

T = TypeVar("T")

FOR_EACH_CHANGE: tuple[Callable[[ChangeInput], Failure | None], ...] = (
    empty.check,
    secrets.check,  # before those that quote a file's name in the log
    protected.check,
    conflicts.check,
    litter.check,
)
# These run again whenever what is ahead of the change in the queue changes. The first objection ends them.
AFTER_SETUP: tuple[Callable[[StackInput], Failure | None], ...] = (scripts.gate, scripts.item_check)
FOR_EACH_STACK = (scripts.setup, *AFTER_SETUP)


def first_objection(checks: Iterable[Callable[[T], Failure | None]], given: T) -> Failure | None:
    for check in checks:
        failure = check(given)
        if failure:
            return failure
    return None
