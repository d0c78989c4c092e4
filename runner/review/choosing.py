"""Choosing some of the changes under review, and finding what they cannot do without."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from runner.backlog import filing
from runner.backlog.backlog import Backlog
from runner.core.errors import UaError
from runner.core.formats.text import listing
from runner.review.landings import listed_as, not_listed
from runner.review.pending import ChangeKind, Pending, PendingChange
from runner.stable.branch import Stable
from runner.stable.changes import edits_between
from runner.stable.replay import Patch, Replayed, patch_of
from runner.stable.unmerged import undone


class Needs(UaError):
    def __init__(self, chosen: list[str], names: list[str]) -> None:
        verb = "needs" if len(chosen) == 1 else "need"
        together = shlex.join([*chosen, *names])
        super().__init__(f"{listing(chosen)} {verb} {listing(names, 20)}", f"name them together: {together}")
        self.names = names


@dataclass(frozen=True)
class Choice:
    pending: Pending
    changes: list[PendingChange]  # oldest first, each as it is made on the base and those before it

    @property
    def names(self) -> list[str]:
        return names_of(self.changes)

    @property
    def left(self) -> list[str]:
        chosen = set(self.names)
        return [name for name in names_of(self.pending.changes) if name not in chosen]


def names_of(changes: Sequence[PendingChange]) -> list[str]:
    return list(dict.fromkeys(change.name for change in changes))


def choose(stable: Stable, found: Pending, names: Sequence[str] | None) -> Choice:
    """None stands for all of them."""
    if not found.changes:
        raise UaError(f"{stable.name} has no change that {stable.branches.base} lacks")
    if names is not None and not names:
        raise UaError("no change was chosen", "name one that `ua review` lists")
    chosen = names_of(
        found.changes if names is None else [one for name in names for one in _named(stable, found, name)]
    )
    wanted = set(chosen)
    while True:
        choice = _replayed(stable, found, wanted)
        if not choice.left:
            break
        needed = {other.name for change in choice.changes for other in _needed(stable, found, change)}
        if needed <= wanted:
            break
        wanted |= needed
    if len(wanted) > len(chosen):
        raise Needs(chosen, [name for name in choice.names if name not in chosen])
    _require_no_conflict(stable, choice)
    return choice


def that_stand_alone(stable: Stable, found: Pending, names: Sequence[str]) -> list[str]:
    """These, less any that needs a change which is not among them."""
    wanted = set(names)
    while True:
        changes = _replayed(stable, found, wanted).changes
        if len(changes) == len(found.changes):
            return names_of(changes)
        lacking = {one.name for one in changes for other in _needed(stable, found, one) if other.name not in wanted}
        if not lacking:
            return names_of(changes)
        wanted -= lacking


def _named(stable: Stable, found: Pending, name: str) -> list[PendingChange]:
    listed = listed_as(found, name.strip())
    if not listed:
        raise not_listed(stable, name.strip())
    return listed


def _replayed(stable: Stable, found: Pending, names: set[str]) -> Choice:
    chosen = [change for change in found.changes if change.name in names]
    if len(chosen) == len(found.changes):
        return Choice(found, chosen)
    listed = {commit for change in found.changes for commit in change.commits}
    gone = undone(found.unmerged.commits)
    lacking = [change for change in found.unmerged.commits if change.commit in listed or change.commit in gone]
    replay = found.unmerged.replay_onto(found.base, lacking)
    changes = []
    for change in chosen:
        before = replay.tree
        parts = [replay.apply(patch) for patch in _patches(stable, change)]
        changes.append(replace(change, replayed=_as_one(replay.since(before), parts)))
    return Choice(found, changes)


def _patches(stable: Stable, change: PendingChange) -> list[Patch]:
    commit = change.change.commit
    edits = change.change.edits or edits_between(stable.repo, change.without, commit)
    return [*(patch_of(stable.repo, part) for part in change.folded), Patch(commit, change.without, edits)]


def _as_one(whole: Replayed, parts: list[Replayed]) -> Replayed:
    conflicts = tuple(path for part in parts for path in part.conflicts)
    return replace(whole, conflicts=conflicts, needs=frozenset(commit for part in parts for commit in part.needs))


def _needed(stable: Stable, found: Pending, change: PendingChange) -> Iterator[PendingChange]:
    """What it depends on or edits, a revision that edits it, and the other side of a resolved conflict."""
    items = _depended_on(stable.backlog(found.tip), change.item_id)
    for other in found.changes:
        is_edited = not change.replayed.needs.isdisjoint(other.commits)
        edits_it = not other.tied_to.isdisjoint(change.commits)
        if other.item_id in items or is_edited or edits_it or _share_a_conflict(change, other):
            yield other


def _depended_on(backlog: Backlog, item_id: str | None) -> set[str]:
    """Also by way of others. The code of an item that was split is in its parts."""
    found: set[str] = set()
    to_visit = list(backlog.items[item_id].depends_on) if item_id and item_id in backlog.items else []
    for other in to_visit:
        if other in backlog.items and other not in found:
            found.add(other)
            to_visit += [*backlog.items[other].depends_on, *filing.filed_parts(backlog, other)]
    return found


def _share_a_conflict(change: PendingChange, other: PendingChange) -> bool:
    if change.kind == ChangeKind.RESOLUTION:
        return not change.replayed.edits.keys().isdisjoint(other.replayed.conflicts)
    return bool(change.replayed.conflicts) and other.kind == ChangeKind.RESOLUTION and _may_settle(other, change)


def _may_settle(resolution: PendingChange, change: PendingChange) -> bool:
    paths = resolution.replayed.edits.keys()
    return not paths or not paths.isdisjoint(change.replayed.conflicts)


def _require_no_conflict(stable: Stable, choice: Choice) -> None:
    """One that a resolution settles is no obstacle."""
    base = stable.branches.base
    as_listed = {change.change.commit: set(change.replayed.conflicts) for change in choice.pending.changes}
    conflicts = set(choice.pending.conflicts)
    if choice.left:
        conflicts &= {path for change in choice.changes for path in change.replayed.conflicts}
    if conflicts:
        hint = f"run `ua loop`, which merges {base} through the gate"
        raise UaError(f"{stable.name} conflicts with {base} in {listing(sorted(conflicts))}", hint)
    for change in choice.changes:
        paths = sorted(set(change.replayed.conflicts) - as_listed[change.change.commit])
        if paths:
            others = [other for other in choice.pending.changes if other.replayed.edits.keys() & paths]
            missing = [name for name in names_of(others) if name in choice.left]
            raise Needs(choice.names, missing or choice.left)
