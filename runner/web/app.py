"""Who may ask for what. Pages need the token; webhooks need their own secret."""

import hmac
import re
from collections.abc import Awaitable, Callable
from functools import partial
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from runner.core.errors import UaError
from runner.scheduler import webhooks
from runner.scheduler.scheduler import Scheduler
from runner.scheduler.webhooks import Rejected
from runner.web import backlog, board, cases, changed_files, loop_switch, overview, review, rounds, routines, runs
from runner.web.frame.answers import Answers
from runner.web.frame.page_request import HEADERS, Handler, PageRequest

MAX_FORM = 8 * 2**20  # a document of 1 MB may take six times that in a form
# A name that someone else's DNS points here must not get an answer. The port may differ, through a tunnel.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_MODULES = (overview, loop_switch, review, changed_files, backlog, rounds, routines, runs, board, cases)

Endpoint = Callable[[Request], Awaitable[Response]]


def application(scheduler: Scheduler, token: str) -> Starlette:
    routes = [Route("/hooks/{workflow:path}", _hook(scheduler), methods=["POST"])]
    routes.append(Route("/alive", _guarded(scheduler, token, _alive), methods=["GET"]))
    answers = Answers()
    for module in _MODULES:
        for path, handler in module.PAGES.items():
            routes.append(Route(path, _guarded(scheduler, token, partial(answers.show, handler)), methods=["GET"]))
        for path, handler in module.ACTIONS.items():
            routes.append(Route(path, _guarded(scheduler, token, partial(answers.act, handler)), methods=["POST"]))
    app = Starlette(routes=routes)
    app.router.redirect_slashes = False
    return app


def _alive(_request: PageRequest) -> Response:
    """Open pages ask, to learn when they have lost their server or their token."""
    return Response(status_code=204, headers=HEADERS)


def _hook(scheduler: Scheduler) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        workflow = request.path_params["workflow"]
        try:
            body = await _body(request, webhooks.MAX_BODY)
            run = await run_in_threadpool(webhooks.deliver, scheduler.definitions, workflow, request.headers, body)
        except Rejected as rejected:
            return _rejected_delivery(rejected)
        except (UaError, OSError):
            return JSONResponse({"error": "it could not be recorded; send it again later"}, 503)
        scheduler.dispatcher.wake.set()
        if not run:
            return JSONResponse({"ping": "ok"})
        return JSONResponse({"id": run.id, "status": run.status}, 202)

    return endpoint


def _rejected_delivery(rejected: Rejected) -> Response:
    headers = None
    if rejected.status in (429, 503):
        headers = {"Retry-After": "60"}
    return JSONResponse({"error": rejected.why}, rejected.status, headers)


def _guarded(scheduler: Scheduler, token: str, handler: Handler) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        try:
            _require_own_origin(request)
            _require_token(request, token)
            body = await _body(request, MAX_FORM)
        except Rejected as rejected:
            return PlainTextResponse(rejected.why, rejected.status)
        page_request = PageRequest(scheduler=scheduler, token=token, path=request.url.path, given=_given(request, body))
        response = await run_in_threadpool(handler, page_request)
        if response.status_code == 303 and "ua-page" in request.headers:
            # A page's script cannot read a redirect, and following it would use up the action's message.
            return Response(status_code=204, headers={"Location": response.headers["location"]})
        return response

    return endpoint


def _given(request: Request, body: bytes) -> dict[str, str]:
    """The values of the query, the form and the path. Each wins over those before it."""
    form = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
    given = {}
    for name, text in [*request.query_params.items(), *form]:
        given[name] = text.replace("\r\n", "\n")
    return given | request.path_params


def _require_own_origin(request: Request) -> None:
    host = request.headers.get("host", "")
    if not _OWN_HOST.fullmatch(host):
        raise Rejected(403, "This server answers only to 127.0.0.1 and localhost.")
    own_origin = f"http://{host}"
    has_other_origin = request.headers.get("origin", own_origin) != own_origin
    is_from_other_site = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if has_other_origin or (is_from_other_site and request.method == "POST"):
        raise Rejected(403, "Requests from other sites are refused.")


def _require_token(request: Request, token: str) -> None:
    """The token is in each address and in no cookie, which a browser would send to every port of this machine."""
    shown = request.query_params.get("token")
    if not shown:
        shown = request.headers.get("authorization", "").removeprefix("Bearer ")
    if not hmac.compare_digest(shown.encode(errors="replace"), token.encode()):
        raise Rejected(401, "Open the address that `ua serve` printed: it holds the token.")


async def _body(request: Request, limit: int) -> bytes:
    too_large = Rejected(413, f"the body is over the limit of {limit // 2**20} MB")
    body = bytearray()
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
    except ClientDisconnect:
        raise Rejected(400, "the body was cut short") from None
    return bytes(body)
