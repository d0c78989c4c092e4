"""GitHub, through its REST API. `gh pr edit` would also ask for projects, and fail without the right to."""

from typing import Any
from urllib.parse import quote, urlencode

from runner.core.errors import SetupError, UaError
from runner.forge import gh
from runner.forge.forges import Address
from runner.forge.pushing import Request, fitted, push_branch

_LONGEST_BODY = 65_536


def publish(request: Request, address: Address | None) -> str:
    if not address:
        hint = f"set it with `git remote set-url {request.remote} URL`, or run `git config --unset ua.forge`"
        raise SetupError(f"{request.remote}'s address names no repository on GitHub", hint)
    push_branch(request)
    try:
        return _open_or_update(request, address)
    except UaError as error:
        page = f"https://{address.host}/{address.path}/compare/{quote(request.base)}...{quote(request.branch)}"
        message = f"{request.pushed}, but could not open or update its pull request: {error.message}"
        raise type(error)(message, f"{error.hint} and try again, or open it at {page}", error.output) from None


def _open_or_update(request: Request, address: Address) -> str:
    repo = request.stable.repo
    pulls = f"repos/{quote(address.path)}/pulls"
    owner = address.path.partition("/")[0]
    query = urlencode({"state": "open", "head": f"{owner}:{request.branch}", "base": request.base})
    words = {"title": request.title, "body": fitted(request.body, _LONGEST_BODY, len)}
    for pull in gh.api(repo, address.host, "GET", f"{pulls}?{query}"):
        if _is_from(pull, request.branch):
            updated = gh.api(repo, address.host, "PATCH", f"{pulls}/{pull['number']}", words)
            return f"updated the pull request {updated['html_url']}"
    opened = gh.api(repo, address.host, "POST", pulls, {**words, "head": request.branch, "base": request.base})
    return f"opened the pull request {opened['html_url']}"


def _is_from(pull: Any, branch: str) -> bool:
    """A fork may have a branch of the same name."""
    source = pull["head"]["repo"] or {}
    return bool(pull["head"]["ref"] == branch and source.get("id") == pull["base"]["repo"]["id"])
