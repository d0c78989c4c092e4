"""Taking a run as far as it can go. Git is written at its boundaries, and the journal between them."""

import logging
import threading
import time
from contextlib import closing
from dataclasses import replace
from functools import partial

from runner.core.errors import Interrupted, SetupError
from runner.core.formats import clock
from runner.core.git.state import State
from runner.core.process import marks
from runner.core.project.project import Project
from runner.loop.records import journal as loop_journal
from runner.workflows import tasks
from runner.workflows.definition.graph import Graph
from runner.workflows.definition.model import OnError, Workflow
from runner.workflows.lifecycle import calling, create_run, stored_inputs, transitions, trust
from runner.workflows.lifecycle.revision import revision_of
from runner.workflows.run import execute_finally, own_files, verdicts
from runner.workflows.run.execute_graph import LOOK_AGAIN, GraphExecutor
from runner.workflows.run.execute_task import TaskExecutor
from runner.workflows.store import runs
from runner.workflows.store.folder import Journal, RunFolder
from runner.workflows.store.runs import Outcome, Run, SkipCode, Status
from runner.workflows.tasks.attempt import AttemptResult, ExecuteAttempt, RunContext, TaskJob, run_tag
from runner.workflows.tasks.scope import RunFacts

log = logging.getLogger(__name__)
_UNDER_WAY = (Status.RUNNING, Status.RETRYING)  # of a task


def advance(
    project: Project, run_id: str, stop: threading.Event, execute_attempt: ExecuteAttempt = tasks.execute
) -> Run | None:
    """None means that another process has the run. After a `stop`, the next owner goes on with it."""
    folder = RunFolder(project.repo, run_id)
    with folder.owned() as mine:
        if not mine:
            return None
        run = runs.get(State(project.repo), run_id)
        return _RunExecutor(project, run, folder, stop, execute_attempt).advance()


