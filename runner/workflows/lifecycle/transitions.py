"""The commits that take a run from one status to the next. `taken` is the run as its owner found it."""

import logging
import shlex
import time
from dataclasses import replace
from functools import partial

from runner.core.git.repo import Repo
from runner.core.git.state import State, transact
from runner.core.project.notify import notify
from runner.core.project.project import Project
from runner.workflows.definition.model import Workflow
from runner.workflows.lifecycle import alerts, checkouts, create_run, replacing
from runner.workflows.store import approvals, runs, workflow_state
from runner.workflows.store.folder import Journal
from runner.workflows.store.runs import Outcome, Progress, Run, SkipCode, Status

log = logging.getLogger(__name__)


def start(repo: Repo, taken: Run) -> None:
    started_at = taken.started_at or time.time()

    def change(state: State) -> None:
        run = runs.get(state, taken.id)
        runs.put(state, replace(run, status=Status.RUNNING, reason="", started_at=started_at))

    transact(repo, f"start {taken.workflow} {taken.id}", change)


def time_out(repo: Repo, taken: Run) -> None:
    cancel = partial(_cancel_children, run_id=taken.id, why="timeout")
    transact(repo, f"time out {taken.workflow} {taken.id}", cancel)


def begin_clean_up(repo: Repo, taken: Run, journal: Journal, outcome: Outcome) -> None:
    """From here on, any owner only cleans up."""

    def change(state: State) -> None:
        _cancel_children(state, taken.id, "end")
        approvals.forget(state, taken.id)
        run = runs.get(state, taken.id)
        runs.put(state, replace(run, status=Status.RUNNING, reason="", outcome=outcome, tasks=dict(journal.tasks)))

    transact(repo, f"clean up after {taken.workflow} {taken.id}", change)


def park(project: Project, taken: Run, workflow: Workflow, journal: Journal, outcome: Outcome, seconds: float) -> Run:
    """It waits with no process, and uses no minutes."""
    status = outcome.status

    def change(state: State) -> Run:
        run = runs.get(state, taken.id)
        total = round(run.seconds + seconds, 3)
        run = replace(run, status=status, reason=outcome.reason, tasks=dict(journal.tasks), seconds=total)
        run = replace(run, is_resumed=False)
        if status == Status.RETRYING:
            retry_at = time.time() + workflow.on_error.interval
            run = replace(run, turn=taken.turn + 1, retries=taken.retries + 1, wake_at=retry_at)
        workflow_state.count_in(state, run, seconds, project.config)
        runs.put(state, run)
        if workflow.concurrency.overlap == "latest":
            return replacing.give_way(state, run)
        return run

    return transact(project.repo, f"{status}: {taken.workflow} {taken.id}", change)


def end(
    project: Project,
    taken: Run,
    workflow: Workflow | None,
    journal: Journal,
    outcome: Outcome,
    seconds: float,
    skip_code: SkipCode | None,
) -> Run:
    """`workflow` is None if its file could not be read."""
    status = outcome.status
    results = {key: closed(progress) for key, progress in journal.tasks.items()}
    auto_mute = workflow is not None and workflow.auto_mute

    def change(state: State) -> tuple[Run, bool]:
        run = runs.get(state, taken.id)
        total = round(run.seconds + seconds, 3)
        run = replace(run, status=status, reason=outcome.reason, skip_code=skip_code, tasks=results, seconds=total)
        run = replace(run, blamed=outcome.blamed)
        muted = workflow_state.note_result(state, run, auto_mute)
        return create_run.conclude(state, project, run, seconds), muted

    run, muted = transact(project.repo, f"{status}: {taken.workflow} {taken.id}", change)
    checkouts.release(project, run)
    alerts.tell_of_end(project, run, workflow.on_error.notify if workflow else None)
    if muted:
        _announce_muted(project, run.workflow)
    return run


def closed(progress: Progress) -> Progress:
    """A task's progress once its run has ended."""
    if progress.status.over:
        return progress
    if progress.status == Status.PENDING:
        return replace(progress, status=Status.SKIPPED)
    return replace(progress, status=Status.CANCELLED, reason="the run ended first")


def _cancel_children(state: State, run_id: str, why: str) -> None:
    for child in runs.get(state, run_id).children:
        runs.ask_to_cancel(state, child, f"the {why} of run {run_id}, which called it")


def _announce_muted(project: Project, name: str) -> None:
    reason = workflow_state.get(State(project.repo), name).muted
    news = f"{name} is muted, since {reason}. It is tried once an hour, and a success or `ua workflow unmute {shlex.quote(name)}` ends that"
    log.warning(news)
    notify(project, news)
