"""The tasks under `finally`. They run one after another, and none is kept from it by another's failure."""

import re
from dataclasses import replace

from runner.workflows.definition.graph import Graph
from runner.workflows.definition.model import Task
from runner.workflows.run.execute_task import TaskExecutor
from runner.workflows.store.folder import Journal
from runner.workflows.store.runs import Outcome, Progress, Status
from runner.workflows.tasks.scope import RunFacts


def make_due(graph: Graph, journal: Journal) -> None:
    """Unlike other tasks, they are repeated at the end of a retry."""
    for key in list(journal.tasks):
        if re.split(r"[>\[.]", key)[0] in graph.finals:
            journal.note(key, Progress(attempts=journal[key].attempts))


def execute(graph: Graph, journal: Journal, executor: TaskExecutor, facts: RunFacts, outcome: Outcome) -> Outcome:
    """Returns how the run ends, which is no success if one of them fails."""
    for key in graph.finals:
        task = graph.workflow.by_id[key]
        lacking = _lacking_outputs(graph, journal, task)
        if lacking:
            journal.note(key, Progress(Status.SKIPPED, f"it reads the output of {lacking[0]}, which did not succeed"))
        result = executor.run(task, key, replace(facts, status=outcome.status.value))
        if result.status == Status.WAITING:
            reason = f"it would wait {result.reason}, which no task under finally may"
            result = journal.note(key, replace(result, status=Status.FAILED, reason=reason))
        if result.status == Status.FAILED:
            outcome = _with_failure(outcome, key, result.reason)
    return outcome


def _lacking_outputs(graph: Graph, journal: Journal, task: Task) -> list[str]:
    """`rm -r {{tasks.make.output}}/cache` must not run with an empty text."""
    needs = [need for need in graph.outputs_needed_by(task) if need not in graph.decides_on(task)]
    return [need for need in needs if journal[need].status != Status.SUCCESS]


def _with_failure(outcome: Outcome, key: str, reason: str) -> Outcome:
    failure = f"{key}: {reason}"
    if outcome.status == Status.SUCCESS:
        return Outcome(Status.FAILED, failure, key)
    return replace(outcome, reason=f"{outcome.reason}; then {failure}")
