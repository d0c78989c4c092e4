"""What must hold before any agent is paid."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from runner.core.errors import SetupError
from runner.core.process.launch import Command, run
from runner.core.process.shell.programs import commands, scripts
from runner.core.process.shell.strict import strict_argv
from runner.core.project.config import RECORD
from runner.core.project.project import Project
from runner.core.project.secrets import Secrets
from runner.loop.round import prompt
from runner.workspace.access import Limits, Role
from runner.workspace.sandbox import choose

# After one of these, the rest of a line may find programs that cannot be found from here.
_SETS_THE_SCENE = {"cd", "pushd", ".", "source", "export", "eval", "exec", "command"}
_DECIDES_AS_IT_RUNS = re.compile(r"[$`]|PATH=|\|\||\(\)|\b(if|while|until|case)\s")


def check_definitions(project: Project) -> None:
    project.config.require_gate()
    project.config.require_agent()
    prompt.template(project)


def check_branch_names(project: Project, refs: Iterable[str], remote: str = "") -> None:
    """Git cannot have both a branch `qa` and a branch `qa/stable`."""
    branches = project.config.branches
    for other in (ref.removeprefix("refs/heads/") for ref in refs):
        for own in (branches.stable, branches.probe, RECORD, "ua/state"):
            if own.startswith(f"{other}/") or other.startswith(f"{own}/"):
                where = f" on {remote}" if remote else ""
                hint = (
                    f"rename it{where}" if remote else f"rename it: git branch -m {other} {other.replace('/', '-')}-old"
                )
                if own in (branches.stable, branches.probe):
                    hint += "; or name other branches under `branches` in .ua/config.yaml"
                raise SetupError(f"the branch {other}{where} keeps git from making {own}", hint)


def check_programs(project: Project, commit: str) -> None:
    config = project.config
    choose.backend(config.sandbox.enabled)
    check_agents(project, commit)
    check_installed(project, commit, Role.SETUP, config.setup)
    check_installed(project, commit, Role.GATE, config.gate)


def check_agents(project: Project, commit: str) -> None:
    config = project.config
    config.require_agent()
    for agent in {*config.agent, *config.reviewer}:
        check_installed(project, commit, Role.AGENT, agent.line)


def check_installed(project: Project, commit: str, role: Role, script: str) -> None:
    """Refuse a script that cannot start in a checkout of `commit`."""
    if _DECIDES_AS_IT_RUNS.search(script):
        return
    may_be_made = role != Role.SETUP and bool(project.config.setup)
    for words in commands(script):
        program = words[0].text
        if program in _SETS_THE_SCENE:
            return
        for path in scripts(words):
            if not may_be_made or (role == Role.AGENT and was_forgotten(project, path)):
                _require_committed(project, commit, role, path)
        may_be_made = True  # by this command, for the next
        is_relative = "/" in program and not program.startswith(("/", "~"))
        if not is_relative:
            _require_program(project, role, program)


def was_forgotten(project: Project, path: str) -> bool:
    """It lies untracked among the person's tracked files, unlike what `setup` installs."""
    untracked = project.repo.git.paths("ls-files", "-z", "--others", "--directory", "--exclude-standard")
    return path in untracked


def _require_committed(project: Project, commit: str, role: Role, path: str) -> None:
    if project.repo.objects.id(f"{commit}:{path}"):
        return
    if not (project.repo.root / path).exists():
        raise SetupError(f"the {role} needs {path}, which is not in the repository", _how_to_fix(role))
    hint = f"the loop works in clean checkouts, so commit it to {project.config.branches.base}"
    if project.remote:
        hint += " and push"
    raise SetupError(f"the {role} needs {path}, which is not committed", hint)


def _how_to_fix(role: Role) -> str:
    return f"install it, or fix `{role}` in .ua/config.yaml"


def _require_program(project: Project, role: Role, program: str) -> None:
    if program.startswith("~/"):
        program = str(Path(program).expanduser())
    limits = Limits(project, Secrets.of(project), role)
    if found := shutil.which(program, path=limits.unconfined_env.get("PATH")):
        if choose.backend(project.config.sandbox.enabled) and limits.hides(Path(found)):
            hint = f"commit it and call it by a relative path, or list it under sandbox.{role}.read"
            raise SetupError(f"the sandbox hides the {role}'s program, {found}", hint)
        return
    if found := shutil.which(program):
        raise SetupError(
            f"the {role}'s program {program!r} is only in your checkout, at {found}",
            "from there it would test your files, and not the change. Have `setup` install it, and call that copy",
        )
    builtin = Command([*strict_argv('command -v "$1"'), program], Path("/"), 10)
    if "/" in program or not run(builtin, len, len).ok:
        raise SetupError(f"the {role}'s program {program!r} is not installed, or not on PATH", _how_to_fix(role))
