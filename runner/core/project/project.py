"""A repository together with the definitions that govern it.

Definitions come from the base branch once it has them, so that neither an agent nor a branch that
someone has checked out changes what runs unattended.
"""

import logging
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from runner.core import files
from runner.core.errors import SetupError
from runner.core.git.repo import Repo
from runner.core.project import config
from runner.core.project.config import Config

log = logging.getLogger(__name__)
FOLDER = "workflows"
_MOST_BROKEN = 20  # versions of the configuration in a row


@dataclass(frozen=True, eq=False)
class Project:
    repo: Repo
    config: Config
    remote: str | None
    source: str | None  # the ref that definitions are read from; None is the checkout
    here: bool = False  # the checkout was asked for
    fault: str = ""  # of today's configuration, if `config` is the last good one

    def ref(self, branch: str) -> str:
        """The copy of `branch` that counts: the remote's, where there is a remote."""
        if self.remote:
            return f"refs/remotes/{self.remote}/{branch}"
        return f"refs/heads/{branch}"

    @property
    def workflows_source(self) -> str | None:
        """The base may have workflows, and no configuration."""
        if self.source or self.here:
            return self.source
        return _first_with(self.repo, FOLDER, _base_refs(self))

    @property
    def base_ref(self) -> str:
        return self.ref(self.config.branches.base)

    def definition(self, path: str) -> bytes | None:
        return _definition(self.repo, self.source, path)

    def name_of(self, path: str) -> str:
        return _name(self.repo, self.source, path)

    def mention_fault(self) -> None:
        if self.fault:
            log.warning(f"going by the last good {config.PATH}, until this is fixed: {self.fault}")

    def mention_passed_over(self, *paths: str) -> None:
        if not self.source:
            return
        publish = "commit and push" if self.remote else "commit"
        for path in paths:
            if _differs(self.repo, self.source, path):
                log.warning(
                    f"using {path} as it is on {short(self.source)}, not as in your checkout; "
                    f"{publish} it there, or pass --here"
                )


def short(ref: str) -> str:
    return ref.removeprefix("refs/heads/").removeprefix("refs/remotes/")


def open_project(repo: Repo, here: bool = False, or_last_good: bool = False) -> Project:
    """The first configuration found names the base and the remote, and the base's own has the last word.

    Routines go on under the last good one, and so does whatever their tasks call.
    """
    or_last_good = or_last_good or "UA_RUN_ID" in os.environ
    usual = default_base(repo)
    if here:
        return replace(_open(repo, None, usual, or_last_good), here=True)
    usual_refs = [f"refs/heads/{usual}", f"refs/remotes/origin/{usual}", "refs/remotes/origin/HEAD"]
    first_source = _first_with(repo, config.PATH, usual_refs)
    project = _open(repo, first_source, usual, or_last_good)
    final_source = _first_with(repo, config.PATH, _base_refs(project))
    if final_source and final_source != first_source:
        return _open(repo, final_source, project.config.branches.base, or_last_good)
    return project


def with_defaults(repo: Repo) -> Project:
    settings = config.build({"branches": {"base": default_base(repo)}})
    return Project(repo=repo, config=settings, remote=_remote_of(repo, settings), source=None)


def default_base(repo: Repo) -> str:
    for name in ("main", "master"):
        if repo.objects.id(f"refs/heads/{name}") or repo.objects.id(f"refs/remotes/origin/{name}"):
            return name
    head = repo.git.ask("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD") or ""
    return head.removeprefix("refs/remotes/origin/") or "main"


def _base_refs(project: Project) -> list[str]:
    """The copy of the base that counts, and then the local one."""
    return [project.base_ref, f"refs/heads/{project.config.branches.base}"]


def _first_with(repo: Repo, path: str, refs: list[str]) -> str | None:
    for ref in refs:
        if repo.objects.id(f"{ref}:{path}"):
            return ref
    return None


def _open(repo: Repo, source: str | None, base: str, or_last_good: bool) -> Project:
    try:
        return _as_of(repo, source, base)
    except SetupError as error:
        earlier = _last_good(repo, source or "HEAD", base) if or_last_good else None
        if not earlier:
            raise
        return replace(earlier, source=source, fault=str(error))


def _last_good(repo: Repo, revision: str, base: str) -> Project | None:
    edits = repo.git.ask("rev-list", "--first-parent", f"--max-count={_MOST_BROKEN}", revision, "--", config.PATH)
    for commit in (edits or "").split():
        with suppress(SetupError):
            return _as_of(repo, commit, base)
    return None


def _as_of(repo: Repo, source: str | None, base: str) -> Project:
    settings = _read_config(repo, source, base)
    clash = config.branch_clash(settings.branches, [base])
    if clash:
        hint = f"people merge into {base}; give the loop a branch of its own under `branches`"
        raise SetupError(f"{_name(repo, source, config.PATH)}: {clash.cause}", hint)
    return Project(repo=repo, config=settings, remote=_remote_of(repo, settings), source=source)


def _remote_of(repo: Repo, settings: Config) -> str | None:
    if settings.remote != "none" and repo.has_remote(settings.remote):
        return settings.remote
    return None


def _read_config(repo: Repo, source: str | None, base: str) -> Config:
    """`base` is the base branch, unless the file names another."""
    keys: dict[str, Any] = {}
    data = _definition(repo, source, config.PATH)
    if data:
        keys = config.read(data, _name(repo, source, config.PATH), repo.private)
    keys.setdefault("branches", {}).setdefault("base", base)
    return config.build(keys)


def _definition(repo: Repo, source: str | None, path: str) -> bytes | None:
    if source:
        return repo.objects.read(f"{source}:{path}")
    return files.read(repo.checkout / path)


def _differs(repo: Repo, source: str, path: str) -> bool:
    in_checkout = _definition(repo, None, path)
    if in_checkout is None:
        return False
    committed = _definition(repo, source, path) or b""
    return in_checkout.splitlines() != committed.splitlines()


def _name(repo: Repo, source: str | None, path: str) -> str:
    if source and _differs(repo, source, path):
        return f"{short(source)}:{path}"
    return path
