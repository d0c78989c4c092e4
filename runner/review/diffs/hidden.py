"""Characters that a reader cannot see, or that change how their neighbours look."""

import re

_CONTROLS = "\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u2028\u2029"
_DIRECTION = "\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
_BLANK = (
    "\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b\u2060-\u2065\u206a-\u206f\u2800\u3164\ufeff\uffa0\ufff0-\ufffb"
    "\U00013430-\U0001343f\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_JOINERS = "\u200c\u200d\ufe00-\ufe0f"  # emoji and several scripts need these
_SPACING = "\x0c\r\xa0\xad\u1680\u2000-\u200a\u202f\u205f\u3000"
_BYTES = "\udc80-\udcff"  # what Python makes of bytes that are not UTF-8

HIDDEN = re.compile(f"[{_CONTROLS}{_DIRECTION}{_BLANK}{_JOINERS}{_SPACING}{_BYTES}]")
NOT_UTF8 = re.compile(f"[{_BYTES}]")
_HIDDEN_IN_NAME = re.compile(f"[\t\n]|{HIDDEN.pattern}")
_SUSPECT = re.compile(
    f"[{_CONTROLS}{_DIRECTION}{_BLANK}]"
    "|\r(?!$)"  # to Python it ends a comment, while a diff shows one line
    f"|(?<![^\x00-\x7f])[{_JOINERS}]"
    f"|[{_JOINERS}](?=[{_JOINERS}]{{2}})",
    re.MULTILINE,
)


def code(character: str) -> str:
    """U+202E for a character, and 0xE9 for a byte that is not UTF-8."""
    if NOT_UTF8.match(character):
        return f"0x{ord(character) - 0xDC00:02X}"
    if character == "\r":
        return "CR"
    return f"U+{ord(character):04X}"


def mark(found: re.Match[str]) -> str:
    return f"⟨{code(found[0])}⟩"


def visible(text: str) -> str:
    """The text with a mark in place of each hidden character."""
    return HIDDEN.sub(mark, text)


def visible_name(path: str) -> str:
    return _HIDDEN_IN_NAME.sub(mark, path)


def suspects(text: str) -> list[str]:
    """The codes of the hidden characters that ordinary writing does not explain."""
    return [code(character) for character in dict.fromkeys(_SUSPECT.findall(text))]
