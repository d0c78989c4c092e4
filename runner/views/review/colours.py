"""Source code as HTML, in the colours of its language."""

from collections.abc import Iterator
from html import escape
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from runner.testsuite.languages import language_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_OTHER_GRAMMARS = {
    ".cs": "csharp",
    ".css": "css",
    ".ex": "elixir",
    ".html": "html",
    ".json": "json",
    ".kt": "kotlin",
    ".php": "php",
    ".rb": "ruby",
    ".scala": "scala",
    ".sh": "bash",
    ".swift": "swift",
    ".yaml": "yaml",
    ".yml": "yaml",
}
_LONGEST = 50_000  # characters; the parser is slow to recover from a long run of errors
_CLASSES = {
    "comment": "comment",
    "string": "string",
    "quote": "string",
    "number": "number",
    "integer": "number",
    "float": "number",
}
_DEFINITIONS = ("_definition", "_declaration", "_item")


def coloured(path: str, text: str) -> list[str]:
    """Each line. The text may be a fragment of a program."""
    from ast_grep_py import SgRoot

    language = language_of(path)
    grammar = language.grammar if language else _OTHER_GRAMMARS.get(PurePosixPath(path).suffix)
    if not grammar or len(text) > _LONGEST:
        return plain(text)
    pieces = []
    at = 0
    for node, name in _tokens(SgRoot(text.encode(errors="replace").decode(), grammar).root()):
        start = node.range().start.index
        end = node.range().end.index
        lines = [f'<span class="{name}">{line}</span>' for line in plain(text[start:end])]
        pieces += [escape(text[at:start], quote=False), "\n".join(lines)]
        at = end
    return "".join([*pieces, escape(text[at:], quote=False)]).split("\n")


def plain(text: str) -> list[str]:
    return escape(text, quote=False).split("\n")


def _tokens(root: "SgNode") -> Iterator[tuple["SgNode", str]]:
    """Those that have a colour, in the order of the text."""
    waiting = [(root, "")]
    while waiting:
        node, parent_kind = waiting.pop()
        name = _class_of(node, parent_kind)
        if name:
            yield node, name
        else:
            waiting += [(child, node.kind()) for child in reversed(node.children())]


def _class_of(node: "SgNode", parent_kind: str) -> str:
    kind = node.kind()
    if not node.is_named():
        return "keyword" if kind.isalpha() else ""
    if kind == "identifier" and parent_kind.endswith(_DEFINITIONS):
        return "name"
    return next((_CLASSES[word] for word in kind.split("_") if word in _CLASSES), "")
