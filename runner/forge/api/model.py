"""What ua reads of a forge. Times are the forge's own, in whole seconds."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from runner.backlog.comments import Comment
from runner.core.formats.text import printable, shortened

LONGEST_TEXT = 20_000

_OWN = re.compile(r"<!-- ua ([\w-]+) -->")
# What a forge does not show: HTML comments, definitions of links, and characters with no shape.
_HIDDEN = re.compile(
    r"<!--(?s:.*?)(?:-->|\Z)|^ {0,3}\[[^\]\n]*\]: *(?:#|<>).*$|[\u200b\u202a-\u202e\u2060-\u2069\U000e0000-\U000e007f]",
    re.MULTILINE,
)


def as_data(text: str | None) -> str:
    """Text from the forge as an agent may get it: what a person saw of it, and no more than the limit."""
    return shortened(_HIDDEN.sub("", printable((text or "")[: 10 * LONGEST_TEXT])).strip(), LONGEST_TEXT)


def as_own(key: str, text: str) -> str:
    """ua usually posts under a person's login, so it knows its own texts by their first line."""
    return f"<!-- ua {key} -->\n{text}"


def key_of(text: str | None) -> str:
    own = _OWN.match(text or "")
    return own[1] if own else ""


@dataclass(frozen=True)
class Thread:
    """An issue or a pull request."""

    number: int
    url: str = ""
    title: str = ""
    text: str = ""
    author: str = ""
    labels: tuple[str, ...] = ()
    is_open: bool = True
    is_pull: bool = False
    is_merged: bool = False
    created_at: int = 0
    updated_at: int = 0
    key: str = ""  # if ua wrote it


@dataclass(frozen=True)
class Labelling:
    id: int
    by: str
    at: int


@dataclass(frozen=True)
class Remark:
    """A comment on a thread. A later one has a higher id."""

    id: int
    thread: int
    author: str
    text: str
    at: int = 0
    key: str = ""  # if ua wrote it


@dataclass(frozen=True)
class Review:
    id: int
    author: str
    text: str
    requests_changes: bool
    lines: tuple[Comment, ...] = ()
    at: int = 0


class CheckState(Enum):
    PASSED = auto()
    FAILED = auto()
    PENDING = auto()


@dataclass(frozen=True)
class CiCheck:
    name: str
    state: CheckState
    summary: str = ""
    job: int = 0  # that has its log
