"""What a check is given. It returns a `Failure`, or None if it has no objection."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from runner.core.git.diff import Diff
from runner.core.project.config import Config
from runner.testsuite.results import Run
from runner.workspace.steps import Steps


@dataclass(frozen=True)
class ChangeInput:
    """An agent's change, before it joins the queue."""

    diff: Diff
    config: Config
    known_secrets: Mapping[str, str]  # each value, and the words that name it
    conflicts: Sequence[str] = ()  # the files in which the agent was to resolve one


@dataclass
class StackInput:
    """A change on top of all that lands before it, laid out in a fresh checkout."""

    steps: Steps
    commit: str
    item_check: str = ""
    own_paths: Sequence[str] = ()  # that an agent wrote, and that the gate must leave as they are
    gate: Run | None = None  # once it has run
