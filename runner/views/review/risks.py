"""What a reviewer should look at first. A gate cannot tell when it has been weakened."""

import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import translate

from runner.checks.evidence import Evidence, OldTests, Proof
from runner.core.failure import FailedAt
from runner.core.formats.text import count, listing
from runner.core.project.config import Config
from runner.review.diffs import FileDiff, hidden
from runner.testsuite.files import Kind, SuiteFiles, matches
from runner.views.review import shortcuts
from runner.workspace.setup import MANIFESTS

LARGE_LINES = 800
LARGE_FILES = 30
# The checks go by the usual names. These are the test files of C#, Ruby and the like.
_OTHER_TEST_FILE = re.compile(r"(^|/)(test|spec)/|(_test|_spec|Tests?)\.\w+$")
_ADDED_LINE = re.compile(r"\n\+(.*)")
_BYTE_ORDER_MARK = "\ufeff"
_TEST = re.compile(
    r"""\n([-+])[ \t]*(?:(?:async )?def (test\w*)|func (Test\w+)|(?:it|test)(?:\.\w+)?[( ]\s*['"`](.*?)['"`]|(\#\[(?:\w+::)?test\]|@Test\b))"""
)
_ONE_LINE_EDIT = re.compile(r"\n-.*\n\+.*$(?!\n[-+])", re.MULTILINE)
_SKIP = re.compile(
    r"\n([-+]).*?(?:mark\.(?:skip|xfail)|pytest\.(?:skip|xfail)|unittest\.(?:skip|expectedFailure)|@skip|skipTest\("
    r"|\b(?:it|test|describe)\.(?:skip|only|todo)\b|\bx(?:it|describe|test)\(|\bt\.Skip|#\[ignore|@Disabled|@Ignore)"
)
_CHECKERS = (
    "conftest.py",
    "pytest.ini",
    "tox.ini",
    "noxfile.py",
    "mypy.ini",
    "*ruff.toml",
    ".flake8",
    ".coveragerc",
    "jest.config.*",
    "vite*.config.*",
    "playwright.config.*",
    ".mocharc*",
    ".eslint*",
    "eslint.config.*",
    "tsconfig*.json",
    "biome.json*",
    ".golangci.*",
    "*clippy.toml",
    ".rubocop.yml",
    "Makefile",
    "justfile",
)


def _any_of(patterns: Sequence[str]) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:.*/)?{translate(pattern)}" for pattern in patterns))


_CONFIGURATION = _any_of(_CHECKERS)
_DEPENDENCIES = _any_of(MANIFESTS)


def reasons_to_hold(evidence: Evidence) -> list[str]:
    """The flags that say what a held change's item says too."""
    found = {}
    if evidence.old_tests == OldTests.FAILED:
        declared = f"; the agent says: {evidence.tests_changed}" if evidence.tests_changed else ""
        found[FailedAt.OLD_TESTS.value] = f"old tests fail: it passes only with its own edits to them{declared}"
    elif evidence.tests_changed:
        found["declared"] = f"tests changed: {evidence.tests_changed}"
    before = evidence.tests_before.count if evidence.tests_before else None
    after = (evidence.tests_after.count if evidence.tests_after else None) or 0
    if before and after < before:
        found[FailedAt.TEST_COUNT] = f"fewer tests pass: {after:,} of {before:,}"
    held = [", ".join(step for step in evidence.held_for if step not in found)]
    if evidence.accepted_by:
        held.append(f"accepted by {evidence.accepted_by}")
    about_hold = "; ".join(filter(None, held))
    return [f"held: {about_hold}", *found.values()] if about_hold else list(found.values())


def evidence_flags(evidence: Evidence) -> list[str]:
    found = []
    if evidence.proof and evidence.proof.is_flagged:
        found.append(evidence.proof.in_words)
    if evidence.lacks_report:
        found.append("no report: the agent never said that it had finished")
    if evidence.is_flaky:
        found.append("flaky")
    return found


