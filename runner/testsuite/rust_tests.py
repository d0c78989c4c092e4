"""Rust keeps tests inside source files. This finds them there, and puts one file's tests into another's code."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from runner.testsuite.rust_examples import examples, with_examples

_TOKEN = re.compile(
    r"""//[^\n]*|/\*
    |[bc]?r(\#*)".*?(?:"\1|\Z)
    |"(?>(?:[^"\\]|\\.)*)"?
    |'(?:[^'\\]|\\.[^'\n]{0,8})'
    |\w+|\S""",
    re.DOTALL | re.VERBOSE,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_REST_OF_LINE = re.compile(r"[ \t]*(?://[^\n]*)?\r?\n|")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_DEEPEST = 50

# These are matched against tokens that are joined by spaces.
_TEST_ATTRIBUTE = re.compile(r"\[ (?:\w+ : : )*(?:test|rstest|test_case|quickcheck|wasm_bindgen_test) [(\]]")
_ONLY_IN_TESTS = re.compile(r"\[ cfg \( (?:all \( (?:[^()]* , )?)?test [,)]")
_MODULE = re.compile(r"(?:pub (?:\( [^)]* \) )?)?mod (\w+)$")
_IMPL = re.compile(r"(?:unsafe )?impl ")
_OWN_ASSERTION = re.compile(r"macro_rules ! assert(_eq|_ne)?")  # it would shadow the real one
_MACRO = re.compile(r"(?:\w+ : : )*\w+ !")


@dataclass(frozen=True)
class Item:
    """A function, a module or the like. Its text starts with the blank lines, comments and attributes above it."""

    scope: tuple[str, ...]  # the headers of the blocks around it
    header: str  # such as `mod tests`
    start: int
    end: int
    is_test: bool

    @property
    def key(self) -> tuple[str, ...]:
        return (*self.scope, self.header)

    @property
    def module(self) -> str:
        found = _MODULE.match(self.header)
        return found[1] if found else ""


class Source:
    def __init__(self, content: bytes) -> None:
        self._text = content.decode(errors="surrogateescape")
        if self._text and not self._text.endswith("\n"):
            self._text += "\n"
        self._tokens = list(_tokens(self._text))
        self._words = [token[0] for token in self._tokens]
        self._partners = _partners(self._words)
        self._ends: dict[tuple[str, ...], int] = {(): len(self._text)}  # where a scope takes one more item
        self._items = list(self._read_items(0, len(self._words), ()))

    @property
    def tests(self) -> list[str]:
        items = [self._text[item.start : item.end].strip() for item in self._items if item.is_test]
        return [*items, *examples(self._text)]

    def with_tests_of(self, other: "Source", modules: Collection[str] = ()) -> bytes:
        """Of `modules`, each that only `other` declares is declared too, so that the tests in its file are built."""
        declared = {item.module for item in self._items}
        lacking = set(modules) - declared
        places = [item for item in self._items if item.is_test]
        edits = []
        for item in other._items:
            if not item.is_test and item.module not in lacking:
                continue
            text = other._text[item.start : item.end]
            place = next((place for place in places if place.key == item.key), None)
            if place:
                places.remove(place)
                edits.append((place.start, place.end, text))
            else:
                end = self._ends.get(item.scope, len(self._text))
                edits.append((end, end, text))
        edits += [(place.start, place.end, "") for place in places]
        return with_examples(_edited(self._text, edits), examples(other._text)).encode(errors="surrogateescape")

    def _read_items(self, at: int, stop: int, scope: tuple[str, ...]) -> Iterator[Item]:
        all_are_tests = False
        while at < stop:
            if self._words[at].startswith("//!"):
                at += 1
                continue
            if self._words[at : at + 3] == ["#", "!", "["]:
                all_are_tests |= bool(_ONLY_IN_TESTS.match(self._group(at + 2)))
                at = self._after(at + 2)
                continue
            start = self._end_of_line(at - 1)
            attributes = []
            while self._words[at : at + 2] == ["#", "["]:
                attributes.append(self._group(at + 1))
                at = self._after(at + 1)
            body = self._find_body(at, stop)
            header = " ".join(self._words[at:body])
            at = min(self._after(body), stop)
            if at < stop and self._words[at] == ";":  # as in `use a::{b, c};`
                at += 1
            is_test = all_are_tests or _is_test(header, attributes, " ".join(self._words[body:at]))
            yield Item(scope, header, start, self._end_of_line(at - 1), is_test)
            holds_items = _MODULE.match(header) or _IMPL.match(header)
            if holds_items and not is_test and body in self._partners and len(scope) < _DEEPEST:
                self._ends[(*scope, header)] = self._end_of_line(self._partners[body] - 1)
                yield from self._read_items(body + 1, self._partners[body], (*scope, header))

    def _find_body(self, at: int, stop: int) -> int:
        while at < stop and self._words[at] not in ("{", ";"):
            at = self._after(at)
        return at

    def _after(self, at: int) -> int:
        """The index after a token, or after the brackets that it opens."""
        return self._partners.get(at, at) + 1

    def _group(self, at: int) -> str:
        return " ".join(self._words[at : self._after(at)])

    def _end_of_line(self, at: int) -> int:
        """The offset after a token, and after its line if nothing more is on it."""
        if at < 0:
            return 0
        end = self._tokens[at].end()
        rest = _REST_OF_LINE.match(self._text, end)
        return rest.end() if rest else end


def _is_test(header: str, attributes: list[str], body: str) -> bool:
    if any(_TEST_ATTRIBUTE.match(attribute) or _ONLY_IN_TESTS.match(attribute) for attribute in attributes):
        return True
    if header == "mod tests" or _OWN_ASSERTION.fullmatch(header):
        return True
    is_call = _MACRO.fullmatch(header)  # such as proptest! { … }
    return bool(is_call) and "# [ test ]" in body


def _tokens(text: str) -> Iterator[re.Match[str]]:
    at = 0
    while token := _TOKEN.search(text, at):
        at = token.end()
        if token[0] == "/*":
            at = _comment_end(text, at)
        elif token[0].startswith("//!") or not token[0].startswith("//"):  # the former must stay at the top
            yield token


def _comment_end(text: str, at: int) -> int:
    depth = 1
    for edge in _COMMENT_EDGE.finditer(text, at):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    return len(text)


def _partners(words: list[str]) -> dict[int, int]:
    """For each bracket that opens, the index of the one that closes it."""
    partners = {}
    opened: list[int] = []
    for at, word in enumerate(words):
        if word in _CLOSERS:
            opened.append(at)
        elif opened and word == _CLOSERS[words[opened[-1]]]:
            partners[opened.pop()] = at
    return partners


def _edited(text: str, edits: list[tuple[int, int, str]]) -> str:
    pieces = []
    at = 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[at:start], replacement]
        at = end
    return "".join([*pieces, text[at:]])
