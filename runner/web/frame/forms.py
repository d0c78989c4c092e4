"""What holds for every form: it counts once, it names what it showed, and it may have to be confirmed."""

import hashlib
import re
import secrets
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass

import msgspec
from starlette.responses import Response

from runner.core.errors import UaError
from runner.web.frame.messages import Message

# The names of fields.
ONCE = "once"  # tells one showing of a form from the next. Scripts send none
SHOWN = "shown"
CONFIRMED = "confirmed"

MOST_REMEMBERED = 1000
_POST_FORM = re.compile(r'(<form\b[^>]*\bmethod="post"[^>]*)>')


class Stale(UaError):
    """What a form showed is no longer so."""

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} has changed since this page showed it.", "Look at it again before you decide.")


@dataclass(frozen=True)
class Button:
    """It sends the form again, with one more field."""

    label: str
    name: str
    value: str
    style: str = "danger"


class Unconfirmed(Exception):
    def __init__(self, question: str, consequence: str, buttons: Sequence[Button]) -> None:
        super().__init__(question)
        self.question = question
        self.consequence = consequence
        self.buttons = buttons


def fingerprint(*values: object) -> str:
    """Of plain values and dataclasses."""
    plain = msgspec.to_builtins(values, enc_hook=str, order="deterministic")
    return hashlib.sha256(ascii(plain).encode()).hexdigest()[:20]


def with_once_fields(html: str) -> str:
    """Every value on a page is escaped, so only a template can have written a form's tag.

    The browser must not fill a form in again after Back: it goes by position. The page's script does that.
    """
    field = f'<input type="hidden" name="{ONCE}" value="{secrets.token_urlsafe(9)}">'
    return _POST_FORM.sub(lambda tag: f'{tag[1]} autocomplete="off">{field}', html)


@dataclass(frozen=True)
class Outcome:
    response: Response
    messages: list[Message]

    @property
    def is_done(self) -> bool:
        return self.response.status_code < 400


class Outcomes:
    """The outcome of each form that was sent lately."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_form: dict[str, Future[Outcome]] = {}

    def once(self, form: str, act: Callable[[], Outcome]) -> Outcome:
        """A repeat waits for the first outcome, and shares it. A form that was refused may be tried again."""
        mine: Future[Outcome] = Future()
        with self._lock:
            first = self._by_form.setdefault(form, mine)
            if len(self._by_form) > MOST_REMEMBERED:
                del self._by_form[next(iter(self._by_form))]
        if first is not mine:
            return first.result()
        try:
            outcome = act()
        except BaseException as error:
            self._forget(form)
            mine.set_exception(error)
            raise
        if not outcome.is_done:
            self._forget(form)
        mine.set_result(outcome)
        return outcome

    def _forget(self, form: str) -> None:
        with self._lock:
            self._by_form.pop(form, None)
