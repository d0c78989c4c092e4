"""Walking a run's graph. A task starts as soon as its own dependencies have ended."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from graphlib import TopologicalSorter
from queue import Empty, SimpleQueue

from runner.workflows.definition.graph import Graph
from runner.workflows.run.execute_task import TaskExecutor
from runner.workflows.store.folder import Journal
from runner.workflows.store.runs import Progress, Status
from runner.workflows.tasks.attempt import RunContext
from runner.workflows.tasks.scope import RunFacts

LOOK_AGAIN = 0.1  # seconds between looks for a request to stop
_MAY_HAVE_RUN = "the run's journal is lost or on another machine, so this task may have run already"


class GraphExecutor:
    """The coordinator. It alone decides what starts; each task runs in a thread and returns its result."""

    def __init__(
        self, context: RunContext, graph: Graph, journal: Journal, task_executor: TaskExecutor, facts: RunFacts
    ) -> None:
        self._context = context
        self._graph = graph
        self._journal = journal
        self._tasks = task_executor
        self._facts = facts
        self._workflow = graph.workflow
        self._returned: SimpleQueue[tuple[str, Future[Progress]]] = SimpleQueue()
        self._error: BaseException | None = None
        self._cut_short = ""  # why nothing more may start
        self.failed = [key for key in graph.needs if journal[key].status == Status.FAILED]

    @property
    def stopped(self) -> bool:
        return bool(self.failed) and self._workflow.on_error.strategy != "continue"

    def run(self, poll: Callable[[], None]) -> None:
        """Until no task can start. `poll` is called often, and may set the context's `stop`."""
        limit = self._workflow.concurrency.max_parallel
        sorter = TopologicalSorter(self._graph.needs)
        sorter.prepare()
        sorter.get_ready()  # these are the first layer, which has them in the file's order
        ready = deque(self._graph.layers[0])
        running = 0
        with ThreadPoolExecutor(limit) as pool:
            while running or (ready and not self._error):
                if ready and running < limit and not self._error:
                    self._start(pool, ready.popleft())
                    running += 1
                    continue
                with suppress(Empty):
                    key, future = self._returned.get(timeout=LOOK_AGAIN)
                    running -= 1
                    if self._collect(key, future):
                        sorter.done(key)
                        ready += sorter.get_ready()
                poll()
        if self._error:
            raise self._error

    def skip_the_rest(self, why: str) -> None:
        self._cut_short = why
        self.run(lambda: None)

    def handle_failure(self, poll: Callable[[], None] = lambda: None) -> None:
        """Run `on_error.fallback_task`. The run has failed, whatever becomes of it."""
        task = self._workflow.by_id.get(self._workflow.on_error.fallback_task)
        if not task or not self.failed:
            return
        first_failed = self.failed[0]
        error = {"task": first_failed, "reason": self._journal[first_failed].reason}
        facts = replace(self._facts, local={"error": error})
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(self._tasks.run, task, task.id, facts)
            while not wait([future], LOOK_AGAIN).done:
                poll()
            future.result()  # raises what the task raised

    def _start(self, pool: ThreadPoolExecutor, key: str) -> None:
        progress = self._journal[key]
        if progress.status == Status.PENDING:
            reason = self._why_skipped(key)
            if reason:
                self._journal.note(key, Progress(Status.SKIPPED, reason, attempts=progress.attempts))
            elif self._journal.is_lost:
                self._journal.note(key, Progress(Status.FAILED, _MAY_HAVE_RUN, progress.attempts, permanent=True))
        future = pool.submit(self._tasks.run, self._workflow.by_id[key], key, self._facts)
        future.add_done_callback(lambda done: self._returned.put((key, done)))

    def _why_skipped(self, key: str) -> str:
        task = self._workflow.by_id[key]
        decides_on = self._graph.decides_on(task)
        for need in self._graph.needs[key]:
            status = self._journal[need].status
            if status == Status.SUCCESS or need in decides_on:
                continue
            if status == Status.FAILED:
                return f"it needs {need}, which failed"
            return f"it needs {need}, which was {status}"
        if not self.stopped and not self._cut_short:
            return ""
        return self._cut_short or f"the run stopped when {self.failed[0]} failed"

    def _collect(self, key: str, future: "Future[Progress]") -> bool:
        """Has the task ended, so that those that need it may be looked at?"""
        error = future.exception()
        if error:
            self._error = self._error or error
            return False
        status = future.result().status
        if status == Status.FAILED and key not in self.failed:
            self.failed.append(key)
        return status.over
