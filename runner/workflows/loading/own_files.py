"""Finding the paths in a workflow's commands that a private checkout would lack, such as an ignored `data/`."""

import glob
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from runner.core.errors import SetupError
from runner.core.formats import templates
from runner.core.git.command import Git
from runner.core.git.repo import Repo
from runner.core.process.shell.lexer import Script
from runner.core.process.shell.syntax import EXPANSION, HOLE, SimpleCommand, Unreadable, Word
from runner.core.project.project import FOLDER, Project
from runner.workflows.checkout.rebuildable import BYPRODUCTS
from runner.workflows.definition.model import Task
from runner.workflows.loading.catalog import WorkflowFile

_TAKE_NO_PATH = ("echo", "printf", "tr")
_TAKE_A_PATTERN = ("grep", "egrep", "rg", "jq", "yq")  # in `grep .` and `jq .`, the dot is no folder
_DEFINITIONS = (f"{FOLDER}/", ".ua/")  # they are untracked while they are being written
_DEEPEST = 10  # variables that read variables

Values = Mapping[str, Any]


def require_none_named(project: Project, workflow_file: WorkflowFile, given: Values, commit: str = "") -> None:
    """A file that `commit` has is not missed, though the checkout may be too old to track it."""
    workflow = workflow_file.workflow
    defaults = {name: rules.default for name, rules in workflow.inputs.items() if rules.default is not None}
    values = {**defaults, **workflow.variables, **given}
    texts = [_filled(value or "", values) for value in workflow.env.values()]
    for task in workflow.tasks:
        texts += _texts_of(task, values)
    for path in dict.fromkeys(path for text in texts for path in _existing(project.repo.checkout, text)):
        lacking = _what_it_lacks(project.repo, path, commit)
        if lacking:
            cause = f"{workflow_file.source.path}: it names {path}, and its private checkout would lack {lacking}"
            hint = (
                "`git add` what belongs in git; or add `checkout: mine` to run it in your checkout, "
                "or `checkout: clean` for committed files alone"
            )
            raise SetupError(cause, hint)


def _texts_of(task: Task, values: Values) -> Iterator[str]:
    """All that may be a path from the top of the checkout. What is not known before the run is a wildcard."""
    if task.type in ("local", "subagent"):
        cwd = _filled(task.cwd, values)
        yield cwd
        words = [*_words(task, values), *(_filled(value or "", values) for value in task.env.values())]
        yield from (str(Path(cwd, word)) for word in words if word.strip("*/"))
    for key, inner in task.inline.items():
        for element in _elements(task, values) if key == "task" else ():
            yield from _texts_of(inner, {**values, "item": element})
        yield from _texts_of(inner, values)


def _elements(loop: Task, values: Values) -> list[Any]:
    with suppress(KeyError, SetupError):
        items = templates.render(loop.items, lambda name: templates.dig(values, name))
        if isinstance(items, list):
            return items
    return []


def _words(task: Task, values: Values) -> Iterator[str]:
    if not isinstance(task.command, str):
        commands = [SimpleCommand([Word(_filled(argument, values)) for argument in task.command])]
        fillings = {}
    else:
        parts = templates.split(task.command)
        try:
            script = Script(HOLE.join(parts[::2]))
        except Unreadable:  # it is for another shell
            yield from (word.strip("\"'") for word in _filled(task.command, values).split())
            return
        commands = script.commands
        fillings = {hole: _value(name, values) for hole, name in zip(script.holes, parts[1::2], strict=True)}
    for command in commands:
        for word in _path_words(command):
            text = word.text.removeprefix(f"{EXPANSION}/") if word.variables == {"PWD"} else word.text
            for hole in word.holes:
                text = text.replace(HOLE, fillings[hole], 1)
            text = text.replace(EXPANSION, "*").replace(HOLE, "*")
            if not text.startswith("*/") or word.text.startswith("*/"):  # else it is in a folder that is not known
                yield from (text, text.partition("=")[2], text.partition(":")[0])


def _path_words(command: SimpleCommand) -> Iterator[Word]:
    yield from (word for _, word in command.redirections)
    if not command.words or command.is_pattern:
        return
    program, *arguments = command.words
    if any(sign in program.text for sign in ("/", "=", HOLE)):
        yield program
    if program.text in _TAKE_A_PATTERN:
        operands = [word for word in arguments if not word.text.startswith("-")]
        if operands and operands[0].text == ".":
            arguments.remove(operands[0])
    if program.text not in _TAKE_NO_PATH:
        yield from arguments


def _filled(template: str, values: Values, depth: int = 0) -> str:
    return templates.fill(template, lambda name: _value(name, values, depth))


def _value(name: str, values: Values, depth: int = 0) -> str:
    with suppress(KeyError, SetupError):
        if depth < _DEEPEST:
            return _filled(templates.as_text(templates.dig(values, name)), values, depth + 1)
    return "*"


def _existing(root: Path, text: str) -> list[str]:
    if not text.strip("*/") or text.startswith(("/", "~")) or "\0" in text:
        return []
    pattern = os.path.normpath(text)
    if pattern.startswith("..") and not pattern.strip("./"):  # it mostly undoes a `cd`
        return []
    if os.path.lexists(root / pattern):
        return [pattern]
    return sorted(glob.glob(pattern, root_dir=root))  # noqa: PTH207


def _what_it_lacks(repo: Repo, path: str, commit: str) -> str:
    if path.startswith("../"):
        return "that, since it is outside the repository"
    links = [str(folder) for folder in Path(path).parents if (repo.checkout / folder).is_symlink()]
    git = Git(repo.checkout)
    for name in git.paths("ls-files", "--others", "-z", "--", f":(literal){links[-1] if links else path}"):
        if not set(name.split("/")).isdisjoint(BYPRODUCTS) or (path == "." and name.startswith(_DEFINITIONS)):
            continue
        if commit and "\n" not in name and repo.objects.id(f"{commit}:{name}"):
            continue
        if name == path:
            return "that file, which is ignored or untracked"
        return f"the ignored or untracked files there, such as {name}"
    return ""
