"""Which commit of stable wrote each line of a file, and which took it out.

Git calls two changes a conflict if their lines merely touch, as when both add a test at a file's end. But stable has
had them both, so their order is known, and the file can be written with any of them left out.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO

from runner.core.git.objects import Objects
from runner.core.git.repo import Repo
from runner.core.git.trees import Entry
from runner.stable.changes import CommittedChange, history

_LINE_OF_COMMITS = ("--first-parent", "--diff-merges=first-parent")
_BARE_HUNKS = (
    "--format=commit %H",
    "--patch",
    "--unified=0",
    "--inter-hunk-context=0",
    "--no-indent-heuristic",
    "--no-renames",
    "--no-follow",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--no-show-signature",
)
_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


@dataclass(frozen=True)
class _Hunk:
    old: slice
    new: slice


@dataclass(eq=False)
class _Line:
    text: bytes
    added_by: str = ""  # empty for one that was there from the start
    removed_by: str = ""


class WovenFile:
    """Every line that a file has had, in one order."""

    def __init__(self, objects: Objects, first: Entry | None) -> None:
        self.needs: dict[str, set[str]] = defaultdict(set)  # for a commit, the earlier ones that it builds on
        self._objects = objects
        self._lines = [_Line(text) for text in self._read(first)]
        self._wholes = {"": first}  # by the commits that made, deleted or replaced it as a whole

    def without(self, absent: Container[str]) -> Entry | None:
        whole = next(entry for commit, entry in reversed(self._wholes.items()) if commit not in absent)
        if not whole or not whole.is_file:
            return whole
        texts = [line.text for line in self._lines if _is_there(line, absent)]
        ended = [text.removesuffix(b"\n") + b"\n" for text in texts[:-1]]
        return Entry(whole.mode, self._objects.write(b"".join([*ended, *texts[-1:]])))

    def needed_by(self, commits: Collection[str]) -> set[str]:
        return {later for later, needed in self.needs.items() if not needed.isdisjoint(commits)}

    def add(self, change: CommittedChange, path: str, hunks: list[_Hunk]) -> None:
        edit = change.edits[path]
        texts = self._read(edit.new)
        if change.reverts and self._forget(change.reverts, texts):
            return
        self.needs[change.commit].add(next(reversed(self._wholes)))
        live = [line for line in self._lines if not line.removed_by]
        if not (hunks and edit.old and edit.new and edit.old.is_file and edit.old.mode == edit.new.mode):
            self.needs[change.commit].update(self.needs.keys() - {change.commit})
            self._wholes[change.commit] = edit.new
            hunks = [_Hunk(slice(0, len(live)), slice(0, len(texts)))]
        for hunk in hunks:
            self._replace(change.commit, live, hunk.old, texts[hunk.new])

    def _replace(self, commit: str, live: list[_Line], old: slice, texts: list[bytes]) -> None:
        for line in live[old]:
            line.removed_by = commit
            self.needs[commit].add(line.added_by)
        if 0 < old.start == old.stop < len(live):
            around = {live[old.start - 1].added_by, live[old.start].added_by}
            if len(around) == 1:  # it writes inside another's block
                self.needs[commit] |= around
        at = self._lines.index(live[old.start]) if old.start < len(live) else len(self._lines)
        self._lines[at:at] = [_Line(text, commit) for text in texts]

    def _forget(self, reverted: Collection[str], texts: list[bytes]) -> bool:
        """After an exact revert, the lines that come back belong to whoever wrote them first."""
        if texts != [line.text for line in self._lines if _is_there(line, reverted)]:
            return False
        if not self.needs.keys() & reverted:
            return False
        self._lines = [line for line in self._lines if line.added_by not in reverted]
        for line in self._lines:
            if line.removed_by in reverted:
                line.removed_by = ""
        for commit in reverted:
            self.needs.pop(commit, None)
            self._wholes.pop(commit, None)
        return True

    def _read(self, entry: Entry | None) -> list[bytes]:
        if not entry or not entry.is_file:
            return []
        return BytesIO(self._objects.read(entry.oid) or b"").readlines()


def _is_there(line: _Line, absent: Container[str]) -> bool:
    is_removed = line.removed_by and line.removed_by not in absent
    return line.added_by not in absent and not is_removed


class Weave:
    def __init__(self, repo: Repo, tip: str, *until: str) -> None:
        """Of the commits that `tip` has and `until` lack. Nothing is read before it is asked for."""
        self._repo = repo
        self._tip = tip
        self._revisions = [*_LINE_OF_COMMITS, tip, *(f"^{commit}" for commit in until)]
        self._files: dict[str, WovenFile] = {}

    @cached_property
    def _changes(self) -> dict[str, CommittedChange]:
        return {change.commit: change for change in history(self._repo, *self._revisions, with_edits=True)}

    def paths(self, commits: Iterable[str]) -> set[str]:
        """A commit that came in on the side of a merge has none here."""
        return {path for commit in commits if commit in self._changes for path in self._changes[commit].edits}

    def file(self, path: str) -> WovenFile:
        """`path` is one of `paths`."""
        if path not in self._files:
            changes = [change for change in self._changes.values() if path in change.edits]
            hunks = self._hunks(path)
            file = WovenFile(self._repo.objects, changes[0].edits[path].old)
            for change in changes:
                file.add(change, path, hunks.get(change.commit, []))
            self._files[path] = file
        return self._files[path]

    def without(self, commits: Collection[str]) -> str:
        """The tip's tree, as if these had not been made. It is exact only if nothing is `built_on` them."""
        files = {path: self.file(path).without(commits) for path in self.paths(commits)}
        return self._repo.objects.edit(self._tip, files)

    def built_on(self, commits: Collection[str]) -> dict[str, set[str]]:
        """By path, the other commits that edit their lines there."""
        found = {path: self.file(path).needed_by(commits) - set(commits) for path in self.paths(commits)}
        return {path: later for path, later in found.items() if later}

    def _hunks(self, path: str) -> dict[str, list[_Hunk]]:
        patches = self._repo.git("log", *_BARE_HUNKS, *self._revisions, "--", f":(top,literal){path}")
        _, *parts = re.split(r"^commit (\w+)$", patches, flags=re.MULTILINE)
        hunks = {}
        for commit, patch in zip(parts[::2], parts[1::2], strict=True):
            hunks[commit] = [_Hunk(_span(*found[:2]), _span(*found[2:])) for found in _HUNK.findall(patch)]
        return hunks


def _span(first: str, length: str) -> slice:
    """For an empty side of a hunk, git names the line before it."""
    lines = int(length or 1)
    start = int(first) - 1 if lines else int(first)
    return slice(start, start + lines)
