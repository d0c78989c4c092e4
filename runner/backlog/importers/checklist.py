"""Markdown: a checklist whose boxes are the items, or a plan whose `Task N:` headings are."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from runner.backlog.importers.rows import Row, row
from runner.core.errors import SetupError

BOX = re.compile(r"( *)(?:[-*+]|\d+[.)]) *\[(.?)\](?![(\[:]) *(.*)")
_HEADING = re.compile(r" {0,3}(#{1,6}) +(.*?)[ #]*")
_TASK = re.compile(r"\**(?:task|iteration|任务) *[\d.]+ *[:：.—–-]\** *(.+)", re.IGNORECASE)
_FENCE = re.compile(r" *(`{3,}(?=[^`]*$)|~{3,})")
_MARKS = {"x": "done", "": "open", "/": "open", "-": "cancelled", "~": "cancelled"}


@dataclass
class _Entry:
    line: int
    title: str
    depth: int  # a box's indentation, or a heading's level
    mark: str | None = None
    body: list[str] = field(default_factory=list)
    boxes: list[tuple[str, str]] = field(default_factory=list)

    def take(self, line: str, code: bool) -> None:
        if not code and (box := BOX.fullmatch(line)):
            self.boxes.append((box[2].lower(), box[3]))
        else:
            self.body.append(line)


def has_boxes(text: str) -> bool:
    return any(BOX.fullmatch(line) for _, line, code in lines(text) if not code)


def read(text: str, name: str) -> list[Row]:
    entries = _tasks(text) or _boxes(text)
    if not entries:
        raise SetupError(f"{name}: no items were found in it", "write each as `- [ ] Title`, or as `### Task 1: Title`")
    return [_row(f"{name}:{entry.line}", entry) for entry in entries]


def lines(text: str) -> Iterator[tuple[int, str, bool]]:
    """Each line's number, its text less comments, and whether it is in a code block."""
    fence, comment = "", False
    for number, line in enumerate(text.replace("\xa0", " ").expandtabs(4).split("\n"), 1):
        if comment or (not fence and line.lstrip().startswith("<!--")):
            comment = "-->" not in line
            continue
        marker = _FENCE.match(line)
        yield number, line.rstrip(), bool(fence or marker)
        if marker and marker[1].startswith(fence):
            fence = "" if fence else marker[1]


def heading(line: str) -> tuple[int, str]:
    found = _HEADING.fullmatch(line)
    return (len(found[1]), found[2]) if found else (0, "")


def _tasks(text: str) -> list[_Entry]:
    entries, current = [], None
    for number, line, code in lines(text):
        level, words = (0, "") if code else heading(line)
        if task := _TASK.fullmatch(words):
            entries.append(current := _Entry(number, task[1], level))
        elif current and 0 < level <= current.depth:
            current = None
        elif current:
            current.take(line, code)
    return entries


def _boxes(text: str) -> list[_Entry]:
    entries, current = [], None
    for number, line, code in lines(text):
        indent = len(line) - len(line.lstrip())
        if current and (not line or indent > current.depth + 1):
            current.take(line, code)
        elif not code and (box := BOX.fullmatch(line)):
            entries.append(current := _Entry(number, box[3], indent, box[2]))
        else:
            current = None
    return entries


def _row(where: str, entry: _Entry) -> Row:
    ticked = bool(entry.boxes) and all(mark == "x" for mark, _ in entry.boxes)
    record = {
        "title": re.sub(r"\*\*(\S.*?)\*\*", r"\1", entry.title),
        "status": ticked if entry.mark is None else _MARKS.get(entry.mark.strip().lower(), entry.mark),
        "motivation": textwrap.dedent("\n".join(entry.body)),
        "acceptance": [text for _, text in entry.boxes],
    }
    return row(where, "markdown", record)
