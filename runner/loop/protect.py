"""What no agent may change: ua's own files, CI, and whatever defines the gate."""

import json
import re
import tomllib
from collections.abc import Sequence
from typing import Any

from pathspec import GitIgnoreSpec

from runner.agents.job import Failure
from runner.core.config import Config
from runner.core.documents import decode
from runner.core.errors import SetupError
from runner.core.repo import Repo
from runner.core.shell import commands, scripts
from runner.core.text import listing, one_line

ALWAYS = ("/.ua", "/workflows", "/.workbuddy")
CI = (
    *(
        "/.github/workflows",
        "/.github/actions",
        "/.gitea/workflows",
        "/.forgejo/workflows",
        "/.gitlab-ci.yml",
    ),
    *("/.gitlab/ci", "/.circleci", "/.buildkite", "/.woodpecker*", "/.ci", "/.drone.yml", "/.travis.yml"),
    *("/Jenkinsfile", "/azure-pipelines.yml", "/bitbucket-pipelines.yml", "/appveyor.yml", "/.appveyor.yml"),
    *("/.husky", "/.pre-commit-config.yaml", "/lefthook.yml"),
)
_DEFINED_BY = {
    "make": ("/Makefile", "/makefile", "/GNUmakefile"),
    "just": ("/justfile", "/.justfile"),
    "tox": ("/tox.ini", "/tox.toml", "pyproject.toml#tool.tox"),
    "nox": ("/noxfile.py",),
    "pytest": ("/pytest.ini", "/pytest.toml", "/.pytest.*", "/tox.ini", "pyproject.toml#tool.pytest"),
    "cargo": ("/.cargo",),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json#scripts", "/.npmrc")),
}
_SUBMODULE = "160000"


def gate_files(gate: str) -> list[str]:
    """The patterns for the files that define `gate`."""
    found, folder = [], ""
    for words in commands(gate):
        if words[0] == "cd" and len(words) == 2:
            folder += words[1].removeprefix("./").rstrip("/") + "/"
        own = [f"/{path}" for path in scripts(words)]
        for pattern in [*own, *(p for word in words for p in _DEFINED_BY.get(word.rpartition("/")[2], ()))]:
            found.append(f"/{folder}{pattern[1:]}" if pattern.startswith("/") else folder + pattern)
    return list(dict.fromkeys(found))


def chosen(config: Config) -> Sequence[str]:
    return gate_files(config.gate) if config.protect is None else config.protect


class Protection:
    def __init__(self, repo: Repo, config: Config) -> None:
        self._repo = repo
        entries = [re.sub(r"^\./", "/", entry.strip()) for entry in chosen(config)]
        self._keys = [entry.lstrip("/").rsplit("#", 1) for entry in entries if "#" in entry]
        # In lower case, because some file systems take `.UA` for `.ua`. Ours go last, so no `!` undoes them.
        patterns = [*(entry for entry in entries if "#" not in entry), *CI, *ALWAYS]
        self._paths = GitIgnoreSpec.from_lines(pattern.lower() for pattern in patterns)

    def covers(self, path: str) -> bool:
        return self._paths.match_file(path.lower())

    def objection(self, old: str, new: str) -> Failure | None:
        """Why the change from `old` to `new` may not land, whatever the gate says."""
        fields = self._repo.git.paths("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new)
        modes = {path: details.split()[1] for details, path in zip(fields[::2], fields[1::2], strict=True)}
        touched = [path for path in modes if self.covers(path)]
        touched += [f"{path}#{key}" for path, key in self._keys if path in modes and self._differs(old, new, path, key)]
        if touched:
            return Failure("protected paths", f"it changed {one_line(listing(touched))}", "\n".join(touched))
        if nested := [path for path, mode in modes.items() if mode == _SUBMODULE]:
            return Failure("change", f"it adds or moves a nested repository: {one_line(listing(nested))}")
        return None

    def _differs(self, old: str, new: str, path: str, key: str) -> bool:
        return bool(self._value(old, path, key) != self._value(new, path, key))

    def _value(self, tree: str, path: str, key: str) -> Any:
        data = self._repo.objects.read(f"{tree}:{path}")
        if data is None:
            return None
        try:
            value = (tomllib.loads if path.endswith(".toml") else json.loads)(decode(data, path))
        except (SetupError, ValueError, RecursionError):
            return data  # unreadable, so every change counts
        for step in [key] if isinstance(value, dict) and key in value else key.split("."):
            value = value.get(step) if isinstance(value, dict) else None
        return value
