"""Running another workflow. If that has to wait for a person, so does this task, which is tried again afterwards."""

import json
import re
import threading

from runner.core.formats import templates
from runner.core.formats.clock import span
from runner.core.git.state import State, digest, transact
from runner.workflows.lifecycle import calling
from runner.workflows.lifecycle.calling import Call
from runner.workflows.loading import catalog
from runner.workflows.store import runs
from runner.workflows.store.folder import RunFolder
from runner.workflows.store.runs import Run, Status
from runner.workflows.tasks.attempt import Attempt, AttemptResult, failed
from runner.workflows.tasks.scope import MAX_VALUE

_QUOTED_BYTES = 4096
_INNER = re.compile(r"[>\[.]")  # in the key of a fallback, an element or a branch


def perform(attempt: Attempt) -> AttemptResult:
    called = _fire(attempt)
    attempt.say(f"{called.workflow} is run {called.id}")
    run = _see_through(attempt, called)
    if not run.status.over:
        return AttemptResult(Status.WAITING, f"for run {run.id} of {run.workflow}")
    folder = RunFolder(attempt.context.project.repo, run.id)
    if run.status == Status.SUCCESS:
        attempt.out(_outputs(folder, run).encode(errors="replace"))
        return AttemptResult()
    if run.failed_task:
        attempt.err(folder.log(run.failed_task, _QUOTED_BYTES).encode(errors="replace"))
    reason = f"run {run.id} of {run.workflow} ended as {run.status}: {run.reason}"
    return failed(reason, permanent=run.status == Status.CANCELLED)


def _fire(attempt: Attempt) -> Run:
    """One try of the task has one run, also across a kill or a wait."""
    project = attempt.context.project
    job = attempt.job
    caller = runs.get(State(project.repo), job.facts.run_id)
    source = calling.definitions_for(project, caller)
    called = Call(
        caller=caller.id,
        workflow_file=catalog.load(source)[attempt.task.workflow],
        given={name: templates.render(value, attempt.scope) for name, value in attempt.task.inputs.items()},
        key=digest(caller.id, job.key, caller.turn, job.failures),
    )
    return transact(project.repo, f"call {attempt.task.workflow}", lambda state: calling.call(state, source, called))


def _see_through(attempt: Attempt, called: Run) -> Run:
    """It has no time limit but the one that the task sets, since its own tasks have theirs."""
    context = attempt.context
    repo = context.project.repo
    assert context.advance

    def cancel() -> None:
        why = f"the timeout of {attempt.job.key}, after {span(attempt.timeout)}"
        transact(repo, f"cancel {called.id}", lambda state: runs.ask_to_cancel(state, called.id, why))

    timer = threading.Timer(attempt.timeout, cancel)
    if attempt.task.timeout:
        timer.start()
    try:
        return calling.see_through(
            context.project, called.id, context.advance, context.stop, until=lambda run: _rests(attempt, run)
        )
    finally:
        timer.cancel()


def _rests(attempt: Attempt, run: Run) -> bool:
    return calling.rests(State(attempt.context.project.repo), run)


def _outputs(folder: RunFolder, run: Run) -> str:
    """An object with each task's, and null for one that is over its share of the limit."""
    succeeded = {
        key: task for key, task in run.tasks.items() if task.status == Status.SUCCESS and not _INNER.search(key)
    }
    outputs = {}
    for key, task in succeeded.items():
        folder.require_output(key, task)
        text, is_whole = folder.output(task.stand_in or key, MAX_VALUE // len(succeeded))
        outputs[key] = text if is_whole else None
    return json.dumps(outputs, ensure_ascii=False)
