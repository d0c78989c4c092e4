"""The `.git` that a job sees. It borrows the user's objects, as `git clone --shared` would."""

import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from runner.core import files
from runner.core.git.repo import Repo
from runner.core.project.project import Project
from runner.workspace import encryption

_INHERITED = ("user.name", "user.email", "core.autocrlf", "core.eol", "core.filemode", "core.symlinks")


@dataclass(frozen=True)
class Head:
    commit: str
    branch: str = ""  # with none, HEAD is detached
    other_branches: Mapping[str, str] = field(default_factory=dict)
    origin: str = ""  # the remote's address; nothing can be pushed to it
    origins_branches: Mapping[str, str] = field(default_factory=dict)
    origins_default: str = ""


def as_in_a_clone(project: Project, commit: str, branch: str = "", others: Mapping[str, str] | None = None) -> Head:
    """With the base branch, and `origin/…` for each branch of the remote, or with none of this repository."""
    prefix = project.ref("")
    cloned = {ref.removeprefix(prefix): oid for ref, oid in project.repo.refs(prefix).items()}
    base = project.config.branches.base
    cloned.pop("HEAD", None)
    return Head(
        commit,
        branch,
        other_branches={name: oid for name, oid in cloned.items() if name == base} | dict(others or {}),
        origin=project.repo.settings.get(f"remote.{project.remote}.url", ""),
        origins_branches=cloned,
        origins_default=base if base in cloned else "",
    )


class GitFolder:
    def __init__(self, repo: Repo, path: Path) -> None:
        self._repo = repo
        self._path = path

    def write(self, head: Head, index: Path) -> None:
        files.remove(self._path)
        branches = {f"refs/heads/{name}": commit for name, commit in head.other_branches.items()}
        branches |= {f"refs/remotes/origin/{name}": commit for name, commit in head.origins_branches.items()}
        create(self._repo, self._path, head, branches | self._tags, self._config + _origin_entries(head.origin))
        if head.origins_default:
            default = f"ref: refs/remotes/origin/{head.origins_default}\n"
            files.replace(self._path / "refs/remotes/origin/HEAD", default, durable=False)
        shutil.copy2(index, self._path / "index")

    @cached_property
    def _tags(self) -> dict[str, str]:
        """Build tools read the version from tags."""
        return self._repo.refs("refs/tags")

    @cached_property
    def _config(self) -> str:
        settings = {
            "core.repositoryformatversion": "1",
            "extensions.objectformat": self._repo.object_format,
            "core.excludesfile": self._repo.settings.get("core.excludesfile", ""),
            "commit.gpgsign": "false",  # a job's own commits never land
            "gc.auto": "0",
            "lfs.storage": "lfs",  # its own, so that `git lfs prune` spares the user's; it reads those as alternates
        }
        needing_a_key = tuple(f"filter.{name}." for name in encryption.filters(self._repo))
        for key, value in self._repo.settings.items():
            if key in _INHERITED or (key.startswith("filter.") and not key.startswith(needing_a_key)):
                settings[key] = value
        return "".join(config_entry(key, value) for key, value in settings.items() if value)


def create(repo: Repo, path: Path, head: Head, refs: Mapping[str, str], config: str) -> None:
    """All of it but the index."""
    target = head.commit
    if head.branch:
        target = f"ref: refs/heads/{head.branch}"
        refs = {**refs, f"refs/heads/{head.branch}": head.commit}
    texts = {
        "HEAD": f"{target}\n",
        "config": config,
        "packed-refs": "".join(f"{oid} {ref}\n" for ref, oid in refs.items()),
        "objects/info/alternates": f"{repo.common / 'objects'}\n",
    }
    for name in ("refs", "objects/info"):
        (path / name).mkdir(parents=True)
    for name, text in texts.items():
        (path / name).write_bytes(os.fsencode(text))
    if repo.shallow:
        shutil.copy(repo.common / "shallow", path)


def _origin_entries(url: str) -> str:
    if not url:
        return ""
    public = re.sub(r"^(https?://)[^/]*@", r"\1", url)
    entries = {"url": public, "pushurl": os.devnull, "fetch": "+refs/heads/*:refs/remotes/origin/*"}
    return "".join(config_entry(f"remote.origin.{key}", value) for key, value in entries.items())


def config_entry(key: str, value: str) -> str:
    section, _, name = key.rpartition(".")
    section, _, subsection = section.partition(".")
    if subsection:
        section += f" {_quoted(subsection)}"
    return f"[{section}]\n\t{name} = {_quoted(value)}\n"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
