"""How many tests passed, by what a test runner printed.

A monorepo's tool may put a package's name before each line, so no pattern looks at a line's start.
Each begins with plain text instead, which the regex engine finds quickly.
"""

import re
from collections.abc import Iterator

from runner.core.formats.text import printable

_N = r"\d{1,9}"
_LONGEST_SUMMARY = 300


def _lines(*patterns: str) -> list[re.Pattern[str]]:
    return [re.compile(pattern, re.MULTILINE) for pattern in patterns]


# The first group is the number that passed.
_TOTALS = _lines(
    rf"# pass +({_N})$",  # node, as TAP
    rf"\N{{INFORMATION SOURCE}} pass ({_N})$",  # node's spec reporter
    rf"test result: (?:ok|FAILED)\. ({_N}) passed; {_N} failed;",  # cargo
    rf"Summary \[ *[\d.]+s\] [\d/]+ tests? run: ({_N}) passed",  # nextest
)
# The first group lists the outcomes, of which "N passed" may be one.
_OUTCOMES = _lines(
    rf"Tests: +((?:{_N} \w+, )*){_N} total$",  # jest
    rf"Tests  ((?:{_N} [a-z ]{{1,20}}\| )*{_N} [a-z ]{{1,20}})\({_N}\)$",  # vitest
)
_ONE_PASSED = _lines(
    r"--- PASS: \S{1,1000} \([\d.]+s\)$",  # go test -v
    r'"Action":"pass","Package":"[^"\n]*","Test":',  # go test -json
)
# These show that a runner would have said so, had any test passed. Plain `go test` prints none of them.
_NONE_PASSED = _lines(
    r"No tests found, exiting with code \d$",  # jest
    r"No test files found, exiting with code \d$",  # vitest
    r"Tests  no tests$",
    r"Error: No test files found",  # mocha
    r"=== RUN   \w",  # go
    r"testing: warning: no tests to run",
)
_PASSED = re.compile(rf"\b({_N}) passed")
_SKIPPED = re.compile(rf"\b({_N}) (?:skipped|pending|ignored)\b|\bskipped[= ]({_N})\b")
_PYTEST_END = re.compile(r" in [\d.]+(?:s| seconds)(?: \([\d:]+\))?(?: =+)?$", re.MULTILINE)
_PYTEST_OUTCOME = rf"{_N} (?:subtests )?(?:x?passed|x?failed|skipped|deselected|errors?|warnings?)"
_PYTEST_OUTCOMES = re.compile(rf"(?:^|[=:|\]] )(no tests ran|{_PYTEST_OUTCOME}(?:, {_N} [a-z ]+)*)$")
_MOCHA_END = re.compile(r" passing \(\d+(?:ms|s|m|h)\)$", re.MULTILINE)
_MOCHA_NUMBER = re.compile(rf"  ({_N})$")
_UNITTEST_RAN = re.compile(rf"Ran ({_N}) tests? in [\d.]+s$", re.MULTILINE)
_UNITTEST_PROGRESS = re.compile(r"^([.sxuFE]+)\n[-=]{70}$", re.MULTILINE)
_UNITTEST_OTHERS = rf"((?:(?:failures|errors|skipped|expected failures|unexpected successes)={_N}(?:, )?)+)"
_UNITTEST_VERDICTS = _lines(rf"OK \({_UNITTEST_OTHERS}\)$", rf"FAILED \({_UNITTEST_OTHERS}\)$")


def passed(output: str) -> int | None:
    """The sum over every run in a gate's output. None means that it holds no count."""
    text = printable(output)
    counts = [*_stated(text), *_pytest(text), *_mocha(text), *_unittest(text)]
    if counts:
        return sum(counts)
    if any(pattern.search(text) for pattern in _NONE_PASSED):
        return 0
    return None


def skipped(output: str) -> int:
    """By the summaries. It is only shown to a person, so it may be loose."""
    return sum(int(before or after) for before, after in _SKIPPED.findall(printable(output)))


def _stated(text: str) -> Iterator[int]:
    for pattern in _TOTALS:
        yield from map(int, pattern.findall(text))
    for pattern in _OUTCOMES:
        yield from map(_passed_among, pattern.findall(text))
    for pattern in _ONE_PASSED:
        yield from (1 for _ in pattern.finditer(text))


def _pytest(text: str) -> Iterator[int]:
    """Subtests are left out, as they are by unittest."""
    return map(_passed_among, _before(_PYTEST_END, _PYTEST_OUTCOMES, text))


def _mocha(text: str) -> Iterator[int]:
    return map(int, _before(_MOCHA_END, _MOCHA_NUMBER, text))


def _unittest(text: str) -> Iterator[int]:
    runs = _UNITTEST_RAN.findall(text)
    if not runs:
        return
    verdicts = " ".join(verdict for pattern in _UNITTEST_VERDICTS for verdict in pattern.findall(text))
    others = sum(map(int, re.findall(_N, verdicts)))
    dots = "".join(_UNITTEST_PROGRESS.findall(text)).count(".")
    yield max(sum(map(int, runs)) - others, dots)  # `others` counts subtests, and one test may have many


def _before(end: re.Pattern[str], start: re.Pattern[str], text: str) -> Iterator[str]:
    """The first group of `start`, in each line that goes on with `end`."""
    for ending in end.finditer(text):
        nearby = text[max(ending.start() - _LONGEST_SUMMARY, 0) : ending.start()]
        found = start.search(nearby.rpartition("\n")[2])
        if found:
            yield found[1]


def _passed_among(outcomes: str) -> int:
    return sum(map(int, _PASSED.findall(outcomes)))
