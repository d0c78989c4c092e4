"""What to do about an event on the forge, as pure functions of what is known."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

from runner.backlog.comments import Comment, is_revising, revises
from runner.backlog.item import BLOCKED, CANCELLED, DONE, OPEN, Item
from runner.backlog.links import link_of
from runner.backlog.waiting import NeedKind, needs_you
from runner.core.formats.text import listing, one_line, shortened
from runner.forge.api.model import CheckState, CiCheck, Labelling, Remark, Review, Thread

MOST_CI_REVISIONS = 2
CI = "ci"  # kinds of event that are counted

_COMMAND = re.compile(r"/ua(?:[\s:,]+|$)", re.IGNORECASE)
_ACCEPT = re.compile(r"accept[.!]?", re.IGNORECASE)
_REJECT = re.compile(r"reject(?:[\s:,.]+|$)", re.IGNORECASE)
_STALE = "That was written before what ua has now, so it has decided nothing. If it stands, say it again."


class Do(Enum):
    """The values are for people."""

    TAKE = "take it as an item"
    ASK_FOR_LABEL = "ask for the label again"
    CANCEL = "cancel"
    ANSWER = "answer"
    NOTE = "add a note to"
    REOPEN = "reopen"
    ACCEPT = "accept"
    DECLINE = "say no to"
    REVISE = "revise"
    REJECT = "reject"
    DROP = "reject and cancel"
    END = "forget the pull request of"
    REPLY = "reply about"
    EXCUSE = "pass over checks that the base fails too, for"


@dataclass(frozen=True)
class Action:
    do: Do
    thread: int
    event: str  # it counts once
    item_id: str = ""
    text: str = ""
    comments: tuple[Comment, ...] = ()
    by: str = ""

    def __str__(self) -> str:
        return f"#{self.thread}: {self.do.value} {self.item_id}".rstrip()


@dataclass(frozen=True)
class Labelled:
    """An open issue that has the label."""

    issue: Thread
    labelling: Labelling | None
    is_by_writer: bool  # the label
    has_writers_text: bool


@dataclass(frozen=True)
class Command:
    """A writer's `/ua …`, or their request for changes."""

    thread: int
    event: str
    by: str
    text: str
    lines: tuple[Comment, ...] = ()
    at: int = 0
    may_decide: bool = True  # a request for changes is never `accept`


@dataclass(frozen=True)
class Standing:
    """An item, at the moment of a command."""

    item: Item
    has_change: bool = False  # on stable, that the base lacks
    is_as_shown: bool = True  # what it waits for, or its change, was there before the command


def about_label(labelled: Labelled, item: Item | None) -> Action | None:
    issue = labelled.issue
    labelling = labelled.labelling
    event = f"label-{labelling.id if labelling else 0}"
    if item and (event in link_of(item).handled or (link_of(item).issue and item.status != CANCELLED)):
        return None
    action = Action(Do.ASK_FOR_LABEL, issue.number, event, item.id if item else "")
    if not labelling or not labelled.is_by_writer:
        return replace(action, text="ua takes this issue once someone who may push has put the label on.")
    if not labelled.has_writers_text and issue.updated_at > labelling.at:
        why = "This issue may have been edited since it was labelled. Read it, then take the label off and put it on again."
        return replace(action, text=why)
    return replace(action, do=Do.TAKE)


def about_withdrawal(issue: Thread, item: Item) -> Action | None:
    """The issue is closed, or has lost its label."""
    if item.status not in (OPEN, BLOCKED) or revises(item):
        return None
    why = "lost its label" if issue.is_open else "was closed"
    return Action(
        Do.CANCEL, issue.number, f"withdrawn-{issue.updated_at}", item.id, f"cancelled, since its issue {why}"
    )


def about_closing(pull: Thread, standing: Standing, rejects: bool) -> Action:
    """`rejects` is false for the pull request of all changes, whose closing says nothing of any one."""
    is_refusal = rejects and standing.has_change and not pull.is_merged
    do = Do.DROP if is_refusal else Do.END
    return Action(do, pull.number, f"closed-{pull.number}", standing.item.id, "its pull request was closed")


def command_in(remark: Remark) -> Command | None:
    text = _after_ua(remark.text)
    if text is None or remark.key:
        return None
    return Command(remark.thread, f"comment-{remark.id}", remark.author, text, at=remark.at)


