"""Making changes again, one after another, on the base branch. Most need no merge, and so no process."""

from collections.abc import Container, Iterable, Mapping, Set
from dataclasses import dataclass, replace

from runner.core.git.objects import Merged
from runner.core.git.repo import Repo
from runner.core.git.trees import Entry
from runner.stable.branch import Stable
from runner.stable.changelog_text import merge_text
from runner.stable.changelogs import is_changelog
from runner.stable.changes import CommittedChange, FileEdit, edits_between
from runner.stable.conflicts import decided
from runner.stable.weave import Weave


@dataclass(frozen=True)
class Patch:
    """What a commit changed: the difference between `old` and itself."""

    commit: str
    old: str
    edits: Mapping[str, FileEdit]


@dataclass(frozen=True)
class Replayed:
    old: str  # the difference between these two commits or trees is what reaches the base
    new: str
    edits: Mapping[str, FileEdit]
    conflicts: tuple[str, ...] = ()  # the files in which some of its lines gave way to the base's
    needs: frozenset[str] = frozenset()  # the commits whose lines it edits, and that are not there

    @property
    def is_clean(self) -> bool:
        return not self.conflicts and not self.needs


def patch_of(repo: Repo, change: CommittedChange) -> Patch:
    parent = change.parents[0] if change.parents else repo.objects.write(b"", "tree")
    return Patch(change.commit, parent, change.edits)


class Replay:
    def __init__(self, stable: Stable, onto: str, weave: Weave, absent: Iterable[str], undone: Set[str]) -> None:
        """`absent` are stable's commits that `onto` lacks, oldest first. `undone` are those reverted, and the reverts."""
        self._records = stable.records
        self._repo = stable.repo
        self._weave = weave
        self._absent = dict.fromkeys(absent)
        self._undone = undone
        self._written = stable.repo.objects.tree(onto)
        self._unwritten: dict[str, Entry | None] = {}

    @property
    def tree(self) -> str:
        if self._unwritten:
            self._written = self._repo.objects.edit(self._written, self._unwritten)
            self._unwritten = {}
        return self._written

    def apply(self, patch: Patch) -> Replayed:
        replayed = self._without_git(patch) or self._merge(patch)
        self._absent.pop(patch.commit, None)
        return replayed

    def apply_if_clean(self, patches: Iterable[Patch]) -> Replayed:
        """All of them, as one. If one is not clean, it is returned, and none is applied."""
        before = self.tree
        absent = dict(self._absent)
        for patch in patches:
            replayed = self.apply(patch)
            if not replayed.is_clean:
                self._written, self._unwritten, self._absent = before, {}, absent
                return replayed
        return self.since(before)

    def since(self, tree: str) -> Replayed:
        edits = {} if tree == self.tree else edits_between(self._repo, tree, self.tree)
        return Replayed(tree, self.tree, edits)

    def go_to(self, tree: str) -> Replayed:
        before = self.tree
        self._written = tree
        return self.since(before)

    def _without_git(self, patch: Patch) -> Replayed | None:
        edits = patch.edits
        moved = [path for path, edit in edits.items() if self._file(path) != edit.old]
        if not moved:
            self._unwritten |= {path: edit.new for path, edit in edits.items()}
            return Replayed(patch.old, patch.commit, edits)
        changelogs = {path: self._merged_changelog(path, edits[path]) for path in moved}
        if not all(changelogs.values()):
            return None
        before = self.tree
        files = {path: edit.new for path, edit in edits.items()} | changelogs
        made = {path: FileEdit(self._file(path), entry) for path, entry in files.items() if entry != self._file(path)}
        self._unwritten |= files
        return Replayed(before, self.tree, made)

    def _file(self, path: str) -> Entry | None:
        if path in self._unwritten:
            return self._unwritten[path]
        return self._repo.objects.entry_at(self._written, path)

    def _merged_changelog(self, path: str, edit: FileEdit) -> Entry | None:
        """Every change may edit it, and a run of git for each would make a review take seconds."""
        objects = self._repo.objects
        versions = [entry for entry in (edit.old, edit.new, self._file(path)) if entry and entry.is_file]
        if not is_changelog(path) or len(versions) < 3:
            return None
        text = merge_text(*(objects.read(entry.oid) or b"" for entry in versions))
        return None if text is None else Entry(versions[1].mode, objects.write(text))

    def _merge(self, patch: Patch) -> Replayed:
        objects = self._repo.objects
        before = self.tree
        # The change's side goes first, as when stable merged the base, so that a changelog's lines get the same order.
        merged = self._records.merge_code(patch.old, patch.commit, before)
        new = patch.commit
        if merged.conflicts:
            old, new = self._rewoven(patch, merged.conflicts)
            merged = self._records.merge_code(old, new, before)
        own = tuple(path for path in merged.conflicts if self._needs(patch, [path]) & self._undone)
        lost = tuple(path for path in merged.conflicts if path not in own)
        tree = decided(objects, Merged(merged.tree, own), "ours", new)
        tree = decided(objects, Merged(tree, lost), "theirs", before)
        replayed = self.go_to(self._records.transplant(tree, records_of=before))
        return replace(replayed, conflicts=lost, needs=self._missing(patch, lost))

    def _rewoven(self, patch: Patch, paths: Iterable[str]) -> tuple[str, str]:
        """Both sides of the patch, as they would be had it been made with only the commits that are here."""
        old: dict[str, Entry | None] = {}
        new: dict[str, Entry | None] = {}
        absent = {*self._absent, patch.commit}
        for path in self._weave.paths([patch.commit]).intersection(paths):
            file = self._weave.file(path)
            is_overwritten = file.needed_by([patch.commit]) - absent - self._undone
            if not is_overwritten and file.needs[patch.commit].isdisjoint(absent):
                old[path] = file.without(absent)
                new[path] = file.without(absent - {patch.commit})
        return self._repo.objects.edit(patch.old, old), self._repo.objects.edit(patch.commit, new)

    def _missing(self, patch: Patch, conflicts: Container[str]) -> frozenset[str]:
        """Git may merge cleanly all the same, as where the patch deletes what is not there."""
        has_left_out_earlier = next(iter(self._absent), patch.commit) != patch.commit
        if not has_left_out_earlier:
            return frozenset()
        paths = [path for path in patch.edits if path in conflicts or not is_changelog(path)]
        return frozenset(self._needs(patch, paths) & self._absent.keys())

    def _needs(self, patch: Patch, paths: Iterable[str]) -> set[str]:
        woven = self._weave.paths([patch.commit]).intersection(paths)
        return {commit for path in woven for commit in self._weave.file(path).needs[patch.commit]}
