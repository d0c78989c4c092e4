"""Room for agents: each has a workspace, and a number of its own for `UA_WORKER`."""

import queue
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from runner.core.git.repo import Repo
from runner.workspace.checkout import Checkout, claim, claim_number


class Workers:
    def __init__(self, repo: Repo, count: int) -> None:
        self._repo = repo
        self._claims = ExitStack()
        self._lock = threading.Lock()
        self._workspaces: dict[int, Checkout] = {}
        self._idle: queue.PriorityQueue[int] = queue.PriorityQueue()
        self.numbers = [self._claims.enter_context(claim_number(repo)) for _ in range(count)]
        for number in self.numbers:
            self._idle.put(number)

    @contextmanager
    def take(self) -> Iterator[int]:
        """Waits for one that is idle, and yields its number."""
        number = self._idle.get()
        try:
            yield number
        finally:
            self._idle.put(number)

    def workspace(self, number: int) -> Checkout:
        with self._lock:
            if number not in self._workspaces:
                self._workspaces[number] = self._claims.enter_context(claim(self._repo, "work"))
            return self._workspaces[number]

    def close(self) -> None:
        self._claims.close()