def command_of(review: Review, pull: int) -> Command | None:
    """Nobody can request changes on their own pull request, so a review also counts if it has `/ua` in it."""
    is_addressed = any(_after_ua(text) is not None for text in (review.text, *(line.text for line in review.lines)))
    if not review.requests_changes and not is_addressed:
        return None
    lines = tuple(replace(line, text=_less_ua(line.text)) for line in review.lines)
    text = _less_ua(review.text)
    return Command(pull, f"review-{review.id}", review.author, text, lines, review.at, may_decide=False)


def _after_ua(text: str) -> str | None:
    found = _COMMAND.match(text)
    return text[found.end() :].strip() if found else None


def _less_ua(text: str) -> str:
    after = _after_ua(text)
    return text if after is None else after


def about_command(command: Command, standing: Standing) -> Action:
    do, text = _meaning(command, standing)
    comments = [Comment(text), *command.lines] if do == Do.REVISE else []
    said = tuple(comment for comment in comments if comment.text)
    return Action(do, command.thread, command.event, standing.item.id, text, said, command.by)


def _meaning(command: Command, standing: Standing) -> tuple[Do, str]:
    rejection = _REJECT.match(command.text)
    if command.may_decide and _ACCEPT.fullmatch(command.text):
        return _yes(standing)
    if command.may_decide and rejection:
        return _no(standing, command.text[rejection.end() :] or f"{command.by} gave no reason")
    if not command.text and not any(line.text for line in command.lines):
        return Do.REPLY, "Say what should happen: `/ua TEXT`, `/ua accept` or `/ua reject REASON`."
    return _words(standing, command.text)


def _yes(standing: Standing) -> tuple[Do, str]:
    need = needs_you(standing.item)
    if not need:
        return Do.REPLY, "No change is held now. To take one that has landed, merge it."
    if need.kind == NeedKind.QUESTION:
        return Do.REPLY, "The agent waits for an answer: `/ua TEXT`."
    return (Do.ACCEPT, "") if standing.is_as_shown else (Do.REPLY, _STALE)


def _no(standing: Standing, reason: str) -> tuple[Do, str]:
    need = needs_you(standing.item)
    if not need and not standing.has_change:
        return Do.REPLY, "There is no change to reject now. To cancel the item, close its issue."
    if not standing.is_as_shown:
        return Do.REPLY, _STALE
    if not need:
        return Do.REJECT, reason
    return (Do.CANCEL if need.kind == NeedKind.QUESTION else Do.DECLINE), reason


def _words(standing: Standing, text: str) -> tuple[Do, str]:
    item = standing.item
    need = needs_you(item)
    kind = need.kind if need else None
    if text and kind in (NeedKind.QUESTION, NeedKind.ALREADY_DONE):
        return (Do.ANSWER if standing.is_as_shown else Do.NOTE), text
    if kind in (NeedKind.PROPOSAL, NeedKind.COST):
        return Do.REPLY, "This waits for `/ua accept` or `/ua reject REASON`."
    if kind == NeedKind.APPROVAL or standing.has_change or is_revising(item):
        return Do.REVISE, text
    if item.status == DONE:
        return Do.REPLY, "What is merged cannot be revised. Open an issue for it, with the label."
    if item.status == CANCELLED:
        return Do.REPLY, "This item is cancelled. To have it taken up again, put the label on its issue again."
    return (Do.REOPEN if item.status == BLOCKED else Do.NOTE), text


def watches_checks(item: Item, head: str) -> bool:
    link = link_of(item)
    is_decided = f"{CI}-{head}" in link.handled or f"excused-{head}" in link.handled
    return item.status == DONE and not is_decided and link.count(CI) < MOST_CI_REVISIONS


def about_checks(item: Item, head: str, checks: Sequence[CiCheck], on_base: Sequence[CiCheck]) -> Action | None:
    """A check that is still running on the base may turn out to fail there too."""
    doubtful = {check.name for check in on_base if check.state != CheckState.PASSED}
    failed = [check.name for check in checks if check.state == CheckState.FAILED]
    own = [name for name in failed if name not in doubtful]
    pull = link_of(item).pull
    if own:
        comment = Comment(f"These checks fail on its pull request: {shortened(one_line(listing(own, 10)), 500)}")
        return Action(Do.REVISE, pull, f"{CI}-{head}", item.id, comments=(comment,))
    is_settled = all(check.state != CheckState.PENDING for check in (*checks, *on_base))
    return Action(Do.EXCUSE, pull, f"excused-{head}", item.id) if failed and is_settled else None
