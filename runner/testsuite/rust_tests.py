"""Rust keeps tests inside source files. This finds them there, and puts one file's tests into another's code."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from runner.testsuite.languages import RUST, parse, text_of
from runner.testsuite.rust_examples import examples, with_examples

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_REST_OF_LINE = re.compile(r"[ \t]*(?://[^\n]*)?\r?\n|")
_DEEPEST = 50

# These are matched against text that has no spaces.
_TEST_ATTRIBUTE = re.compile(r"#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck|wasm_bindgen_test)[(\]]")
_ONLY_IN_TESTS = re.compile(r"#!?\[cfg\((?:all\((?:[^()]*,)?)?test[,)]")
_OWN_ASSERTION = re.compile(r"macro_rules!assert(_eq|_ne)?\W")  # it would shadow the real one
_MACRO_WITH_TESTS = re.compile(r"(?:\w+::)*\w+!.*#\[test\]")  # such as proptest! { … }
_NOT_UTF8 = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Item:
    """A function, a module or the like. Its text starts with the blank lines, comments and attributes above it."""

    scope: tuple[str, ...]  # the headers of the blocks around it
    header: str  # such as `modtests`
    module: str  # its name, if it is one
    start: int
    end: int
    is_test: bool

    @property
    def key(self) -> tuple[str, ...]:
        return (*self.scope, self.header)


class Source:
    def __init__(self, content: bytes) -> None:
        self._text = content.decode(errors="surrogateescape")
        if self._text and not self._text.endswith("\n"):
            self._text += "\n"
        self._ends: dict[tuple[str, ...], int] = {(): len(self._text)}  # where a scope takes one more item
        self._items = list(self._read_items(parse(RUST, _NOT_UTF8.sub("?", self._text)), 0, ()))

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

    def _read_items(self, block: "SgNode", start: int, scope: tuple[str, ...]) -> Iterator[Item]:
        all_are_tests = False
        attributes = []
        for node in block.named_children():
            text = "".join(node.text().split())
            if node.kind() == "attribute_item":
                attributes.append(text)
            elif node.kind() == "inner_attribute_item" or text.startswith("//!"):  # these must stay at the top
                all_are_tests |= bool(_ONLY_IN_TESTS.match(text))
                start = self._end_of_line(node.range().end.index)
            elif not node.kind().endswith("_comment"):
                end = self._end_of_line(node.range().end.index)
                module = text_of(node, "name") if node.kind() == "mod_item" else ""
                is_test = all_are_tests or module == "tests" or _is_test(text, attributes)
                item = Item(scope, re.split("[{;]", text)[0], module, start, end, is_test)
                yield item
                yield from self._read_inside(node, item)
                attributes = []
                start = end
        self._ends.setdefault(scope, start)

    def _read_inside(self, node: "SgNode", item: Item) -> Iterator[Item]:
        body = node.field("body")
        if body and node.kind() in ("mod_item", "impl_item") and not item.is_test and len(item.scope) < _DEEPEST:
            yield from self._read_items(body, self._end_of_line(body.range().start.index + 1), item.key)

    def _end_of_line(self, end: int) -> int:
        """The offset after the line, if nothing more is on it."""
        rest = _REST_OF_LINE.match(self._text, end)
        return rest.end() if rest and self._text[end - 1] != "\n" else end


def _is_test(text: str, attributes: list[str]) -> bool:
    if any(_TEST_ATTRIBUTE.match(attribute) or _ONLY_IN_TESTS.match(attribute) for attribute in attributes):
        return True
    return bool(_OWN_ASSERTION.match(text) or _MACRO_WITH_TESTS.match(text))


def _edited(text: str, edits: list[tuple[int, int, str]]) -> str:
    pieces = []
    at = 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[at:start], replacement]
        at = end
    return "".join([*pieces, text[at:]])
