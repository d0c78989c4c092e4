"""What a check is given. It returns a `Failure`, or None if it has no objection."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from runner.agents.failure import Failure
from runner.core.git.diff import Diff
from runner.core.process.output import Printed
from runner.core.project.config import Config
from runner.testsuite.change import Suite
from runner.workspace.steps import Steps


@dataclass(frozen=True)
class ChangeInput:
    """An agent's change, before it joins the queue."""

    diff: Diff
    config: Config
    known_secrets: Mapping[str, str]  # each value, and the words that name it
    conflicts: Sequence[str] = ()  # the files in which the agent was to resolve one


@dataclass(frozen=True)
class TestsInput:
    """For the checks that run the gate on a mixture of a change and what it started from."""

    diff: Diff
    suite: Suite
    run_gate: Callable[[str], Failure | None]  # on a tree


@dataclass(frozen=True)
class StackInput:
    """A change on top of all that lands before it, laid out in a fresh checkout."""

    steps: Steps
    commit: str
    item_check: str = ""
    printed: Printed = field(default_factory=Printed)  # by the gate
