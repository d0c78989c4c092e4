"""The landing queue. Every tree that reaches stable passed the gate exactly as it stands.

Each change is stacked on those ahead of it, and the stacks are gated at the same time. A verdict counts
only at the head, where all that it was stacked on has landed; so nobody is charged for another's failure.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from runner.agents.job import Failure
from runner.stable.branch import Stable


@dataclass(frozen=True)
class Change:
    base: str
    commit: str


@dataclass(frozen=True)
class Stack:
    """A change on top of stable and of the changes ahead."""

    parent: str
    tree: str
    conflicts: tuple[str, ...]
    candidate: str  # the commit of `tree`, for the gate
    stale: threading.Event = field(default_factory=threading.Event)  # set once it has been restacked


@dataclass(frozen=True)
class Decision:
    stack: Stack  # its parent has the code of stable's tip
    failure: Failure | None = None
    landed: str | None = None


@dataclass(eq=False)
class Ticket:
    """A place in the queue. One that holds no change keeps its place while its agent resolves a conflict."""

    change: Change | None = None
    stack: Stack | None = None
    failed: bool = False


class LandingQueue:
    def __init__(self, stable: Stable) -> None:
        self._stable = stable
        self._tickets: list[Ticket] = []
        self._changed = threading.Condition()

    def submit(
        self,
        ticket: Ticket,
        change: Change,
        gate: Callable[[Stack], Failure | None],
        write: Callable[[str, str], str | None],
    ) -> Decision:
        """Gate `change` until its verdict stands. If it passed, land what `write(tip, tree)` returns."""
        with self._changed:
            ticket.change, ticket.stack = change, None
            if ticket not in self._tickets:
                self._tickets.append(ticket)
        while True:
            with self._changed:
                self._restack(self._stable.tip())
                stack = ticket.stack
                assert stack
            failure = None if stack.conflicts else gate(stack)
            with self._changed:
                if decision := self._decide(ticket, stack, failure, write):
                    ticket.change = None
                    return decision

    def leave(self, ticket: Ticket) -> None:
        with self._changed:
            if ticket in self._tickets:
                self._tickets.remove(ticket)
                self._changed.notify_all()
                if self._tickets:
                    self._restack(self._stable.tip())

    def _decide(
        self, ticket: Ticket, stack: Stack, failure: Failure | None, write: Callable[[str, str], str | None]
    ) -> Decision | None:
        """Wait for the head. None means that the stack was replaced, and must be gated again."""
        if failure and not stack.stale.is_set():
            ticket.failed = True
            self._restack(self._stable.tip())
        self._changed.wait_for(lambda: stack.stale.is_set() or self._tickets[0] is ticket)

        def land(tip: str) -> str | None:
            self._restack(tip)
            if stack.stale.is_set() or stack.conflicts or failure:
                return None
            return write(tip, self._stable.records.transplant(stack.tree, tip))

        landed = self._stable.advance(land)
        return None if stack.stale.is_set() else Decision(stack, failure, landed)

    def _restack(self, parent: str) -> None:
        for ticket in self._tickets:
            if not ticket.change:
                continue
            if not ticket.stack or not self._stable.records.same_code(ticket.stack.parent, parent):
                if ticket.stack:
                    ticket.stack.stale.set()
                ticket.stack, ticket.failed = self._stack(ticket.change, parent), False
                self._changed.notify_all()
            if not ticket.failed and not ticket.stack.conflicts:
                parent = ticket.stack.candidate

    def _stack(self, change: Change, parent: str) -> Stack:
        objects = self._stable.repo.objects
        merged = self._stable.records.merge_code(change.base, parent, change.commit)
        if change.base == parent and merged.tree == objects.tree(change.commit):
            return Stack(parent, merged.tree, (), change.commit)
        candidate = objects.scratch_commit(merged.tree, parent, message="candidate")
        return Stack(parent, merged.tree, merged.conflicts, candidate)
