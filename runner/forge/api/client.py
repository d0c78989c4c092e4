"""Requests to a forge's REST API: pages, limits, and errors in ua's words."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import httpx
import msgspec

from runner.core.errors import SetupError, UaError, Unavailable
from runner.core.process.output import Tail
from runner.core.process.pulse import PULSE
from runner.workflows.tasks.proxies import ProxyTransport

T = TypeVar("T")

_TIMEOUT = 20
_LOG_BYTES = 8000
_NOTHING_IS_LOST = "nothing is lost; the next exchange goes on from here"


class Refusal(UaError):
    """Of one request. Others may still work."""

    def __init__(self, message: str, status: int, output: str) -> None:
        super().__init__(message, "`ua doctor` checks the token and its rights", output)
        self.is_gone = status in (404, 410)


class Client:
    def __init__(self, root: str, headers: Mapping[str, str]) -> None:
        self.host = httpx.URL(root).host
        self.now = 0  # by the forge's clock, at its last answer
        self._root = root
        self._http = httpx.Client(headers=headers, timeout=_TIMEOUT, transport=ProxyTransport())

    def close(self) -> None:
        self._http.close()

    def get(self, kind: type[T], path: str, **query: Any) -> T:
        return self._read(kind, self._request("GET", path, query))

    def pages(self, kind: type[T], path: str, **query: Any) -> Iterator[T]:
        """Only the query of a next page's link is used, so that the token goes to no other address."""
        while True:
            response = self._request("GET", path, query)
            yield self._read(kind, response)
            if "next" not in response.links:
                return
            query = dict(httpx.URL(response.links["next"]["url"]).params)

    def send(self, kind: type[T], method: str, path: str, **fields: Any) -> T:
        return self._read(kind, self._request(method, path, fields=fields))

    def end_of(self, path: str) -> str:
        """Of a log. httpx leaves the token behind when it is redirected to another host."""
        tail = Tail(_LOG_BYTES)
        with self._reaching(), self._http.stream("GET", self._root + path, follow_redirects=True) as response:
            for chunk in response.iter_bytes() if response.is_success else ():
                tail.write(chunk)
        return str(tail)

    def _request(self, method: str, path: str, query: Any = None, fields: Any = None) -> httpx.Response:
        PULSE.note()
        with self._reaching():
            response = self._http.request(method, self._root + path, params=query, json=fields)
        if not response.is_success:
            raise self._error(f"{method} {path}", response)
        if "date" in response.headers:
            self.now = int(parsedate_to_datetime(response.headers["date"]).timestamp())
        return response

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.HTTPError as error:
            raise Unavailable(f"cannot reach {self.host}: {type(error).__name__}", _NOTHING_IS_LOST) from None

    def _error(self, request: str, response: httpx.Response) -> UaError:
        status = response.status_code
        said = response.text[:500]
        is_used_up = response.headers.get("x-ratelimit-remaining") == "0" or "retry-after" in response.headers
        if status == 429 or (status == 403 and (is_used_up or "rate limit" in said.lower())):
            return Unavailable(f"{self.host} limits the rate of requests", _NOTHING_IS_LOST)
        if response.is_server_error:
            return Unavailable(f"{self.host} answered {status}", _NOTHING_IS_LOST)
        if status == 401:
            return SetupError(f"{self.host} refuses the token", "make a new one, for `forge.token`")
        if response.is_redirect:
            return SetupError(f"the repository has moved on {self.host}", "set `forge.url` and `forge.repository`")
        return Refusal(f"{self.host} answered {status} to {request}", status, said)

    def _read(self, kind: type[T], response: httpx.Response) -> T:
        try:
            return msgspec.json.decode(response.content, type=kind)
        except msgspec.MsgspecError as error:
            hint = "check `forge.kind` and `forge.url`"
            raise SetupError(f"{self.host} did not answer as its kind of forge does", hint, str(error)) from None
