"""An HTTP request."""

import json
import re
import time
from urllib.parse import quote, urlencode

from runner.core.errors import SetupError
from runner.core.formats import templates
from runner.workflows.definition.http_body import structured
from runner.workflows.definition.model import braced
from runner.workflows.tasks.attempt import Attempt, AttemptResult, failed
from runner.workflows.tasks.scope import Scope

TRANSIENT = (408, 409, 429)
_HEADER_NAME = r"[\w!#$%&'*+.^`|~-]+"
_CONTROL_CHARACTER = r"[\x00-\x08\x0a-\x1f\x7f]"
_UNFINISHED_HOST = r"\w+://[^/]+[^/:.]"  # what follows it could change the host


def perform(attempt: Attempt) -> AttemptResult:
    import httpx

    from runner.workflows.tasks.proxies import ProxyTransport

    task = attempt.task
    headers = httpx.Headers({"Idempotency-Key": attempt.idempotency_key, "User-Agent": "ua"})
    for name, template in task.headers.items():
        value = attempt.scope.fill(template or "").strip()
        _require_valid_header(name, value)
        headers.update({name.encode(): value.encode(errors="replace")})
    content, content_type = _body(attempt, headers.get("content-type", ""))
    default_method = "GET"
    if content is not None:
        default_method = "POST"
        headers.setdefault("Content-Type", content_type)
    method = task.method or default_method
    url = _url(task.endpoint, attempt.scope)
    follow = method == "GET" and not task.headers  # another host must not get this one's key

    def send() -> AttemptResult:
        client = httpx.Client(transport=ProxyTransport(), timeout=attempt.timeout, follow_redirects=follow)
        with client, client.stream(method, url, headers=headers, content=content) as response:
            attempt.say(f"{method} {task.endpoint} answered {response.status_code}")
            for data in response.iter_bytes(2**16):
                attempt.out(data)
            return _result_of(response.status_code, response.headers.get("retry-after", ""))

    try:
        return attempt.within_time(send)
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, UnicodeError):
        raise SetupError("its endpoint is not an http or https URL", "fix `endpoint`") from None
    except httpx.HTTPError as error:
        attempt.say(str(error))
        return failed(f"the request failed ({type(error).__name__})")


def _require_valid_header(name: str, value: str) -> None:
    if re.search(_CONTROL_CHARACTER, value) or not re.fullmatch(_HEADER_NAME, name, re.ASCII):
        raise SetupError(f"the header {name} holds a line break, or its name is not valid", "send it in the body")


def _body(attempt: Attempt, content_type: str) -> tuple[bytes | None, str]:
    """The content, and the type to send it as if the task names none."""
    body = structured(attempt.task.body)
    if body is None:
        return None, ""
    was_json_text = body is not attempt.task.body
    value = templates.render(body, attempt.scope, typed=not was_json_text)
    if isinstance(value, str):
        return value.encode(errors="replace"), "text/plain; charset=utf-8"
    if isinstance(value, dict) and "x-www-form-urlencoded" in content_type:
        form = {key: templates.as_text(inner) for key, inner in value.items()}
        return urlencode(form, errors="replace").encode(), ""
    return json.dumps(value, ensure_ascii=False).encode(errors="replace"), "application/json"


def _url(endpoint: str, scope: Scope) -> str:
    """A value at the start is the URL's own beginning. Elsewhere it cannot leave its part of the URL."""
    url = ""
    for index, part in enumerate(templates.split(endpoint.strip())):
        is_reference = index % 2 == 1
        if not is_reference:
            url += part
        elif not url:
            url = templates.as_text(scope(part))
        else:
            url += _escaped_value(part, scope, url)
    return url


def _escaped_value(reference: str, scope: Scope, url_so_far: str) -> str:
    text = templates.as_text(scope(reference))
    in_path = not re.search("[?#]", url_so_far)
    if in_path and not scope.foreign(reference):
        return quote(text, safe="/:", errors="replace")
    if in_path and (text in (".", "..") or re.fullmatch(_UNFINISHED_HOST, url_so_far)):
        raise SetupError(f"{braced(reference)} would lead the request elsewhere", "put a / before it")
    return quote(text, safe="", errors="replace")


def _result_of(status: int, retry_after: str) -> AttemptResult:
    if status < 300:
        return AttemptResult()
    reason = f"the server answered {status}"
    if status < 400:
        reason += "; give the endpoint that it redirects to"
    permanent = status < 500 and status not in TRANSIENT
    return failed(reason, permanent=permanent, retry_after=_seconds(retry_after))


def _seconds(retry_after: str) -> float:
    from email.utils import parsedate_to_datetime

    try:
        if retry_after.isdigit():
            return int(retry_after)
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0
