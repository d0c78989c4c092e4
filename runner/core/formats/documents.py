"""The one loader: bytes to text, and YAML or JSON to values whose faults can be traced to a line."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn, TypeVar

from runner.core.errors import SetupError
from runner.core.formats.json_offsets import members, offset_of, skip_gap

MAX_BYTES = 64 * 2**20
MAX_YAML_BYTES = 2 * 2**20
MAX_DEPTH = 64
MAX_ROWS = 200_000
MAX_OBJECTS = 10 * MAX_ROWS
MAX_VALUES = 25 * MAX_ROWS

T = TypeVar("T")
Place = tuple[str | int, ...]  # the keys and indexes that lead to a value


@dataclass(frozen=True)
class Document:
    name: str
    value: Any
    line: Callable[[Place], int]

    def fault(self, place: Place, message: str, hint: str = "") -> SetupError:
        return SetupError(f"{self.name}:{self.line(place)}: {message}", hint)


def refuse(faults: list[SetupError], most: int = 10) -> None:
    """Raise all the faults as one error, so that a file can be fixed in one go."""
    if not faults:
        return
    if len(faults) == 1:
        raise faults[0]
    lines = [str(fault) for fault in faults[:most]]
    if len(faults) > most:
        lines.append(f"and {len(faults) - most} more")
    raise SetupError("\n".join(lines))


def encoding(data: bytes) -> str:
    return json.detect_encoding(data)


def decode(data: bytes, name: str, limit: int = MAX_BYTES) -> str:
    if len(data) > limit:
        raise SetupError(f"{name} is larger than the limit of {limit // 2**20} MB", "split it, or trim it")
    try:
        return data.decode(encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SetupError(f"{name}:{line}: this is not UTF-8 text", "save the file as UTF-8") from None


def capped(rows: Iterable[T], name: str) -> Iterator[T]:
    """Refuse while reading, before the rows fill the memory."""
    for count, row in enumerate(rows, 1):
        refuse_many_rows(count, name)
        yield row


def refuse_many_rows(count: int, name: str) -> None:
    if count > MAX_ROWS:
        raise SetupError(f"{name} has more than the limit of {MAX_ROWS:,} rows", "split it")


def refuse_fence(text: str, name: str) -> None:
    """What is copied from a chat often keeps the fence around it."""
    if text.lstrip().startswith("```"):
        raise SetupError(f"{name}:1: it is wrapped in a Markdown fence", "delete the lines with ```")


class _StrictJsonError(ValueError):
    """The text holds something that Python's decoder accepts, and ua does not."""


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        counts = Counter(key for key, _ in pairs)
        repeated, _ = counts.most_common(1)[0]
        raise _StrictJsonError(f'the key "{repeated}" is given twice')
    return value


def _refuse_constant(word: str) -> NoReturn:
    raise _StrictJsonError(f"{word} is not a JSON value")


def _finite_float(word: str) -> float:
    number = float(word)
    if math.isinf(number):
        raise _StrictJsonError(f"the number {word[:20]} is too large")
    return number


STRICT_JSON = json.JSONDecoder(
    object_pairs_hook=_unique_keys,
    parse_constant=_refuse_constant,
    parse_float=_finite_float,
)


def load_json(text: str, name: str, first_line: int = 1) -> Document:
    def line_at(offset: int) -> int:
        return text.count("\n", 0, offset) + first_line

    _refuse_many_values(text, name)
    try:
        value = STRICT_JSON.decode(text)
    except json.JSONDecodeError as error:
        refuse_fence(text, name)
        fault = _explain(error)
        raise SetupError(f"{name}:{line_at(fault.offset)}: not valid JSON: {fault.cause}", fault.hint) from None
    except _StrictJsonError as error:
        line = line_at(_innermost_refused(text))
        raise SetupError(f"{name}:{line}: {error}", "remove or rename it") from None
    except (RecursionError, ValueError):
        raise SetupError(f"{name}: nested too deeply, or a number is too long", "simplify it") from None
    return Document(name, value, lambda place: line_at(offset_of(text, place)))


def _refuse_many_values(text: str, name: str) -> None:
    """Each takes some sixty bytes of memory, however short it is."""
    if text.count("{") + text.count("[") > MAX_OBJECTS:
        raise SetupError(f"{name} has more than the limit of {MAX_OBJECTS:,} objects and lists", "split it")
    if text.count(",") > MAX_VALUES:
        raise SetupError(f"{name} has more than the limit of {MAX_VALUES:,} values", "split it")


def shallow(value: Any, name: str) -> Any:
    """Refuse a value from outside that is too deep to be stored and rendered."""
    level = [value]
    for _ in range(MAX_DEPTH):
        level = _next_level(level)
        if not level:
            return value
    raise SetupError(f"{name} is nested deeper than the limit of {MAX_DEPTH}", "flatten it")


def _next_level(values: list[Any]) -> list[Any]:
    elements: list[Any] = []
    for value in values:
        if isinstance(value, dict):
            elements.extend(value.values())
        elif isinstance(value, list):
            elements.extend(value)
    return elements


def json_values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Each value and its line, from one JSON value or several: JSON Lines, or pages one after another."""
    _refuse_many_values(text, name)
    line = 1
    counted_up_to = 0
    start = skip_gap(text, 0)
    while start < len(text):
        line += text.count("\n", counted_up_to, start)
        counted_up_to = start
        try:
            value, end = STRICT_JSON.raw_decode(text, start)
        except (ValueError, RecursionError):
            value = load_json(text[start:], name, line).value  # raises, with the line and the fix
            end = len(text)
        yield line, value
        start = skip_gap(text, end)


class _JsonFault(NamedTuple):
    offset: int
    cause: str
    hint: str


def _explain(error: json.JSONDecodeError) -> _JsonFault:
    at = error.pos
    before = error.doc[:at].rstrip()
    after = error.doc[at:]
    if after.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return _JsonFault(at, "a merge conflict was left in it", "keep the right lines, and delete the markers")
    if (before.endswith(",") and after.startswith(("]", "}"))) or "trailing comma" in error.msg:
        comma = error.doc.rfind(",", 0, at + 1)
        return _JsonFault(comma, "a comma has nothing after it", "delete the last comma before the bracket")
    if after.startswith(("//", "/*", "#")):
        return _JsonFault(at, "JSON has no comments", "delete the comment")
    if after.startswith(("'", "“", "”", "‘")):
        return _JsonFault(at, f"{after[0]} is not a JSON quote", 'use straight double quotes: "…"')
    cause = error.msg.lower().removesuffix(" at")
    return _JsonFault(at, f"{cause} (column {error.colno})", "fix that line or the one above")


def _innermost_refused(text: str) -> int:
    """The start of the innermost value that the strict decoder refuses."""
    start = skip_gap(text, 0)
    try:
        while text[start] in "[{":
            inner = _first_refused_member(text, start)
            if inner is None:
                break
            start = inner
    except (ValueError, IndexError):  # the text is also broken further on; the outer value is near enough
        pass
    return start


def _first_refused_member(text: str, opening: int) -> int | None:
    for member in members(text, opening):
        try:
            STRICT_JSON.raw_decode(text, member.value_start)
        except _StrictJsonError:
            return member.value_start
    return None
