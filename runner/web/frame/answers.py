"""Calling a handler: its errors become pages, its messages reach the next page, and a form counts once."""

from functools import partial

from starlette.datastructures import URL
from starlette.responses import RedirectResponse, Response

from runner.core.errors import SetupError, UaError
from runner.web.frame import forms
from runner.web.frame.command_pages import pages_for
from runner.web.frame.forms import Outcome, Outcomes, Stale, Unconfirmed
from runner.web.frame.messages import Mailbox, collecting_warnings
from runner.web.frame.page_request import HEADERS, Handler, PageRequest

_NOT_TYPED = ("token", "back", forms.ONCE, forms.SHOWN, forms.CONFIRMED)


class Answers:
    def __init__(self) -> None:
        self._mailbox = Mailbox()
        self._outcomes = Outcomes()

    def show(self, handler: Handler, request: PageRequest) -> Response:
        request.messages.extend(self._mailbox.take(request["said"]))
        return _call(handler, request, is_action=False).response

    def act(self, handler: Handler, request: PageRequest) -> Response:
        call = partial(_call, handler, request, is_action=True)
        if forms.ONCE in request.given:
            outcome = self._outcomes.once(forms.fingerprint(request.path, dict(request.given)), call)
        else:
            outcome = call()
        if outcome.response.status_code != 303 or not outcome.messages:
            return outcome.response
        key = self._mailbox.leave(outcome.messages)
        target = URL(outcome.response.headers["location"]).include_query_params(said=key)
        return RedirectResponse(target, 303, HEADERS)


def _call(handler: Handler, request: PageRequest, is_action: bool) -> Outcome:
    with collecting_warnings(request.messages):
        try:
            response = handler(request)
        except Unconfirmed as asked:
            fields = {name: text for name, text in request.given.items() if name not in ("token", forms.ONCE)}
            response = request.page("confirm.html", 428, asked=asked, fields=fields)
        except UaError as error:
            response = _refusal(request, error, is_action)
    return Outcome(response, request.messages)


def _refusal(request: PageRequest, error: UaError, is_action: bool) -> Response:
    status = 400 if isinstance(error, SetupError) else 409
    typed = {}
    if is_action:
        typed = {name: text for name, text in request.given.items() if text and name not in _NOT_TYPED}
    is_stale = isinstance(error, Stale)
    pages = pages_for(error.hint)
    return request.page(
        "error.html", status, error=error, is_action=is_action, is_stale=is_stale, typed=typed, pages=pages
    )
