"""`ua revise`: a comment on a change that is nearly right. The change stays, and the item's next round goes on with it."""

import re

from runner.backlog import breaker
from runner.backlog.backlog import Backlog
from runner.backlog.comments import REVISES, STARTS_FROM, Comment, is_revising, revises, starts_from, with_comment
from runner.backlog.item import DONE, OPEN, Item
from runner.backlog.waiting import released
from runner.core.errors import SetupError, UaError
from runner.core.formats.text import suggest
from runner.loop.records import held
from runner.review.actions import require_as_shown
from runner.review.landings import listed_as, not_listed
from runner.review.pending import pending
from runner.review.people import require_person
from runner.stable.branch import Stable
from runner.stable.edits import edit

MOST_CHARACTERS = 20_000


def revise(stable: Stable, item_id: str, text: str, at: str | None = None, shown: str | None = None) -> Item:
    """`at` is PATH or PATH:LINE."""
    require_person("`ua revise`")
    comment = _comment(text, at or "")

    def change(backlog: Backlog) -> Backlog:
        item = backlog[item_id]
        require_as_shown(item, shown)
        item = opened_for_revision(stable, item)
        _require_place(stable, item, comment)
        return backlog.put(with_comment(item, comment))

    return edit(stable, "revise", change).after[item_id]


def _comment(text: str, at: str) -> Comment:
    if not text.strip():
        raise SetupError("the comment is empty", "say what should be different")
    if len(text) > MOST_CHARACTERS:
        raise SetupError(f"the comment is longer than {MOST_CHARACTERS:,} characters", "shorten it")
    place = re.fullmatch(r"(?:\./)?(.*?)(?::(\d{1,9})(?:[:-]\d+)?)?:?", at.strip(), re.DOTALL)
    assert place
    return Comment(text.strip(), place[1], int(place[2]) if place[2] else None)


def opened_for_revision(stable: Stable, item: Item) -> Item:
    """Its earlier failures no longer count, since the person has given it a new start."""
    held_commit = held.commit_of(item)
    if held_commit:
        item = item.with_(**{STARTS_FROM: held_commit})
    if not held_commit or revises(item):
        item = _with_landed_commit(stable, item)
    return breaker.forgiving(released(item, OPEN), len(stable.records.log(stable.tip()).of(item.id)))


def _with_landed_commit(stable: Stable, item: Item) -> Item:
    listed = listed_as(pending(stable), item.id)
    if listed:
        return item.with_(**{REVISES: listed[-1].change.commit})
    if is_revising(item):
        return item
    if item.status != DONE:
        raise not_listed(stable, item.id)
    cause = f"{item.id} has no change that {stable.branches.base} lacks, and what is merged cannot be revised"
    raise UaError(cause, 'add an item for it, with `ua backlog add "…"`')


def _require_place(stable: Stable, item: Item, comment: Comment) -> None:
    """The file may be one that the change deletes. A change that is held on another machine cannot be looked at."""
    commit = stable.repo.commit(starts_from(item) or revises(item))
    if not comment.path or not commit:
        return
    objects = stable.repo.objects
    if not any(objects.entry_at(tree, comment.path) for tree in (commit, f"{commit}^", stable.tip())):
        paths = stable.repo.git.paths("ls-tree", "-rz", "--name-only", commit)
        hint = suggest(comment.path, paths, "write its path from the repository's top, as in src/app.py:12")
        raise SetupError(f"{item.id} has no file {comment.path}", hint)
