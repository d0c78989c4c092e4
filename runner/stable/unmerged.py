"""Stable's commits that the base branch lacks, and the single ones among them that it has taken as copies.

The merge of the base into stable notes the copies in a trailer, so each commit of the base is searched only once.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from runner.iterations import log
from runner.stable import copies
from runner.stable.absorbed import absorbed, merge_base
from runner.stable.branch import Stable
from runner.stable.changes import CommittedChange, history
from runner.stable.conflicts import decided
from runner.stable.replay import Replay, patch_of
from runner.stable.trailers import TAKEN, Trailers
from runner.stable.weave import Weave

_SHORT = 12


@dataclass(frozen=True)
class Copy:
    """A commit of the base, and those of stable that it holds."""

    commit: CommittedChange
    originals: list[CommittedChange]


@dataclass
class Unmerged:
    stable: Stable
    base: str
    weave: Weave
    taken_lines: set[log.Line]  # of the log
    at_last_sync: list[CommittedChange]  # all that the base lacked when stable last merged it, oldest first
    absorbed: list[CommittedChange]  # that it has taken since, along with the log
    copies: list[Copy] = field(default_factory=list)  # that it has made since

    @property
    def commits(self) -> list[CommittedChange]:
        """Those that it still lacks."""
        copied = {original.commit for copy in self.copies for original in copy.originals}
        return [change for change in self.at_last_sync if change.commit not in copied]

    @property
    def trailers(self) -> Trailers:
        pairs = [(original.commit, copy.commit.commit) for copy in self.copies for original in copy.originals]
        pairs += [(change.commit, self.base) for change in self.absorbed if change.edits or change.facts.resolved]
        return {TAKEN: [f"{original[:_SHORT]} as {copy[:_SHORT]}" for original, copy in pairs]}

    def replay_onto(self, tree: str, lacking: Sequence[CommittedChange]) -> Replay:
        gone = undone(lacking)
        absent = [change.commit for change in lacking if change.edits and change.commit not in gone]
        return Replay(self.stable, tree, self.weave, absent, gone)

    def with_copies(self, ancestor: str) -> str:
        """With this for an ancestor, a merge finds nothing new in a copy, whatever stable has done to it since."""
        if not self.copies:
            return ancestor
        replay = self.replay_onto(ancestor, self.at_last_sync)
        for copy in self.copies:
            patches = [patch_of(self.stable.repo, original) for original in copy.originals]
            is_plain = all(patch.edits for patch in patches)
            if not is_plain or not replay.apply_if_clean(patches).is_clean:
                replay.go_to(self._with_own_lines(copy.commit, replay.tree))
        return self.stable.repo.objects.scratch_commit(replay.tree)

    def _with_own_lines(self, copy: CommittedChange, tree: str) -> str:
        """For a copy whose conflicts someone has resolved."""
        merged = self.stable.records.merge_code(copy.parents[0], tree, copy.commit)
        return decided(self.stable.repo.objects, merged, "theirs", copy.commit)


def undone(commits: Sequence[CommittedChange]) -> set[str]:
    """Changes that were reverted, and their reverts."""
    ids = {change.commit for change in commits}
    found: set[str] = set()
    for change in reversed(commits):
        if change.reverts and ids.issuperset(change.reverts) and change.commit not in found:
            found |= {*change.reverts, change.commit}
    return found


@lru_cache(maxsize=2)
def unmerged(stable: Stable, tip: str, base: str) -> Unmerged:
    repo = stable.repo
    common = merge_base(stable, tip, base)
    point = absorbed(stable, tip, base, common) or common
    taken_lines = {*stable.records.log(base).lines, *stable.records.log(point).lines}
    latest = _latest_taken_commit(stable, stable.records.log(tip).lines, taken_lines) or base
    commits = _less_noted(history(repo, tip, f"^{base}", f"^{latest}", with_edits=True))
    in_point = set() if point == common else set(repo.git("rev-list", point, f"^{base}", f"^{latest}").split())
    found = Unmerged(
        stable=stable,
        base=base,
        weave=Weave(repo, tip, base, latest),
        taken_lines=taken_lines,
        at_last_sync=[change for change in commits if change.commit not in in_point],
        absorbed=[change for change in commits if change.commit in in_point],
    )
    if found.at_last_sync and common != base:
        for commit in history(repo, "--no-merges", base, f"^{tip}", with_edits=True):
            _look_for_copies(found, commit)
    return found


def _latest_taken_commit(stable: Stable, lines: Sequence[log.Line], taken: set[log.Line]) -> str | None:
    for line in reversed(lines):
        if line in taken and line.commit.isalnum():
            commit = stable.repo.commit(line.commit)
            if commit:
                return commit
    return None


def _less_noted(commits: list[CommittedChange]) -> list[CommittedChange]:
    """A copy that is itself among these has been dropped from the base, and no longer counts."""
    not_on_base = {change.commit[:_SHORT] for change in commits}
    notes = "\n".join(change.trailers[TAKEN] for change in commits if TAKEN in change.trailers)
    taken = {original for original, copy in re.findall(r"(\w+) as (\w+)", notes) if copy not in not_on_base}
    return [change for change in commits if change.commit[:_SHORT] not in taken]


def _look_for_copies(found: Unmerged, commit: CommittedChange) -> None:
    if not commit.edits or not commit.parents:
        return
    left = found.commits
    originals = copies.by_message(commit, left) or _by_content(found, commit, left)
    if originals:
        found.copies.append(Copy(commit, originals))


def _by_content(found: Unmerged, commit: CommittedChange, left: list[CommittedChange]) -> list[CommittedChange]:
    """The same lines may stand in another place, so the commit must hold what making those changes again gives."""
    stable = found.stable
    gone = undone(left)
    likely = copies.by_lines(stable.repo, commit, [change for change in left if change.commit not in gone])
    if not likely:
        return []
    replay = found.replay_onto(commit.parents[0], left)
    replayed = replay.apply_if_clean(patch_of(stable.repo, change) for change in likely)
    if not replayed.is_clean or not replayed.edits:
        return []
    merged = stable.records.merge_code(replayed.old, commit.commit, replayed.new)
    return likely if merged.tree == stable.repo.objects.tree(commit.commit) and not merged.conflicts else []
