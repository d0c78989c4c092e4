"""A commit's message: writing ua's trailers and an agent's words into it, and reading them back."""

import json
import re
import textwrap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from runner.core.formats.text import WORD_JOINER, inert, printable

Trailers = Mapping[str, object]
BASE = "Base"  # the trailer that names the commit of the base branch that stable has taken
FORMER_BASE = "Former-Base"  # the one whose dropped commits a merge took out
REVERTS = "Reverts"
REVISES = "Revises"  # the item's earlier commit on stable
REPLACES = "Replaces"  # the held change that a revision started from
TAKES = "Takes"  # on a copy for the base branch: each commit of stable that it holds
TAKEN = "Taken"  # on a merge of the base branch: each commit of stable that the base has a copy of
_WIDTH = 96  # commitlint allows 100
_READ_BY_GIT = re.compile(
    r"^(?=Ua-|[\w-]+-by:|skip-checks:|BREAKING.CHANGE|#|---|diff -)", re.IGNORECASE | re.MULTILINE
)
_TRAILER = re.compile(r"^Ua-([\w-]+): (.*(?:\n .*)*)", re.MULTILINE)


@dataclass(frozen=True)
class Words:
    """An agent's words as a trailer's value. Each text gets a trailer of its own."""

    texts: Sequence[str]


@dataclass(frozen=True)
class Data:
    """Values that must be read back exactly, as JSON. Each gets a trailer of its own."""

    values: Sequence[object]


def message(subject: str, trailers: Trailers | None = None, body: str = "") -> str:
    footer = []
    for key, value in (trailers or {}).items():
        if isinstance(value, Words):
            footer += [_as_words(key, text) for text in value.texts if text]
        elif isinstance(value, Data):
            footer += [_as_data(key, one) for one in value.values]
        elif isinstance(value, list):
            footer += [f"Ua-{key}: {one}" for one in value]
        elif value is not None:
            footer.append(f"Ua-{key}: {value}")
    paragraphs = [subject, _as_body(body), "\n".join(footer)]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def with_more(text: str, key: str, values: Sequence[str]) -> str:
    """A whole message, with a trailer for each value."""
    gap = "\n" if _TRAILER.search(text) else "\n\n"
    return text.rstrip() + gap + "".join(f"Ua-{key}: {value}\n" for value in values)


def _as_words(key: str, text: str) -> str:
    """A trailer goes on in lines that begin with a space. `|` marks those that are lines of the text too."""
    first, *others = inert(printable(text)).strip().split("\n")
    lines = [f"Ua-{key}: {first}", *(f" | {line}" for line in others)]
    return "\n".join(_wrapped(line, indent=" ") for line in lines)


def _as_data(key: str, value: object) -> str:
    line = f"Ua-{key}: {inert(json.dumps(value, ensure_ascii=False))}"
    return "\n ".join(re.findall(rf".{{0,{_WIDTH - 2}}}[^ ]", line))


def _as_body(text: str) -> str:
    wrapped = "\n".join(_wrapped(line) for line in inert(text).split("\n"))
    return _READ_BY_GIT.sub(" ", wrapped).strip("\n")


def _wrapped(line: str, indent: str = "") -> str:
    return textwrap.fill(line, _WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def own_trailers(message: str) -> dict[str, str]:
    found: dict[str, list[str]] = {}
    for key, value in _TRAILER.findall(message):
        found.setdefault(key, []).append(value.replace("\n", ""))
    return {key: "\n".join(values) for key, values in found.items()}


def words_in(message: str, key: str) -> tuple[str, ...]:
    """The texts that were written as `Words`, with their line breaks."""
    texts = []
    for value in _values(message, key):
        lines = re.split(r"\n \|(?: |$)", value, flags=re.MULTILINE)
        texts.append("\n".join(line.replace("\n", "") for line in lines))
    return tuple(texts)


def data_in(message: str, key: str) -> list[object]:
    """The values that were written as `Data`, less any that a hook has garbled."""
    found = []
    for value in _values(message, key):
        with suppress(ValueError, RecursionError):
            found.append(json.loads(value.replace("\n ", "").replace(WORD_JOINER, "")))
    return found


def _values(message: str, key: str) -> list[str]:
    if f"Ua-{key}:" not in message:  # which spares a review of thousands the search
        return []
    return [value for found, value in _TRAILER.findall(message) if found == key]


def number_in(trailers: Mapping[str, str], key: str) -> float | None:
    text = trailers.get(key, "")
    return float(text) if re.fullmatch(r"\d+(\.\d+)?", text) else None


def body_of(message: str) -> str:
    return _TRAILER.sub("", message.partition("\n\n")[2]).strip()
