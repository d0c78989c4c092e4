"""What is being done just now: a live line on a terminal, a plain one elsewhere, and a note for `ua status`."""

import itertools
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from runner.core.git.repo import Repo
from runner.loop.records import journal

log = logging.getLogger(__name__)
Show = Callable[[str], None]


class Activities:
    def __init__(self, repo: Repo) -> None:
        self.tells_status = False  # only the loop that holds the lock does
        self._repo = repo
        self._taken: set[int] = set()
        self._lock = threading.Lock()

    @contextmanager
    def line(self, subject: str = "") -> Iterator[Show]:
        with self._lock:
            number = next(number for number in itertools.count(1) if number not in self._taken)
            self._taken.add(number)
        prefix = f"{subject}: " if subject else ""
        try:
            yield lambda activity: self._show(number, prefix + activity)
        finally:
            self._show(number, "")
            self._taken.remove(number)

    def _show(self, number: int, text: str) -> None:
        log.info(text, extra={"worker": number})
        if self.tells_status:
            with suppress(OSError):
                journal.note_activity(self._repo, number, text)
