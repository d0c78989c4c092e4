"""Reading `.ua/loop.lock`."""

import json
import socket
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from runner.core.formats.clock import span
from runner.core.git.repo import Repo

PATH = ".ua/loop.lock"
_CLOCK_SLACK = 60  # a process's start time is derived from the boot time, which clock corrections move


@dataclass(frozen=True)
class Holder:
    heartbeat_at: float
    started_at: float = 0
    pid: int | None = None  # None where another tool wrote the lock
    host: str = ""
    token: str = ""

    def alive(self, stale_after: float) -> bool:
        return abs(time.time() - self.heartbeat_at) < stale_after and not self.dead

    def stuck(self, stale_after: float) -> bool:
        """It still runs on this machine, but gets nowhere."""
        return self.host == socket.gethostname() and not self.dead and not self.alive(stale_after)

    @property
    def dead(self) -> bool:
        if self.pid is None or self.host != socket.gethostname():
            return False
        try:
            process = psutil.Process(self.pid)
            reused = process.create_time() > self.heartbeat_at + _CLOCK_SLACK
            return reused or process.status() == psutil.STATUS_ZOMBIE
        except (psutil.NoSuchProcess, ValueError, OverflowError):
            return True
        except psutil.AccessDenied:
            return False

    @property
    def left_alone(self) -> str:
        """What a second loop says."""
        return f"the loop is alive ({self}); leaving it to its work"

    def __str__(self) -> str:
        who = "another tool" if self.pid is None else f"pid {self.pid} on {self.host}"
        return f"{who}, last heartbeat {span(max(0, time.time() - self.heartbeat_at))} ago"


def path(repo: Repo) -> Path:
    return shared_folder(repo) / PATH


def shared_folder(repo: Repo) -> Path:
    """The same from every worktree. Where git's folder is not a checkout's `.git`, no checkout is."""
    if repo.common.name == ".git":
        return repo.common.parent
    return repo.common


def holder(repo: Repo) -> Holder | None:
    try:
        modified_at = path(repo).stat().st_mtime
        with path(repo).open("rb") as file:
            content = file.read(4096)
    except (FileNotFoundError, NotADirectoryError):
        return None
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        lock = json.loads(content)
        return Holder(
            heartbeat_at=float(lock["heartbeat_at"]),
            started_at=float(lock["started_at"]),
            pid=int(lock["pid"]),
            host=str(lock["host"]),
            token=str(lock["token"]),
        )
    return Holder(heartbeat_at=modified_at)
