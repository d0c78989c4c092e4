"""Fetching and pushing. Both are bounded in time, and touch only the refs that they are given."""

from collections.abc import Sequence

from runner.core.errors import UaError, Unavailable
from runner.core.git import damage, scratch_refs
from runner.core.git.command import GitResult
from runner.core.git.ref_locks import outwait_lock
from runner.core.git.repo import Repo
from runner.core.process.pulse import PULSE

TIMEOUT = 300
BRIEFLY = 15  # seconds to wait for a remote that one can do without
ALL_TAGS = "refs/tags/"
FETCHED_TAGS = "refs/ua/tags/"  # the remote's, apart from the user's own
_FETCH_TRIES = 10
_FETCH_OPTIONS = (
    "--quiet",
    "--prune",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-auto-gc",
    "--refmap=",
    "--no-recurse-submodules",
)
_PUSH_OPTIONS = ("--quiet", "--no-follow-tags", "--recurse-submodules=no")


def tracking(remote: str, branches: Sequence[str]) -> list[str]:
    """Refspecs. A pattern, unlike a name, tolerates a branch that does not exist, and lets a deleted one be pruned."""
    refspecs = [f"+refs/heads/{name}*:refs/remotes/{remote}/{name}*" for name in branches if name != ALL_TAGS]
    if ALL_TAGS in branches:
        refspecs.append(f"+{ALL_TAGS}*:{FETCHED_TAGS}*")
    return refspecs


def fetch(repo: Repo, remote: str, refspecs: Sequence[str], timeout: float = TIMEOUT) -> GitResult:
    for _ in range(_FETCH_TRIES):
        options = list(_FETCH_OPTIONS)
        if repo.shallow:
            options.append("--unshallow")  # merges and the log's proof need the history
        with PULSE.waiting(timeout):
            result = repo.git.attempt("fetch", *options, remote, *refspecs, timeout=timeout)
        if not result.code:
            break
        met_another_git = outwait_lock(result.stderr) or "cannot lock ref" in result.stderr
        if not met_another_git:
            break
    return result


def require_fetch(repo: Repo, remote: str, refspecs: Sequence[str], timeout: float = TIMEOUT) -> None:
    result = fetch(repo, remote, refspecs, timeout)
    if result.code and damage.reported(result.stderr) and scratch_refs.drop_damaged(repo):
        result = fetch(repo, remote, refspecs, timeout)
    if result.code:
        raise unreachable(remote, result.stderr)


def push(repo: Repo, remote: str, refspecs: Sequence[str], *options: str, timeout: float = TIMEOUT) -> GitResult:
    with PULSE.waiting(timeout):
        return repo.git.attempt("push", *_PUSH_OPTIONS, *options, remote, *refspecs, timeout=timeout)


def unreachable(remote: str, stderr: str) -> UaError:
    """The error for an exchange that failed. Its cause may be damage on this side."""
    hint = f"nothing is lost; check with `git fetch {remote}`"
    return damage.reported(stderr) or Unavailable(f"cannot reach {remote}", hint, stderr)


def branches(repo: Repo, remote: str) -> list[str]:
    """Their full names; none if the remote cannot be reached."""
    result = repo.git.attempt("ls-remote", "--heads", remote, timeout=TIMEOUT)
    ids_and_names = result.text.split()
    return ids_and_names[1::2]
