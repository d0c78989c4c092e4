"""Making users' text fit a subject line, a file name or a message."""

import difflib
import re
import textwrap
import unicodedata
from collections.abc import Iterable

WORD_JOINER = "\u2060"  # invisible, but a forge sees no mention or keyword across it
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_MARKUP = re.compile(r"([\\`*_\[\]|~$]|^[-+#>=]|(?<=^\d)[.)])")
_MENTION = re.compile(r"([@#])(?=\w)")
_READ_BY_FORGES = re.compile(
    r"\b(?:clos|fix|resolv|implement|reopen)\w*:?\s+(?:issues?\s+)?(?:[\w./-]*[#!]\d|GH-\d|https?:)"
    r"|(?<=\[)(?:(?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\]|(?<![\w`])@(?=\w)",
    re.IGNORECASE,
)


def printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    return _CONTROLS.sub("", _COLOURS.sub("", text))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def shortened(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    return text[: most - 1] + "…"


def slug(text: str, limit: int = 40) -> str:
    """The first words of `text`, in any script, joined by dashes."""
    normalized = unicodedata.normalize("NFC", text).lower()
    joined = "-".join(re.findall(r"[^\W_]+", normalized))
    if len(joined) <= limit:
        return joined
    whole_words = joined[: limit + 1].rsplit("-", 1)[0]
    return whole_words[:limit]


def inert(text: str) -> str:
    """A forge would close an issue, skip CI or call someone for these, and does not with a word joiner in them."""
    return _READ_BY_FORGES.sub(lambda found: found[0][0] + WORD_JOINER + found[0][1:], text)


def escaped(text: str) -> str:
    """Markdown in which text stays text: no markup, no link, and no mention or "closes #1" for a forge to act on."""
    text = inert(one_line(text)).replace("&", "&amp;")
    text = _MARKUP.sub(r"\\\1", text)
    text = _MENTION.sub(r"\1" + WORD_JOINER, text)
    return text.replace("<", "&lt;")


def escaped_lines(text: str) -> str:
    """As `escaped`, with its line breaks and their indentation kept. It stays one line of Markdown."""
    lines = printable(text).strip("\n").expandtabs(4).split("\n")
    if len(lines) == 1:
        return escaped(text)
    return "<br>".join(map(_escaped_with_spaces, lines))


def _escaped_with_spaces(line: str) -> str:
    pieces = re.split(r"(^ +| {2,})", line.rstrip())
    return "".join("&nbsp;" * len(piece) if piece.isspace() else escaped(piece) for piece in pieces)


def wrapped(text: str, width: int, first: str = "", indent: str = "") -> list[str]:
    """For a terminal, with its own line breaks kept. `first` leads the first line, and a width of 0 wraps nothing."""
    lines: list[str] = []
    for line in printable(text).strip("\n").expandtabs(4).split("\n"):
        margin = indent if lines else first
        pieces = textwrap.wrap(line, width, initial_indent=margin, subsequent_indent=indent) if width else []
        lines += pieces or [(margin + line).rstrip()]
    return lines


def fenced(text: str) -> str:
    """A Markdown block that the text cannot end."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}\n{text}\n{fence}"


def count(number: int, noun: str) -> str:
    if number == 1:
        return f"{number:,} {noun}"
    return f"{number:,} {noun}s"


def listing(names: Iterable[str], most: int = 5) -> str:
    names = list(names)
    shown = ", ".join(names[:most])
    if len(names) > most:
        return f"{shown} and {len(names) - most} more"
    return shown


def suggest(word: str, known: Iterable[str], otherwise: str = "") -> str:
    """A hint that names the closest of `known`."""
    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1)
    if not close:
        return otherwise
    return f"did you mean {by_lower[close[0]]!r}?"
