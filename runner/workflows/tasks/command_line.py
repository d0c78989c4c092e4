"""What a `local` or a `remote` task starts: its arguments, and the variables that hold its values."""

from dataclasses import dataclass

from runner.core.formats import templates
from runner.workflows import splice
from runner.workflows.definition.graph import variable_of
from runner.workflows.definition.model import Task
from runner.workflows.splice import home
from runner.workflows.splice.rules import RUN_AS_CODE, Rule
from runner.workflows.tasks.scope import Scope
from runner.workflows.tasks.stopping import stopping_at_failure

# On one line, so that messages give the script's own line numbers. The second, for programs, needs PowerShell 7.4.
_POWERSHELL_START = "$ErrorActionPreference = 'Stop'; $PSNativeCommandUseErrorActionPreference = $true; "
_POWERSHELL_END = "\nif (Test-Path -LiteralPath variable:\\LASTEXITCODE) { exit $LASTEXITCODE }"


@dataclass(frozen=True)
class CommandLine:
    """In both, `home.MARK` stands for the home folder."""

    argv: list[str]
    env: dict[str, str]


def build(task: Task, shell: str, scope: Scope) -> CommandLine:
    plan = splice.plan(task.command, shell)
    plan.require_own_code(scope.sources)
    values = plan.values(scope, scope.foreign)
    for slot, name in zip(plan.slots, values, strict=True):
        if _may_name_home(slot, values[name], scope):
            values[name] = home.marked(values[name])
    env = {name: _variable(name, template or "", scope) for name, template in task.env.items()}
    if isinstance(task.command, str):
        return CommandLine(_shell_arguments(home.marked(shell), plan.script), env | values)
    arguments = [home.marked(argument) for argument in task.command]
    return CommandLine(splice.arguments(arguments, values), env)


def _shell_arguments(shell: str, script: str) -> list[str]:
    """The script stops at its first failing line."""
    if splice.is_powershell(shell):
        return [shell, "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL_START + script + _POWERSHELL_END]
    stopping = stopping_at_failure(script)
    if shell.endswith("bash"):
        return [shell, "-o", "pipefail", "-c", stopping]
    if shell == "sh":
        return ["/bin/sh", "-c", stopping]
    return [shell, "-c", stopping]


def _variable(name: str, template: str, scope: Scope) -> str:
    value = scope.fill(template)
    splice.require_passable(f"env {name}", value)
    if _starts_with_setting(template, scope):
        return home.marked(value)
    return value


def _may_name_home(slot: splice.Slot, value: str, scope: Scope) -> bool:
    if slot.reference == "item" and value == "~":  # in a list, it is as likely a character as a folder
        return False
    if slot.rules & RUN_AS_CODE:  # the shell that reads it expands it
        return False
    return Rule.PATH in slot.rules and _is_setting(slot.reference, scope)


def _is_setting(reference: str, scope: Scope) -> bool:
    """An input, a variable or a loop's element. An event's text and a task's output are data, and stay as they are."""
    facts = scope.facts
    variable = variable_of(reference, {*facts.inputs, *facts.variables})
    template = facts.variables.get(variable)
    if isinstance(template, str) and variable not in facts.given and variable not in facts.local:
        return _starts_with_setting(template, scope)
    is_declared = variable == "item" or variable in facts.inputs or variable in facts.variables
    return is_declared and not scope.foreign(reference)


def _starts_with_setting(template: str, scope: Scope) -> bool:
    """Or with text that is written in the file."""
    text, *rest = templates.split(template)
    if text or not rest:
        return True
    return _is_setting(rest[0], scope)