class _RunExecutor:
    def __init__(
        self, project: Project, run: Run, folder: RunFolder, stop: threading.Event, execute_attempt: ExecuteAttempt
    ) -> None:
        self.project = project
        self.repo = project.repo
        self.run = run  # as it was when this owner took it
        self.stop = stop
        self.execute_attempt = execute_attempt
        self.context = RunContext(project, folder, threading.Event(), advance=self.advance_called)
        self.started = time.monotonic()
        self.last_poll = self.started
        self.workflow: Workflow | None = None  # until its file has been read

    @property
    def seconds(self) -> float:
        """Since this owner took the run."""
        return time.monotonic() - self.started

    def advance(self) -> Run:
        state = State(self.repo)
        if not self.may_go_on(state):
            return self.run
        if self.run.status == Status.RUNNING:
            self.clean_up_after_last_owner()
        with closing(Journal(self.context.folder, self.run)) as journal:
            return self.execute(state, journal)

    def advance_called(self, run_id: str) -> Run | None:
        return advance(self.project, run_id, self.stop, self.execute_attempt)

    def may_go_on(self, state: State) -> bool:
        if self.run.status.over:
            return False
        if self.run.cancelled_by:
            return True
        return self.run.id in runs.may_start(runs.lane(state, self.run.lane))

    def clean_up_after_last_owner(self) -> None:
        run = self.run
        marks.end_owned(run_tag(run.id, run.created_at), self.context.folder.daemons)
        level = logging.DEBUG if run.cancelled_by else logging.WARNING
        log.log(level, f"{run.workflow}: run {run.id} was interrupted; going on with it")

    def execute(self, state: State, journal: Journal) -> Run:
        run = self.run
        try:
            trust.require_trusted(state, self.project, run)
            workflow_file = revision_of(self.project, run)
            self.workflow = workflow_file.workflow
            if run.cancelled_by and run.status == Status.PENDING:  # it has done nothing to clean up after
                return self.end(journal, self.cancellation())
            if not run.started_at:
                skip = create_run.halt(state, self.project, workflow_file, run.cause, run.id)
                if skip:
                    return self.end(journal, Outcome(Status.SKIPPED, skip.reason), skip.code)
            facts = self.facts(self.workflow)
        except SetupError as error:
            if run.cancelled_by:
                return self.end(journal, self.cancellation())
            return self.end(journal, Outcome(Status.FAILED, error.told))
        graph = Graph(self.workflow)
        outcome = run.outcome or self.reach_outcome(graph, journal, facts)
        if not outcome.status.over:
            own_files.note_at_wait(self.project, run, graph, journal)
            return transitions.park(self.project, self.run, self.workflow, journal, outcome, self.seconds)
        has_loose_ends = self.is_out_of_time() or not all(journal[key].status.over for key in graph.needs)
        has_to_undo = graph.rollbacks and outcome.status != Status.SUCCESS
        if run.outcome or graph.finals or has_loose_ends or has_to_undo:
            outcome = self.clean_up(graph, journal, facts, outcome)
        return self.end(journal, outcome)

    def reach_outcome(self, graph: Graph, journal: Journal, facts: RunFacts) -> Outcome:
        if self.run.cancelled_by:
            return self.cancellation()
        changed = own_files.change_since_wait(self.project, self.run)
        if changed:
            return Outcome(Status.FAILED, changed)
        try:
            return self.execute_tasks(graph, journal, facts)
        except Interrupted:
            if self.is_cancelled():
                return self.cancellation()
            if graph.workflow.timeout and self.is_out_of_time():
                return _timed_out(journal, graph.workflow.timeout)
            raise

    def execute_tasks(self, graph: Graph, journal: Journal, facts: RunFacts) -> Outcome:
        verdicts.take(self.project, self.run, journal)
        if self.run.status != Status.RUNNING:
            transitions.start(self.repo, self.run)
            if self.is_cancelled():  # a newer run replaced it as it was being taken up
                return self.cancellation()
        task_executor = TaskExecutor(self.context, graph, journal, self.attempt)
        executor = GraphExecutor(self.context, graph, journal, task_executor, facts)
        executor.run(self.poll)
        waits = [journal[key] for key in graph.needs if journal[key].status == Status.WAITING]
        if waits and not executor.stopped:
            return Outcome(Status.WAITING, waits[0].reason)
        if executor.failed:
            return self.fail_or_retry(executor, journal, graph.workflow.on_error)
        return Outcome(Status.SUCCESS)

    def fail_or_retry(self, executor: GraphExecutor, journal: Journal, on_error: OnError) -> Outcome:
        if self.is_cancelled():  # a run that it called may have been the first to notice
            return self.cancellation()
        first_failed = executor.failed[0]
        reason = f"{first_failed}: {journal[first_failed].reason}"
        is_hopeless = self.is_out_of_time() or any(journal[key].permanent for key in executor.failed)
        if on_error.strategy == "retry" and not is_hopeless and self.run.retries < on_error.retries:
            return Outcome(Status.RETRYING, reason)
        if not self.is_out_of_time():  # then it is part of the clean-up
            executor.handle_failure(self.poll)
        return Outcome(Status.FAILED, reason, first_failed)

    def clean_up(self, graph: Graph, journal: Journal, facts: RunFacts, outcome: Outcome) -> Outcome:
        """Neither a cancel nor the run's timeout ends this. Each task has its own limit."""
        if not self.run.outcome:
            _cut_off(journal, outcome)
            execute_finally.make_due(graph, journal)
            transitions.begin_clean_up(self.repo, self.run, journal, outcome)
        self.see_children_out()
        context = replace(self.context, stop=self.stop)
        task_executor = TaskExecutor(context, graph, journal, self.attempt)
        executor = GraphExecutor(context, graph, journal, task_executor, facts)
        executor.skip_the_rest("the run was cancelled" if outcome.status == Status.CANCELLED else "the run had failed")
        if outcome.status == Status.FAILED:
            executor.handle_failure()
        return execute_finally.execute(graph, journal, task_executor, facts, outcome)

    def see_children_out(self) -> None:
        """The runs that it called clean up before it does."""
        state = State(self.repo)
        is_elsewhere = partial(runs.is_elsewhere, self.repo)
        for child in runs.get(state, self.run.id).children:
            if runs.get(state, child).cancelled_by:
                calling.see_through(self.project, child, self.advance_called, self.stop, until=is_elsewhere)

    def attempt(self, job: TaskJob, context: RunContext) -> AttemptResult:
        result = self.execute_attempt(job, context)
        if result.cost:
            loop_journal.spend(self.repo, result.cost)
        return result

    def poll(self) -> None:
        """Stop the tasks on a request to stop or to cancel, or once the time is up."""
        if time.monotonic() - self.last_poll < LOOK_AGAIN:
            return
        self.last_poll = time.monotonic()
        if self.stop.is_set() or self.is_cancelled():
            self.context.stop.set()
        elif self.is_out_of_time() and not self.context.stop.is_set():
            self.context.stop.set()
            transitions.time_out(self.repo, self.run)

    def is_out_of_time(self) -> bool:
        assert self.workflow
        at_work = self.run.seconds - self.run.seconds_before_retry + self.seconds
        return self.workflow.timeout is not None and at_work >= self.workflow.timeout

    def cancellation(self) -> Outcome:
        return Outcome(Status.CANCELLED, f"by {runs.get(State(self.repo), self.run.id).cancelled_by}")

    def is_cancelled(self) -> bool:
        return bool(runs.get(State(self.repo), self.run.id).cancelled_by)

    def facts(self, workflow: Workflow) -> RunFacts:
        run = self.run
        return RunFacts(
            run_id=run.id,
            workflow=run.workflow,
            cause=stored_inputs.whole_cause(self.project, run, workflow),
            moment=run.cause.slot or clock.stamp(self.project.config.timezone, run.created_at),
            variables=workflow.variables,
            inputs=workflow.inputs,
            given=stored_inputs.load(self.project, run, workflow),
            created_at=run.created_at,
            place=run.place,
            origin=run.origin or str(run.created_at),
        )

    def end(self, journal: Journal, outcome: Outcome, skip_code: SkipCode | None = None) -> Run:
        return transitions.end(self.project, self.run, self.workflow, journal, outcome, self.seconds, skip_code)


def _cut_off(journal: Journal, outcome: Outcome) -> None:
    """End the tasks that have begun. Those that were at work when the time ran out have failed."""
    for key, progress in list(journal.tasks.items()):
        if progress.status in _UNDER_WAY and outcome.status == Status.FAILED:
            journal.note(key, replace(progress, status=Status.FAILED, reason="the run timed out"))
        elif not progress.status.over and progress.status != Status.PENDING:
            journal.note(key, transitions.closed(progress))


def _timed_out(journal: Journal, limit: float) -> Outcome:
    reason = f"the run timed out after {clock.span(limit)}"
    for key, progress in journal.tasks.items():
        if progress.status in _UNDER_WAY:
            return Outcome(Status.FAILED, f"{key}: {reason}", key)
    return Outcome(Status.FAILED, reason)
