"""The account of the night, a page of changes at a time."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from starlette.responses import Response

from runner.backlog.waiting import needs_you
from runner.review import actions
from runner.stable.branch import Stable
from runner.views import transcript_text
from runner.views.live_backlog import live_backlog
from runner.views.review.account import WaitingItem, account
from runner.views.review.entries import with_diffs
from runner.views.review.held_changes import held_changes, held_resolutions
from runner.web import decisions, finishing
from runner.web.frame.page_request import Handler, PageRequest
from runner.web.loop_switch import loop_now

PER_PAGE = 10
PAGES_IN_CONTENTS = 4
MOST_NEEDS = 20  # of waiting items, and of failures; the backlog's pages have the rest


def changes(request: PageRequest) -> Response:
    stable = request.stable
    items = live_backlog(stable).backlog.items  # read first, so that no form names a version newer than its diff
    whole = account(stable)
    whole = replace(whole, waiting=_still_waiting(stable, whole.waiting))
    part = request.paginate(whole.entries, PER_PAGE)
    shown = replace(
        whole,
        waiting=whole.waiting[:MOST_NEEDS],
        failures=whole.failures[:MOST_NEEDS],
        entries=with_diffs(stable, part.rows),
    )
    if part.number > 1:
        shown = replace(shown, notices=[], waiting=[], failures=[])
    pages_before = (part.number - 1) // PAGES_IN_CONTENTS * PAGES_IN_CONTENTS
    in_contents = whole.entries[pages_before * PER_PAGE : (pages_before + PAGES_IN_CONTENTS) * PER_PAGE]
    return request.page(
        "changes.html",
        whole=whole,
        review=shown,
        part=part,
        in_contents=[(pages_before + 1 + index // PER_PAGE, entry) for index, entry in enumerate(in_contents)],
        held=held_changes(stable, shown.waiting),
        resolutions=held_resolutions(stable) if shown.notices else {},
        loop_now=loop_now(request.project),
        items=items,
        version=actions.version,
        has_remote=bool(request.project.remote),
        has_transcript=partial(transcript_text.is_here, stable.repo),
    )


def _still_waiting(stable: Stable, waiting: Sequence[WaitingItem]) -> list[WaitingItem]:
    """Forms act on the live backlog, which may have edits that stable has yet to take in."""
    if not waiting:
        return []
    live = live_backlog(stable).backlog.items
    items = [live[one.item.id] for one in waiting if one.item.id in live]
    needs = [(item, needs_you(item)) for item in items]
    return [WaitingItem(item, need) for item, need in needs if need]


PAGES: dict[str, Handler] = {"/review": changes}
ACTIONS: dict[str, Handler] = {
    "/review/answer": decisions.answer,
    "/review/comment": decisions.comment,
    "/review/finish": finishing.finish,
    "/review/accept": decisions.accept,
    "/review/decline": decisions.decline,
    "/review/send-back": decisions.send_back,
    "/review/reject": decisions.reject,
}
