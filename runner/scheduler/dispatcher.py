"""Giving runs an owner. Each has a thread of its own, so that a long one delays no other."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from runner.core.errors import Interrupted
from runner.core.git import sharing
from runner.core.git.state import State
from runner.core.project.project import Project
from runner.pipelines import recheck
from runner.pipelines.loader import Definitions
from runner.scheduler.settle import is_unsettled, settle
from runner.team import presence
from runner.team.synchronizer import Synchronizer
from runner.workflows.lifecycle import alerts, waiting
from runner.workflows.run.execute_run import advance
from runner.workflows.store import runs
from runner.workflows.store.folder import RunFolder
from runner.workflows.store.runs import Lane, Run, Status
from runner.workflows.tasks.attempt import ExecuteAttempt

log = logging.getLogger(__name__)
AT_ONCE = 8  # runs of one workflow, where they may overlap
MOST_THREADS = 1024
LOOK_AGAIN = 0.2
REST = 30  # seconds before a run that met an error is taken up again


@dataclass(frozen=True)
class _WantedRun:
    run: Run
    project: Project


@dataclass(frozen=True)
class _StartedRun:
    workflow: str
    future: "Future[Run | None]"


class Dispatcher:
    def __init__(
        self,
        definitions: Definitions,
        stop: threading.Event,
        report: Callable[[Run], None],
        execute_attempt: ExecuteAttempt,
        everything: bool,
    ) -> None:
        """Unless it takes `everything`, it sees to the runs that it is told to `want`, and what they cause."""
        self.definitions = definitions
        self.stop = stop
        self.report = report
        self.everything = everything
        self.wake = threading.Event()
        self.error: BaseException | None = None
        self.synchronizer = Synchronizer(definitions.project)
        self._execute_attempt = execute_attempt
        self._wanted: dict[str, _WantedRun] = {}
        self._running: dict[str, _StartedRun] = {}
        self._resting_until: dict[str, float] = {}
        self._asleep: dict[str, Run] = {}  # runs that wait, and need not be read again until the state changes
        self._asleep_at: str | None = None  # the state's commit
        self._has_started_any = False
        self._mentioned: set[str] = set()
        self._pool = ThreadPoolExecutor(MOST_THREADS)
        self._worth_waiting = False  # a run that matters here will be able to go on soon

    def want(self, fired: Iterable[Run], project: Project | None = None) -> None:
        for run in fired:
            if run.status.over:
                self._tell_if_it_never_started(run)
                self.report(run)
            elif not self.everything and not runs.is_elsewhere(self.definitions.project.repo, run):
                self._wanted[run.id] = _WantedRun(run, project or self.definitions.project)

    def drain(self, also_busy: Callable[[], bool] = lambda: False) -> None:
        """Until nothing is left that can go on now. Raises the first error that a run met."""
        while True:
            runs_busy = self.turn()
            others_busy = also_busy()  # asked on every turn, since it has its own chores
            if not runs_busy and not others_busy and not self._push_brings_work():
                break
            self.wake.wait(LOOK_AGAIN)
        if self.error:
            raise self.error

    def _push_brings_work(self) -> bool:
        """It may have met a teammate's, and been merged with it."""
        if not self.everything and not self._has_started_any:  # the next tick pushes what little there is
            return False
        self.synchronizer.finish(self._is_at_work())
        return not self.stop.is_set() and is_unsettled(State(self.definitions.project.repo))

    def _is_at_work(self) -> bool:
        if self._running:
            return True
        return self.everything and sharing.ticks_here(State(self.definitions.project.repo))

    def turn(self) -> bool:
        """Returns whether there is more to wait for."""
        repo = self.definitions.project.repo
        self.wake.clear()
        self._worth_waiting = False
        finished = [run_id for run_id, started in self._running.items() if started.future.done()]
        for run_id in finished:
            self._collect(run_id)
        while not self.stop.is_set() and is_unsettled(State(repo)):
            self.want(settle(self.definitions))
        if not self.stop.is_set():
            self._start_due(State(repo))
            self.synchronizer.keep_up(self._is_at_work())
        return bool(self._running) or self._worth_waiting

    def _start_due(self, state: State) -> None:
        items = waiting.Items(self.definitions.project)
        busy = Counter(started.workflow for started in self._running.values())
        now = time.monotonic()
        self._resting_until = {run_id: until for run_id, until in self._resting_until.items() if until > now}
        if state.commit != self._asleep_at:
            self._asleep = {}
            self._asleep_at = state.commit
        for run_ids in self._candidates(state, busy):
            for run_id in run_ids:
                if run_id in self._running:
                    continue
                if run_id in self._asleep and not waiting.has_verdict(self._asleep[run_id], items):
                    continue
                run = runs.get(state, run_id)
                if busy[run.workflow] >= AT_ONCE:
                    break
                if self._start_if_due(state, run, items):
                    busy[run.workflow] += 1

    def _start_if_due(self, state: State, run: Run, items: waiting.Items) -> bool:
        if run.id in self._resting_until:
            return False
        if runs.is_elsewhere(state.repo, run):
            run = self.synchronizer.adopt_if_abandoned(state, run)
        if runs.is_elsewhere(state.repo, run):
            self._wait_for_other_clone(state, run)
            return False
        if not run.clone and not sharing.ticks_here(state):
            return False
        if not waiting.is_due(state, run, items):
            if run.status == Status.WAITING:
                self._asleep[run.id] = run
            if waiting.is_due_soon(run):
                self._worth_waiting = True
            return False
        if RunFolder(state.repo, run.id).has_owner:
            if not self.everything:  # a tick leaves it to its owner
                self._worth_waiting = True
            return False
        if not self.synchronizer.claim(run):
            return False
        may_be_overruled = run.clone and State(state.repo).names(recheck.FOLDER)  # a merge put its cause in doubt
        if may_be_overruled and sharing.ticks_here(state):
            self.wake.set()
            self._worth_waiting = True
            return False
        self._start(run)
        return True

    def _wait_for_other_clone(self, state: State, run: Run) -> None:
        """A command waits for as long as the run ahead of its own is at work."""
        self._wanted.pop(run.id, None)
        is_at_work = run.status in (Status.PENDING, Status.RUNNING) and not presence.is_abandoned(state.repo, run)
        if self.everything or not self._wanted or not is_at_work:
            return
        self._worth_waiting = True
        if run.clone and run.id not in self._mentioned:
            self._mentioned.add(run.id)
            log.info(f"waiting for run {run.id} of {run.workflow}, in the clone of {run.clone.name}")

    def _candidates(self, state: State, busy: Counter[str]) -> Iterator[Iterable[str]]:
        """The ids of runs whose turn it is, in groups that are each of one workflow."""
        if self.everything:
            for workflow_lanes in runs.lanes(state):
                yield _startable(workflow_lanes)
        else:
            yield from self._wanted_candidates(state, busy)

    def _wanted_candidates(self, state: State, busy: Counter[str]) -> Iterator[list[str]]:
        """Each wanted run, or the one that it waits behind."""
        for wanted in list(self._wanted.values()):
            run = wanted.run
            if busy[run.workflow] >= AT_ONCE:
                continue
            queue = runs.lane(state, run.lane)
            if run.id not in queue:
                del self._wanted[run.id]
            elif run.id in runs.may_start(queue):
                yield [run.id]
            else:
                oldest = next(iter(queue))
                yield [oldest]

    def _start(self, run: Run) -> None:
        project = self.definitions.project
        if run.id in self._wanted:
            project = self._wanted[run.id].project
        self._has_started_any = True
        future = self._pool.submit(advance, project, run.id, self.stop, self._execute_attempt)
        self._running[run.id] = _StartedRun(run.workflow, future)
        future.add_done_callback(lambda _: self.wake.set())

    def _collect(self, run_id: str) -> None:
        future = self._running.pop(run_id).future
        error = future.exception()
        if error:
            self._resting_until[run_id] = time.monotonic() + REST
            if not self.error and not isinstance(error, Interrupted):
                self.error = error
            return
        run = future.result()
        if run:
            self.report(run)
            self._want_relatives(run)

    def _want_relatives(self, run: Run) -> None:
        """Its caller may now go on, and those that it called may have been cancelled with it."""
        state = State(self.definitions.project.repo)
        for run_id in filter(None, [run.cause.caller, *run.children]):
            relative = runs.get(state, run_id)
            if relative.status == Status.WAITING or (relative.cancelled_by and not relative.status.over):
                self.want([relative])

    def _tell_if_it_never_started(self, run: Run) -> None:
        """As when an event gave it a bad input. Of any other run, its executor tells."""
        workflow_file = self.definitions.catalog.workflows.get(run.workflow)
        if run.is_cut_off:
            alerts.tell_of_cut_chain(self.definitions.project, run)
        if workflow_file and run.status == Status.FAILED and not run.started_at:
            alerts.tell_of_end(self.definitions.project, run, workflow_file.workflow.on_error.notify)


def _startable(lanes: Iterable[Lane]) -> Iterator[str]:
    for queue in lanes:
        yield from runs.may_start(queue)
