"""What a `local` or a `remote` task starts: its arguments, and the variables that hold its values."""

import shutil
from dataclasses import dataclass

from runner.core.formats import templates
from runner.core.process.shell.strict import BASH
from runner.core.project.config import Config
from runner.workflows import splice
from runner.workflows.definition.graph import variable_of
from runner.workflows.definition.model import Task
from runner.workflows.splice import home
from runner.workflows.splice.interpreter import Interpreter, interpreter_of
from runner.workflows.splice.rules import RUN_AS_CODE, Rule
from runner.workflows.tasks.scope import Scope
from runner.workflows.tasks.stopping import stopping_at_failure

# On one line, so that messages give the script's own line numbers. The second, for programs, needs PowerShell 7.4.
_POWERSHELL_START = "$ErrorActionPreference = 'Stop'; $PSNativeCommandUseErrorActionPreference = $true; "
_POWERSHELL_END = "\nif (Test-Path -LiteralPath variable:\\LASTEXITCODE) { exit $LASTEXITCODE }"
_BASH_OR_SH = 'if command -v bash >/dev/null; then exec bash --norc -c "$1"; else exec sh -c "$2"; fi'
_FROM_A_FILE = """file=$(mktemp) && trap 'rm -f "$file"' EXIT && printf %s "$1" >"$file" && shift && "$@" "$file" """


@dataclass(frozen=True)
class CommandLine:
    """In both, `home.MARK` stands for the home folder."""

    argv: list[str]
    env: dict[str, str]


def build(task: Task, config: Config, scope: Scope) -> CommandLine:
    interpreter = interpreter_of(task, config)
    plan = splice.plan(task.command, interpreter)
    plan.require_own_code(scope.sources)
    values = plan.values(scope, scope.foreign)
    for slot, name in zip(plan.slots, values, strict=True):
        if _may_name_home(slot, values[name], scope):
            values[name] = home.marked(values[name])
    env = {name: _variable(name, template or "", scope) for name, template in task.env.items()}
    if isinstance(task.command, str):
        return CommandLine(
            arguments_for(_here(interpreter) if task.type == "local" else interpreter, plan.script), env | values
        )
    arguments = [home.marked(argument) for argument in task.command]
    return CommandLine(splice.arguments(arguments, values), env)


def _here(interpreter: Interpreter) -> Interpreter:
    return interpreter if interpreter.program else Interpreter("bash" if shutil.which("bash") else "sh")


def arguments_for(interpreter: Interpreter, script: str) -> list[str]:
    """A shell's script stops at its first failing line."""
    if not interpreter.program:
        scripts = [arguments_for(Interpreter(name), script) for name in ("bash", "sh")]
        return ["sh", "-c", _BASH_OR_SH, "sh", *(arguments[-1] for arguments in scripts)]
    start = ["/bin/sh" if interpreter.program == "sh" else home.marked(interpreter.program), *interpreter.options]
    if not interpreter.is_shell:
        return ["/bin/sh", "-c", _FROM_A_FILE, "sh", script, *start]
    if interpreter.is_powershell:
        return [*start, "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL_START + script + _POWERSHELL_END]
    if interpreter.name != "bash":
        return [*start, "-c", stopping_at_failure(script, None)]
    if "pipefail" in script:  # it has its own ideas
        return [start[0], "--norc", *start[1:], "-c", "set -o pipefail; " + stopping_at_failure(script, None)]
    return [start[0], "--norc", *start[1:], "-c", stopping_at_failure(script, BASH)]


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
