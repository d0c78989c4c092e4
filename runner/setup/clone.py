"""What `ua init` and `ua doctor` ask of the person's own clone, and set in it.

GitPython obeys a repository's configuration, so it never opens a job's checkout. Its objects fail on SHA-256, so only
its configuration, remotes and commands are used.
"""

import re
from contextlib import suppress

import git

from runner.core.git.repo import Repo

_ASK_REMOTE_FOR = 20  # seconds


def git_version() -> tuple[int, ...]:
    return git.Git().version_info


def configure(repo: Repo, section: str, name: str, value: str) -> None:
    with git.Repo(repo.root) as clone, clone.config_writer() as settings:
        settings.set_value(section, name, value)


def default_of_origin(repo: Repo) -> str:
    """The branch that the remote calls its default; or did, when it was cloned. Empty if there is none."""
    with git.Repo(repo.root) as clone:
        if "origin" not in clone.remotes:
            return ""
        with suppress(git.GitCommandError):
            answer = clone.git.ls_remote(
                "--symref", "origin", "HEAD", kill_after_timeout=_ASK_REMOTE_FOR, env={"GIT_TERMINAL_PROMPT": "0"}
            )
            if found := re.match(r"ref: refs/heads/(\S+)", str(answer)):
                return found[1]
        return _target(clone, "refs/remotes/origin/HEAD").removeprefix("refs/remotes/origin/")


def current_branch(repo: Repo) -> str:
    with git.Repo(repo.root) as clone:
        return _target(clone, "HEAD").removeprefix("refs/heads/")


def _target(clone: git.Repo, symbolic_ref: str) -> str:
    return str(clone.git.symbolic_ref("--quiet", symbolic_ref, with_exceptions=False))
