from datetime import datetime, timedelta

from starlette.responses import Response

from runner.core.errors import UaError
from runner.core.formats import clock
from runner.core.formats.text import count
from runner.stable.branch import Stable
from runner.views.backlog_summary import DAYS
from runner.views.report import Tally
from runner.views.review.account import Account, account
from runner.views.status import Need, status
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
    review = _review(request.stable)
    needs = _with_changes_to_review(found.needs, review) if review else found.needs
    return request.page(
        "overview.html", found=found, review=review, needs=needs, days=days, loop_now=loop_now(request.project)
    )


def _review(stable: Stable) -> Account | None:
    """The overview must open whatever is broken, since it says what is."""
    try:
        return account(stable)
    except UaError:
        return None


def _with_changes_to_review(needs: list[Need], review: Account) -> list[Need]:
    """The status counts from the log alone, to be quick. The review also knows of reverts, and of merged parts."""
    about_review = []
    for entry in review.reverts_of_merged:
        what = f"a revert waits, and {review.base} keeps the rejected code until you merge it: {entry.title}"
        about_review.append(Need(what, "ua review", "/review"))
    landed = [entry for entry in review.entries if entry.id and not entry.revising]
    if landed:
        about_review.append(Need(f"{count(len(landed), 'landed item')} to review", "ua review", "/review"))
    return [*about_review, *(need for need in needs if need.page != "/review")]


PAGES: dict[str, Handler] = {"/": overview}
ACTIONS: dict[str, Handler] = {}
