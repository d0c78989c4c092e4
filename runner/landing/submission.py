"""What is handed to the queue, and what comes back."""

from collections.abc import Callable
from dataclasses import dataclass

from runner.core.failure import Failure
from runner.landing.entries import Change, Stack
from runner.workspace.transcript import Transcript


@dataclass(frozen=True)
class Submission:
    change: Change
    transcript: Transcript
    show: Callable[[str], None]  # tells the user what is being done with it
    item_check: str = ""
    own_paths: tuple[str, ...] = ()  # that an agent wrote, and that the gate must leave as they are
    passed_code: str = ""  # that has just passed the gate, and need not do so again
    failure_if_empty: Failure | None = None  # the verdict on a stack that adds nothing, which is never gated


@dataclass(frozen=True)
class Decision:
    """With no failure, the stack has passed at the head. Nothing else lands until its submitter has, or has left."""

    stack: Stack
    gate_seconds: float
    failure: Failure | None
    is_flaky: bool
