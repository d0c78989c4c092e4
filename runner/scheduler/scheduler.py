"""`ua tick` and `ua serve`: fire what is due, see runs through, and start the loop. A tick looks once."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress

from runner.core.errors import UaError, Unavailable
from runner.core.formats.clock import span
from runner.core.git import remote, sharing
from runner.core.git.repo import Repo
from runner.core.git.state import State
from runner.core.project import definition_files
from runner.core.project.notify import notify_once, settled
from runner.core.project.project import Project, open_project
from runner.pipelines import loader
from runner.scheduler import upkeep
from runner.scheduler.dispatcher import LOOK_AGAIN, Dispatcher
from runner.scheduler.due import fire_due, owe_wake_if_due
from runner.scheduler.loop_routine import LoopRoutine
from runner.scheduler.settle import settle
from runner.team import exchange, presence, share
from runner.team.synchronizer import hears_the_others
from runner.workflows.lifecycle import alerts
from runner.workflows.store import workflow_state
from runner.workflows.store.runs import Run
from runner.workflows.tasks.attempt import ExecuteAttempt

log = logging.getLogger(__name__)
SELDOM = 5  # seconds between a server's looks at what only time changes: leases, and the like


class Scheduler:
    def __init__(
        self,
        repo: Repo,
        here: bool,
        stop: threading.Event,
        report: Callable[[Run], None],
        execute_attempt: ExecuteAttempt,
        send_digest: Callable[[Project], None] = lambda project: None,
    ) -> None:
        self._send_digest = send_digest
        self.repo = repo
        self.here = here
        self.stop = stop
        project = open_project(repo, here, or_last_good=True)
        self._signature = definition_files.signature(project)
        self.dispatcher = Dispatcher(loader.load(project), stop, report, execute_attempt, everything=True)
        self.loop = LoopRoutine(here, stop)
        self._last_complaint = ""
        self._announced: loader.Definitions | None = None

    @property
    def definitions(self) -> loader.Definitions:
        return self.dispatcher.definitions

    def tick(self) -> None:
        try:
            self._look(thoroughly=True)
        finally:
            self.dispatcher.drain(self.loop.busy)
        upkeep.tidy(self.repo)

    def catch_up(self) -> None:
        """Before anything fires: the remote may have new definitions, a pause, or another clone that ticks."""
        fetched = upkeep.watched_branches(self.definitions)
        self._fetch()
        exchange.take_in(self.definitions.project)
        self._refresh()
        if not set(upkeep.watched_branches(self.definitions)) <= set(fetched):
            self._fetch()
        self._tick_here_if_none_does()
        self._announce()

    def _fetch(self) -> None:
        """What is due does not wait long: a slow fetch goes on in the background."""
        if not self.definitions.project.remote:
            return
        fetching = ThreadPoolExecutor(1).submit(upkeep.fetch, self.definitions)
        try:
            fetching.result(remote.BRIEFLY)
        except TimeoutError:
            self.dispatcher.synchronizer.note_trouble(
                Unavailable(f"{self.definitions.project.remote} is slow to answer")
            )
        except Unavailable as error:
            self.dispatcher.synchronizer.note_trouble(error)

    def _tick_here_if_none_does(self) -> None:
        shared = sharing.of(State(self.repo))
        if shared and not shared.ticker:
            share.take_ticking(self.definitions.project, from_another=False)

    def serve(self) -> None:
        chores: Future[None] | None = None
        last_thorough = 0.0
        with ThreadPoolExecutor(1) as background:
            while not self.stop.is_set():
                thoroughly = time.monotonic() - last_thorough > SELDOM
                if thoroughly:
                    last_thorough = time.monotonic()
                    if chores is None or chores.done():
                        chores = background.submit(self._chores)
                with self._surviving_errors():
                    self._refresh()
                    self._announce()
                with self._surviving_errors():
                    self._turn(thoroughly)
                self.dispatcher.wake.wait(LOOK_AGAIN)
            self.dispatcher.error = None
            self.dispatcher.drain(self.loop.busy)

    def _turn(self, thoroughly: bool) -> None:
        exchange.take_in(self.definitions.project)
        if thoroughly:
            self._tick_here_if_none_does()
        self._look(thoroughly)
        self.dispatcher.turn()
        error = self.dispatcher.error
        self.dispatcher.error = None
        if error:
            raise error

    def _look(self, thoroughly: bool) -> None:
        if not sharing.ticks_here(State(self.repo)):
            if thoroughly:
                self._watch_ticker()
            return
        self.dispatcher.want(fire_due(self.definitions))
        owe_wake_if_due(self.definitions)
        if not self.definitions.project.fault:  # its gate may have been made stricter
            self.loop.start_if_due(self.definitions.project)
        if thoroughly:
            upkeep.note_tick(self.repo)
            self.dispatcher.want(settle(self.definitions, held_too=True))
            self._announce_used_minutes()
            alerts.watch_approvals(self.definitions.project)
            self._send_digest(self.definitions.project)
            for workflow_file in self.definitions.catalog.workflows.values():
                if workflow_file.workflow.alert_after:
                    alerts.watch(self.definitions.project, workflow_file.workflow)

    def _watch_ticker(self) -> None:
        project = self.definitions.project
        shared = sharing.of(State(self.repo))
        if not shared or not shared.ticker or not hears_the_others(project):
            return
        last_seen = presence.last_seen(self.repo, shared.ticker)
        if last_seen and presence.is_long_ago(last_seen):
            news = (
                f"The clone of {shared.ticker.name}, which ticks, has been silent for {span(abs(time.time() - last_seen))}, "
                "so nothing fires. Start it again, or run `ua tick --take-over` in another."
            )
            notify_once(project, "ticker", news, occasion=f"{shared.ticker.id} {last_seen}")

    def _announce_used_minutes(self) -> None:
        project = self.definitions.project
        if workflow_state.allowance_used(State(self.repo), project.config):
            news = "This month's minutes are used, so triggers start no run until the 1st (UTC)."
            notify_once(project, "minutes", news, occasion=time.strftime("%Y-%m", time.gmtime()))

    def _refresh(self) -> None:
        """Load the definitions again if they have changed."""
        project = open_project(self.repo, self.here, or_last_good=True)
        signature = definition_files.signature(project)
        if signature != self._signature:
            self.dispatcher.definitions = loader.load(project)
            self._signature = signature

    def _announce(self) -> None:
        """Once for each set of definitions."""
        if self._announced is self.definitions:
            return
        self._announced = self.definitions
        project = self.definitions.project
        errors = self.definitions.catalog.errors
        self.definitions.mention_passed_over()
        project.mention_fault()
        if project.fault:
            news = f"Routines go on under the last good configuration, and the loop rests. {project.fault}"
            notify_once(project, "configuration", news, occasion=news)
        else:
            settled(project, "configuration")
        for path, error in errors.items():
            log.warning(f"{path} does nothing until it is fixed: {error}")
        if errors:
            news = f"These files are invalid, and do nothing: {', '.join(errors)}. Run `ua validate`."
            notify_once(project, "definitions", news, occasion=news)
        else:
            settled(project, "definitions")

    def _chores(self) -> None:
        try:
            upkeep.fetch(self.definitions, at_most_every=60)
        except UaError as error:
            log.warning(f"{error.message}; going by the last fetch")
        with suppress(UaError, OSError):
            upkeep.tidy(self.repo)

    @contextmanager
    def _surviving_errors(self) -> Iterator[None]:
        """A server outlives a broken configuration or a full disk, and says so once."""
        try:
            yield
        except (UaError, OSError) as error:
            complaint = str(error)
            if complaint != self._last_complaint:
                log.warning(complaint)
            self._last_complaint = complaint
