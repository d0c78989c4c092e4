"""Whether the variables, and the tasks, can be put in an order."""

from graphlib import CycleError, TopologicalSorter

from runner.core.errors import SetupError
from runner.core.formats.text import suggest
from runner.workflows.definition import conditions
from runner.workflows.definition.graph import variable_of
from runner.workflows.definition.model import references_within
from runner.workflows.validation.checked_file import CheckedFile


def check_variable_order(checked: CheckedFile) -> None:
    variables = checked.workflow.variables
    reads = {}
    for name, value in variables.items():
        reads[name] = [variable_of(reference, variables) for reference in references_within(value)]
    cycle = _cycle(reads)
    if cycle:
        checked.fault(("variables", cycle[0]), f"variables read each other: {' -> '.join(cycle)}", "break the circle")


def check_task_order(checked: CheckedFile) -> None:
    cycle = _cycle(checked.graph.needs)
    if cycle:
        hint = "take one out of its depends_on; reading a task's output is a dependency too"
        checked.fault(checked.places[cycle[0]], f"tasks depend on each other: {' -> '.join(cycle)}", hint)
    for task_id, needs in checked.graph.needs.items():
        for fallback in checked.graph.fallbacks.intersection(needs):
            hint = "depend on the task that it stands in for, which takes its output"
            checked.fault(checked.places[task_id], f"{task_id} needs {fallback}, which runs only as a fallback", hint)
    if not checked.graph.needs:
        cause = "every task is a fallback or under finally, so none would run"
        checked.fault(("tasks",), cause, "add one that is not")


def check_finally(checked: CheckedFile) -> None:
    final_ids = checked.workflow.final_ids
    for index, task_id in enumerate(final_ids):
        with checked.at("finally", index):
            _require_fit_to_be_final(checked, task_id, earlier=final_ids[:index])
    for task_id, needs in checked.graph.needs.items():
        place = checked.places[task_id]
        for final_id in set(final_ids).intersection(needs):
            checked.fault(place, f"{task_id} needs {final_id}, which runs last", "move it under finally too")
        if any("run.status" in checked.graph.reads(task) for task in checked.workflow.by_id[task_id].family):
            checked.fault(place, "{{run.status}} is known only under finally", f"write finally: [{task_id}]")


def check_rollbacks(checked: CheckedFile) -> None:
    graph = checked.graph
    for task_id, rollback_id in graph.rollbacks.items():
        place = checked.places[rollback_id]
        rollback = checked.workflow.by_id[rollback_id]
        if task_id not in graph.needs:
            checked.fault(place, "a fallback, or a task under finally, has no rollback", "take it out")
        if any(inner.type == "approval" or inner.wait or inner.depends_on for inner in rollback.family):
            checked.fault(place, "a rollback runs at once, and waits for nothing", "take out what it would wait for")
        if set(graph.needs_of(rollback)) - graph.needs.keys():
            checked.fault(place, "it reads a task that does not run before it", "read only those under `tasks`")


def check_no_clean_up_by_condition(checked: CheckedFile) -> None:
    """A failure stops the run, so such a task would never run when it is meant to."""
    if checked.workflow.on_error.strategy == "continue":
        return
    for task_id in checked.graph.needs:
        condition = checked.workflow.by_id[task_id].when
        with checked.at(*checked.places[task_id], "if"):
            status = conditions.asks_for_trouble(condition) if condition else ""
            if status:
                raise SetupError(
                    f"`if` is only a condition, and a failure ends the run before {task_id}", _instead(status)
                )


def _instead(status: str) -> str:
    watched = status.split(".")[1]
    return (
        f"to undo a task, write it on that task as `rollback: {{command: …}}`; to run it at any end, move it under "
        f"`finally`, where this `if` works; for a skipped {watched}, write {status} == 'skipped'"
    )


def _require_fit_to_be_final(checked: CheckedFile, task_id: str, earlier: tuple[str, ...]) -> None:
    task = checked.workflow.by_id.get(task_id)
    if not task:
        hint = suggest(task_id, checked.workflow.by_id, "write a task's id, or a task, as in {command: make clean}")
        raise SetupError(f"finally names {task_id!r}, which is no task", hint)
    if task_id in earlier:
        raise SetupError(f"finally names {task_id} twice", "take one out")
    if task_id in checked.graph.fallbacks:
        raise SetupError(f"{task_id} is both a fallback and under finally", "make it two tasks")
    for inner in task.family:
        if inner.depends_on:
            hint = f"take depends_on out, or write if: tasks.{inner.depends_on[0]}.status == 'success'"
            raise SetupError(f"{task_id} is under finally, so it runs whatever became of the others", hint)
        if inner.type == "approval" or inner.wait:
            raise SetupError(f"{task_id} would wait, which no task under finally may", "move it under tasks")
    for need in checked.graph.needs_of(task):
        if need not in checked.graph.needs and need not in earlier:
            raise SetupError(f"{task_id} reads {need}, which does not run before it", "change their order")


def _cycle(needs: dict[str, list[str]]) -> list[str]:
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []
