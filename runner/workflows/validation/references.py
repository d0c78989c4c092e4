"""Whether the names in a template or a condition lead anywhere."""

import re

from runner.core.errors import SetupError
from runner.core.formats import github_habits
from runner.core.formats.text import suggest
from runner.workflows.definition import conditions, dates
from runner.workflows.definition.model import braced
from runner.workflows.store.runs import Status
from runner.workflows.validation.checked_file import CheckedFile

_BUILT_IN = re.compile(r"(env|secrets|event|case\.fields|case\.documents)\.\S.*|event|case\.fields|date")
_FIXED = ("run.id", "run.status", "case.key", "case.pipeline", "case.stage", "case.context", "case.feedback")
FALLBACK_NAMES = ("item", "error")  # what a fallback may read, and so a variable too
_FINAL_STATUSES = [status.value for status in Status if status.over]
_GITHUB_TEMPLATE = re.compile(r"\$\{\{(\s|secrets\.|env\.)")  # in prose, ${{price}} is an amount


def require_known(checked: CheckedFile, name: str, local_names: tuple[str, ...]) -> None:
    declared = [*checked.workflow.inputs, *checked.workflow.variables, *local_names]
    if name in declared or name in _FIXED or _BUILT_IN.fullmatch(name):
        return
    space, _, rest = name.partition(".")
    if space == "date":
        cause = dates.fault(rest)
        if cause:
            raise SetupError(f"{braced(name)}: {cause}", "use PHP's letters, as in {{date.Y-m-d H:i:s}}")
    elif space == "tasks":
        _require_task_result(checked, name, rest)
    elif space not in declared:
        meant = rest if rest in declared else name
        hint = 'declare it under variables or inputs; for plain text write quotes, and for two braces {{"{{"}}'
        hint = github_habits.for_reference(name) or suggest(meant, [*declared, *_FIXED], hint)
        raise SetupError(f"{braced(name)} is unknown", hint)


def _require_task_result(checked: CheckedFile, name: str, rest: str) -> None:
    task_id, _, part = rest.partition(".")
    if task_id not in checked.workflow.by_id:
        raise SetupError(f"{braced(name)} names no task", checked.nearest(task_id))
    if not re.fullmatch(r"output(\..+)?|output_file|status", part):
        output = braced(f"tasks.{task_id}.output")
        raise SetupError(f"{braced(name)} is unknown", f"write {output}, output_file or status")


def require_no_own_env(checked: CheckedFile, references: list[str]) -> None:
    for reference in checked.graph.expand(references):
        space, _, name = reference.partition(".")
        if space == "env" and name in checked.workflow.env:
            cause = f"{braced(reference)} reads ua's own environment, and not the workflow's `env`"
            raise SetupError(cause, f'write "${name}" in a command, or move the value to `variables`')


def require_final_statuses(condition: str, status_pattern: str) -> None:
    """A name that matches the pattern may be compared only with a status that something can end in."""
    for name, text in conditions.tested_for(condition):
        if re.fullmatch(status_pattern, name) and text not in _FINAL_STATUSES:
            hint = suggest(text, _FINAL_STATUSES, f"it is one of {', '.join(_FINAL_STATUSES)}")
            raise SetupError(f"{name} is never {text!r}", hint)


def require_no_stray_dollar(text: str, is_command: bool = False) -> None:
    if _GITHUB_TEMPLATE.search(text) or (is_command and re.search(r"(?<!\\)\$\{\{", text)):
        hint = 'ua has {{name}} where GitHub has ${{ name }}; for a dollar sign, write {{"$"}}{{name}}'
        raise SetupError("the $ of ${{…}} would stay in the value", hint)