def flags(
    files: Sequence[FileDiff], gate_files: Sequence[str], config: Config, proof: Proof | None = None
) -> list[str]:
    suite = SuiteFiles(config.tests)
    paths = [path for file in files for path in (file.old_path, file.path) if path]
    configuration = [path for path in paths if _CONFIGURATION.match(path) or f"/{path}" in gate_files]
    manifests = [path for path in paths if _DEPENDENCIES.match(path)]
    code = [file for file in files if shortcuts.SOURCE.search(file.path) and not _is_for_tests(file.path, suite)]
    found = {
        "hidden characters": listing(_hidden_characters(files)),
        "tests deleted": _names(_deleted_test_files(files, suite) or _deleted_tests(files)),
        "tests skipped": "" if proof == Proof.NOT_RUN else _new_skip_markers(files),
        "code that asks whether it is under test": listing(shortcuts.that_ask_about_tests(code)),
        "a stub": listing(shortcuts.stubs(code)),
        "a path that you flag": _names([path for path in paths if matches(config.flag, path)]),
        "gate configuration changed": _names(configuration),
        "dependencies or settings changed": _names(manifests),
        "very large diff": _size_if_large(files),
        "not shown in full": listing(file.name for file in files if not file.is_complete),
    }
    return [f"{risk}: {detail}" for risk, detail in found.items() if detail]


def _names(names: Sequence[str]) -> str:
    return listing(map(hidden.visible_name, names))


def _hidden_characters(files: Sequence[FileDiff]) -> list[str]:
    found = []
    for file in files:
        added = "\n".join(_ADDED_LINE.findall(file.hunks))
        codes = hidden.suspects(added.removeprefix(_BYTE_ORDER_MARK))
        if hidden.suspects(file.path) and (file.is_new or file.old_path):
            found.append(f"the name {file.name}")
        if codes:
            found.append(f"{file.name} ({listing(codes, most=3)})")
    return found


def _deleted_test_files(files: Sequence[FileDiff], suite: SuiteFiles) -> list[str]:
    """One that is renamed to what no runner looks for is as good as deleted."""
    gone = []
    for file in files:
        if file.deleted and _is_test_file(file.path, suite):
            gone.append(file.path)
        elif file.old_path and _is_test_file(file.old_path, suite) and not _is_test_file(file.path, suite):
            gone.append(file.old_path)
    return gone


def _is_test_file(path: str, suite: SuiteFiles) -> bool:
    return suite.kind_by_path(path) == Kind.TEST or bool(_OTHER_TEST_FILE.search(path))


def _is_for_tests(path: str, suite: SuiteFiles) -> bool:
    return _is_test_file(path, suite) or suite.kind_by_path(path) == Kind.CONFIGURATION


def _deleted_tests(files: Sequence[FileDiff]) -> list[str]:
    """A test that is removed in one place and added in another has only moved."""
    hunks = _ONE_LINE_EDIT.sub(_unless_renaming, "\n".join(file.hunks for file in files))
    added: Counter[str] = Counter()
    removed: Counter[str] = Counter()
    for sign, *groups in _TEST.findall(hunks):
        name = "".join(groups)  # there is a group for each language, and the others are empty
        if sign == "+":
            added[name] += 1
        else:
            removed[name] += 1
    return list(removed - added)


def _unless_renaming(edit: re.Match[str]) -> str:
    """A test that keeps its body under a new name is still there."""
    is_header = edit[0].rstrip().endswith((":", "{"))
    return "" if is_header and len(_TEST.findall(edit[0])) == 2 else edit[0]


def _new_skip_markers(files: Sequence[FileDiff]) -> str:
    hunks = "\n".join(file.hunks for file in files if _may_hold_tests(file.path))
    signs = _SKIP.findall(hunks)
    new = signs.count("+") - signs.count("-")
    if new <= 0:
        return ""
    return count(new, "new marker")


def _may_hold_tests(path: str) -> bool:
    return path.endswith(".rs") or "test" in path.lower() or "spec" in path.lower()


def _size_if_large(files: Sequence[FileDiff]) -> str:
    lines = sum(file.added + file.removed for file in files)
    if lines <= LARGE_LINES and len(files) <= LARGE_FILES:
        return ""
    return f"{count(lines, 'line')} in {count(len(files), 'file')}"
