"""Conditions: comparisons joined by and, or and not. A value is only ever an operand, never read as one."""

import operator
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations
from typing import Any

from runner.core.errors import SetupError
from runner.core.formats import clock, github_habits, templates

MAX_DEPTH, MAX_LENGTH = 32, 10_000
_TOKEN = re.compile(
    r"""\s*(?: \{\{\s*(?P<name>[^{}]*?)\s*\}\}
    | (?P<text>'[^']*'|"[^"]*")
    | (?P<sign>[=!<>]=|&&|\|\||[<>!()\[\],])
    | (?P<word>-?\w[\w.-]*) )""",
    re.VERBOSE,
)
_SYNONYMS = {"&&": "and", "||": "or", "!": "not"}
_KEYWORDS = ("and", "or", "not", "in", "contains")
_CONSTANTS = {"true": True, "false": False, "null": None}
_NO = ("", "0", "false", "no", "n", "off", "null", "none")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_MENDS = {"=": "write == to compare", "'": "close the quote", '"': "close the quote"}


@dataclass(frozen=True)
class Node:
    kind: str  # value, text, name, list, or an operator
    value: Any = None
    operands: tuple["Node", ...] = ()


@lru_cache(maxsize=1024)
def parse(condition: str) -> Node:
    if len(condition) > MAX_LENGTH:
        raise SetupError(f"the condition is longer than the limit of {MAX_LENGTH:,} characters", "split it")
    try:
        parser = _Parser([*_tokens(condition.strip()), Node("the end")][::-1])
        node = parser.either()
        parser.expect("the end")
    except SetupError as error:
        raise github_habits.in_condition(condition) or error from None
    return node


def names(condition: str) -> list[str]:
    found = []
    for node in _nodes(parse(condition)):
        if node.kind == "name":
            found.append(node.value)
        elif node.kind == "text":
            found += templates.references(node.value)
    return found


def tested_for(condition: str) -> Iterator[tuple[str, str]]:
    """Each name that is tested for being a fixed text, with that text."""
    for node in _nodes(parse(condition)):
        if node.kind in ("==", "!=") or (node.kind == "in" and node.operands[1].kind == "list"):
            for name, other in permutations(node.operands):
                texts = (
                    one.value for one in (other.operands if other.kind == "list" else [other]) if one.kind == "text"
                )
                yield from ((name.value, text) for text in texts if name.kind == "name" and "{{" not in text)


def asks_for_trouble(condition: str) -> str:
    """A task's status that it wants to be failed or cancelled, and not success. Empty if there is none."""
    for node, is_negated in _comparisons(parse(condition), is_negated=False):
        names = {inner.value for inner in _nodes(node) if inner.kind == "name"}
        status = names.pop() if len(names) == 1 else ""
        if re.fullmatch(r"tasks\.[^.]+\.status", status):
            wanted = {one for one in ("success", "failed", "cancelled") if _holds_with(node, one) != is_negated}
            if wanted and "success" not in wanted:
                return str(status)
    return ""


def _comparisons(node: Node, is_negated: bool) -> Iterator[tuple[Node, bool]]:
    if node.kind not in ("and", "or", "not"):
        yield node, is_negated
        return
    for operand in node.operands:
        yield from _comparisons(operand, is_negated != (node.kind == "not"))


def _holds_with(node: Node, value: str) -> bool:
    return truth(_evaluate(node, lambda _: value))


def _nodes(node: Node) -> Iterator[Node]:
    yield node
    for operand in node.operands:
        yield from _nodes(operand)


def holds(condition: str, lookup: Callable[[str], Any]) -> bool:
    return truth(_evaluate(parse(condition), lookup))


def truth(value: Any) -> bool:
    """A program's output is text, so the words that programs print for "no" count as false."""
    return value.strip().lower() not in _NO if isinstance(value, str) else bool(value)


def _tokens(condition: str) -> Iterator[Node]:
    at = 0
    while at < len(condition):
        if not (match := _TOKEN.match(condition, at)):
            odd = condition[at:].lstrip()[0]
            raise SetupError(f"the condition has a stray {odd}", _MENDS.get(odd, "put text in straight quotes"))
        at, word = match.end(), match["sign"] or match["word"] or ""
        if match["name"] is not None:
            yield Node("name", match["name"])
        elif match["text"]:
            yield Node("text", match["text"][1:-1])
        elif match["sign"] or word.lower() in _KEYWORDS:
            yield Node(_SYNONYMS.get(word, word.lower()))
        elif word.lower() in _CONSTANTS:
            yield Node("value", _CONSTANTS[word.lower()])
        else:
            yield Node("name", word) if (number := _number(word)) is None else Node("value", number)


