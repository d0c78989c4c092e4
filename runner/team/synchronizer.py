"""Keeping in step with the team while runs are executed. Their records go out in batches."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from runner.core.errors import UaError
from runner.core.git import remote, sharing
from runner.core.git.state import State, transact
from runner.core.project.project import Project
from runner.team import exchange, presence
from runner.workflows.store import approvals, runs
from runner.workflows.store.folder import RunFolder
from runner.workflows.store.runs import Run, Status

log = logging.getLogger(__name__)
EVERY = 10  # seconds between exchanges, and so the time that a teammate's cancel may take
FRESH = 6 * EVERY


class Synchronizer:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._last_exchange = time.monotonic()
        self._background: threading.Thread | None = None
        self._trouble = ""  # with the last exchange

    def note_trouble(self, error: UaError) -> None:
        """From now on no run waits for the remote, until an exchange in the background has succeeded."""
        if error.message != self._trouble:
            log.warning(f"{error.message}; going by the last fetch")
        self._trouble = error.message

    def keep_up(self, is_at_work: bool) -> None:
        """Never waits."""
        is_under_way = self._background and self._background.is_alive()
        if is_under_way or time.monotonic() - self._last_exchange < EVERY:
            return
        self._last_exchange = time.monotonic()
        if exchange.is_shared(self._project):
            self._background = threading.Thread(target=self._exchange, args=(is_at_work,), daemon=True)
            self._background.start()

    def finish(self, is_at_work: bool) -> None:
        if self._background and not self._trouble:
            self._background.join()
        self._publish(is_at_work and not self._trouble, remote.TIMEOUT)

    def claim(self, run: Run) -> bool:
        """May this clone start the run? The remote hears of it first, or two clones could both think so."""
        repo = self._project.repo
        if not run.clone or not self._project.remote:
            return True
        if run.status == Status.WAITING and not run.cancelled_by:
            run = transact(repo, f"resume {run.workflow} {run.id}", partial(_resumed, run_id=run.id))
        if self._remote_knows(run):
            return True
        if not self._trouble:
            self._publish(is_at_work=True, patience=remote.BRIEFLY)
        state = State(repo)
        if not sharing.is_this(repo, runs.get(state, run.id).clone):
            return False
        if not self._trouble:
            return True
        return sharing.ticks_here(state) and sharing.ticks_here(exchange.remote_state(self._project))

    def adopt_if_abandoned(self, state: State, run: Run) -> Run:
        """The clone that ticks takes the runs of one that is gone. A run by hand it takes only in order to end it."""
        repo = state.repo
        is_wanted = run.cause.kind != "manual" or run.cancelled_by
        if not is_wanted or not sharing.ticks_here(state) or not presence.is_abandoned(repo, run):
            return run
        if not hears_the_others(self._project):
            return run
        assert run.clone
        log.warning(f"{run.workflow}: taking over run {run.id} from {run.clone.name}, which has gone silent")

        def change(state: State) -> Run:
            return _started_again(state, replace(runs.get(state, run.id), clone=sharing.this_clone(repo)))

        RunFolder(repo, run.id).journal.unlink(missing_ok=True)
        return transact(repo, f"take over run {run.id}", change)

    def _remote_knows(self, run: Run) -> bool:
        pushed = runs.find(exchange.remote_state(self._project), run.id)
        return pushed is not None and pushed.clone == run.clone and pushed.is_resumed == run.is_resumed

    def _publish(self, is_at_work: bool, patience: float) -> None:
        self._last_exchange = time.monotonic()
        if exchange.is_shared(self._project):
            with self._noting_trouble():
                exchange.publish(self._project, self._sign_of_life(is_at_work), patience)

    def _exchange(self, is_at_work: bool) -> None:
        with self._noting_trouble():
            exchange.fetch(self._project)
            exchange.publish(self._project, self._sign_of_life(is_at_work))

    def _sign_of_life(self, is_at_work: bool) -> dict[str, str]:
        if is_at_work and presence.is_due(self._project.repo):
            return presence.renewal(self._project.repo)
        return {}

    @contextmanager
    def _noting_trouble(self) -> Iterator[None]:
        try:
            yield
        except UaError as error:
            self.note_trouble(error)
        except OSError as error:
            self.note_trouble(UaError(str(error)))
        else:
            self._trouble = ""


def _resumed(state: State, run_id: str) -> Run:
    """Until the remote has this, a teammate's cancel may end the run and let the next one start."""
    run = runs.get(state, run_id)
    if run.status != Status.WAITING or run.is_resumed:
        return run
    return runs.put(state, replace(run, is_resumed=True))


def _started_again(state: State, run: Run) -> Run:
    """What its tasks have made is on the other machine. One that only has to end goes on from where it is."""
    if run.cancelled_by or run.outcome:
        return runs.put(state, run)
    approvals.forget(state, run.id)
    for child in run.children:
        runs.ask_to_cancel(state, child, f"the take-over of run {run.id}, which called it")
    fresh = replace(run, status=Status.PENDING, reason="", tasks={}, children=(), turn=run.turn + 1, wake_at=0)
    return runs.put(state, replace(fresh, seconds_before_retry=run.seconds))


def hears_the_others(project: Project) -> bool:
    """If not, another clone's silence may only mean that this one is cut off."""
    heard = exchange.seconds_since_heard(project.repo)
    return not project.remote or (heard is not None and heard <= FRESH)
