"""Answering, commenting, accepting and rejecting, from the review or from an item's page."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from urllib.parse import quote, unquote

from starlette.responses import Response

from runner.loop.records import held
from runner.loop.records.merges import forget_merge, held_merge
from runner.loop.wake.run import fetched
from runner.review import accept as accepting
from runner.review import actions
from runner.review import reject as rejecting
from runner.review.landings import Landings
from runner.review.lessons import remembering
from runner.review.reject import BuiltOn, Conflicts, Rejection
from runner.review.revise import revise
from runner.stable.branch import Stable
from runner.views.live_backlog import live_backlog
from runner.web.frame import forms
from runner.web.frame.page_request import PageRequest
from runner.worker.route_agents import execute_job

_TOGETHER = "together"  # the field with the other items that the person has agreed to reject


def answer(request: PageRequest) -> Response:
    with as_shown(request) as shown, _remembering(request, request.stable, "answer"):
        made = actions.answer(request.stable, request["id"], request["answer"], shown)
    return _back(request, f"{made.about} is open again, with your answer.")


def comment(request: PageRequest) -> Response:
    stable = fetched(request.project.repo, request.scheduler.here)
    with as_shown(request) as shown, _remembering(request, stable, "text"):
        item = revise(stable, request["id"], request["text"], request["at"] or None, shown)
    return _back(request, f"{item.id} has your comment, and is revised in the loop's next round.")


def accept(request: PageRequest) -> Response:
    name = request["id"]
    stable = fetched(request.project.repo, request.scheduler.here)
    with as_shown(request) as shown, _offering_ways_out(request):
        resolve = bool(request[forms.CONFIRMED])
        item = accepting.accept(stable, name, resolve, request.scheduler.stop, execute_job, shown)
    if item:
        return _back(request, f"{item.id} is {item.status} now.")
    return _back(request, f"{name} has landed on {stable.name}.")


def decline(request: PageRequest) -> Response:
    """No to what an item waits for."""
    stable = request.stable
    item = live_backlog(stable).backlog[request["id"]]
    reason = request["reason"].strip() or None
    with as_shown(request) as shown, _remembering(request, stable, "reason"):
        actions.require_as_shown(item, shown)
        if held.commit_of(item):
            request.confirm(f"Drop the held change for {item.id}?", "Its work cannot be brought back.", "Drop it")
        item = accepting.decline(stable, item.id, reason, bool(request["close"]), shown)
    return _back(request, f"{item.id} is {item.status} now.")


def send_back(request: PageRequest) -> Response:
    """No to a held resolution."""
    branch = request["id"]
    merge = held_merge(request.stable, branch)
    if not merge or request.given.get(forms.SHOWN, merge.held) != merge.held:
        raise forms.Stale(branch)
    forget_merge(request.stable, branch)
    return _back(request, f"The next wake has the agent resolve the conflicts with {branch} again.")


def reject(request: PageRequest) -> Response:
    """A change under review is named by its commit. One that the base has is named by its item, with `shown`."""
    name = request["id"]
    stable = fetched(request.project.repo, request.scheduler.here)
    with as_shown(request) as shown, _offering_ways_out(request), _remembering(request, stable, "reason"):
        if shown not in (None, name) and Landings(stable).find(name).commit != shown:
            raise actions.ItemChanged(name)
        rejection = Rejection(request["reason"], resolve=bool(request[forms.CONFIRMED]), close=bool(request["close"]))
        names = [name, *_together(request)]
        taken_out = list(rejecting.reject(stable, names, rejection, request.scheduler.stop, execute_job))
    return _back(request, " ".join(f"{landed.name} is {rejecting.outcome(stable, landed)}." for landed in taken_out))


@contextmanager
def as_shown(request: PageRequest) -> Iterator[str | None]:
    """Gives what the form showed, for the action to compare inside its edit. A script may name nothing."""
    try:
        yield request.given.get(forms.SHOWN)
    except actions.ItemChanged as changed:
        raise forms.Stale(changed.name) from None


def _remembering(request: PageRequest, stable: Stable, field: str) -> AbstractContextManager[None]:
    return remembering(stable, request[field] if request["remember"] else None)


@contextmanager
def _offering_ways_out(request: PageRequest) -> Iterator[None]:
    """Where a command would name an option or more items, the page asks."""
    try:
        yield
    except (Conflicts, BuiltOn) as refusal:
        buttons = []
        question = "Reject them together?"
        consequence = refusal.message
        if isinstance(refusal, BuiltOn):
            names = dict.fromkeys([*_together(request), *refusal.names])
            buttons.append(forms.Button("Reject them together", _TOGETHER, " ".join(map(quote, names))))
        if isinstance(refusal, Conflicts) and not request[forms.CONFIRMED]:
            question = "Let the agent resolve the conflict?"
            consequence += "\n\nThe agent's call is paid for like any other, and its result must pass the gate."
            buttons.append(forms.Button("Let the agent resolve it", forms.CONFIRMED, "yes"))
        if buttons:
            request.offer(question, consequence, *buttons)
        raise


def _together(request: PageRequest) -> list[str]:
    return [unquote(name) for name in request[_TOGETHER].split()]


def _back(request: PageRequest, said: str) -> Response:
    if request["item"]:
        return request.redirect("/item", said, id=request["item"])
    return request.redirect("/review", said, page=request.page_number)