class _Parser:
    def __init__(self, tokens: list[Node]) -> None:
        self._tokens = tokens  # the next one is last
        self._depth = 0

    def take(self, *kinds: str) -> Node | None:
        return self._tokens.pop() if self._tokens[-1].kind in kinds else None

    def expect(self, kind: str) -> None:
        if not self.take(kind):
            raise self._fault(kind)

    def either(self) -> Node:
        return self._joined("or", lambda: self._joined("and", self._negated))

    def _joined(self, word: str, part: Callable[[], Node]) -> Node:
        parts = [part()]
        while self.take(word):
            parts.append(part())
        return Node(word, operands=tuple(parts)) if parts[1:] else parts[0]

    def _negated(self) -> Node:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise SetupError(f"the condition is nested deeper than the limit of {MAX_DEPTH}", "flatten it")
        node = Node("not", operands=(self._negated(),)) if self.take("not") else self._comparison()
        self._depth -= 1
        return node

    def _comparison(self) -> Node:
        left = self._operand()
        negated = self.take("not")
        sign = self.take("in", "contains", *(() if negated else ("==", "!=", *_ORDERS)))
        if negated and not sign:
            raise self._fault("in")
        node = Node(sign.kind, operands=(left, self._operand())) if sign else left
        return Node("not", operands=(node,)) if negated else node

    def _operand(self) -> Node:
        if self.take("("):
            node = self.either()
            self.expect(")")
            return node
        if self.take("["):
            elements = []
            while not self.take("]"):
                elements.append(self._negated())
                if self._tokens[-1].kind != "]":
                    self.expect(",")
            return Node("list", operands=tuple(elements))
        if token := self.take("value", "text", "name"):
            return token
        raise self._fault("a value")

    def _fault(self, wanted: str) -> SetupError:
        token = self._tokens[-1]
        found = token.kind if token.value is None else repr(token.value)
        hint = "write a comparison such as {{tasks.check.output}} == 'ok'"
        return SetupError(f"the condition has {found} where {wanted} should be", hint)


def _evaluate(node: Node, lookup: Callable[[str], Any]) -> Any:
    values = (_evaluate(operand, lookup) for operand in node.operands)
    match node.kind:
        case "value":
            return node.value
        case "text":
            return templates.fill(node.value, lookup)
        case "name":
            return lookup(node.value)
        case "list":
            return list(values)
        case "and":
            return all(map(truth, values))
        case "or":
            return any(map(truth, values))
        case "not":
            return not truth(next(values))
    return _compare(node.kind, *values)


def _compare(sign: str, left: Any, right: Any) -> bool:
    if sign in ("==", "!="):
        return _equal(left, right) == (sign == "==")
    if sign in ("in", "contains"):
        part, whole = (left, right) if sign == "in" else (right, left)
        if isinstance(whole, list | dict):
            return any(_equal(part, element) for element in whole)
        return templates.as_text(part) in templates.as_text(whole)
    if (one := _number(left)) is not None and (other := _number(right)) is not None:
        return bool(_ORDERS[sign](one, other))
    if isinstance(left, str) and isinstance(right, str):
        return bool(_ORDERS[sign](left, right))
    raise SetupError(f"{sign} needs two numbers, two durations or two texts", "check what each side holds")


def _equal(left: Any, right: Any) -> bool:
    if isinstance(left, str) == isinstance(right, str):
        return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)
    text, other = (left, right) if isinstance(left, str) else (right, left)
    if isinstance(other, bool):
        return bool(text.strip().lower() == str(other).lower())
    return _number(text) == other if _number(other) is not None else bool(text == templates.as_text(other))


def _number(value: Any) -> float | None:
    """A number, a text that is one, or a duration's seconds."""
    if not isinstance(value, str):
        return value if type(value) in (int, float) else None
    text = value.strip()
    if len(text) < 100:
        if re.fullmatch(r"[-+]?\d+(\.\d+)?", text):
            return float(text) if "." in text else int(text)
        with suppress(ValueError):
            return clock.seconds(text)
    return None
