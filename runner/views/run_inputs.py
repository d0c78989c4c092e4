"""The values that a run was given, and those that a new one would use."""

from dataclasses import dataclass
from typing import Any

from runner.core.errors import SetupError
from runner.core.formats import templates
from runner.core.formats.text import printable
from runner.core.process.output import hidden
from runner.core.project.project import Project
from runner.views.runs import placeholder, preview_scope
from runner.workflows.definition import inputs
from runner.workflows.definition.model import Input, Workflow, references_within
from runner.workflows.lifecycle import create_run, stored_inputs
from runner.workflows.lifecycle.revision import revision_of
from runner.workflows.loading.catalog import WorkflowFile
from runner.workflows.store.runs import Run


@dataclass(frozen=True)
class Setting:
    """An input or a variable, and what it is unless a person sets it."""

    name: str
    rules: Input
    is_input: bool
    is_required: bool
    value: str = ""
    computed: str = ""  # in place of `value` where the run works it out: as much of it as is known before


@dataclass(frozen=True)
class UsedInput:
    name: str
    value: Any
    was_given: bool


def settings(project: Project, workflow_file: WorkflowFile) -> list[Setting]:
    workflow = workflow_file.workflow
    lacking = inputs.lacking(workflow)
    scope = preview_scope(project, workflow, given={name: placeholder(name) for name in workflow.inputs})
    found = []
    for name in dict.fromkeys([*workflow.inputs, *workflow.variables]):
        rules = workflow.inputs.get(name, Input())
        value = ""
        computed = ""
        if references_within(workflow.variables.get(name)):
            known = templates.render(workflow.variables[name], scope)
            computed = templates.as_text(hidden(known, _secrets_at_hand(project, workflow_file)))
        else:
            value = as_field(name, rules, _default(workflow, name))
        found.append(Setting(name, rules, name in workflow.inputs, name in lacking, value, computed))
    return found


def as_field(name: str, rules: Input, value: Any) -> str:
    """The text that a form shows: `true` for a boolean that was written `yes`."""
    if value is None:
        return ""
    try:
        value = inputs.typed(name, rules, value)
    except SetupError:
        return ""
    return printable(templates.as_text(value))


def _default(workflow: Workflow, name: str) -> Any:
    if name in workflow.variables:
        return workflow.variables[name]
    return workflow.inputs[name].default


def _secrets_at_hand(project: Project, workflow_file: WorkflowFile) -> list[str]:
    return list(create_run.secrets_of(project, workflow_file).at_hand().values())


def of_run(run: Run, workflow: Workflow | None) -> list[UsedInput]:
    """As they are recorded, which is with no secret and no value from a payload."""
    used = [UsedInput(name, value, was_given=True) for name, value in run.inputs.items()]
    if workflow and not refusal(run, workflow):
        defaults = [name for name in workflow.inputs if name not in run.inputs]
        used += [UsedInput(name, _default(workflow, name), was_given=False) for name in defaults]
    return used


def refusal(run: Run, workflow: Workflow) -> str:
    """Why the run never had its inputs, if it did not."""
    try:
        stored_inputs.require_accepted(run, workflow)
    except SetupError as error:
        return error.message
    return ""


def given_to(project: Project, run: Run) -> dict[str, Any]:
    return stored_inputs.load(project, run, revision_of(project, run).workflow)


def reusable(project: Project, workflow_file: WorkflowFile, run: Run) -> dict[str, Any]:
    """What a run was given, less each value that holds a secret."""
    given = given_to(project, run)
    if not run.payload:
        return given
    masks = create_run.masks(project, workflow_file)
    return {name: value for name, value in given.items() if hidden(value, masks) == value}
