"""What no agent may change: ua's own files, CI, agents' own settings, and whatever defines the gate."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any

from pathspec import GitIgnoreSpec

from runner.checks.inputs import ChangeInput
from runner.core.errors import SetupError
from runner.core.failure import FailedAt, Failure
from runner.core.formats.documents import decode
from runner.core.formats.text import listing, one_line
from runner.core.git.repo import Repo
from runner.core.git.trees import SUBMODULE
from runner.core.process.shell.lexer import Word
from runner.core.process.shell.programs import commands, inline_script, program_name, scripts
from runner.core.project.config import Config
from runner.workspace import encryption
from runner.workspace.checkout import AGENT_SETTINGS

ALWAYS = ("/.ua", "/workflows", "/.workbuddy")
CI = (
    "/.appveyor.yml",
    "/.buildkite",
    "/.ci",
    "/.circleci",
    "/.drone.yml",
    "/.forgejo/workflows",
    "/.gitea/workflows",
    "/.github/actions",
    "/.github/workflows",
    "/.gitlab-ci.yml",
    "/.gitlab/ci",
    "/.husky",
    "/.pre-commit-config.yaml",
    "/.travis.yml",
    "/.woodpecker*",
    "/Jenkinsfile",
    "/appveyor.yml",
    "/azure-pipelines.yml",
    "/bitbucket-pipelines.yml",
    "/lefthook.yml",
)
_NODE_SCRIPTS = ("package.json#scripts", ".npmrc")
_DEFINED_BY = {
    "bun": _NODE_SCRIPTS,
    "cargo": (".cargo",),
    "gradlew": ("gradle/wrapper",),
    "just": ("justfile", ".justfile"),
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "mvn": (".mvn",),
    "mvnw": (".mvn",),
    "nox": ("noxfile.py",),
    "npm": _NODE_SCRIPTS,
    "pnpm": _NODE_SCRIPTS,
    "pytest": ("pytest.ini", "pytest.toml", ".pytest.*", "tox.ini", "pyproject.toml#tool.pytest"),
    "tox": ("tox.ini", "tox.toml", "pyproject.toml#tool.tox"),
    "yarn": _NODE_SCRIPTS,
}
_FOLDER_OPTIONS = ("-C", "--directory", "--chdir", "--prefix", "--dir", "--cwd")
_FILE_OPTIONS = {"make": ("-f", "--file"), "just": ("-f", "--justfile"), "pytest": ("-c",), "tox": ("-c",)}
_INSTALLED = re.compile(r"((?:^|/)(?:\.?venv|node_modules))/.*")  # a tool in there counts as all of it
_INSTALLERS = ("pip", "pip3", "pipx", "install", "add")


def gate_files(script: str) -> list[str]:
    """The patterns for the files that say what `script` does."""
    paths = [posixpath.normpath(path) for path in _defining_paths(script, [""])]
    paths = [_INSTALLED.sub(r"\1", path) for path in paths]
    inside = [path for path in paths if path != "." and not path.startswith(("/", ".."))]
    return list(dict.fromkeys(path if "#" in path else f"/{path}" for path in inside))


def _defining_paths(script: str, folders: list[str]) -> Iterator[str]:
    """A `cd` may be in a subshell or be undone, so a path counts from every folder that was entered before it."""
    for words in commands(script):
        if words[0].text in ("cd", "pushd") and len(words) > 1:
            folders = [*folders, *_entered(folders, words[-1].text)]
        if inner_script := inline_script(words):
            yield from _defining_paths(inner_script, folders)
        own_folders = [inner for name in _values(words, _FOLDER_OPTIONS) for inner in _entered(folders, name)]
        for path in [*scripts(words), *_runner_files(words)]:
            yield from (posixpath.join(folder, path) for folder in [*folders, *own_folders])


def _entered(folders: list[str], name: str) -> list[str]:
    if not re.fullmatch(r"[\w./ -]+", name):
        return []
    return [name, posixpath.join(folders[-1], name)]


def _runner_files(words: list[Word]) -> Iterator[str]:
    for word in words:
        name = program_name(word)
        if name in _INSTALLERS:  # `pip install pytest` does not run it
            return
        yield from _DEFINED_BY.get(name, ())
        yield from _values(words[words.index(word) :], _FILE_OPTIONS.get(name, ()))


def _values(words: list[Word], options: tuple[str, ...]) -> list[str]:
    texts = [part for word in words for part in word.text.split("=", 1)]
    return [value for option, value in pairwise(texts) if option in options]


def chosen(config: Config) -> list[str]:
    """The files that define the gate, `setup` and `run_tests`, and those under `protect`. There, `!PATTERN` frees one."""
    found = [path for script in (config.gate, config.setup, config.run_tests) for path in gate_files(script)]
    return list(dict.fromkeys(entry for entry in [*found, *config.protect] if f"!{entry}" not in config.protect))


class Protection:
    def __init__(self, config: Config) -> None:
        entries = chosen(config)
        self.keys = [entry.lstrip("/").rsplit("#", 1) for entry in entries if "#" in entry]
        # In lower case, because some file systems take `.UA` for `.ua`. Ours stand apart, so no `!` undoes them.
        self._chosen = _spec(tuple(entry for entry in entries if "#" not in entry))
        self._always = _spec((*CI, *AGENT_SETTINGS, *ALWAYS))

    def covers(self, path: str) -> bool:
        return self._always.match_file(path.lower()) or self._chosen.match_file(path.lower())


@cache
def _spec(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(pattern.lower() for pattern in patterns)


def check(change: ChangeInput) -> Failure | None:
    diff = change.diff
    protection = Protection(change.config)
    changed = [file.path for file in diff.files]
    touched = [path for path in changed if protection.covers(path)]
    for path, key in protection.keys:
        if path in changed and _value(diff.repo, diff.old, path, key) != _value(diff.repo, diff.new, path, key):
            touched.append(f"{path}#{key}")
    if touched:
        return Failure(FailedAt.PROTECTED_PATHS, f"it changed {one_line(listing(touched))}", "\n".join(touched))
    sealed = encryption.touched(diff)
    if sealed:
        cause = f"it changed {one_line(listing(sealed))}, which must stay encrypted"
        return Failure(FailedAt.PROTECTED_PATHS, cause, "\n".join([*sealed, "Only a person who has the key can."]))
    nested = [file.path for file in diff.files if file.new_mode == SUBMODULE]
    if nested:
        return Failure(FailedAt.NESTED_REPOSITORY, f"it adds or moves a nested repository: {one_line(listing(nested))}")
    return None


def _value(repo: Repo, tree: str, path: str, key: str) -> Any:
    data = repo.objects.read(f"{tree}:{path}")
    if data is None:
        return None
    parse = tomllib.loads if path.endswith(".toml") else json.loads
    try:
        value = parse(decode(data, path))
    except (SetupError, ValueError, RecursionError):
        return data  # unreadable, so every change counts
    if isinstance(value, dict) and key in value:  # a key may hold dots
        return value[key]
    for step in key.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value
