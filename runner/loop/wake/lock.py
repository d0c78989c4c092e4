"""Holding the loop's lock: one loop for a repository and all its worktrees."""

import json
import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from runner.core import files, locks
from runner.core.errors import UaError, Unavailable
from runner.core.formats.text import count
from runner.core.git.repo import Repo
from runner.core.process import marks
from runner.core.process.pulse import PULSE
from runner.loop.records import lockfile
from runner.loop.records.lockfile import PATH, Holder, holder

log = logging.getLogger(__name__)


class Held(Exception):
    def __init__(self, by: Holder) -> None:
        self.by = by


class Replaced(UaError):
    def __init__(self) -> None:
        super().__init__("this loop was silent for too long, and another took over", "nothing needs fixing")


class Lock:
    def __init__(self, repo: Repo, stale_after: float) -> None:
        self._repo = repo
        self._stale_after = stale_after
        self._path = lockfile.path(repo)
        self._last_taker = repo.private / "loop.token"  # outlives the lock, and a `git clean` that removes it
        self._started_at = 0

    @contextmanager
    def held(self, wait: bool, give_up: threading.Event, lost: threading.Event) -> Iterator[None]:
        """Hold the lock, and keep it fresh while there is progress.

        `give_up` ends a `wait`. `lost` is set if the lock is taken away, or stays stale.
        """
        other = self._take()
        if other and wait:
            log.info(f"waiting for the loop that is alive ({other})")
        while other:
            if not wait or give_up.is_set():
                raise Held(other)
            time.sleep(0.05)
            other = self._take()
        released = threading.Event()
        heart = threading.Thread(target=self._beat, args=(released, lost), daemon=True)
        heart.start()
        try:
            yield
        finally:
            released.set()
            heart.join()
            with suppress(Unavailable), self._guarded():
                if self._is_mine():
                    self._path.unlink(missing_ok=True)

    def check(self) -> None:
        if not self._is_mine():
            raise Replaced

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Only one process at a time reads the lock in order to change it."""
        with locks.held(self._repo.private / "loop.guard", patience=30) as mine:
            if not mine:
                raise Unavailable("a frozen ua is holding the lock's guard", "end it, or wake it")
            yield

    def _take(self) -> Holder | None:
        """Returns the holder, if that is someone else."""
        other = holder(self._repo)
        if other and other.alive(self._stale_after):
            return other
        with self._guarded():
            other = holder(self._repo)
            if other and other.alive(self._stale_after):
                return other
            earlier_token = self._last_token()
            files.add_lines(self._repo.common / "info/exclude", f"/{PATH}*")
            self._started_at = int(time.time())
            PULSE.note()
            files.replace(self._last_taker, marks.own_tag())
            self._write()
        if other:
            _clear_up_after(other, other.token or earlier_token)
        return None

    def _last_token(self) -> str:
        return (files.read(self._last_taker) or b"").decode()

    def _is_mine(self) -> bool:
        current = holder(self._repo)
        token = current.token if current else self._last_token()
        return token == marks.own_tag()

    def _write(self) -> None:
        lock = {
            "started_at": self._started_at,
            "heartbeat_at": round(time.time() - PULSE.seconds_stuck(), 3),
            "pid": os.getpid(),
            "host": socket.gethostname(),
            "token": marks.own_tag(),
        }
        files.replace(self._path, json.dumps(lock) + "\n")

    def _beat(self, released: threading.Event, lost: threading.Event) -> None:
        interval = min(self._stale_after / 4, 10)
        stale_beats = 0  # counted, since a process that was only frozen deserves the time to go on
        while not released.wait(interval):
            is_stale = PULSE.seconds_stuck() > self._stale_after
            stale_beats = stale_beats + 1 if is_stale else 0
            if stale_beats * interval > self._stale_after:  # nobody has come, perhaps since they wait for this one
                lost.set()
            with suppress(OSError, Unavailable), self._guarded():  # on a full disk, try again at the next beat
                if not self._is_mine():
                    lost.set()
                    return
                self._write()


def _clear_up_after(other: Holder, token: str) -> None:
    state = "dead" if other.dead else "silent"
    news = f"took the lock from a {state} loop ({other})"
    ended = marks.end_owned(token) if token else 0
    if ended:
        news += f", and ended {count(ended, 'stray program')}"
    log.warning(news)
