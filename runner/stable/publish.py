"""The loop's branches on the remote: fetching them, and moving them together."""

from collections.abc import Sequence

from runner.core.errors import SetupError, UaError
from runner.core.git import damage
from runner.core.git import remote as transfer
from runner.core.git.repo import Repo


class Refused(UaError):
    def __init__(self, remote: str, why: str) -> None:
        hint = "let this account push the loop's branches, then run `ua loop`; work that passed the gate is kept"
        super().__init__(f"{remote} refused the push", hint, why)


def fetch(repo: Repo, remote: str, branches: Sequence[str], patience: float = transfer.TIMEOUT) -> None:
    transfer.require_fetch(repo, remote, transfer.tracking(remote, branches), patience)


def push(repo: Repo, remote: str, commit: str, branches: Sequence[str], dry_run: bool = False) -> str | None:
    """Move all the branches forward, or none. Returns git's reason if none moved."""
    refspecs = [f"{commit}:refs/heads/{name}" for name in branches]
    options = ["--atomic"]
    if dry_run:
        options += ["--dry-run", "--no-verify"]
    result = transfer.push(repo, remote, refspecs, *options)
    if result.code == 0:
        return None
    error = damage.reported(result.stderr)
    if error:
        raise error
    if "--atomic" in result.stderr:  # git names the option in every language
        cause = f"{remote} does not support atomic pushes, by which a landing moves its branches together"
        hint = "set receive.advertiseAtomic to true on the server, use another remote, or set `remote: none`"
        raise SetupError(cause, hint)
    return result.stderr
