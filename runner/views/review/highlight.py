"""A file's diff as numbered rows of HTML, in the colours of its language."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from html import escape

from runner.review.diffs import FileDiff, hidden
from runner.views.review import colours

MOST_LINES = 2000
MOST_CHARACTERS = 200_000
LONG_LINE = 1000  # characters; such a line scrolls in a box of its own
_SHORT_LINES = 300
_SHORT_CHARACTERS = 20_000
SECONDS_FOR_PAGE = 1.0  # the files after these have no colours
_HEADER = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_HUNK_START = re.compile(r"\n(?=@@)")
_deadline: ContextVar[float] = ContextVar("deadline")


@dataclass(frozen=True)
class Rows:
    html: str
    count: int
    characters_left_out: int
    characters: int = 0
    has_long_line: bool = False

    @property
    def is_short(self) -> bool:
        """Enough so to be open at first."""
        return self.count < _SHORT_LINES and self.characters < _SHORT_CHARACTERS and not self.has_long_line


@contextmanager
def time_limit() -> Iterator[None]:
    """Around the rendering of one page."""
    earlier = _deadline.set(time.monotonic() + SECONDS_FOR_PAGE)
    try:
        yield
    finally:
        _deadline.reset(earlier)


def rows(file: FileDiff, remarks: Mapping[int, str]) -> Rows:
    """`remarks` go under the added lines of those numbers."""
    lines = file.hunks[:MOST_CHARACTERS].split("\n")[:MOST_LINES]
    shown = "\n".join(lines)
    if not shown:
        return Rows("", 0, 0)
    hunks = [hunk.split("\n") for hunk in _HUNK_START.split(shown)]
    html: list[str] = []
    left = dict(remarks)
    for hunk in hunks:
        old, new = _sides(hunk)
        html += _hunk_rows(hunk, _as_html(file.path, old), _as_html(file.path, new), left)
    html += [_remark(f"Line {number}: {remark}") for number, remark in left.items()]
    return Rows(
        html=hidden.HIDDEN.sub(_mark, "".join(html)),
        count=len(lines),
        characters_left_out=len(file.hunks) - len(shown),
        characters=len(shown),
        has_long_line=any(len(line) > LONG_LINE for line in lines),
    )


def resumed(hunks: str, start: int) -> str:
    """The hunks from that character on, under a header that numbers their lines as before."""
    if hunks.startswith("\n", start):
        start += 1
    if not 0 <= start < len(hunks):
        return ""
    line_start = hunks.rfind("\n", 0, start) + 1
    if hunks.startswith("@@", line_start):
        return hunks[line_start:]
    passed = hunks[hunks.rfind("\n@@", 0, line_start) + 1 : line_start]
    old, new = _first_numbers(passed)
    old += passed.count("\n ") + passed.count("\n-")
    new += passed.count("\n ") + passed.count("\n+")
    sign = hunks[line_start] if line_start < start else ""
    return f"@@ -{old} +{new} @@\n{sign}{hunks[start:]}"


def _first_numbers(hunk: str) -> tuple[int, int]:
    header = _HEADER.match(hunk)
    if not header:
        return 1, 1
    return int(header[1]), int(header[2])


def _sides(hunk: list[str]) -> tuple[str, str]:
    """Its old and its new text, for a parser to read as programs. The old is needed only for removed lines."""
    new = "".join(f"{line[1:]}\n" for line in hunk if line.startswith((" ", "+")))
    if not any(line.startswith("-") for line in hunk):
        return "", new
    old = "".join(f"{line[1:]}\n" for line in hunk if line.startswith((" ", "-")))
    return old, new


def _as_html(path: str, text: str) -> Iterator[str]:
    return iter(colours.coloured(path, text) if time.monotonic() < _deadline.get() else colours.plain(text))


def _hunk_rows(hunk: list[str], old: Iterator[str], new: Iterator[str], remarks: dict[int, str]) -> Iterator[str]:
    """It takes the remarks that it places out of `remarks`."""
    old_number, new_number = _first_numbers(hunk[0])
    for line in hunk:
        code = '<code class="long">' if len(line) > LONG_LINE else "<code>"
        match line[:1]:
            case "+":
                yield f'<ins data-new="{new_number}">{code}+{next(new)}</code></ins>'
                if new_number in remarks:
                    yield _remark(f"↑ {remarks.pop(new_number)}")
                new_number += 1
            case "-":
                yield f'<del data-old="{old_number}">{code}-{next(old)}</code></del>'
                old_number += 1
            case " ":
                next(old, "")
                yield f'<div data-old="{old_number}" data-new="{new_number}">{code} {next(new)}</code></div>'
                old_number += 1
                new_number += 1
            case _:
                yield f'<div class="place"><code>{escape(line, quote=False)}</code></div>'


def _remark(text: str) -> str:
    return f'<div class="missed"><code>{escape(text)}</code></div>'


def _mark(found: re.Match[str]) -> str:
    return f"<mark>{hidden.mark(found)}</mark>"
