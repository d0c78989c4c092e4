"""Whose gate runs when, and what it ran beside. An agent may be running the tests too, and hold their port."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto

from runner.landing.gates.window import Window

HEAD_START = 1.5  # seconds that a wake's first gate has to itself, to show how much of the machine it needs
_POLL = 0.05


class Company(Enum):
    """What a gate may run beside."""

    ANY = auto()
    NO_GATES = auto()
    NONE = auto()


@dataclass(eq=False)
class Turn:
    company: Company
    started_at: float = 0
    ended_at: float = 0
    met_gates: bool = False
    met_agents: bool = False
    passed: bool = False

    def ran_beside(self, other: "Turn") -> bool:
        """For most of the time of both."""
        together = min(self.ended_at, other.ended_at) - max(self.started_at, other.started_at)
        return together > max(self.ended_at - self.started_at, other.ended_at - other.started_at) / 2


class Turns:
    def __init__(self, window: Window) -> None:
        self.window = window
        self.runs = 0
        self.flakes = 0  # trees that failed and then passed
        self._clashes = 0  # those among them that had failed beside another gate
        self._passed_together = 0
        self._changed = threading.Condition()
        self._waiting: deque[Turn] = deque()
        self._running: list[Turn] = []
        self._passed: deque[Turn] = deque(maxlen=window.most)
        self._agents = 0
        self._first: Turn | None = None

    @contextmanager
    def gate(self, company: Company, is_unwanted: Callable[[], bool]) -> Iterator[Turn | None]:
        """Yields None if the gate became unwanted while it waited."""
        turn = Turn(company)
        if not self._wait_for(turn, is_unwanted):
            yield None
            return
        try:
            yield turn
        finally:
            self._end(turn)

    @contextmanager
    def agent(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(self._may_agent_start)
            self._agents += 1
            for turn in self._running:
                turn.met_agents = True
        try:
            yield
        finally:
            with self._changed:
                self._agents -= 1
                self._changed.notify_all()

    @property
    def are_idle(self) -> bool:
        return not self._running and not self._waiting

    def may_be_false(self, failed: Turn) -> bool:
        """Is there a reason to think that this failure is not the tree's own?"""
        had_company = failed.met_gates or failed.met_agents
        return bool(self.flakes) or (had_company and not self._passed_together)

    def passed_after(self, failed: Turn) -> None:
        """A gate that often passes beside others is flaky, and narrowing would not help it."""
        with self._changed:
            self.flakes += 1
            if failed.met_gates:
                self._clashes += 1
                if self._passed_together < 2 * self._clashes:
                    self.window.disturbed()

    def _wait_for(self, turn: Turn, is_unwanted: Callable[[], bool]) -> bool:
        with self._changed:
            if turn.company == Company.ANY:
                self._waiting.append(turn)
            else:  # the queue stands still until a failure is settled
                self._waiting.appendleft(turn)
            while not is_unwanted() and not self._may_start(turn):
                self._changed.wait(_POLL)
            self._waiting.remove(turn)
            self._changed.notify_all()
            if is_unwanted():
                return False
            turn.started_at = time.monotonic()
            turn.met_gates = bool(self._running)
            turn.met_agents = bool(self._agents)
            for other in self._running:
                other.met_gates = True
            self._running.append(turn)
            self._first = self._first or turn
            self.runs += 1
            return True

    def _may_start(self, turn: Turn) -> bool:
        if turn is not self._waiting[0] or any(other.company != Company.ANY for other in self._running):
            return False
        if turn.company == Company.ANY:
            return len(self._running) < self.window.size and not self._is_head_start()
        return not self._running and (turn.company == Company.NO_GATES or not self._agents)

    def _is_head_start(self) -> bool:
        first = self._first
        if not self.window.adapts or not first or first.ended_at:
            return False
        return time.monotonic() - first.started_at < HEAD_START

    def _may_agent_start(self) -> bool:
        return all(turn.company != Company.NONE for turn in (*self._waiting, *self._running))

    def _end(self, turn: Turn) -> None:
        with self._changed:
            turn.ended_at = time.monotonic()
            self._running.remove(turn)
            if turn.passed:
                self._passed_together += any(turn.ran_beside(other) for other in self._passed)
                self._passed.append(turn)
            self._changed.notify_all()
