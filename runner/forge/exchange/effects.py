"""Carrying out an action. Its event is noted on the item in the very commit that holds its effect, where that is one."""

import re
from dataclasses import replace
from functools import reduce

from runner.agents.job import execute
from runner.backlog.backlog import Backlog
from runner.backlog.comments import is_revising, revises, with_comment
from runner.backlog.item import CANCELLED, DONE, OPEN, Item
from runner.backlog.links import Message, having_handled, link_of, linked, with_message
from runner.backlog.waiting import needs_you
from runner.core.errors import Interrupted, SetupError, UaError, Unavailable
from runner.core.formats.text import escaped, inert, one_line, shortened
from runner.core.project.notify import notify
from runner.forge.api.model import Thread
from runner.forge.exchange.context import Context
from runner.forge.exchange.decide import CI, Action, Do
from runner.forge.exchange.families import Families
from runner.forge.exchange.speaking import say
from runner.loop.records import held
from runner.review import actions
from runner.review.accept import land_held
from runner.review.reject import Rejection, reject
from runner.review.revise import opened_for_revision
from runner.stable import edits

_LONGEST_TITLE = 200
_BOX = re.compile(r"^\s*[-*+] \[ \] +(.+)", re.MULTILINE)


def apply(context: Context, action: Action | None, issue: Thread | None = None) -> None:
    if not action:
        return
    if action.do == Do.ASK_FOR_LABEL:
        say(context, Message(action.thread, action.event, action.text))
        return
    if not context.will(str(action)):
        return
    if action.do == Do.TAKE:
        assert issue
        edits.edit(context.stable, "take", lambda backlog: _with_issue(context, backlog, issue, action.event))
        return
    try:
        _through_the_gate(context, action)
        _record(context, action)
    except (SetupError, Unavailable, Interrupted):
        raise
    except UaError as error:
        _record_refusal(context, action, error)


def _with_issue(context: Context, backlog: Backlog, issue: Thread, event: str) -> Backlog:
    title = context.stable.without_secrets(shortened(inert(one_line(issue.title)), _LONGEST_TITLE))
    item = Families(backlog).item_of(issue)
    if item and event in link_of(item).handled:
        return backlog
    if item and item.status == CANCELLED:
        item = actions.reopened(context.stable, item)
    item = item or Item({"id": backlog.fresh_id(title), "title": title, "status": OPEN})
    if item.status == OPEN:
        asked = {"motivation": issue.text, "acceptance": _BOX.findall(issue.text)}
        item = item.with_(
            title=title or f"Issue {issue.number}", **{name: text for name, text in asked.items() if text}
        )
    return backlog.put(
        having_handled(linked(item, issue=issue.number, issue_url=issue.url, since=issue.updated_at), event)
    )


def _through_the_gate(context: Context, action: Action) -> None:
    """After a kill the action is decided anew, and finds nothing left to do."""
    stable = context.stable
    stop = context.options.stop
    item = context.backlog[action.item_id]
    if action.do == Do.ACCEPT and held.commit_of(item):
        land_held(stable, item.id, False, stop, execute, actions.version(item), action.by)
    elif action.do in (Do.REJECT, Do.DROP):
        together = [other.id for other in context.pulls().get(action.thread, [])] if action.do == Do.DROP else []
        rejection = Rejection(action.text, close=action.do == Do.DROP)
        list(reject(stable, together or [item.id], rejection, stop, execute))


def _record(context: Context, action: Action) -> None:
    def change(backlog: Backlog) -> Backlog:
        item = backlog[action.item_id]
        if action.event in link_of(item).handled:
            return backlog
        parts = Families(backlog).threads.get(action.thread, []) if action.event.startswith("withdrawn") else []
        unlanded = [actions.closed(part) for part in parts if part.status != DONE and not revises(part)]
        return backlog.put(*unlanded, having_handled(_changed(context, item, action), action.event))

    edits.edit(context.stable, "sync", change)


def _changed(context: Context, item: Item, action: Action) -> Item:
    match action.do:
        case Do.CANCEL:
            return actions.closed(item).noting(action.text)
        case Do.ANSWER:
            return actions.answered(item, action.text)
        case Do.NOTE:
            return item.noting(f"{action.by} adds: {action.text}")
        case Do.REOPEN:
            return actions.reopened(context.stable, item).noting(f"{action.by} adds: {action.text}")
        case Do.ACCEPT if needs_you(item):
            return actions.accepted(item, action.by)
        case Do.DECLINE:
            return actions.declined(item).noting(action.text)
        case Do.REVISE:
            return _revised(context, item, action)
        case Do.DROP | Do.END:
            return linked(item, pull=0)
        case Do.REPLY:
            return with_message(item, Message(action.thread, action.event, action.text))
    return item


def _revised(context: Context, item: Item, action: Action) -> Item:
    kind, _, head = action.event.partition("-")
    if kind == CI or not is_revising(item):
        item = linked(item, failing_head=head if kind == CI else "")
    return reduce(with_comment, action.comments, opened_for_revision(context.stable, item))


def _record_refusal(context: Context, action: Action, error: UaError) -> None:
    if action.do == Do.DROP:
        notify(context.stable.project, f"The pull request of {action.item_id} was closed, and {error.told}")
        _record(context, replace(action, do=Do.END))
    text = f"ua could not {action.do.value} `{action.item_id}`: {escaped(error.told)}"
    event = f"refused-{action.event}" if action.do == Do.DROP else action.event
    _record(context, replace(action, do=Do.REPLY, event=event, text=text))
