"""What is handed to the queue, and what comes back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from runner.agents.failure import Failure
from runner.loop.landing.entries import Change, Stack
from runner.stable.committer import Committer, Trailers
from runner.workspace.transcript import Transcript


@dataclass(frozen=True)
class Gated:
    """A stack that has passed, with the records of stable's tip."""

    tree: str
    seconds: float  # of its gates
    trailers: Trailers  # its evidence


class Landing(Protocol):
    """What a change is for: an item, the merge of a branch, or a revert."""

    @property
    def item_check(self) -> str: ...

    @property
    def failure_if_empty(self) -> Failure | None:
        """The verdict on a stack that has its parent's own tree. That is never gated."""

    def commit(self, committer: Committer, tip: str, gated: Gated) -> str | None:
        """Stable's next commit. None means that the change is no longer wanted."""


@dataclass(frozen=True)
class Submission:
    change: Change
    landing: Landing
    transcript: Transcript
    show: Callable[[str], None]  # tells the user what is being done with it
    trailers: Trailers = field(default_factory=dict)
    own_paths: tuple[str, ...] = ()  # that an agent wrote, and that the gate must leave as they are
    passed_code: str = ""  # that has just passed the gate, and need not do so again
    last_check: Callable[[Stack], Failure | None] = lambda stack: None  # once it has passed, and is at the head


@dataclass(frozen=True)
class Decision:
    """With neither a failure nor a commit, the change passed and was no longer wanted."""

    stack: Stack  # its parent has the code of stable's tip
    gate_seconds: float
    failure: Failure | None = None
    landed: str | None = None
