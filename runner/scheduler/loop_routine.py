"""The loop as a routine: a child `ua loop` that waits for the lock, whenever a wake is owed."""

import logging
import subprocess
import threading
import time

from runner.core import locks
from runner.core.git.state import transact_locally
from runner.core.process import launch
from runner.core.project import disk_alarm
from runner.core.project.project import Project
from runner.loop.records import journal, lockfile
from runner.scheduler.due import CONTINUOUS

log = logging.getLogger(__name__)
START_UP = 2  # seconds that a child may take to become the waiter
ASK_EVERY = 0.5  # seconds between two looks at whether a continuous loop has work


class LoopRoutine:
    def __init__(self, here: bool, stop: threading.Event) -> None:
        self._here = here
        self._stop = stop
        self._children: list[subprocess.Popen[bytes]] = []
        self._spawned_at = float("-inf")
        self._asked_at = float("-inf")
        self._told_to_stop = False
        self.exit_code = 0

    def start_if_due(self, project: Project) -> None:
        now = time.monotonic()
        self._tend_children()
        if not project.config.schedule or now - self._spawned_at < START_UP:
            return
        if project.config.schedule == CONTINUOUS and not self._children and now - self._asked_at > ASK_EVERY:
            self._asked_at = now
            _owe_wake_if_there_is_work(project)
        if journal.owed(project.repo) and not locks.is_held(journal.waiter_lock(project.repo)):
            self._spawned_at = now
            self._spawn(project)

    def busy(self) -> bool:
        self._tend_children()
        return bool(self._children)

    def _spawn(self, project: Project) -> None:
        holder = lockfile.holder(project.repo)
        if holder and holder.alive(project.config.lock_stale_after):
            log.info("the loop is due, but still at work; this wake is kept, and starts when the lock is free")
        argv = [*launch.UA, "loop", "--wait", "--scheduled"]
        if self._here:
            argv.append("--here")
        self._children.append(launch.detach(argv, project.repo.root))

    def _tend_children(self) -> None:
        """Pass on a request to stop, once, and collect those that have ended."""
        if self._stop.is_set() and not self._told_to_stop:
            self._told_to_stop = True
            for child in self._children:
                child.terminate()
        ended = [child for child in self._children if child.poll() is not None]
        for child in ended:
            self._children.remove(child)
            self.exit_code = self.exit_code or child.returncode


def _owe_wake_if_there_is_work(project: Project) -> None:
    from runner.loop.wake.scheduled import goes_on

    if goes_on(project) and not journal.owed(project.repo):
        with disk_alarm.watching(project):
            transact_locally(project.repo, "the loop is due", lambda state: journal.owe(state, time.time()))
