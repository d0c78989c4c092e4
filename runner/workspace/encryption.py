"""Files that git-crypt and its like decrypt on checkout. A job sees them as committed, and may not change them."""

import os
import re
import tempfile
from collections.abc import Sequence

from runner.core.git.command import Git
from runner.core.git.diff import Diff
from runner.core.git.repo import Repo

_ENCRYPTS = re.compile(r"crypt|secret|sops|strongbox|vault|\b(?:age|agenix|gpg|openssl)\b", re.IGNORECASE)
_ATTRIBUTES = ".gitattributes"


def is_encrypting(repo: Repo, name: str) -> bool:
    """By a filter's name, which is all that a clone with no key knows, or by its commands."""
    commands = [repo.settings.get(f"filter.{name}.{kind}", "") for kind in ("clean", "smudge", "process")]
    return bool(_ENCRYPTS.search(" ".join([name, *commands])))


def filters(repo: Repo) -> set[str]:
    """The names of those that are set up here."""
    names = {key.removeprefix("filter.").rpartition(".")[0] for key in repo.settings if key.startswith("filter.")}
    return {name for name in names if is_encrypting(repo, name)}


def switched_off(repo: Repo) -> list[str]:
    """Settings for git."""
    values = ("clean=", "smudge=", "process=", "required=false")
    return [f"filter.{name}.{value}" for name in filters(repo) for value in values]


def touched(diff: Diff) -> list[str]:
    """The changed files that must be encrypted, and the attributes that no longer say so of others."""
    paths = [file.path for file in diff.files]
    found = [path for tree in (diff.old, diff.new) for path in _encrypted(diff.repo, tree, paths)]
    for file in diff.files:
        if file.path.rpartition("/")[2] == _ATTRIBUTES and _frees_files(diff):
            found.append(file.path)
    return list(dict.fromkeys(found))


def _frees_files(diff: Diff) -> bool:
    """The next commit of a person who has the key would then hold them in the clear."""
    paths = diff.repo.git.paths("ls-tree", "-r", "-z", "--name-only", diff.old)
    return bool(set(_encrypted(diff.repo, diff.old, paths)) - set(_encrypted(diff.repo, diff.new, paths)))


def _encrypted(repo: Repo, tree: str, paths: Sequence[str]) -> list[str]:
    if not _may_have_filters(repo, tree, paths):
        return []
    with tempfile.TemporaryDirectory(prefix="ua-") as folder:
        git = Git(repo.root, env={"GIT_INDEX_FILE": f"{folder}/index"})
        git("read-tree", tree)
        asked = b"".join(os.fsencode(path) + b"\0" for path in paths)
        answers = git("check-attr", "--cached", "-z", "--stdin", "filter", input=asked).split("\0")
    return [path for path, name in zip(answers[::3], answers[2::3], strict=False) if is_encrypting(repo, name)]


def _may_have_filters(repo: Repo, tree: str, paths: Sequence[str]) -> bool:
    """This spares most repositories two processes for each change."""
    if filters(repo):
        return True
    folders = {path[: found.end()] for path in paths for found in re.finditer("^|/", path)}
    blobs = filter(None, (repo.objects.id(f"{tree}:{folder}{_ATTRIBUTES}") for folder in folders))
    return any(_ENCRYPTS.search((repo.objects.read(blob) or b"").decode(errors="replace")) for blob in blobs)
