"""A run's clean-up: its rollbacks, and then the tasks under `finally`.

They run one after another, and none is kept from it by another's failure.
"""

from dataclasses import replace

from runner.workflows.definition.graph import Graph
from runner.workflows.definition.model import Task, top_of
from runner.workflows.run.execute_task import TaskExecutor
from runner.workflows.store.folder import Journal
from runner.workflows.store.runs import Outcome, Progress, Status
from runner.workflows.tasks.scope import RunFacts


def make_due(graph: Graph, journal: Journal) -> None:
    """Unlike other tasks, they are repeated at the end of a retry."""
    for key in list(journal.tasks):
        if top_of(key) in (*graph.finals, *graph.rollbacks.values()):
            journal.note(key, Progress(attempts=journal[key].attempts))


def execute(graph: Graph, journal: Journal, executor: TaskExecutor, facts: RunFacts, outcome: Outcome) -> Outcome:
    """Returns how the run ends, which is no success if one of them fails."""
    undone = [] if outcome.status == Status.SUCCESS else _to_undo(graph, journal)
    _mark_for_the_retry(graph, journal, undone)
    for key in [*(graph.rollbacks[task_id] for task_id in undone), *graph.finals]:
        task = graph.workflow.by_id[key]
        lacking = _lacking_outputs(graph, journal, task)
        if lacking:
            journal.note(key, Progress(Status.SKIPPED, f"it reads the output of {lacking[0]}, which did not succeed"))
        result = executor.run(task, key, replace(facts, status=outcome.status.value))
        if result.status == Status.WAITING:
            reason = f"it would wait {result.reason}, which no clean-up may"
            result = journal.note(key, replace(result, status=Status.FAILED, reason=reason))
        if result.status == Status.FAILED:
            outcome = _with_failure(outcome, key, result.reason)
        elif task.undoes:
            done = (
                "was rolled back" if result.status == Status.SUCCESS else f"was not rolled back, since {result.reason}"
            )
            outcome = replace(outcome, reason=f"{outcome.reason}; {task.undoes} {done}")
    return outcome


def _to_undo(graph: Graph, journal: Journal) -> list[str]:
    """Those with a rollback that have started, in this try or an earlier one. The last comes first."""
    in_order = [task_id for layer in graph.layers for task_id in layer if task_id in graph.rollbacks]
    started = {top_of(key) for key, progress in journal.tasks.items() if progress.attempts}
    return [task_id for task_id in reversed(in_order) if task_id in started]


def _mark_for_the_retry(graph: Graph, journal: Journal, undone: list[str]) -> None:
    """A task that passed a check of what is now undone has to do so again."""
    due_again = {other for task_id in undone for other in graph.built_on(task_id)}
    for key, progress in list(journal.tasks.items()):
        if top_of(key) in due_again:
            journal.note(key, replace(progress, is_undone=True))


def _lacking_outputs(graph: Graph, journal: Journal, task: Task) -> list[str]:
    """`rm -r {{tasks.make.output}}/cache` must not run with an empty text."""
    needs = [need for need in graph.outputs_needed_by(task) if need not in graph.decides_on(task)]
    return [need for need in needs if journal[need].status != Status.SUCCESS]


def _with_failure(outcome: Outcome, key: str, reason: str) -> Outcome:
    failure = f"{key}: {reason}"
    if outcome.status == Status.SUCCESS:
        return Outcome(Status.FAILED, failure, key)
    return replace(outcome, reason=f"{outcome.reason}; then {failure}")
