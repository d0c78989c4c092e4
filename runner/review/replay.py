"""Making changes again, one after another, on the base branch. Most need no merge, and so no process."""

from collections.abc import Mapping
from dataclasses import dataclass

from runner.core.git.trees import Entry
from runner.stable.branch import Stable
from runner.stable.changelog_text import merge_text
from runner.stable.changelogs import is_changelog
from runner.stable.changes import FileEdit, edits_between
from runner.stable.conflicts import decided


@dataclass(frozen=True)
class Replayed:
    old: str  # the difference between these two commits or trees is what reaches the base
    new: str
    edits: Mapping[str, FileEdit]
    conflicts: tuple[str, ...] = ()  # the files in which some of its lines gave way to the base's


class Replay:
    def __init__(self, stable: Stable, base: str) -> None:
        self._records = stable.records
        self._repo = stable.repo
        self._written = stable.repo.objects.tree(base)
        self._unwritten: dict[str, Entry | None] = {}

    @property
    def tree(self) -> str:
        if self._unwritten:
            self._written = self._repo.objects.edit(self._written, self._unwritten)
            self._unwritten = {}
        return self._written

    def apply(self, old: str, new: str, edits: Mapping[str, FileEdit]) -> Replayed:
        moved = [path for path, edit in edits.items() if self._file(path) != edit.old]
        if not moved:
            self._unwritten |= {path: edit.new for path, edit in edits.items()}
            return Replayed(old, new, edits)
        changelogs = {path: self._merged_changelog(path, edits[path]) for path in moved}
        if not all(changelogs.values()):
            return self._merge(old, new)
        before = self.tree
        files = {path: edit.new for path, edit in edits.items()} | changelogs
        made = {path: FileEdit(self._file(path), entry) for path, entry in files.items() if entry != self._file(path)}
        self._unwritten |= files
        return Replayed(before, self.tree, made)

    def go_to(self, tree: str, conflicts: tuple[str, ...] = ()) -> Replayed:
        before = self.tree
        self._written = tree
        edits = {} if tree == before else edits_between(self._repo, before, tree)
        return Replayed(before, tree, edits, conflicts)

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

    def _merge(self, old: str, new: str) -> Replayed:
        before = self.tree
        # The change's side goes first, as when stable merged the base, so that a changelog's lines get the same order.
        merged = self._records.merge_code(old, new, before)
        after = self._records.transplant(decided(self._repo.objects, merged, "theirs", before), records_of=before)
        return self.go_to(after, merged.conflicts)
