"""What the queue does next, as a pure function of its entries, stable's tip and the number of gates at once.

Each change is stacked on those ahead of it, and the stacks are gated at the same time. A failure is tried again,
alone, once all that is ahead has passed. A verdict counts only at the head, where all that the stack holds has
landed. So nobody is blamed for another's failure, and every tree that lands passed the gate exactly as it stands.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from runner.landing.entries import Entry, EntryState, Parent


@dataclass(frozen=True)
class Restack:
    """Any gate that runs on its old stack is stopped."""

    entry: Entry
    parent: Parent


@dataclass(frozen=True)
class Unstack:
    """Its stack is out of date, and it is too far back to be worth a new one yet."""

    entry: Entry


@dataclass(frozen=True)
class StartGate:
    entry: Entry


@dataclass(frozen=True)
class StopGate:
    """To make way for a confirming run."""

    entry: Entry


@dataclass(frozen=True)
class Confirm:
    entry: Entry


@dataclass(frozen=True)
class Land:
    """Its submitter does that."""

    entry: Entry


@dataclass(frozen=True)
class Refuse:
    entry: Entry


Action = Restack | Unstack | StartGate | StopGate | Confirm | Land | Refuse


@dataclass(frozen=True)
class _Ahead:
    """What the entries ahead of one come to."""

    parent: Parent | None  # None while one of them has no stack
    room: int  # for further gates
    is_empty: bool = True
    has_passed: bool = True  # all of them
    is_confirming: bool = False


def next_action(entries: Sequence[Entry], tip: Parent, window: int) -> Action | None:
    """None means that all wait: for a gate, a landing or an agent."""
    ahead = _Ahead(tip, window)
    for entry in entries:
        action = _action_for(entry, ahead)
        if action:
            return action
        ahead = _including(entry, ahead)
    return None


def _action_for(entry: Entry, ahead: _Ahead) -> Action | None:
    if entry.state in (EntryState.NO_CHANGE, EntryState.LANDING):  # while it lands, the tip may be the entry itself
        return None
    if not entry.stack or not ahead.parent or entry.stack.parent.code != ahead.parent.code:
        if ahead.parent and ahead.room > 0:
            return Restack(entry, ahead.parent)
        return Unstack(entry) if entry.stack else None
    if entry.state == EntryState.GATING and ahead.is_confirming:
        return StopGate(entry)
    if entry.gate_is_running:  # perhaps an old one, which has to stop first
        return None
    match entry.state:
        case EntryState.NEEDS_GATE if ahead.room > 0:
            return StartGate(entry)
        case EntryState.DOUBTFUL if ahead.has_passed:
            return Confirm(entry)
        case EntryState.PASSED if ahead.is_empty:
            return Land(entry)
        case EntryState.FAILED if ahead.is_empty:
            return Refuse(entry)
    return None


def _including(entry: Entry, ahead: _Ahead) -> _Ahead:
    ahead = replace(ahead, is_empty=False)
    if entry.state in (EntryState.NO_CHANGE, EntryState.FAILED):
        return replace(ahead, has_passed=False)
    parent = Parent(entry.stack.commit, entry.stack.code) if entry.stack else None
    if entry.state in (EntryState.PASSED, EntryState.LANDING) and ahead.has_passed:
        return replace(ahead, parent=parent)
    room = ahead.room - 1
    if entry.state in (EntryState.DOUBTFUL, EntryState.CONFIRMING):  # what is stacked on it will probably fail
        room = 0
    is_confirming = ahead.is_confirming or entry.state == EntryState.CONFIRMING
    return replace(ahead, parent=parent, room=room, has_passed=False, is_confirming=is_confirming)
