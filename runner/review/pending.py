"""What stable has and the base lacks, as changes that add up exactly to the difference between the two.

Each change is made again on the base. Where it conflicts, the base's lines stay, and the resolution is a change of
its own. The log tells what the base has taken, since after a squash or a rebase git's history does not.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from runner.iterations import log, subjects
from runner.review.replay import Replay, Replayed
from runner.stable.absorbed import absorbed, merge_base
from runner.stable.branch import Stable
from runner.stable.changes import CommittedChange, edits_between, history
from runner.stable.conflicts import decided
from runner.stable.rewritten import code_ancestor, former_base
from runner.stable.trailers import BASE, FORMER_BASE, REVERTS

_SHORT_HASH = 7


class ChangeKind(StrEnum):
    ITEM = "item"
    RESOLUTION = "resolution"
    COMMIT = "commit"  # a person's, or the revert of something that the base has


@dataclass(frozen=True)
class PendingChange:
    kind: ChangeKind
    item_id: str | None
    change: CommittedChange
    without: str  # a commit or tree that differs from `change.commit` by this change alone
    replayed: Replayed


@dataclass
class Pending:
    tip: str
    base: str
    replay: Replay
    changes: list[PendingChange] = field(default_factory=list)  # oldest first
    rejected: list[str] = field(default_factory=list)  # items that landed, were taken out, and are still out
    aborted: list[log.Line] = field(default_factory=list)
    cost: float = 0  # by all the commits, whether or not they left code
    since: float = 0  # the time of the last round that the base has
    conflicts: tuple[str, ...] = ()  # with commits of the base that the loop has yet to merge
    is_straight: bool = True  # stable stands on the base, with these changes and no others between them


def pending(stable: Stable) -> Pending:
    tip = stable.tip()
    base = stable.base()
    common = merge_base(stable, tip, base)
    point = absorbed(stable, tip, base, common) or common
    taken = {*stable.records.log(base).lines, *stable.records.log(point).lines}
    lines = stable.records.log(tip).lines
    latest = _latest_taken_commit(stable, lines, taken) or base
    commits = history(stable.repo, tip, f"^{base}", f"^{point}", f"^{latest}", with_edits=True)
    found = Pending(tip, base, Replay(stable, base))
    found.since = next((line.time or 0 for line in reversed(lines) if line in taken), 0)
    own = _without_former_base(stable, found, commits)
    found.is_straight = common == point == base and len(own) == len(commits)
    _add(stable, found, own, [line for line in lines if line not in taken])
    if not found.is_straight:
        _add_the_rest(stable, found)
    return found


def _latest_taken_commit(stable: Stable, lines: Sequence[log.Line], taken: set[log.Line]) -> str | None:
    for line in reversed(lines):
        if line in taken and line.commit.isalnum():
            commit = stable.repo.commit(line.commit)
            if commit:
                return commit
    return None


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


def _add(stable: Stable, found: Pending, commits: list[CommittedChange], lines: Sequence[log.Line]) -> None:
    done_lines = {line.commit[:_SHORT_HASH].lower(): line for line in lines if line.result == log.DONE}
    found.aborted += [line for line in lines if line.result == log.ABORTED]
    found.cost += sum(commit.facts.cost or 0 for commit in commits)
    undone = _undone(commits)
    for commit in commits:
        line = done_lines.get(commit.commit[:_SHORT_HASH])
        item_id = line.id if line and subjects.lands(commit.subject, line.id) else None
        if item_id in found.rejected:
            found.rejected.remove(item_id)
        if commit.commit in undone:
            found.is_straight = False
            if item_id:
                found.rejected.append(item_id)
        elif len(commit.parents) > 1:
            found.is_straight = False
            _add_resolution(stable, found, commit)
        elif commit.edits:
            _add_commit(stable, found, commit, item_id)


def _undone(commits: list[CommittedChange]) -> set[str]:
    """Changes that were reverted, and their reverts."""
    ids = {commit.commit for commit in commits}
    undone: set[str] = set()
    for commit in reversed(commits):
        reverted = commit.trailers.get(REVERTS, "")
        if reverted in ids and commit.commit not in undone:
            undone |= {reverted, commit.commit}
    return undone


def _add_commit(stable: Stable, found: Pending, commit: CommittedChange, item_id: str | None) -> None:
    parent = commit.parents[0] if commit.parents else stable.repo.objects.write(b"", "tree")
    replayed = found.replay.apply(parent, commit.commit, commit.edits)
    if item_id:
        found.changes.append(PendingChange(ChangeKind.ITEM, item_id, commit, parent, replayed))
    elif replayed.edits:
        found.changes.append(PendingChange(ChangeKind.COMMIT, None, commit, parent, replayed))
    else:
        found.is_straight = False


def _add_resolution(stable: Stable, found: Pending, merge: CommittedChange) -> None:
    """Whatever the merge holds beyond what git would make of it, with each conflict decided for the other side."""
    if BASE in merge.trailers and not merge.facts.resolved:
        return
    ours, theirs = merge.parents[:2]
    if not stable.merge_base(ours, theirs):
        return
    merged = stable.records.merge_code(code_ancestor(stable, ours, theirs), ours, theirs)
    without = decided(stable.repo.objects, merged, "theirs", theirs)
    replayed = found.replay.apply(without, merge.commit, edits_between(stable.repo, without, merge.commit))
    cost_lines = any(set(change.replayed.conflicts) & set(merged.conflicts) for change in found.changes)
    if replayed.edits or cost_lines:
        titled = replace(merge, subject=f"Resolve conflicts with {stable.branches.base}")
        found.changes.append(PendingChange(ChangeKind.RESOLUTION, None, titled, without, replayed))


def _add_the_rest(stable: Stable, found: Pending) -> None:
    """A revert's resolution, for one, belongs to no change that is listed."""
    merged = stable.records.merge_code(code_ancestor(stable, found.tip, found.base), found.tip, found.base)
    found.conflicts = merged.conflicts
    if merged.conflicts:
        return
    replayed = found.replay.go_to(stable.records.transplant(merged.tree, records_of=found.base))
    if not replayed.edits:
        return
    found.is_straight = False
    (rest,) = history(stable.repo, "-1", _lasting_name(stable, replayed))
    found.changes.append(PendingChange(ChangeKind.RESOLUTION, None, rest, replayed.old, replayed))


def _lasting_name(stable: Stable, replayed: Replayed) -> str:
    """A commit that is the same each time, so that a person can name it."""
    objects = stable.repo.objects
    parent = objects.scratch_commit(replayed.old, at=0)
    return objects.scratch_commit(replayed.new, parent, message="What merges and reverts changed besides", at=0)
