"""Mutants: small faults in the lines that a change adds. Tests that notice none of them check very little."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import TYPE_CHECKING

from runner.core.formats.text import one_line, shortened
from runner.core.git.diff import ChangedFile, Diff
from runner.testsuite.languages import (
    LARGEST_SOURCE,
    RUST,
    Language,
    language_of,
    nodes,
    parse,
    rust_attributes,
    text_of,
)
from runner.testsuite.results import Test

if TYPE_CHECKING:
    from ast_grep_py import SgNode

LONGEST_CODE = 200
_QUOTED = 60
_MOST_FILES = 30
_SWAPS = {
    "==": "!=",
    "!=": "==",
    "===": "!==",
    "!==": "===",
    "<": ">=",
    "<=": ">",
    ">": "<=",
    ">=": "<",
    "+": "-",
    "-": "+",
    "*": "/",
    "/": "*",
    "+=": "-=",
    "-=": "+=",
    "&&": "||",
    "||": "&&",
    "and": "or",
    "or": "and",
    "in": "not in",
    "not in": "in",
    "is": "is not",
    "is not": "is",
}
_OPPOSITES = {"true": "false", "false": "true", "True": "False", "False": "True"}
_EMPTY = r"""(?:None|nil|null|NULL|nullptr|undefined|false|0|0\.0|""|''|\(\)|Ok\(\(\)\))"""
_RETURNS_NOTHING = re.compile(rf"(?:{_EMPTY}(?:, {_EMPTY})*)?")
_DOES_NOTHING = re.compile(rf"pass|\.\.\.|raise NotImplementedError.*|(?:return ?)?{_EMPTY}?;?")
_LOGS = re.compile(
    r"(?:\w+\.)*_?(?:log|logger|logging|console|warnings|slog)\b|(?:print|debug|trace|warn)\b|System\.(?:out|err)\b",
    re.IGNORECASE,
)
_ASKS_ABOUT_THE_MACHINE = re.compile(r"TYPE_CHECKING|__main__|version_info|\.platform\b|os\.name|GOOS|\bcfg!")
_NOT_THE_PRODUCT = re.compile(
    r"(?:^|/)(?:docs?|examples?|bench(?:es|marks?)?|fuzz|vendor)/|(?:^|/)(?:setup|conf)\.py$|\.(?:config|d|min)\.\w+$"
)
_IS_NOT_ALWAYS_BUILT = re.compile(r"^#\[(?:cfg\(|.*\btest\b)", re.MULTILINE)
_PASSES_AN_ERROR_ON = re.compile(r"(?:.*, )?(?:\w+\.)?err")
_BLOCKS = ("block", "statement_block", "statement_list", "compound_statement")
_LEFT_ALONE = ("raise_statement", "throw_statement", "assert_statement", "decorator", "type")


class Kind(IntEnum):
    """In the order in which they are planted."""

    BODY = auto()
    CONDITION = auto()
    OPERATOR = auto()
    RETURN = auto()
    CALL = auto()


@dataclass(frozen=True)
class Fault:
    path: str
    line: int
    change: str  # in words
    code: str  # the line as it was, by which it is found again after others have moved it


@dataclass(frozen=True)
class Mutant:
    kind: Kind
    fault: Fault
    file: ChangedFile
    text: str  # of the whole file, unaltered
    start: int
    end: int
    replacement: str

    def is_inside(self, other: "Mutant") -> bool:
        return self.file == other.file and other.start <= self.start < other.end

    @property
    def content(self) -> bytes:
        return (self.text[: self.start] + self.replacement + self.text[self.end :]).encode()


@dataclass(frozen=True)
class Tally:
    """Those that did not build, or were cut off, count for nothing."""

    caught: int = 0
    missed: tuple[Fault, ...] = ()
    catchers: frozenset[Test] = frozenset()  # as far as they are known by name; no commit keeps them

    @property
    def tried(self) -> int:
        return self.caught + len(self.missed)


@dataclass(frozen=True)
class _Edit:
    kind: Kind
    place: "SgNode"  # whose first line it counts for
    replaced: "SgNode"
    replacement: str
    change: str


def chosen(diff: Diff, sources: Sequence[ChangedFile], most: int) -> list[Mutant]:
    """The same for the same change, with at most one on a line."""
    files = [file for file in sources if language_of(file.path) and not _NOT_THE_PRODUCT.search(file.path)]
    found = [mutant for file in files[:_MOST_FILES] for mutant in _in_file(diff, file)]
    by_line: dict[tuple[str, int], Mutant] = {}
    for mutant in sorted(found, key=lambda mutant: (mutant.kind, mutant.fault.path, mutant.start)):
        by_line.setdefault((mutant.fault.path, mutant.fault.line), mutant)
    return list(by_line.values())[:most]


def _in_file(diff: Diff, file: ChangedFile) -> Iterator[Mutant]:
    language = language_of(file.path)
    content = diff.new_content(file)
    text = content.decode(errors="replace")
    if not language or len(content) > LARGEST_SOURCE or text.encode() != content:
        return
    old_root = parse(language, diff.old_content(file)[:LARGEST_SOURCE].decode(errors="replace"))
    old_names = {_name(function) for function in nodes(old_root, language.functions)}
    added = diff.added_lines(file)
    for edit in _edits(language, parse(language, text), set(added), old_names):
        line = _line(edit.place)
        fault = Fault(file.path, line, edit.change, shortened(one_line(added[line]), LONGEST_CODE))
        span = edit.replaced.range()
        yield Mutant(edit.kind, fault, file, text, span.start.index, span.end.index, edit.replacement)


def _edits(language: Language, root: "SgNode", added: set[int], old_names: set[str]) -> Iterator[_Edit]:
    def new(*kinds: str) -> list["SgNode"]:
        return [node for node in nodes(root, kinds) if _line(node) in added and not _is_left_alone(language, node)]

    for function in new(*language.functions):
        if _name(function) not in {"", *old_names}:
            yield from _emptied(language, function)
    for branch in new(*language.branches):
        yield from _negated(language, branch)
    for operation in new(*language.operations):
        yield from _swapped(operation)
    for statement in new(language.returns):
        yield from _returning_nothing(language, statement)
    for statement in new("expression_statement"):
        if _is_call(language, statement):
            replacement = language.dropped.replace("CODE", statement.text())
            yield _Edit(Kind.CALL, statement, statement, replacement, f"dropped {_quoted(statement.text())}")


def _emptied(language: Language, function: "SgNode") -> Iterator[_Edit]:
    body = function.field("body")
    if not body:
        return
    work = [statement.text() for statement in _statements(body) if not _is_logging(language, statement)]
    if not all(map(_DOES_NOTHING.fullmatch, work)):
        replacement = _cut_short(language, language.empty_value(function), body)
        yield _Edit(Kind.BODY, function, body, replacement, f"emptied the body of `{_name(function)}`")


def _negated(language: Language, branch: "SgNode") -> Iterator[_Edit]:
    condition = branch.field("condition")
    if condition and not condition.kind().startswith("let_"):
        replacement = language.negated.replace("CODE", condition.text())
        yield _Edit(Kind.CONDITION, branch, condition, replacement, "negated the condition")


def _swapped(operation: "SgNode") -> Iterator[_Edit]:
    parts = operation.children()
    operator = next((part for part in parts if not part.is_named() and part.text() in _SWAPS), None)
    if not operator or _line(operator) != _line(operation):
        return
    is_about_text = operator.text() in ("+", "+=", "*", "/") and any("string" in part.kind() for part in parts)
    if not is_about_text:  # or it would fail for its types alone
        swap = _SWAPS[operator.text()]
        yield _Edit(Kind.OPERATOR, operation, operator, swap, f"replaced `{operator.text()}` with `{swap}`")


def _returning_nothing(language: Language, statement: "SgNode") -> Iterator[_Edit]:
    value = statement.text().removeprefix("return").strip(" ;")
    function = next((outer for outer in statement.ancestors() if outer.kind() in language.functions), None)
    if value in _OPPOSITES:
        replacement = _cut_short(language, _OPPOSITES[value], statement)
        yield _Edit(Kind.RETURN, statement, statement, replacement, f"made it return `{_OPPOSITES[value]}`")
    elif function and not _RETURNS_NOTHING.fullmatch(value) and not _PASSES_AN_ERROR_ON.fullmatch(value):
        replacement = _cut_short(language, language.empty_value(function), statement)
        yield _Edit(Kind.RETURN, statement, statement, replacement, "made it return an empty value")


def _cut_short(language: Language, value: str, code: "SgNode") -> str:
    before, has_code, after = language.cut_short.partition("CODE")
    return before.replace("VALUE", value) + (code.text() if has_code else "") + after


def _is_left_alone(language: Language, node: "SgNode") -> bool:
    """Tests, logging, the wording of errors, and what depends on the machine."""
    for outer in (node, *node.ancestors()):
        if outer.kind() in _LEFT_ALONE or _is_logging(language, outer):
            return True
        if outer.kind() in language.branches and _ASKS_ABOUT_THE_MACHINE.search(text_of(outer, "condition")):
            return True
        if language == RUST and _IS_NOT_ALWAYS_BUILT.search(rust_attributes(outer)):
            return True
    return False


def _is_logging(language: Language, node: "SgNode") -> bool:
    """A call that logs, or a branch that does nothing else."""
    body = node.field("consequence") if node.kind() in language.branches else None
    if body and not node.field("alternative"):
        statements = _statements(body)
        return bool(statements) and all(_is_logging(language, statement) for statement in statements)
    return _is_call(language, node) and bool(_LOGS.match(node.text()))


def _statements(body: "SgNode") -> list["SgNode"]:
    """Less comments and docstrings."""
    if body.kind() not in _BLOCKS:
        return [body]
    return [inner for part in body.named_children() if not _is_remark(part) for inner in _statements(part)]


def _is_call(language: Language, node: "SgNode") -> bool:
    """Or a statement that is nothing more."""
    while node.kind() in ("expression_statement", "await", "await_expression") and node.named_children():
        node = node.named_children()[0]
    return node.kind() == language.calls and not node.text().startswith("super")


def _is_remark(node: "SgNode") -> bool:
    is_docstring = node.kind() == "expression_statement" and node.named_children()[0].kind() == "string"
    return is_docstring or "comment" in node.kind()


def _name(function: "SgNode") -> str:
    """Empty for one that is only handed to another."""
    name = text_of(function, "name") or text_of(function, "declarator").partition("(")[0].strip("*& ")
    parent = function.parent()
    if not name and parent and parent.kind() in ("variable_declarator", "assignment_expression"):
        return text_of(parent, "name") or text_of(parent, "left")
    return name


def _line(node: "SgNode") -> int:
    return node.range().start.line + 1


def _quoted(code: str) -> str:
    return f"`{shortened(one_line(code).removesuffix(';'), _QUOTED)}`"
