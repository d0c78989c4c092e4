"""A file's diff as numbered rows of HTML, in the colours of its language."""

import json
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from html import escape

from runner.core.process import marks
from runner.stable.diffs import FileDiff, hidden

MOST_LINES = 2000
MOST_CHARACTERS = 200_000
SECONDS_FOR_PAGE = 1.0  # the files after these have no colours
_HEADER = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_HUNK_START = re.compile(r"\n(?=@@)")
_deadline: ContextVar[float] = ContextVar("deadline")


@dataclass(frozen=True)
class Rows:
    html: str
    count: int
    characters_left_out: int


class _Lexing:
    """The process that runs Pygments. It starts at the first question, and ends when this one does."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()

    def ask(self, path: str, texts: tuple[str, ...]) -> list[list[str]] | None:
        with self._turn:
            process = self._process or self._start()
            self._process = None  # only one whose answer was read is asked again
            assert process.stdin
            assert process.stdout
            process.stdin.write(json.dumps([path, texts]).encode() + b"\n")
            process.stdin.flush()
            answer: list[list[str]] | None = json.loads(process.stdout.readline())
            self._process = process
            return answer

    def _start(self) -> "subprocess.Popen[bytes]":
        with marks.starting():
            return subprocess.Popen(
                [sys.executable, "-P", "-m", "runner.views.review.lexing"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )


_coloured = lru_cache(maxsize=256)(_Lexing().ask)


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
    sides = iter(_as_html(file.path, tuple(text for hunk in hunks for text in _sides(hunk))))
    html: list[str] = []
    left = dict(remarks)
    for hunk in hunks:
        html += _hunk_rows(hunk, iter(next(sides)), iter(next(sides)), left)
    html += [_remark(f"Line {number}: {remark}") for number, remark in left.items()]
    return Rows(hidden.HIDDEN.sub(_mark, "".join(html)), len(lines), len(file.hunks) - len(shown))


def _sides(hunk: list[str]) -> tuple[str, str]:
    """Its old and its new text, for a lexer to read as programs. The old is needed only for removed lines."""
    new = "".join(f"{line[1:]}\n" for line in hunk if line.startswith((" ", "+")))
    if not any(line.startswith("-") for line in hunk):
        return "", new
    old = "".join(f"{line[1:]}\n" for line in hunk if line.startswith((" ", "-")))
    return old, new


def _as_html(path: str, texts: tuple[str, ...]) -> list[list[str]]:
    coloured = None
    if time.monotonic() < _deadline.get():
        with suppress(OSError, ValueError):  # the process was ended, and the next file starts another
            coloured = _coloured(path, texts)
    return coloured or [escape(text, quote=False).split("\n") for text in texts]


def _hunk_rows(hunk: list[str], old: Iterator[str], new: Iterator[str], remarks: dict[int, str]) -> Iterator[str]:
    """It takes the remarks that it places out of `remarks`."""
    header = _HEADER.match(hunk[0])
    old_number = int(header[1]) if header else 1
    new_number = int(header[2]) if header else 1
    for line in hunk:
        match line[:1]:
            case "+":
                yield f'<ins data-new="{new_number}"><code>+{next(new)}</code></ins>'
                if new_number in remarks:
                    yield _remark(f"↑ {remarks.pop(new_number)}")
                new_number += 1
            case "-":
                yield f'<del data-old="{old_number}"><code>-{next(old)}</code></del>'
                old_number += 1
            case " ":
                next(old, "")
                yield f'<div data-old="{old_number}" data-new="{new_number}"><code> {next(new)}</code></div>'
                old_number += 1
                new_number += 1
            case _:
                yield f'<div class="place"><code>{escape(line, quote=False)}</code></div>'


def _remark(text: str) -> str:
    return f'<div class="missed"><code>{escape(text)}</code></div>'


def _mark(found: re.Match[str]) -> str:
    return f"<mark>{hidden.mark(found)}</mark>"
