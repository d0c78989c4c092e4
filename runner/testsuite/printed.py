"""Each test's result, by what a runner printed."""

import re
from collections.abc import Iterator

from runner.testsuite.results import Result, Status, Test

_NODE_SUMMARY = re.compile(r"^(?:#|\N{INFORMATION SOURCE}) pass \d+$", re.MULTILINE)
_NODE_TAP = re.compile(r"^ *(ok|not ok) \d+ - (.*?)( # (?:SKIP|TODO).*)?\n(?: +---\n.*\n( +type: 'suite')?)?", re.M)
_NODE_SPEC = re.compile(r"^( *)([✔✖﹣▶⚠]) (.*?)(?: \([\d.]+ms\))?( # .*)?$", re.MULTILINE)
_NODE_FILE = re.compile(r"(?:/.*|\S+)\.[cm]?[jt]s")
_MOCHA_RUN = re.compile(r"^  \d+ passing \(", re.MULTILINE)
_MOCHA = re.compile(r"^(?:  )+([✔✓-]|\d+\)) (.*?)(?: \(\d+ms\))?$", re.MULTILINE)
_UNITTEST_END = re.compile(r"^Ran \d+ tests? in ", re.MULTILINE)
_UNITTEST_START = re.compile(r"^(\w+) \(([\w.]+)\)(?:\n.*)? \.\.\. ", re.MULTILINE)
_UNITTEST_WORD = re.compile(r"^(ok$|skipped ['\"]|expected failure$)", re.MULTILINE)
_UNITTEST_FAILED = re.compile(r"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\w+) \(([\w.]+)\)", re.MULTILINE)
_GO = re.compile(r"^ *--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$|^(?:ok  |FAIL)\t(\S+)", re.MULTILINE)
_GO_JSON = re.compile(r'"Action":"(pass|fail|skip)","Package":"([^"\n]*)","Test":"([^\n]*?)"[,}]')
_GO_PROGRESS = re.compile(r"^ *(?:=== (?:RUN|PAUSE|CONT|NAME)|--- PASS:) .*\n", re.MULTILINE)
_CARGO = re.compile(r"^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b", re.MULTILINE)
_CARGO_LINE = re.compile(r" \(line \d+\)")
_CTEST = re.compile(r"^ *\d+/\d+ +Test +#\d+: (.+?) \.+ *(Passed|\*\*\*Skipped|\*\*\*Not Run \(Dis|\S)", re.MULTILINE)
_PASSED = ("PASS", "pass", "ok", "Passed", "✔", "✓")
_SKIPPED = ("SKIP", "skip", "ignored", "***Skipped", "***Not Run (Dis", "-", "﹣")


def each_result(text: str) -> list[Result]:
    """Of every run in the text."""
    tests_of_node = [result for result in _node(text) if not _is_file(result)]
    return [*tests_of_node, *_mocha(text), *_unittest(text), *_go(text), *_cargo(text), *_ctest(text)]


def files_that_passed(text: str) -> int:
    """Node reports a file that holds no test as if it were one."""
    return sum(1 for result in _node(text) if _is_file(result))


def without_progress(text: str) -> str:
    """`go test -v` prints two lines for each test that passes, which would push a failure out of sight."""
    return _GO_PROGRESS.sub("", text)


def _status(word: str) -> Status:
    if word in _PASSED:
        return Status.PASSED
    if word in _SKIPPED:
        return Status.SKIPPED
    return Status.FAILED


def _is_file(result: Result) -> bool:
    test, status = result
    return status == Status.PASSED and bool(_NODE_FILE.fullmatch(test.name))


def _node(text: str) -> Iterator[Result]:
    if not _NODE_SUMMARY.search(text):
        return
    for word, name, directive, is_suite in _NODE_TAP.findall(text):
        if not is_suite:
            yield Test("", re.sub(r"\\([#\\])", r"\1", name)), Status.SKIPPED if directive else _status(word)
    suites = set()
    for indent, sign, name, directive in _NODE_SPEC.findall(text):
        if sign == "▶":
            suites.add((indent, name))
        elif (indent, name) not in suites and name != "failing tests:":
            yield Test("", name), Status.SKIPPED if directive else _status(sign)


def _mocha(text: str) -> Iterator[Result]:
    """What follows the summary tells of the failures again."""
    ends = [found.start() for found in _MOCHA_RUN.finditer(text)]
    if not ends:
        return
    for sign, name in _MOCHA.findall(text, 0, ends[-1]):
        yield Test("", name), _status(sign)


def _unittest(text: str) -> Iterator[Result]:
    """A test's own output may stand between its name and its result. Subtests are indented, and so left out."""
    if not _UNITTEST_END.search(text):
        return
    failed = set(_UNITTEST_FAILED.findall(text))
    _, *parts = _UNITTEST_START.split(text)
    for name, place, rest in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        word = _UNITTEST_WORD.search(rest)
        status = Status.PASSED
        if (name, place) in failed:
            status = Status.FAILED
        elif word and word[1] != "ok":
            status = Status.SKIPPED
        yield Test(place.removesuffix(f".{name}"), name), status


def _go(text: str) -> Iterator[Result]:
    """A package is named after its tests."""
    unplaced = []
    for word, name, package in _GO.findall(text):
        if name:
            unplaced.append((name, _status(word)))
        else:
            yield from ((Test(package, name), status) for name, status in unplaced)
            unplaced = []
    yield from ((Test("", name), status) for name, status in unplaced)
    for word, package, name in _GO_JSON.findall(text):
        yield Test(package, name), _status(word)


def _cargo(text: str) -> Iterator[Result]:
    """An example in a doc comment is named by its line, which any edit above it changes."""
    for path, word in _CARGO.findall(text):
        module, _, name = _CARGO_LINE.sub("", path).rpartition("::")
        yield Test(module, name), _status(word)


def _ctest(text: str) -> Iterator[Result]:
    for name, word in _CTEST.findall(text):
        yield Test("", name), _status(word)
