"""The structure of a Markdown file: its headings, its boxes and its tables, each with the lines that it covers."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it.token import Token

# `- [1]` starts a footnote, and `- [P]` a legend.
_BOX = re.compile(
    r"(?P<indent>[ >]*)(?:[-*+]|\d+[.)]) *\[(?P<mark> *|[^\dA-WYZ]| ?[xX] ?|.\ufe0f)\](?![(\[:]) *(?P<text>.*)"
)
_BULLET = re.compile(r" *(?:[-*+]|\d{1,3}[.)]) .*\w.*")
_TAG = re.compile(r"^( *)<(?!!--)")


@dataclass
class Box:
    lines: range
    mark: str
    text: str  # the rest of its first line
    label: str  # the last line of prose above it in its section, such as "**Deferred:**"
    boxes: list["Box"] = field(default_factory=list)  # those directly inside it


@dataclass
class Table:
    lines: range
    rows: list[tuple[int, list[str]]] = field(default_factory=list)  # each line and its cells, the header first


@dataclass(eq=False)
class Section:
    """A heading, with what stands between it and the next one."""

    level: int
    heading: str
    start: int
    body: range = range(0)
    boxes: list[Box] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    sections: list["Section"] = field(default_factory=list)  # those directly below it

    def walk(self) -> list["Section"]:
        return [self, *(inner for section in self.sections for inner in section.walk())]


class Outline:
    def __init__(self, text: str) -> None:
        self.lines = [line.rstrip() for line in text.replace("\xa0", " ").expandtabs(4).split("\n")]
        self.root = Section(level=0, heading="", start=0, body=range(len(self.lines)))
        self.comments: set[int] = set()
        self.code: set[int] = set()
        self._open_sections = [self.root]
        self._open_boxes: list[Box] = []
        self._label = ""
        tokens = _parse(self.lines)
        for index, token in enumerate(tokens):
            if token.map:
                self._take(token, range(*token.map), tokens[index + 1 : index + 2])

    def text(self, lines: Iterable[int]) -> str:
        """Those lines as they were written, less comments."""
        shown = [self.lines[line] for line in lines if line not in self.comments]
        return textwrap.dedent("\n".join(shown)).strip("\n")

    def _take(self, token: "Token", lines: range, following: list["Token"]) -> None:
        section = self._open_sections[-1]
        match token.type:
            case "heading_open" if token.level == 0:
                self._start_section(int(token.tag[1]), following[0].content, lines)
            case "paragraph_open" if token.level == 0:
                self._label = self.lines[lines[-1]]
            case "list_item_open":
                self._start_box(lines)
            case "table_open":
                section.tables.append(Table(lines))
            case "tr_open":
                section.tables[-1].rows.append((lines.start, []))
            case "inline" if section.tables and lines.start in section.tables[-1].lines:
                section.tables[-1].rows[-1][1].append(token.content)
            case "html_block" if token.content.rstrip().endswith("-->"):
                self.comments.update(lines)
            case "fence":
                self.code.update(lines)

    def _start_section(self, level: int, heading: str, lines: range) -> None:
        self._label = ""
        previous = self._open_sections[-1]
        previous.body = range(previous.body.start, lines.start)
        while self._open_sections[-1].level >= level:
            self._open_sections.pop()
        section = Section(level, heading, lines.start, body=range(lines.stop, len(self.lines)))
        self._open_sections[-1].sections.append(section)
        self._open_sections.append(section)

    def _start_box(self, lines: range) -> None:
        found = _BOX.fullmatch(self.lines[lines.start])
        if not found:
            return
        while self._open_boxes and lines.start not in self._open_boxes[-1].lines:
            self._open_boxes.pop()
        box = Box(lines, found["mark"].strip(" \ufe0f").lower(), found["text"], self._label)
        if self._open_boxes:
            self._open_boxes[-1].boxes.append(box)
        else:
            self._open_sections[-1].boxes.append(box)
        self._open_boxes.append(box)


def _parse(lines: list[str]) -> list["Token"]:
    from markdown_it import MarkdownIt  # slow to import, and other formats do without it

    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table")
    parser.disable(["inline", "code", "reference"])  # people indent lists by four spaces without meaning code
    return parser.parse("\n".join(_as_meant(lines)))


def _as_meant(lines: list[str]) -> Iterator[str]:
    """Markdown is stricter than people: it sees no box in `-[ ] a`, after `<details>`, or in a list indented too far."""
    indents: list[int] = []  # of the list items that the line is in
    for line in lines:
        box = _BOX.fullmatch(line)
        indent = len(line) - len(line.lstrip(" "))
        if box and ">" in box["indent"]:
            yield f"{box['indent']}- box"
        elif box or _BULLET.fullmatch(line):
            while indents and indent <= indents[-1] + 1:
                indents.pop()
            yield "  " * len(indents) + f"- item {line}"
            indents.append(indent)
        else:
            if line and not indent:
                indents.clear()
            yield _TAG.sub(r"\1&lt;", line)
