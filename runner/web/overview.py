from datetime import datetime, timedelta

from starlette.responses import Response

from runner.core.formats import clock
from runner.views.backlog_summary import DAYS
from runner.views.report import Tally
from runner.views.status import status
from runner.web.frame.page_request import Handler, PageRequest
from runner.web.loop_switch import loop_now


def overview(request: PageRequest) -> Response:
    found = status(request.definitions, request.stable)
    now = clock.stamp(request.project.config.timezone)
    today = datetime.fromisoformat(now).date()
    days = {}
    for days_ago in reversed(range(DAYS)):
        day = today - timedelta(days=days_ago)
        days[day] = found.backlog.days.get(day.isoformat(), Tally())
    return request.page("overview.html", found=found, days=days, loop_now=loop_now(request.project))


PAGES: dict[str, Handler] = {"/": overview}
ACTIONS: dict[str, Handler] = {}
