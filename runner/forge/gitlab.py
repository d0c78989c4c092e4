"""GitLab, where a push option opens the branch's merge request, or updates the one that is open."""

import re
from dataclasses import replace

from runner.core.errors import UaError
from runner.core.formats.text import WORD_JOINER
from runner.forge.forges import Address
from runner.forge.pushing import LONGEST_OPTION, Request, fitted, push_branch, remote_refs
from runner.stable.committer import Committer

_ADDRESS = re.compile(r"https?://\S+/merge_requests/\d+")
_QUICK_ACTION = re.compile(r"^(?=/)", re.MULTILINE)  # GitLab obeys a line such as /merge


def publish(request: Request, address: Address | None) -> str:
    """Unless it is told the project, GitLab opens a fork's merge request in the project that it was forked from."""
    project = [f"merge_request.target_project={address.path}"] if address else []
    if remote_refs(request, request.ref).get(request.ref) == request.commit:
        _step_aside(request)
    result = push_branch(
        request,
        "merge_request.create",
        *project,
        f"merge_request.target={request.base}",
        f"merge_request.title={request.title}",
        f"merge_request.description={_on_one_line(fitted(request.body, LONGEST_OPTION, _size))}",
    )
    named = _ADDRESS.search(result.stderr)
    if not named:  # GitLab takes the push even when it refuses the options
        raise UaError(f"{request.pushed}, which named no merge request for it", request.by_hand, result.stderr)
    return f"{request.pushed}; its merge request is {named[0]}"


def _step_aside(request: Request) -> None:
    """Git sends no options with a push that moves nothing, and the last merge request may have been closed."""
    tree = request.stable.repo.objects.tree(request.commit)
    empty = Committer(request.stable).commit(tree, [request.commit], "chore: refresh the merge request")
    push_branch(replace(request, commit=empty), "ci.skip")


def _on_one_line(text: str) -> str:
    r"""GitLab makes a newline of every \n, and has no way to escape one."""
    text = _QUICK_ACTION.sub(WORD_JOINER, text)
    return text.replace("\\n", f"\\{WORD_JOINER}n").replace("\n", "\\n")


def _size(text: str) -> int:
    return len(_on_one_line(text).encode())
