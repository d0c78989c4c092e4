"""What only the other files can tell of a workflow's `type: workflow` tasks."""

from collections.abc import Iterator

from runner.core.errors import SetupError
from runner.core.formats.text import suggest
from runner.workflows.definition import inputs
from runner.workflows.definition.model import Task, Workflow
from runner.workflows.loading.catalog import Catalog, WorkflowFile


def faults(catalog: Catalog, workflow_file: WorkflowFile) -> Iterator[SetupError]:
    path = workflow_file.source.path
    for task in _calls(workflow_file.workflow):
        called = catalog.get(task.workflow)
        if not called:
            hint = suggest(task.workflow, catalog.workflows, "see `ua workflow list`")
            yield SetupError(f"{path}: it calls {task.workflow!r}, which is no workflow, or an invalid one", hint)
            continue
        workflow = called.workflow
        takes = [*workflow.inputs, *workflow.variables]
        for name in task.inputs:
            if name not in takes:
                yield SetupError(
                    f"{path}: {workflow.name} takes no input {name!r}", suggest(name, takes, "take it out")
                )
        for name in inputs.lacking(workflow):
            if name not in task.inputs:
                yield SetupError(f"{path}: {workflow.name} needs the input {name}", "add it under the task's `inputs`")
        if workflow_file.name in reached_from(catalog, called):
            yield SetupError(f"{path}: through {workflow.name}, it would wait for itself", "take one of the calls out")


def _calls(workflow: Workflow) -> list[Task]:
    return [task for task in workflow.all_tasks if task.type == "workflow"]


def reached_from(catalog: Catalog, first: WorkflowFile) -> set[str]:
    reached = {first.name}
    waiting = [first]
    while waiting:
        for task in _calls(waiting.pop().workflow):
            called = catalog.get(task.workflow)
            if called and called.name not in reached:
                reached.add(called.name)
                waiting.append(called)
    return reached
