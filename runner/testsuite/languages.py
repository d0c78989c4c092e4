"""The languages in which ua finds tests and plants faults. To add one, give the names that its grammar uses."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ast_grep_py import SgNode

LARGEST_SOURCE = 2**20
_NODE_TEST = re.compile(r"(?:\w+\.)?(?:[fx]?it|x?test|specify)(?:\.(?:only|skip|todo|concurrent|failing|fails))*")
_RUST_TEST = re.compile(r"#\[(?:\w+::)*(?:test|rstest)\b")
_JAVA_NUMBERS = ("int", "long", "short", "byte", "char", "float", "double")


@dataclass(frozen=True, kw_only=True)
class Language:
    grammar: str
    suffixes: tuple[str, ...]
    is_compiled: bool = True
    # The kinds of node:
    functions: tuple[str, ...]
    branches: tuple[str, ...] = ("if_statement",)  # which have a `condition`
    operations: tuple[str, ...] = ("binary_expression",)
    returns: str = "return_statement"
    calls: str = "call_expression"
    # Faults. They keep the CODE that they switch off, since a compiler may refuse a variable that nothing uses.
    negated: str = "(!(CODE))"
    dropped: str = "{ if (0) { CODE } }"
    cut_short: str = "{ if (1) return VALUE; CODE }"
    empty_value: Callable[["SgNode"], str]  # that this function may return
    # Tests:
    tests: tuple[str, ...] = ()  # the kinds of node that may define one
    test_name: Callable[["SgNode"], str] = lambda node: ""  # empty if it defines none


def language_of(path: str) -> Language | None:
    suffix = PurePosixPath(path).suffix
    return next((language for language in LANGUAGES if suffix in language.suffixes), None)


def parse(language: Language, text: str) -> "SgNode":
    from ast_grep_py import SgRoot

    return SgRoot(text, language.grammar).root()


def nodes(root: "SgNode", kinds: Sequence[str]) -> Iterator["SgNode"]:
    for kind in kinds:
        yield from root.find_all(kind=kind)


def text_of(node: "SgNode", field: str) -> str:
    found = node.field(field)
    return found.text() if found else ""


def rust_attributes(node: "SgNode") -> str:
    """An arm of a `match` holds its own, and all else follows them."""
    own = node.children() if node.kind() == "match_arm" else []
    attributes = [child.text() for child in own if child.kind() == "attribute_item"]
    before = node.prev()
    while before and before.kind() in ("attribute_item", "line_comment"):
        attributes.append(before.text())
        before = before.prev()
    return "\n".join(attributes)


def _named_like(pattern: str) -> Callable[["SgNode"], str]:
    def test_name(function: "SgNode") -> str:
        name = text_of(function, "name")
        return name if re.fullmatch(pattern, name) else ""

    return test_name


def _node_test(call: "SgNode") -> str:
    """One whose name is put together as it runs has none here."""
    arguments = call.field("arguments")
    if not arguments or not _NODE_TEST.fullmatch(text_of(call, "function")):
        return ""
    title, *rest = arguments.named_children() or [call]
    is_literal = title.kind() in ("string", "template_string") and "${" not in title.text()
    if not is_literal or not rest:
        return ""
    return re.sub(r"\\(['\"`\\])", r"\1", title.text()[1:-1])


def _rust_test(function: "SgNode") -> str:
    return text_of(function, "name") if _RUST_TEST.search(rust_attributes(function)) else ""


def _java_test(method: "SgNode") -> str:
    modifiers = " ".join(child.text() for child in method.children() if child.kind() == "modifiers")
    return text_of(method, "name") if re.search(r"@(?:[\w.]+\.)?(?:Parameterized)?Test\b", modifiers) else ""


def _go_zeros(function: "SgNode") -> str:
    result = function.field("result")
    if not result:
        return ""
    if result.kind() != "parameter_list":
        return f"*new({result.text()})"
    zeros = []
    for part in result.named_children():
        if part.kind() == "parameter_declaration":
            zeros += [f"*new({text_of(part, 'type')})"] * max(len(part.field_children("name")), 1)
    return ", ".join(zeros)


def _rust_default(function: "SgNode") -> str:
    if re.match(r"(?:\w+::)*Result\b", text_of(function, "return_type")):
        return "Ok(Default::default())"
    return "Default::default()"


def _java_default(method: "SgNode") -> str:
    returned = text_of(method, "type")
    if returned in _JAVA_NUMBERS:
        return "0"
    return {"void": "", "boolean": "false"}.get(returned, "null")


def _c_zero(zero: str) -> Callable[["SgNode"], str]:
    def empty_value(function: "SgNode") -> str:
        is_void = text_of(function, "type") in ("", "void") and not text_of(function, "declarator").startswith("*")
        return "" if is_void else zero

    return empty_value


PYTHON = Language(
    grammar="python",
    suffixes=(".py",),
    is_compiled=False,
    functions=("function_definition",),
    branches=("if_statement", "elif_clause"),
    operations=("binary_operator", "boolean_operator", "comparison_operator", "augmented_assignment"),
    calls="call",
    negated="(not (CODE))",
    dropped="pass",
    cut_short="return VALUE",
    empty_value=lambda function: "None",
    tests=("function_definition",),
    test_name=_named_like(r"test\w*"),
)
JAVASCRIPT = Language(
    grammar="javascript",
    suffixes=(".js", ".cjs", ".mjs", ".jsx"),
    is_compiled=False,
    functions=("function_declaration", "method_definition", "function_expression", "arrow_function"),
    branches=("if_statement", "ternary_expression"),
    empty_value=lambda function: "undefined",
    tests=("call_expression",),
    test_name=_node_test,
)
TYPESCRIPT = replace(
    JAVASCRIPT,
    grammar="typescript",
    suffixes=(".ts", ".cts", ".mts"),
    is_compiled=True,
    empty_value=lambda function: "undefined as never",
)
GO = Language(
    grammar="go",
    suffixes=(".go",),
    functions=("function_declaration", "method_declaration", "func_literal"),
    negated="!(CODE)",
    dropped="if false { CODE }",
    cut_short="{ if true { return VALUE }; CODE }",
    empty_value=_go_zeros,
    tests=("function_declaration",),
    test_name=_named_like(r"(?!TestMain$)(?:Test|Fuzz)\w*"),
)
RUST = Language(
    grammar="rust",
    suffixes=(".rs",),
    functions=("function_item", "closure_expression"),
    branches=("if_expression",),
    returns="return_expression",
    negated="!(CODE)",
    dropped="if false { CODE }",
    cut_short="{ if true { return VALUE; } CODE }",
    empty_value=_rust_default,
    tests=("function_item",),
    test_name=_rust_test,
)
JAVA = Language(
    grammar="java",
    suffixes=(".java",),
    functions=("method_declaration", "lambda_expression"),
    branches=("if_statement", "ternary_expression"),
    calls="method_invocation",
    dropped="{ if (false) { CODE } }",
    cut_short="{ if (true) return VALUE; CODE }",
    empty_value=_java_default,
    tests=("method_declaration",),
    test_name=_java_test,
)
C = Language(
    grammar="c",
    suffixes=(".c",),
    functions=("function_definition",),
    branches=("if_statement", "conditional_expression"),
    empty_value=_c_zero("0"),
)
LANGUAGES = (
    PYTHON,
    JAVASCRIPT,
    TYPESCRIPT,
    replace(TYPESCRIPT, grammar="tsx", suffixes=(".tsx",)),
    GO,
    RUST,
    JAVA,
    C,
    replace(C, grammar="cpp", suffixes=(".cc", ".cpp", ".cxx", ".hpp", ".hh"), empty_value=_c_zero("{}")),
    replace(C, grammar="cpp", suffixes=(".h",)),
)
