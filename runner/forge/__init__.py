"""Publishing the review branch, and opening or updating its pull request."""

from runner.core.errors import SetupError
from runner.core.formats.text import inert, one_line, printable
from runner.core.git.command import is_branch_name
from runner.core.project.config import RECORD
from runner.forge import gitea, github, gitlab
from runner.forge.forges import SETTING, Kind, find_forge
from runner.forge.pushing import NoPushOptions, Request, push_branch
from runner.stable.branch import Stable

_REVIEW_BRANCH = "ua/review"
_LONGEST_TITLE = 255


def publish(stable: Stable, commit: str, branch: str, title: str, body: str) -> str:
    """Returns a line for the user."""
    remote = stable.project.remote
    if not remote:
        hint = "add one with `git remote add origin URL`, or make a branch here with `ua review --branch NAME`"
        raise SetupError("a pull request needs a remote, and ua has none", hint)
    _require_own_name(stable, branch)
    settings = stable.project.config.forge
    forge, address = find_forge(stable.repo, remote, settings.kind if settings else "")
    request = Request(
        stable=stable,
        remote=remote,
        commit=stable.repo.require_commit(commit),
        branch=branch,
        title=inert(one_line(stable.without_secrets(title)))[:_LONGEST_TITLE],
        body=printable(stable.without_secrets(body)),
    )
    try:
        match forge:
            case Kind.GITHUB:
                return github.publish(request, address)
            case Kind.GITLAB:
                return gitlab.publish(request, address)
            case Kind.GITEA | Kind.FORGEJO:
                return gitea.publish(request)
    except NoPushOptions:
        push_branch(request)
        hint = f"set receive.advertisePushOptions to true on the server, or {request.by_hand}"
        raise SetupError(f"{request.pushed}, but it takes no push options, which open a pull request", hint) from None
    push_branch(request)
    return (
        f"{request.pushed}, whose address names no forge that ua knows; {request.by_hand}, "
        f"or name the forge with `git config {SETTING} NAME` ({', '.join(Kind)})"
    )


def _require_own_name(stable: Stable, branch: str) -> None:
    branches = stable.branches
    is_taken = branch in (branches.base, branches.stable, branches.probe, RECORD)
    is_reserved = branch.startswith("ua/") and not branch.startswith(_REVIEW_BRANCH)
    if is_taken or is_reserved or not is_branch_name(branch):
        raise SetupError(f"{branch!r} cannot be the review branch's name", f"try one such as {_REVIEW_BRANCH}")
