"""One request that has been let in: what it gave, and how it is answered."""

import re
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Generic, TypeVar
from urllib.parse import quote, urlencode

from starlette.responses import HTMLResponse, RedirectResponse, Response

from runner.core.project.project import Project
from runner.pipelines.loader import Definitions
from runner.scheduler.scheduler import Scheduler
from runner.stable.branch import Stable
from runner.views.html import render
from runner.web.frame import forms
from runner.web.frame.markdown import markdown
from runner.web.frame.messages import Message
from runner.web.frame.notices import notices

_POLICY = (
    "default-src 'none'",
    "style-src 'unsafe-inline'",
    "img-src 'self' data:",
    "connect-src 'self'",
    "form-action 'self'",
    "frame-ancestors 'none'",
    "base-uri 'none'",
)
_TEMPLATES = Path(__file__).parents[1] / "templates"
_OWN_ADDRESS = re.compile(r"/([a-z][a-z/]*)?(\?[\w%&=+.~-]*)?", re.ASCII)
HEADERS = {"Referrer-Policy": "same-origin", "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}

T = TypeVar("T")


@dataclass(frozen=True)
class ListPage(Generic[T]):
    """One page of a long list."""

    rows: Sequence[T]
    number: int
    has_more: bool


@dataclass(frozen=True)
class PageRequest:
    scheduler: Scheduler
    token: str
    path: str
    given: Mapping[str, str]
    messages: list[Message] = field(default_factory=list)  # for this page, or for the one after this action

    def __getitem__(self, name: str) -> str:
        return self.given.get(name, "")

    @property
    def definitions(self) -> Definitions:
        return self.scheduler.definitions

    @property
    def project(self) -> Project:
        return self.definitions.project

    @property
    def stable(self) -> Stable:
        return _stable(self.project)

    @property
    def address(self) -> str:
        """Of the page that the reader is on. A form sends it as `back`."""
        if _OWN_ADDRESS.fullmatch(self["back"]):
            return self["back"]
        query = {name: text for name, text in self.given.items() if name not in ("token", "said", "back")}
        return f"{self.path}?{urlencode(query, errors='replace')}".removesuffix("?")

    @property
    def page_number(self) -> int:
        return max(1, self.number("page") or 1)

    def number(self, name: str) -> int | None:
        text = self[name].strip()
        if text.removeprefix("-").isdecimal() and len(text) < 10:
            return int(text)
        return None

    def group(self, name: str) -> dict[str, str]:
        """The values called NAME.KEY, by key."""
        prefix = f"{name}."
        return {key.removeprefix(prefix): text for key, text in self.given.items() if key.startswith(prefix)}

    def paginate(self, rows: Sequence[T], size: int, number: int = 0) -> ListPage[T]:
        number = number or self.page_number
        end = number * size
        return ListPage(rows=rows[end - size : end], number=number, has_more=len(rows) > end)

    def require_shown(self, what: str, *values: object) -> None:
        """Refuse a form whose field `shown` is not `fingerprint(*values)`. A script may leave the field out."""
        if forms.SHOWN in self.given and self[forms.SHOWN] != forms.fingerprint(*values):
            raise forms.Stale(what)

    def confirm(self, question: str, consequence: str, button: str) -> None:
        """Ask before what cannot be undone. On a yes the handler is called again, and this returns."""
        if not self[forms.CONFIRMED]:
            self.offer(question, consequence, forms.Button(button, forms.CONFIRMED, "yes"))

    def offer(self, question: str, consequence: str, *buttons: forms.Button) -> None:
        """Ask which way to go on. A script is not asked: for one, this returns."""
        if forms.ONCE in self.given:
            raise forms.Unconfirmed(question, consequence, buttons)

    def url(self, path: str, anchor: str = "", **query: object) -> str:
        query["token"] = self.token
        separator = "&" if "?" in path else "?"
        address = f"{path}{separator}{urlencode(query, errors='replace')}"
        if anchor:
            address += f"#{quote(anchor, errors='replace')}"
        return address

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        nonce = secrets.token_urlsafe(12)
        project = self.project
        common = {
            "repository": project.repo.main_checkout.name,
            "path": self.path,
            "address": self.address,
            "messages": self.messages,
            "notices": notices(self.definitions, self.stable),
            "token": self.token,
            "markdown": markdown,
            "nonce": nonce,
            "url": self.url,
            "when": partial(when, project.config.timezone),
            "fingerprint": forms.fingerprint,
            "now": time.time(),
        }
        html = render(template, _TEMPLATES, **(common | values))
        policy = "; ".join([*_POLICY, f"script-src 'nonce-{nonce}'"])
        return HTMLResponse(forms.with_once_fields(html), status, {**HEADERS, "Content-Security-Policy": policy})

    def redirect(self, path: str, said: str = "", anchor: str = "", **query: object) -> Response:
        """After an action: whatever it left to do starts now."""
        self.scheduler.dispatcher.wake.set()
        if said:
            self.messages.insert(0, Message(said))
        return RedirectResponse(self.url(path, anchor, **query), 303, HEADERS)

    def go_back(self, said: str, otherwise: str) -> Response:
        """After an action that several pages offer."""
        return self.redirect(self["back"] if _OWN_ADDRESS.fullmatch(self["back"]) else otherwise, said)


Handler = Callable[[PageRequest], Response]


def when(zone: tzinfo | None, at: float) -> str:
    """`Mar 4, 09:30 CET`, with the year if it is not this one."""
    moment = datetime.fromtimestamp(at, UTC).astimezone(zone)
    day = f"{moment:%b} {moment.day}"
    if moment.year != datetime.now(UTC).astimezone(zone).year:
        day += f", {moment.year}"
    return f"{day}, {moment:%H:%M %Z}"


@lru_cache(maxsize=1)
def _stable(project: Project) -> Stable:
    return Stable(project)
