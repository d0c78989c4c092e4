"""Gitea and Forgejo, where a push to refs/for/BASE opens or updates the pull request of its topic (AGit).

No branch is made. The title and the description count only when the pull request is opened.
"""

import base64
import re

from runner.core.errors import UaError
from runner.forge.pushing import LONGEST_OPTION, Request, fitted, push, refusal, remote_refs

_HEADS = "refs/pull/*/head"
_ADDRESS = re.compile(r"https?://\S+/pulls/\d+")
_REPORT = re.compile(r"^(?P<flag>.)\t\S+:refs/pull/(?P<number>\d+)/head\t", re.MULTILINE)
_NEW_REF = "*"
_UNCHANGED = re.compile(r"new commit is (the )?same")  # the two forges word it differently


def publish(request: Request) -> str:
    last_push = _require_untouched(request)
    note = f"This describes the changes up to {request.commit[:12]}. For later ones, see `ua review`."
    description = fitted(f"{note}\n\n{request.body}", LONGEST_OPTION, _size)
    result = push(
        request,
        {f"refs/for/{request.base}": None, request.marker: last_push},
        f"topic={request.branch}",
        f"title={request.title}",
        f"description={_encoded(description)}",
        "force-push=true",
    )
    if result.code and _UNCHANGED.search(result.text):
        return "the pull request already has these changes"
    if result.code:
        raise refusal(request, result)
    report = _REPORT.search(result.text)
    if not report:
        hint = f"check `git config ua.forge`, and run `git push {request.remote} --delete refs/for/{request.base}`"
        raise UaError(f"{request.remote} took the push, but made no pull request of it", hint, result.stderr)
    address = _ADDRESS.search(result.stderr)
    name = address[0] if address else f"#{report['number']}"
    if report["flag"] == _NEW_REF:
        return f"opened the pull request {name}"
    return f"updated the commits of the pull request {name}; for a new description, see `ua review --format markdown`"


def _require_untouched(request: Request) -> str:
    """What ua pushed last, if anything. A pull request keeps its head even once it is merged or closed."""
    heads = remote_refs(request, request.marker, _HEADS)
    last_push = heads.pop(request.marker, "")
    if last_push and heads and last_push not in heads.values():
        hint = f"once their commits are merged or not wanted, run `git push {request.remote} --delete {request.marker}`"
        raise UaError(f"someone has pushed to the pull request of {request.branch}, so ua leaves it alone", hint)
    return last_push


def _encoded(text: str) -> str:
    return "{base64}" + base64.b64encode(text.encode()).decode()


def _size(text: str) -> int:
    return len(_encoded(text))
