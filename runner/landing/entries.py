"""What the queue holds. A commit's "code" is the id of its tree less the backlog and the log."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from runner.core.failure import Failure


@dataclass(frozen=True)
class Change:
    """The difference from one commit to another."""

    base: str
    commit: str


@dataclass(frozen=True)
class Parent:
    """What a change is stacked on: stable's tip, or the stack of the change ahead."""

    commit: str
    code: str


@dataclass(frozen=True)
class Stack:
    """A change on top of its parent. This is what the gate judges, and what lands."""

    parent: Parent
    tree: str
    commit: str
    code: str
    conflicts: tuple[str, ...] = ()


class EntryState(Enum):
    NO_CHANGE = auto()  # it only keeps its place, as while its agent resolves a conflict
    NEEDS_STACK = auto()
    NEEDS_GATE = auto()
    GATING = auto()
    DOUBTFUL = auto()  # it has failed once
    CONFIRMING = auto()
    PASSED = auto()
    FAILED = auto()
    LANDING = auto()


@dataclass(frozen=True)
class Entry:
    number: int
    state: EntryState = EntryState.NO_CHANGE
    stack: Stack | None = None
    failure: Failure | None = None
    gate_is_running: bool = False  # perhaps on a stack that it no longer has

    def submitted(self) -> "Entry":
        return replace(self, state=EntryState.NEEDS_STACK, stack=None, failure=None)

    def stacked(self, stack: Stack, conflict: Failure | None) -> "Entry":
        state = EntryState.FAILED if conflict else EntryState.NEEDS_GATE
        return replace(self, state=state, stack=stack, failure=conflict)

    def gate_started(self) -> "Entry":
        return replace(self, state=EntryState.GATING, gate_is_running=True)

    def confirming(self) -> "Entry":
        return replace(self, state=EntryState.CONFIRMING, gate_is_running=True)

    def gate_stopped(self) -> "Entry":
        return replace(self, state=EntryState.NEEDS_GATE)

    def gate_ended(self, failure: Failure | None) -> "Entry":
        """The verdict is dropped if the gate was stopped, or the entry restacked, meanwhile."""
        if self.state not in (EntryState.GATING, EntryState.CONFIRMING):
            return replace(self, gate_is_running=False)
        state = EntryState.PASSED
        if failure and self.state == EntryState.GATING:
            state = EntryState.DOUBTFUL
        elif failure:
            state = EntryState.FAILED
        return replace(self, state=state, failure=failure, gate_is_running=False)

    def landing(self) -> "Entry":
        return replace(self, state=EntryState.LANDING)

    def answered(self) -> "Entry":
        return Entry(self.number)
