"""One item's page, and editing, closing and reopening it."""

from typing import Any

from starlette.responses import Response

from runner.backlog import breaker, comments, filing, waiting
from runner.backlog.backlog import Backlog
from runner.backlog.item import COMMENTS, DONE, OPEN, Item, as_id
from runner.backlog.links import FORGE, link_of
from runner.core.formats.text import listing
from runner.iterations import log
from runner.loop.records import held
from runner.review import actions
from runner.review.landings import Landings
from runner.stable.branch import Stable
from runner.views.live_backlog import live_backlog
from runner.views.review.account import WaitingItem, account, commit_change
from runner.views.review.entries import ReviewedChange, with_diffs
from runner.views.review.held_changes import held_changes
from runner.views.rounds import rounds
from runner.web import item_form
from runner.web.decisions import as_shown
from runner.web.frame.messages import Message
from runner.web.frame.page_request import PageRequest
from runner.web.rounds import listed
from runner.workspace import transcript

ROUNDS_PER_PAGE = 20
_SHOWN_APART = (
    "id",
    "title",
    "status",
    "motivation",
    "acceptance",
    "notes",
    "depends_on",
    waiting.NEEDS_YOU,
    waiting.HELD_COMMIT,
    waiting.ANSWERS,
    filing.SPLIT_FROM,
    filing.SPLIT_INTO,
    breaker.REOPENED_AFTER,
    COMMENTS,
    comments.REVISES,
    comments.STARTS_FROM,
    FORGE,
)


def show(request: PageRequest) -> Response:
    stable = request.stable
    live = live_backlog(stable)
    item = live.backlog[request["id"]]
    newest_first = rounds(stable, item.id, request.page_number * ROUNDS_PER_PAGE + 1)[::-1]
    part = request.paginate(newest_first, ROUNDS_PER_PAGE)
    failed = next((one for one in listed(request, newest_first) if one.row.result == log.ABORTED), None)
    output = ""
    if failed and failed.has_transcript:
        output = transcript.facts(stable.repo, failed.row.transcript).get("output", "")
    need = waiting.needs_you(item)
    entries, is_merged = _changes(stable, item)
    return request.page(
        "item.html",
        item=item,
        stable=stable.name,
        version=actions.version(item),
        need=need,
        live=live,
        failed=failed,
        output=output,
        held=held_changes(stable, [WaitingItem(item, need)] if need else []),
        entries=entries,
        is_merged=is_merged,
        answers=waiting.answers(item),
        comments=comments.comments(item),
        relatives=_relatives(live.backlog, item),
        links=link_of(item).urls,
        others=_other_fields(item),
        part=part,
        rounds=listed(request, part.rows),
        texts=item_form.texts_of(item),
        agents=list(request.project.config.agents),
    )


def _changes(stable: Stable, item: Item) -> tuple[list[ReviewedChange], bool]:
    """Its code on stable, and whether the base has that already."""
    if not any(line.result == log.DONE for line in stable.records.log(stable.tip()).of(item.id)):
        return [], False
    under_review = [entry for entry in account(stable).entries if entry.id == item.id]
    if under_review:
        return with_diffs(stable, under_review), False
    return [commit_change(stable, commit, item.id) for commit in Landings(stable).standing(item.id)[-1:]], True


def _relatives(backlog: Backlog, item: Item) -> dict[str, list[Item]]:
    ids = {
        "Depends on": item.depends_on,
        "Needed by": [other.id for other in backlog.items.values() if item.id in other.depends_on],
        "Part of": [as_id(item.fields.get(filing.SPLIT_FROM) or "")],
    }
    relatives = {how: [backlog.items[key] for key in keys if key in backlog.items] for how, keys in ids.items()}
    return {how: items for how, items in relatives.items() if items}


def _other_fields(item: Item) -> dict[str, Any]:
    return {name: value for name, value in item.fields.items() if name not in _SHOWN_APART and value is not None}


def edit(request: PageRequest) -> Response:
    item = live_backlog(request.stable).backlog[request["id"]]
    with as_shown(request) as shown:
        actions.require_as_shown(item, shown)
        fields = item_form.changed_fields(request, item)
        if held.commit_of(item) and item.with_(**fields).wording != item.wording:
            consequence = "Its held change was made for the old wording, so it could no longer be accepted."
            request.confirm(f"Reword {item.id}?", consequence, "Reword it")
        made = actions.set_fields(request.stable, item.id, fields, shown)
    return request.redirect("/item", "Nothing was changed." if made.empty else "Saved.", id=item.id)


def close(request: PageRequest) -> Response:
    item = live_backlog(request.stable).backlog[request["id"]]
    with as_shown(request) as shown:
        actions.require_as_shown(item, shown)
        if held.commit_of(item):
            request.confirm(f"Close {item.id}?", "Its held change is dropped, and cannot be brought back.", "Close it")
        made = actions.close(request.stable, [item.id], request["reason"].strip(), shown)
    stuck = [other.id for other in made.after.items.values() if other.status == OPEN and item.id in other.depends_on]
    if stuck:
        request.messages.append(Message(f"{listing(stuck)} cannot start without it.", is_warning=True))
    return request.redirect("/item", f"{item.id} is cancelled.", id=item.id)


def reopen(request: PageRequest) -> Response:
    stable = request.stable
    item = live_backlog(stable).backlog[request["id"]]
    with as_shown(request) as shown:
        actions.require_as_shown(item, shown)
        if item.status == DONE and Landings(stable).standing(item.id):
            consequence = f"Its code stays on {stable.name}, and the next agent starts from it. Reject takes it out."
            request.confirm(f"Reopen {item.id}, and keep its code?", consequence, "Reopen it")
        actions.reopen(stable, [item.id], request["reason"].strip(), shown)
    return request.redirect("/item", f"{item.id} is open.", id=item.id)
