"""Ending a review: the chosen changes are merged, or offered as a pull request.

The form names each change by its commit, so that a version which has come since is never taken unseen.
"""

import re

from starlette.responses import Response

from runner.core.errors import SetupError
from runner.core.formats.text import count, listing
from runner.loop.wake.run import fetched
from runner.review.choosing import Needs, choose
from runner.review.merge import PushRefused, merge
from runner.stable.branch import Stable
from runner.views.review.account import Account, account
from runner.views.review.offer import open_pull_request
from runner.web.frame.forms import CONFIRMED, Button
from runner.web.frame.messages import Message
from runner.web.frame.page_request import PageRequest

_NEEDED = "needed"  # the field with the commits that the person has agreed to add
_ADDRESS = re.compile(r"https?://[^\s<>\"']+[\w/]")


def finish(request: PageRequest) -> Response:
    stable = fetched(request.project.repo, request.scheduler.here)
    commits = [*request.group("take").values(), *request[_NEEDED].split()]
    if not commits:
        raise SetupError("no change is chosen", "tick those that you want")
    match request["how"]:
        case "merge":
            message = _merge(request, stable, commits)
        case "pull-request":
            message = _offer(request, stable, commits)
        case other:
            raise SetupError(f"{other!r} is no way to finish", "choose merge or pull-request")
    request.messages.insert(0, message)
    return request.redirect("/review")


def _merge(request: PageRequest, stable: Stable, commits: list[str]) -> Message:
    review = account(stable)
    names = _require_complete(request, stable, review, commits, "Merge them together")
    if not (request[CONFIRMED] or request[_NEEDED]):
        question = f"Merge {count(len(names), 'change')} into {review.base}?"
        consequence = f"{_titles(review, names)}\n\nThey must pass the gate there, which may take as long as it does."
        request.offer(question, consequence, Button("Merge", CONFIRMED, "yes", style="primary"))
    try:
        merged = merge(stable, commits, request.scheduler.stop)
    except PushRefused as refused:
        button = Button("Open a pull request", "how", "pull-request", style="primary")
        request.offer("Open a pull request instead?", f"{_sentence(refused.message)}\n\n{refused.output}", button)
        raise
    return Message(_sentence(merged.said))


def _offer(request: PageRequest, stable: Stable, commits: list[str]) -> Message:
    _require_complete(request, stable, account(stable), commits, "Offer them together")
    said = open_pull_request(stable, commits)
    address = _ADDRESS.search(said)
    return Message(said, link=address[0] if address else "")


def _require_complete(
    request: PageRequest, stable: Stable, review: Account, commits: list[str], label: str
) -> list[str]:
    """Returns the names of the chosen changes. Where they need others, the person is asked to add those."""
    try:
        return choose(stable, review.pending, commits).names
    except Needs as needs:
        needed = [entry.change.commit for entry in review.entries if entry.name in needs.names]
        chosen = [entry.name for entry in review.entries if entry.change.commit in commits]
        consequence = f"{needs.message}. Together, they are:\n\n{_titles(review, [*chosen, *needs.names])}"
        button = Button(label, _NEEDED, " ".join([*request[_NEEDED].split(), *needed]), style="primary")
        request.offer(f"Take {listing(needs.names)} too?", consequence, button)
        raise


def _titles(review: Account, names: list[str]) -> str:
    lines = []
    for entry in review.entries:
        if entry.name in names:
            lines.append(f"• {entry.title} (it awaits a revision)" if entry.revising else f"• {entry.title}")
    return "\n".join(lines)


def _sentence(said: str) -> str:
    return f"{said[:1].upper()}{said[1:]}."
