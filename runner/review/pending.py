"""What stable has and the base lacks, as changes that add up exactly to the difference between the two.

Each change is made again on the base. Where it conflicts, the base's lines stay, and the resolution is a change of
its own. A revision is folded into its item, unless it edits the lines of one that landed in between.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from runner.iterations import log, subjects
from runner.stable.branch import Stable
from runner.stable.changes import CommittedChange, edits_between, history
from runner.stable.conflicts import decided
from runner.stable.replay import Patch, Replay, Replayed, patch_of
from runner.stable.rewritten import code_ancestor, former_base
from runner.stable.trailers import BASE, FORMER_BASE, REVISES
from runner.stable.unmerged import Unmerged, undone, unmerged

_SHORT_HASH = 7


class ChangeKind(StrEnum):
    ITEM = "item"
    RESOLUTION = "resolution"
    COMMIT = "commit"  # a person's, or the revert of something that the base has


@dataclass(frozen=True)
class PendingChange:
    """It becomes one commit on the base."""

    kind: ChangeKind
    item_id: str | None
    change: CommittedChange  # the newest, of an item that was revised
    without: str  # a commit or tree that differs from `change.commit` by that commit's change alone
    replayed: Replayed
    folded: tuple[CommittedChange, ...] = ()  # the item's earlier commits
    tied_to: frozenset[str] = frozenset()  # of a revision that cannot be folded: the later commits that it edits

    @property
    def name(self) -> str:
        return self.item_id or self.change.commit[:12]

    @property
    def commits(self) -> list[str]:
        return [change.commit for change in (*self.folded, self.change)]


@dataclass
class Pending:
    tip: str
    base: str
    unmerged: Unmerged
    changes: list[PendingChange] = field(default_factory=list)  # oldest first
    rejected: list[str] = field(default_factory=list)  # items that landed, were taken out, and are still out
    aborted: list[log.Line] = field(default_factory=list)
    cost: float = 0  # by all the commits, whether or not they left code
    since: float = 0  # the time of the last round that the base has
    conflicts: tuple[str, ...] = ()  # with commits of the base that the loop has yet to merge


def pending(stable: Stable) -> Pending:
    tip = stable.tip()
    base = stable.base()
    left = unmerged(stable, tip, base)
    found = Pending(tip, base, left)
    lines = stable.records.log(tip).lines
    new_lines = [line for line in lines if line not in left.taken_lines]
    commits = _without_former_base(stable, found, left.commits)
    found.since = next((line.time or 0 for line in reversed(lines) if line in left.taken_lines), 0)
    found.aborted = [line for line in new_lines if line.result == log.ABORTED]
    found.cost = sum(commit.facts.cost or 0 for commit in commits)
    replay = left.replay_onto(base, commits)
    _add(stable, found, replay, commits, _item_ids(commits, new_lines))
    _add_the_rest(stable, found, replay)
    return found


def _item_ids(commits: list[CommittedChange], lines: Sequence[log.Line]) -> dict[str, str]:
    """By the commits that the log names."""
    done = {line.commit[:_SHORT_HASH].lower(): line.id for line in lines if line.result == log.DONE}
    named = [(commit, done.get(commit.commit[:_SHORT_HASH])) for commit in commits]
    return {commit.commit: item_id for commit, item_id in named if item_id and subjects.lands(commit.message, item_id)}


def _without_former_base(stable: Stable, found: Pending, commits: list[CommittedChange]) -> list[CommittedChange]:
    """People's commits that stable has only because the base once did are not stable's to offer."""
    by_id = {commit.commit: commit for commit in commits}
    to_visit = [commit.trailers[key] for commit in commits for key in (BASE, FORMER_BASE) if key in commit.trailers]
    if any(commit.edits and not commit.trailers for commit in commits):
        to_visit.append(former_base(stable, found.tip, found.base) or "")
    reached = set()
    for name in to_visit:
        if name in by_id and name not in reached:
            reached.add(name)
            to_visit += by_id[name].parents
    return [commit for commit in commits if commit.commit not in reached or commit.trailers]


def _add(
    stable: Stable, found: Pending, replay: Replay, commits: list[CommittedChange], item_ids: Mapping[str, str]
) -> None:
    gone = undone(commits)
    landed = [commit for commit in commits if commit.commit in item_ids and commit.commit not in gone]
    revisions = _Revisions({commit.trailers[REVISES]: commit for commit in landed if REVISES in commit.trailers})
    for commit in commits:
        item_id = item_ids.get(commit.commit)
        if item_id in found.rejected:
            found.rejected.remove(item_id)
        if commit.commit in gone:
            found.rejected += filter(None, [item_id])
        elif len(commit.parents) > 1:
            _add_resolution(stable, found, replay, commit)
        elif commit.edits and item_id and commit.commit not in revisions.folded:
            found.changes += _item(stable, replay, commit, item_id, revisions)
        elif commit.edits and not item_id:
            found.changes += _other_commit(stable, replay, commit)


@dataclass
class _Revisions:
    after: Mapping[str, CommittedChange]  # by the commit that each revises
    folded: set[str] = field(default_factory=set)
    needs: dict[str, frozenset[str]] = field(default_factory=dict)  # of those that could not be


def _item(
    stable: Stable, replay: Replay, first: CommittedChange, item_id: str, revisions: _Revisions
) -> list[PendingChange]:
    """With as many of its revisions as need nothing that landed in between. Nothing if the base has it all."""
    before = replay.tree if first.commit in revisions.after else ""
    replayed = replay.apply(patch_of(stable.repo, first))
    parts = [first]
    while revision := revisions.after.get(parts[-1].commit):
        tried = replay.apply_if_clean([patch_of(stable.repo, revision)])
        if not tried.is_clean:
            revisions.needs[revision.commit] = tried.needs
            break
        revisions.folded.add(revision.commit)
        parts.append(revision)
        replayed = replace(replay.since(before), conflicts=replayed.conflicts)
    if not replayed.edits and not replayed.conflicts:
        return []
    *folded, newest = parts
    tied_to = revisions.needs.get(first.commit, frozenset())
    return [PendingChange(ChangeKind.ITEM, item_id, newest, newest.parents[0], replayed, tuple(folded), tied_to)]


def _other_commit(stable: Stable, replay: Replay, commit: CommittedChange) -> list[PendingChange]:
    patch = patch_of(stable.repo, commit)
    replayed = replay.apply(patch)
    return [PendingChange(ChangeKind.COMMIT, None, commit, patch.old, replayed)] if replayed.edits else []


def _add_resolution(stable: Stable, found: Pending, replay: Replay, merge: CommittedChange) -> None:
    """Whatever the merge holds beyond what git would make of it, with each conflict decided for the other side."""
    if BASE in merge.trailers and not merge.facts.resolved:
        return
    ours, theirs = merge.parents[:2]
    if not stable.merge_base(ours, theirs):
        return
    merged = stable.records.merge_code(code_ancestor(stable, ours, theirs), ours, theirs)
    without = decided(stable.repo.objects, merged, "theirs", theirs)
    replayed = replay.apply(Patch(merge.commit, without, edits_between(stable.repo, without, merge.commit)))
    cost_lines = any(set(change.replayed.conflicts) & set(merged.conflicts) for change in found.changes)
    if replayed.edits or cost_lines:
        titled = replace(merge, subject=f"Resolve conflicts with {stable.branches.base}")
        found.changes.append(PendingChange(ChangeKind.RESOLUTION, None, titled, without, replayed))


def _add_the_rest(stable: Stable, found: Pending, replay: Replay) -> None:
    """A revert's resolution, for one, belongs to no change that is listed."""
    merged = stable.records.merge_code(code_ancestor(stable, found.tip, found.base), found.tip, found.base)
    found.conflicts = merged.conflicts
    if merged.conflicts:
        return
    replayed = replay.go_to(stable.records.transplant(merged.tree, records_of=found.base))
    if not replayed.edits:
        return
    (rest,) = history(stable.repo, "-1", _lasting_name(stable, replayed))
    found.changes.append(PendingChange(ChangeKind.RESOLUTION, None, rest, replayed.old, replayed))


def _lasting_name(stable: Stable, replayed: Replayed) -> str:
    """A commit that is the same each time, so that a person can name it."""
    objects = stable.repo.objects
    parent = objects.scratch_commit(replayed.old, at=0)
    return objects.scratch_commit(replayed.new, parent, message="What merges and reverts changed besides", at=0)
