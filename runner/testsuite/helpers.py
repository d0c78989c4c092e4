"""Whether a change to one test file can bear on the tests in others. A false alarm costs a run of the whole suite."""

import re
from pathlib import PurePosixPath

from runner.core.git.diff import ChangedFile, Diff
from runner.testsuite.definitions import definitions
from runner.testsuite.files import holds_cases
from runner.testsuite.languages import language_of

_LOADED_UNASKED = (".py", ".go", "/go.mod", "/package.json")  # as `tests/__init__.py` is
_GO_START_UP = re.compile(r"\bfunc\s+(?:TestMain|init)\b|\bvar\s+_\s*=")
_PATCHES_MODULES = re.compile(r"(?<!\.)\bsetattr\(|\bsys\.modules\[|\brequire\.cache\b|\)\.\w+ *+=[^=>]")
_SETS_ATTRIBUTE = re.compile(r"(?<![\w.])(\w+)(?:\.\w+)+ *+=[^=>]")


def reaches_other_tests(diff: Diff, file: ChangedFile) -> bool:
    if not holds_cases(file.path):
        return not file.is_new or file.path.endswith(_LOADED_UNASKED)
    if _patches(diff, file):
        return True
    if file.is_new:
        return False
    return _has_no_tests(diff, file) or _is_imported(diff, file)


def _patches(diff: Diff, file: ChangedFile) -> bool:
    added = "\n".join(diff.added_lines(file).values())
    if file.path.endswith(".go"):
        return bool(_GO_START_UP.search(added))
    if not file.path.endswith((".py", "js", "jsx", "ts", "tsx")):
        return False
    if _PATCHES_MODULES.search(added):
        return True
    text = diff.new_content(file).decode(errors="replace")
    return not all(_is_its_own(name, text) for name in set(_SETS_ATTRIBUTE.findall(added)))


def _is_its_own(name: str, text: str) -> bool:
    """Is it an object that the test has made or was handed, and so no module or class that others share?"""
    made = rf"\b{name} = (?:new |await )?(?!require|import|__import__)(?:[\w.]+\(|\{{)"
    handed = rf"\) as {name}:|\bdef \w+\([^)]*\b{name}\b"
    return name in ("self", "this") or bool(re.search(f"{made}|{handed}", text))


def _has_no_tests(diff: Diff, file: ChangedFile) -> bool:
    """As `test/helpers.js` has none, though a runner loads it."""
    language = language_of(file.path)
    if not language or not language.tests:
        return False
    return not definitions(file.path, diff.old_content(file))


def _is_imported(diff: Diff, file: ChangedFile) -> bool:
    """By another file of tests. Go's are run by the package, and share nothing beyond it."""
    path = PurePosixPath(file.path)
    if path.suffix == ".go":
        return False
    name = re.escape(path.stem).replace(r"\-", "-")
    if path.suffix == ".py":
        pattern = rf"(import|from) (.*[ .])?{name}([ .,]|$)"
    else:
        pattern = rf"(\./|tests?/){name}(\.[a-z]+)?[\"']|(mod|extends) {name}[ ;]"
    found = diff.repo.git.attempt("grep", "-lzIE", "-e", pattern, diff.old).text.split("\0")[:-1]
    importers = {match.partition(":")[2] for match in found} - {file.path}
    return any(map(holds_cases, importers))
