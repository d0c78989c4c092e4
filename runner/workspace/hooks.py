"""The user's git hooks, found in the user's repository and run in a private checkout.

A private checkout lacks hooks that live in ignored folders, as husky's do. And hooks may stash or rewrite
files, so they must not run in the user's own checkout.
"""

import os
import re
import shlex
from functools import cache
from pathlib import Path

from runner.core.errors import SetupError
from runner.core.git.repo import Repo
from runner.core.process.launch import shell
from runner.core.project.config import Opening
from runner.core.project.project import Project
from runner.workspace.access import Role
from runner.workspace.sandbox import hosts
from runner.workspace.steps import Program, Steps
from runner.workspace.transcript import Step

# pre-commit and lefthook write into a hook the path of the copy of themselves that installed it.
_TOOL_FOLDERS = (".venv", "venv", "node_modules")
_REPOSITORY = re.compile(r"^[ -]*repo:.*", re.MULTILINE)
_NOT_THERE = re.compile("No such file|not found|Permission denied|Cannot find|ENOENT|EACCES")


@cache
def _folder(repo: Repo) -> Path:
    return Path(repo.git("rev-parse", "--path-format=absolute", "--git-path", "hooks"))


def _configured(repo: Repo, event: str) -> list[str]:
    """The commands that git's configuration gives for `event`, in git's order."""
    names: list[str] = []
    for key, value in repo.all_settings:
        if key.startswith("hook.") and key.endswith(".event"):
            name = key.removesuffix(".event")
            if value in ("", event) and name in names:
                names.remove(name)
            if value == event:
                names.append(name)
    enabled = [name for name in names if repo.enabled(f"{name}.enabled", default=True)]
    return [repo.settings[f"{name}.command"] for name in enabled if f"{name}.command" in repo.settings]


def _commands(repo: Repo, event: str) -> list[str]:
    if not repo.enabled(f"hook.{event}.enabled", default=True):
        return []
    commands = _configured(repo, event)
    if os.access(_folder(repo) / event, os.X_OK):
        commands.append(shlex.quote(str(_folder(repo) / event)))
    return commands


def has_hook(repo: Repo, event: str) -> bool:
    return bool(_commands(repo, event))


def run_hooks(steps: Steps, event: str, *arguments: str) -> Step | None:
    """Returns the step of the first hook that refused."""
    repo = steps.project.repo
    for command in _commands(repo, event):
        argv = shell(command)
        if arguments:
            argv = [*shell(f'{command} "$@"'), event, *arguments]
        timeout = steps.project.config.gate_timeout
        step = steps.run(
            Program(
                event,
                Role.GATE,
                argv,
                timeout,
                command,
                extra=_opening(repo, event, command) + _hooks_repositories(steps.project),
            )
        )
        steps.transcript.check_stop()
        if not step.exit.ok:
            _require_not_shut_out(steps, step)
            return step
    return None


def _require_not_shut_out(steps: Steps, step: Step) -> None:
    """No change can fix a hook that needs a hidden file."""
    root = f"{steps.project.repo.root}/"
    lines = [line for line in step.output.splitlines() if root in line and _NOT_THERE.search(line)]
    if steps.is_confined and lines:
        hint = "list that path under sandbox.gate.read in .ua/config.yaml; this counts against no item"
        raise SetupError(f"the {step.name} hook needs a file in your checkout, which the sandbox hides", hint, lines[0])


def _opening(repo: Repo, event: str, command: str) -> Opening:
    """What a hook needs of the person's checkout."""
    folder = _folder(repo)
    paths = [folder, folder / event, *(repo.root / name for name in _TOOL_FOLDERS)]
    if folder.name == "_":  # husky's own hooks call the user's, one folder up
        paths.append(folder.parent)
    if repo.root in paths:  # core.hooksPath is the checkout itself
        paths.remove(repo.root)
    paths += [Path(word) for word in command.split() if word.startswith(f"{repo.root}/")]
    return Opening(read=tuple(map(str, paths)))


def _hooks_repositories(project: Project) -> Opening:
    """pre-commit clones them. Its file is protected, so no agent chooses these hosts."""
    settings = (project.definition(".pre-commit-config.yaml") or b"").decode(errors="replace")
    return Opening(network=tuple(hosts.named_in("\n".join(_REPOSITORY.findall(settings)))))
