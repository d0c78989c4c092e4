"""Results on stdout. Users' text cannot steer the terminal, and columns line up in any script."""

import json
import shutil
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import click

from runner.core.formats.text import one_line, printable, wrapped

COLOURS = {
    "active": "green",
    "added": "green",
    "alive": "green",
    "stuck": "red",
    "done": "green",
    "green": "green",
    "landed": "green",
    "merged": "green",
    "ok": "green",
    "success": "green",
    "aborted": "red",
    "blocked": "red",
    "failed": "red",
    "faulty": "red",
    "interrupted": "red",
    "red": "red",
    "refused": "red",
    "rejected": "red",
    "deferred": "yellow",
    "expired": "yellow",
    "muted": "yellow",
    "paused": "yellow",
    "restarted": "yellow",
    "retrying": "yellow",
    "excused": "yellow",
    "unfinished": "yellow",
    "waiting": "yellow",
    "warning": "yellow",
    "withdrawn": "yellow",
    "running": "cyan",
    "cancelled": "bright_black",
    "skipped": "bright_black",
}
_COLUMN_GAP = "  "
_NARROWEST_LAST_COLUMN = 20


class Verbatim(str):
    """A table's cell whose spaces count."""


def say(text: str = "") -> None:
    _write(printable(text))


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def heading(text: str) -> None:
    _write(click.style(printable(text), bold=True))


def styled(lines: Iterable[tuple[str, str]]) -> None:
    """Lines, each with bold, dim, a colour or nothing."""
    on_terminal = sys.stdout.isatty()
    shown = []
    for text, style in lines:
        line = printable(text)
        if style and on_terminal:
            line = _paint(line, style)
        shown.append(line)
    _write("\n".join(shown))


def _paint(text: str, style: str) -> str:
    colour = None if style in ("bold", "dim") else style
    return click.style(text, fg=colour, bold=style == "bold", dim=style == "dim")


def aside(text: str) -> None:
    """On stderr, so that it stays out of a result that is piped."""
    click.echo(printable(text), err=True)


def result(word: str, text: str, width: int = 9) -> None:
    padding = " " * (width - len(word))
    lines = wrapped(text, 0, indent=" " * (max(width, len(word)) + 1))
    _write(f"{_coloured(word)}{padding} " + "\n".join(lines))


def as_json(value: Any) -> None:
    _write(json.dumps(value, ensure_ascii=False, indent=2))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """On a terminal, the last column is cut to fit. A header of empty titles is not shown."""
    cells = [list(header)]
    for row in rows:
        cells.append([_cell_text(cell) for cell in row])
    header_line, *lines = _aligned(cells)
    if not lines:
        return
    if any(header):
        lines.insert(0, click.style(header_line, bold=True))
    _write("\n".join(lines))


def _cell_text(cell: object) -> str:
    if isinstance(cell, Verbatim):
        return cell
    return one_line(str(cell))


def _aligned(rows: list[list[str]]) -> list[str]:
    from rich.cells import cell_len, set_cell_size

    widths = []
    for column in range(len(rows[0]) - 1):
        widths.append(max(cell_len(row[column]) for row in rows))
    room = _room_for_last_column(widths)
    lines = []
    for *first, last in rows:
        line = ""
        for cell, width in zip(first, widths, strict=True):
            padding = " " * (width - cell_len(cell))
            line += _coloured(cell) + padding + _COLUMN_GAP
        if room and cell_len(last) > room:
            last = set_cell_size(last, room - 1) + "…"
        lines.append((line + last).rstrip())
    return lines


def _room_for_last_column(widths: list[int]) -> int | None:
    if not sys.stdout.isatty():
        return None
    used = sum(widths) + len(_COLUMN_GAP) * len(widths)
    return max(_NARROWEST_LAST_COLUMN, shutil.get_terminal_size().columns - used)


def _coloured(word: str) -> str:
    if word not in COLOURS:
        return word
    return click.style(word, fg=COLOURS[word])


def _write(text: str) -> None:
    click.echo(text, file=sys.stdout, color=sys.stdout.isatty())  # a live display may have replaced sys.stdout
