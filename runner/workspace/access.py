"""What each step of a job may see: the sandbox's policy, its hosts, and the environment."""

import os
import re
import shlex
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from runner.core import files
from runner.core.process.shell.programs import commands
from runner.core.project.config import Opening
from runner.core.project.project import Project
from runner.core.project.secrets import MIN_LENGTH, Secrets
from runner.workspace import environment, places, registries, tools
from runner.workspace.sandbox.hosts import Hosts
from runner.workspace.sandbox.policy import ROOT, Access, Policy

_HOME_VARIABLE = re.compile(r"\$(?:HOME|\{HOME\})/")


class Role(StrEnum):
    """Its value is its key under `sandbox`. Hooks and an item's check count as the gate."""

    AGENT = "agent"
    SETUP = "setup"
    GATE = "gate"


@dataclass(frozen=True)
class Limits:
    project: Project
    secrets: Secrets
    role: Role
    extra: Opening = field(default_factory=Opening)  # beyond what the configuration opens

    @cached_property
    def opening(self) -> Opening:
        return self.project.config.sandbox.opening(self.role) + self.extra

    @cached_property
    def opened(self) -> list[Path]:
        return self.paths([*self.opening.read, *self.opening.write])

    @cached_property
    def withheld(self) -> list[str]:
        """The names of the variables that the sandbox keeps from this step."""
        allowed = environment.Allowed(self.opening.env, self.role == Role.AGENT, self.role == Role.SETUP)
        values = [value for value in self.secrets.at_hand().values() if len(value) >= MIN_LENGTH]
        return environment.withheld(allowed, self.secrets.variables, values)

    @cached_property
    def unconfined_env(self) -> dict[str, str]:
        return environment.without_paths_into(self.project.repo.worktrees, self.opened)

    @cached_property
    def confined_env(self) -> dict[str, str]:
        env = environment.without_cache_variables(self.unconfined_env)
        return {name: value for name, value in env.items() if name not in self.withheld}

    @cached_property
    def hosts(self) -> Hosts:
        return Hosts((*registries.reachable(), *self.opening.network))

    @cached_property
    def tools(self) -> list[str]:
        """All that it may read by default, besides the system's folders."""
        named = [path for file in self._named_files() for path in tools.of_file(file)]
        excludes = self.project.repo.settings.get("core.excludesfile")
        named += tools.of_file(files.expand_home(excludes)) if excludes else []
        known = map(places.real, filter(places.exists, (*places.TOOLS, *places.BROWSERS, *places.REGISTRY_FILES)))
        return [*tools.readable(self.confined_env), *registries.folders(), *known, *named]

    def policy(self) -> Policy:
        """All but the job's own folders. Of two rules for one path, the later counts."""
        repo = self.project.repo
        policy = Policy({ROOT: Access.HIDDEN})
        policy.set(Access.READ, tools.SYSTEM)
        policy.set(Access.HIDDEN, _shared_folders())
        if policy.access(Path.home().resolve()) > Access.HIDDEN:  # as /usr/home is
            policy.set(Access.HIDDEN, [Path.home()])
        private = [repo.home, *repo.worktrees, repo.common, repo.private]
        if not Path.home().is_relative_to(repo.home.parent):
            private.append(repo.home.parent)
        closed = Policy()
        closed.set(
            Access.HIDDEN, [*(folder for folder in private if not Path.home().is_relative_to(folder)), *self._keys()]
        )
        policy.set(Access.READ, [path for path in self._read_only_tools() if _is_outside(closed, path)])
        policy.set(Access.HIDDEN, private)
        policy.rules |= closed.rules
        if self.role != Role.AGENT:  # Node looks for packages in every folder above its own
            policy.set(Access.HIDDEN, [folder / "node_modules" for folder in repo.home.parents])
        if self.role == Role.SETUP:
            policy.set(Access.READ, map(places.real, places.registry_credentials()))
        for opening in (self.extra, self.project.config.sandbox.opening(self.role)):
            hidden = [path for path in self.as_written(opening.read) if policy.access(path.resolve()) == Access.HIDDEN]
            policy.set(Access.READ, hidden)
            policy.set(Access.WRITE, self.as_written(opening.write))
        return policy

    def hides(self, path: Path) -> bool:
        """Is it in the person's checkout, and not opened?"""
        real = path.resolve()
        in_checkout = any(real.is_relative_to(folder) for folder in self.project.repo.worktrees)
        return in_checkout and self.policy().access(real) == Access.HIDDEN

    def is_key(self, path: Path) -> bool:
        return any(path.resolve().is_relative_to(Path(key).resolve()) for key in self._keys())

    def _read_only_tools(self) -> list[str]:
        """A folder that is opened for writing stays so throughout."""
        written = tuple(f"{folder}/" for folder in self.paths(self.opening.write))
        return [path for path in self.tools if not written or not os.path.realpath(path).startswith(written)]

    def _named_files(self) -> Iterator[Path]:
        """By the step's own commands. An agent runs the gate too."""
        config = self.project.config
        texts = [config.setup] if self.role == Role.SETUP else [config.gate, config.run_tests]
        if self.role == Role.AGENT:
            agents = (*config.agent, *config.reviewer, *config.agents.values())
            texts += [f"{agent.line} {shlex.join(agent.args)}" for agent in agents]
        for text in texts:
            for words in commands(_HOME_VARIABLE.sub("~/", text)):
                values = [word.text.partition("=")[2] or word.text for word in words]
                yield from (files.expand_home(value) for value in values if value.startswith(("/", "~/")))

    def _keys(self) -> Iterator[Path | str]:
        for name in (*places.KEY_STORES, *places.registry_credentials()):
            yield from {places.real(name), places.usual(name)}
        yield from places.system_keys()
        yield from places.SOCKETS
        yield from self.secrets.files
        for name in self.withheld:  # such as SSH_AUTH_SOCK and GOOGLE_APPLICATION_CREDENTIALS
            path = os.environ[name].removeprefix("unix://")
            if path.startswith("/") and not os.access(path, os.X_OK):
                yield path

    def as_written(self, texts: Iterable[str]) -> list[Path]:
        """With any links that are in them."""
        return [Path(os.path.normpath(self.project.repo.root / files.expand_home(text))) for text in texts]

    def paths(self, texts: Iterable[str]) -> list[Path]:
        return [path.resolve() for path in self.as_written(texts)]


def _shared_folders() -> list[str]:
    """Other programs keep their sockets and passing secrets there, and other jobs their own files."""
    named = [os.environ.get(name, "") for name in ("XDG_RUNTIME_DIR", "RUNNER_TEMP")]
    return ["/tmp", tempfile.gettempdir(), f"/run/user/{os.getuid()}", *filter(None, named)]


def _is_outside(closed: Policy, path: str) -> bool:
    return os.access(path, os.F_OK) and closed.access(Path(os.path.realpath(path))) > Access.HIDDEN
