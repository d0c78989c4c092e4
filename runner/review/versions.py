"""The versions of what a person decides on: an item's change, held or landed, and what the item asks of them."""

from collections.abc import Iterable

from runner.backlog.comments import is_revising, starts_from
from runner.backlog.item import Item
from runner.backlog.waiting import NeedKind, needs_you
from runner.core.git.state import digest
from runner.core.project import seen
from runner.iterations import log
from runner.loop.records import held
from runner.loop.records.merges import held_merge
from runner.review.choosing import names_of
from runner.review.pending import Pending
from runner.stable.branch import Stable
from runner.stable.edits.held import with_held_edits

_WHOLE_REVIEW = "review"


def of_items(stable: Stable, items: Iterable[Item]) -> dict[str, str]:
    return {key: version for item in items for key, version in (of_change(stable, item), of_question(item))}


def of_change(stable: Stable, item: Item) -> tuple[str, str]:
    lines = stable.records.log(stable.tip()).of(item.id)
    landed = [line.commit for line in lines if line.result == log.DONE]
    return f"change/{item.id}", digest(landed[-1:], held.commit_of(item) or starts_from(item))


def of_question(item: Item) -> tuple[str, str]:
    need = needs_you(item)
    is_proposal = need and need.kind == NeedKind.PROPOSAL
    return f"question/{item.id}", digest(str(need), item.wording if is_proposal else "")


def asks(item: Item) -> bool:
    """It waits for something other than a look at its change."""
    return bool(needs_you(item)) and not held.commit_of(item)


def of_what_waits(stable: Stable, item: Item) -> tuple[str, str]:
    return of_question(item) if asks(item) else of_change(stable, item)


def of_held_merge(stable: Stable, branch: str) -> tuple[str, str]:
    merge = held_merge(stable, branch)
    return f"merge/{branch}", merge.held if merge else ""


def of_pending(stable: Stable, found: Pending) -> dict[str, tuple[str, str]]:
    """By the changes' names."""
    items = stable.backlog(found.tip).items
    return {
        name: of_change(stable, items[name]) if name in items else (f"change/{name}", name)
        for name in names_of(found.changes)
    }


def note_review(stable: Stable, found: Pending, waiting: Iterable[Item], branches: Iterable[str]) -> None:
    shown = dict(of_pending(stable, found).values())
    shown.update(of_what_waits(stable, item) for item in waiting)
    shown.update(of_held_merge(stable, branch) for branch in branches)
    seen.note(stable.repo, {**shown, _WHOLE_REVIEW: "shown"})


def note_glimpse(stable: Stable, items: Iterable[Item]) -> None:
    """A line shows a question whole. Of a held change it shows too little to replace an earlier look."""
    known = seen.versions(stable.repo)
    waiting = [item for item in items if needs_you(item)]
    shown = dict(of_question(item) for item in waiting if asks(item))
    changes = dict(of_change(stable, item) for item in waiting if not asks(item))
    seen.note(stable.repo, shown | {key: version for key, version in changes.items() if key not in known})


def unseen(stable: Stable, found: Pending) -> list[str]:
    """The changes that have landed, or been revised, since the last review. Before the first, there are none."""
    known = seen.versions(stable.repo)
    has_reviewed = _WHOLE_REVIEW in known
    return [
        name
        for name, (key, version) in of_pending(stable, found).items()
        if known.get(key) != version and (has_reviewed or key in known)
    ]


def awaiting_revision(stable: Stable, found: Pending) -> list[str]:
    items = with_held_edits(stable, stable.backlog(found.tip)).items
    return [name for name in names_of(found.changes) if name in items and is_revising(items[name])]
