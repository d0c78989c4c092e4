"""Finding the change on stable that a person names, and what has been built on it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from operator import itemgetter

from runner.backlog import filing
from runner.backlog.comments import revises
from runner.backlog.item import DONE, Item
from runner.backlog.waiting import needs_you
from runner.core.errors import UaError
from runner.iterations import log
from runner.review.pending import ChangeKind, Pending, PendingChange, pending
from runner.stable.branch import Stable
from runner.stable.changes import edits_between, history, with_earlier_versions
from runner.stable.trailers import REVERTS, REVISES

_COMMIT_NAME = re.compile(r"[0-9a-f]{7,64}")


@dataclass(frozen=True)
class Landed:
    name: str  # an item's id, or else the start of its commit's
    title: str
    commit: str
    without: str  # a commit that differs from it by this change alone
    item_ids: tuple[str, ...] = ()  # whose work goes with it
    is_item: bool = False
    is_superseded: bool = False  # another landing of its item stays
    revised: tuple[str, ...] = ()  # the item's earlier commits, oldest first, which go with it

    @property
    def commits(self) -> list[str]:
        return [*self.revised, self.commit]


@dataclass(frozen=True)
class LaterItems:
    """The ids of the items that landed after a change."""

    all: list[str]
    related: list[str]  # those that change its files


def listed_as(found: Pending, name: str) -> list[PendingChange]:
    """The changes under review that an item's id, or the start of a commit's, stands for.

    A commit that has been revised since stands for none.
    """
    by_id = [change for change in found.changes if change.item_id == name]
    if by_id or not _COMMIT_NAME.fullmatch(name):
        return by_id
    revised = {part.trailers.get(REVISES) for change in found.changes for part in (*change.folded, change.change)}
    newest = [change for change in found.changes if change.change.commit not in revised]
    return [change for change in newest if change.change.commit.startswith(name)]


def not_listed(stable: Stable, name: str) -> UaError:
    backlog = stable.backlog()
    if name not in backlog.items and _COMMIT_NAME.fullmatch(name):
        return UaError(f"{name[:12]} is not among the changes to review any more", "see `ua review`")
    item = backlog[name]
    need = needs_you(item)
    if need:
        return UaError(f"{item.id} has no change on {stable.name}; {need}", f"run {need.choices(item.id)}")
    if item.status == DONE:
        return UaError(f"{item.id} has no change that {stable.branches.base} lacks", "see `ua review`")
    return UaError(f"{item.id} is {item.status}, and has no change on {stable.name}", "see `ua review`")


class Landings:
    def __init__(self, stable: Stable) -> None:
        self._stable = stable
        self._repo = stable.repo
        self._tip = stable.tip()
        self._backlog = stable.backlog(self._tip)
        self._log = stable.records.log(self._tip)

    @cached_property
    def _pending(self) -> Pending:
        return pending(self._stable)

    def find(self, name: str) -> Landed:
        name = name.strip()
        listed = listed_as(self._pending, name)
        revised = {commit for change in listed for commit in self._revised_by(change.change.commit)}
        listed = [change for change in listed if change.change.commit not in revised]
        if len(listed) > 1:
            commits = " or ".join(change.change.commit[:12] for change in listed)
            raise UaError(f"{name} has landed {len(listed)} times", f"name the commit that you mean: {commits}")
        if listed and listed[0].kind != ChangeKind.ITEM:
            return self._other_change(listed[0])
        if listed:
            return self._landing(listed[0].item_id or name, listed[0].change.commit)
        if name not in self._backlog.items and _COMMIT_NAME.fullmatch(name):
            raise not_listed(self._stable, name)
        item = self._backlog[name]
        standing = self.standing(item.id)
        if not standing:
            raise UaError(f"{item.id} is {item.status}, and has no change to take out", "see `ua review`")
        return self._landing(item.id, standing[-1])

    def with_parts(self, landed: Landed) -> list[Landed]:
        """The code of an item that was split is in its parts."""
        found = [landed]
        for part in filing.filed_parts(self._backlog, landed.name) if landed.is_item else ():
            standing = self.standing(part)
            if standing:
                found += self.with_parts(self._landing(part, standing[-1]))
        return found

    def was_reverted(self, commit: str) -> bool:
        return bool(self._repo.git("rev-list", "-1", f"--grep=^Ua-{REVERTS}: {commit}$", self._tip, f"^{commit}"))

    def newest_first(self, chosen: Sequence[Landed]) -> list[Landed]:
        """An item's commits are taken out together, unless another of these landed between them."""

        def commits_since(part: tuple[str, Landed]) -> int:
            return int(self._repo.git("rev-list", "--count", self._tip, f"^{part[0]}"))

        parts = sorted({commit: landed for landed in chosen for commit in landed.commits}.items(), key=commits_since)
        found = []
        for landed, together in groupby(parts, key=itemgetter(1)):
            newest, *earlier = (commit for commit, _ in together)
            without = landed.without if newest == landed.commit else self._repo.require_commit(f"{newest}^")
            found.append(replace(landed, commit=newest, without=without, revised=tuple(earlier[::-1])))
        return found

    def dependents(self, ids: Sequence[str]) -> list[str]:
        """The items with code on stable that depend on these, also by way of others."""
        needed = list(ids)
        depending = [item for item in self._backlog.items.values() if item.depends_on]
        for item_id in needed:
            for item in depending:
                if (
                    item_id in item.depends_on
                    and item.id not in needed
                    and (item.status == DONE or self.standing(item.id))
                ):
                    needed.append(item.id)
        return [item_id for item_id in needed[len(ids) :] if self._has_code(item_id)]

    def later_items(self, landed: Landed) -> LaterItems:
        id_by_commit = {line.commit[:7]: line.id for line in self._log.lines if line.result == log.DONE}
        own_paths = set(edits_between(self._repo, landed.without, landed.commit))
        own_paths.update(path for commit in landed.revised for path in edits_between(self._repo, f"{commit}^", commit))
        later = LaterItems([], [])
        if not self._stable.contains(self._tip, landed.commit):
            return later
        for change in history(self._repo, "--first-parent", self._tip, f"^{landed.commits[0]}", with_edits=True):
            other = self._backlog.items.get(id_by_commit.get(change.commit[:7], ""))
            if other and other.id != landed.name and _has_landed(other) and change.edits:
                later.all.append(other.id)
                if own_paths & change.edits.keys():
                    later.related.append(other.id)
        return later

    def standing(self, item_id: str) -> list[str]:
        """The item's landings that have not been reverted, oldest first."""
        named = [line.commit for line in self._log.of(item_id) if line.result == log.DONE and line.commit.isalnum()]
        commits = filter(None, map(self._repo.commit, named))
        return [commit for commit in commits if not self.was_reverted(commit)]

    def _has_code(self, item_id: str) -> bool:
        return any(not self._stable.records.same_code(commit, f"{commit}^") for commit in self.standing(item_id))

    def _landing(self, item_id: str, commit: str) -> Landed:
        item = self._backlog.items.get(item_id)
        return Landed(
            name=item_id,
            title=item.title if item else item_id,
            commit=commit,
            without=self._repo.require_commit(f"{commit}^"),
            item_ids=(item_id,),
            is_item=True,
            is_superseded=self.standing(item_id)[-1:] != [commit],
            revised=tuple(one for one in self._revised_by(commit) if not self.was_reverted(one)),
        )

    def _revised_by(self, commit: str) -> list[str]:
        return [change.commit for change in with_earlier_versions(self._repo, commit)[:-1]]

    def _other_change(self, listed: PendingChange) -> Landed:
        """Without a resolution, the items whose lines it saved are not done."""
        losers = []
        if listed.kind == ChangeKind.RESOLUTION:
            paths = set(edits_between(self._repo, listed.without, listed.change.commit))
            for change in self._pending.changes[: self._pending.changes.index(listed)]:
                lost = set(change.replayed.conflicts)
                if change.item_id and lost and (lost & paths or not paths):
                    losers.append(change.item_id)
        commit = listed.change.commit
        without = self._repo.objects.scratch_commit(self._repo.objects.tree(listed.without), commit)
        return Landed(commit[:12], listed.change.subject, commit, without, tuple(losers))


def _has_landed(item: Item) -> bool:
    return item.status == DONE or bool(revises(item))
