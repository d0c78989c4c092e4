"""The backlog's list, with its search, and adding to it."""

from starlette.responses import Response

from runner.backlog.item import OPEN
from runner.backlog.links import link_of
from runner.backlog.waiting import needs_you
from runner.review import actions
from runner.views.live_backlog import ALL, live_backlog
from runner.web import item_form, item_page
from runner.web.frame.page_request import Handler, PageRequest
from runner.web.loop_switch import loop_now

PER_PAGE = 25


def items(request: PageRequest) -> Response:
    live = live_backlog(request.stable)
    query = request["q"].strip()
    tabs = live.search(query.casefold().split())
    tab = request["status"]
    if tab not in tabs:
        tab = ALL if query else OPEN
    return request.page(
        "backlog.html",
        live=live,
        query=query,
        tab=tab,
        counts={name: len(group) for name, group in tabs.items()},
        part=request.paginate(tabs[tab], PER_PAGE),
        needs_you=needs_you,
        link_of=link_of,
        loop_now=loop_now(request.project),
    )


def add(request: PageRequest) -> Response:
    fields = item_form.changed_fields(request, item_form.NEW_ITEM)
    item = actions.add(request.stable, fields.pop("title", ""), fields)
    return request.redirect("/backlog", f"Added {item.id}.")


PAGES: dict[str, Handler] = {"/backlog": items, "/item": item_page.show}
ACTIONS: dict[str, Handler] = {
    "/backlog/add": add,
    "/backlog/edit": item_page.edit,
    "/backlog/close": item_page.close,
    "/backlog/reopen": item_page.reopen,
}
