"""How one file changed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from runner.core.formats.text import count
from runner.core.git.trees import EXECUTABLE, LINK, PLAIN, SUBMODULE
from runner.review.diffs import hidden

_KINDS = {
    PLAIN: "a plain file",
    EXECUTABLE: "an executable file",
    LINK: "a symbolic link",
    SUBMODULE: "a submodule",
}
_SHORT_ID = 12
_HEADER = re.compile(r"@@ -\S+ \+(\d+)")
# A last line with no newline says nothing of line endings.
_REMOVED_LINE = re.compile(r"\n-.*$(?!\n\\)", re.MULTILINE)
_ADDED_LINE = re.compile(r"\n\+.*$(?!\n\\)", re.MULTILINE)


@dataclass(frozen=True)
class FileDiff:
    """Paths and hunks are as git has them. To show them, take `name`, and pass hunks through `visible`."""

    path: str
    deleted: bool
    binary: bool
    hunks: str
    old_path: str = ""  # if it was renamed
    old_mode: str = PLAIN  # a mode and a blob are empty on the side that lacks the file
    new_mode: str = PLAIN
    old_blob: str = ""
    new_blob: str = ""
    size: int = 0  # of the larger side, where it is binary or too large
    too_large: bool = False
    cut_added: int = 0  # lines that `hunks` had no room for
    cut_removed: int = 0

    @cached_property
    def added(self) -> int:
        return self.hunks.count("\n+") + self.cut_added

    @cached_property
    def removed(self) -> int:
        return self.hunks.count("\n-") + self.cut_removed

    @property
    def numbered_lines(self) -> Iterator[tuple[int | None, str]]:
        """Each line of the hunks, with its number in the new file if it is an added one."""
        number = 0
        for line in self.hunks.split("\n"):
            header = _HEADER.match(line)
            if header:
                number = int(header[1])
            yield (number if line.startswith("+") else None), line
            number += line.startswith(("+", " "))

    @property
    def added_lines(self) -> dict[int, str]:
        return {number: line[1:] for number, line in self.numbered_lines if number}

    @property
    def name(self) -> str:
        return hidden.visible_name(self.path)

    @property
    def is_new(self) -> bool:
        return not self.old_mode

    @property
    def is_complete(self) -> bool:
        """Do the hunks hold all that changed in its content?"""
        return not (self.binary or self.too_large or self.cut_added or self.cut_removed)

    @property
    def command(self) -> str:
        """Shows the whole of it. It names blobs, since a path may be impossible to type."""
        old = self.old_blob[:_SHORT_ID]
        new = self.new_blob[:_SHORT_ID]
        if not old or self.old_mode == SUBMODULE:
            return f"git show {new or old}"
        if not new or self.new_mode == SUBMODULE:
            return f"git show {old}"
        return f"git diff --text {old} {new}"

    @cached_property
    def remark(self) -> str:
        """What the lines alone do not tell. Safe to show."""
        remarks = [self._place(), self._kind(), self._line_endings(), self._encoding(), self._omission()]
        return ", ".join(filter(None, remarks))

    def _place(self) -> str:
        if self.old_path:
            return f"renamed from {hidden.visible_name(self.old_path)}"
        if self.deleted:
            return "deleted"
        if self.is_new:
            return "new"
        return ""

    def _kind(self) -> str:
        if self.old_mode == self.new_mode or not (self.old_mode and self.new_mode):
            mode = self.new_mode or self.old_mode
            return "" if mode == PLAIN else _KINDS[mode]
        if (self.old_mode, self.new_mode) == (PLAIN, EXECUTABLE):
            return "made executable"
        if (self.old_mode, self.new_mode) == (EXECUTABLE, PLAIN):
            return "no longer executable"
        return f"now {_KINDS[self.new_mode]}"

    def _line_endings(self) -> str:
        if "\r" not in self.hunks:
            return ""
        before = {line.endswith("\r") for line in _REMOVED_LINE.findall(self.hunks)}
        after = {line.endswith("\r") for line in _ADDED_LINE.findall(self.hunks)}
        if before == {False} and True in after:
            return "line endings changed to CRLF"
        if True in before and after == {False}:
            return "line endings changed to LF"
        return ""

    def _encoding(self) -> str:
        if not self.hunks.isascii() and hidden.NOT_UTF8.search(self.hunks):
            return "not UTF-8"
        return ""

    def _omission(self) -> str:
        if self.too_large:
            return f"too large to show ({_in_units(self.size)})"
        if self.binary:
            return f"binary, {_in_units(self.size)}"
        if not self.is_complete:
            return f"{count(self.cut_added + self.cut_removed, 'changed line')} not shown"
        return ""


def _in_units(size: int) -> str:
    if size >= 10**6:
        return f"{size / 10**6:,.0f} MB"
    if size >= 10**3:
        return f"{size / 10**3:,.0f} kB"
    return count(size, "byte")
