"""Which files are tests, and which configure them."""

import posixpath
import re
import sys
from collections.abc import Sequence
from enum import Enum, auto
from functools import cache
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from runner.core.git.diff import ChangedFile, Diff
from runner.testsuite import manifests

_SCRIPT_ENDINGS = ("js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx")
_SCRIPT_NAMES = ("*.test", "*.spec", "*-test", "*_test", "test-*", "test", "*.test-d")
_OTHER_ENDINGS = ("c", "cc", "cpp", "cxx", "rb", "sh")
# A runner finds these by their names.
_CASES = (
    "test_*.py",
    "*_test.py",
    "*_tests.py",
    "tests.py",
    "/test.py",
    "*_test.go",
    "*_test.rs",
    "*_tests.rs",
    "tests.rs",
    "**/tests/*.rs",
    *(f"{name}.{ending}" for name in _SCRIPT_NAMES for ending in _SCRIPT_ENDINGS),
    *(f"**/{folder}/**/*.{ending}" for folder in ("test", "__tests__") for ending in _SCRIPT_ENDINGS),
    *(f"/spec/**/*.{ending}" for ending in _SCRIPT_ENDINGS),
    *(f"**/src/test/**/{name}.{ending}" for name in ("*Test", "*Tests", "Test*") for ending in ("java", "kt")),
    *(f"*_test.{ending}" for ending in _OTHER_ENDINGS),
    *(f"**/test*/**/test_*.{ending}" for ending in _OTHER_ENDINGS),
    "*_spec.rb",
    "*.bats",
)
_USUAL = (
    *_CASES,
    "tests/",
    "/test/",
    "**/src/test/",
    "/e2e/",
    "/fixtures/",
    "__fixtures__/",
    "__snapshots__/",
    "__tests__/",
    "testdata/",
    "test[-_]data/",
    "test[-_]fixtures/",
    "test[-_]helpers/",
    "test[-_]utils/",
    "testhelper/",
    "testhelpers/",
    "testutil/",
    "testutils/",
    "testutil.rs",
    "test_utils.rs",
    "*.golden",
    "*.snap",
    "*.snapshot",
)
# A package may ship one of these as real code, as Django and NumPy do. It is for tests if it holds any.
_DOUBTFUL_FOLDERS = ("test", "testing")
_CONFIGURATION = (
    # Python
    "conftest.py",
    "pytest.ini",
    "pytest.toml",
    ".pytest.ini",
    ".pytest.toml",
    "tox.ini",
    "tox.toml",
    "noxfile.py",
    ".coveragerc",
    "sitecustomize.*",
    "sitecustomize/",
    "usercustomize.*",
    "usercustomize/",
    "*.pyc",  # Python may run it in place of its source
    "*.dist-info/",  # pytest loads the plugins that these name
    "*.egg-info/",
    "site-packages/",
    ".venv/",
    "/venv/",
    # Node
    "node_modules",
    "__mocks__/",
    ".npmrc",
    ".mocharc*",
    ".c8rc*",
    ".nycrc*",
    ".taprc",
    "ava.config.*",
    "karma.conf.*",
    "playwright.config.*",
    "jest[.-]*config.*",
    "jest[.-]setup.*",
    "vitest[.-]*config.*",
    "vitest[.-]setup.*",
    "vitest.workspace.*",
    "setupTests.*",
    "setup-tests.*",
    "test[.-]setup.*",
    # Go and Rust
    "**/vendor/github.com/stretchr/",
    ".cargo/",
    "nextest.toml",
)
_PYTHON_MODULE = re.compile(r"(?:(.*?)/)??(\w+)(?:/__init__|/__main__)?(?:\.py|(?:\.[\w-]+)?\.so)")
_PYTHON_RUNNERS = {"pytest", "_pytest", "unittest"}
_LOADED_BY_RUNNERS = {"coverage", "iniconfig", "packaging", "pluggy", "py", "pygments", "xdist"}
_PYTHON_PROJECT = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "requirements.txt")
_NODE_SETTINGS = ("jest.config.", "vitest.config.", "vite.config.", ".mocharc")
_SET_UP_OPTION = re.compile(
    r"""(?:(?:setupFiles\w*|globalSetup|require)["']?:\s*|--(?:require|import)[ =])(\[[^\]]*\]|\S+)"""
)


class Kind(Enum):
    CODE = auto()
    TEST = auto()
    CONFIGURATION = auto()


class SuiteFiles:
    def __init__(self, patterns: Sequence[str]) -> None:
        self._given = tuple(patterns)

    def kind_by_path(self, path: str) -> Kind:
        if matches(_CONFIGURATION, path):
            return Kind.CONFIGURATION
        if matches(self._given or _USUAL, path):
            return Kind.TEST
        return Kind.CODE

    def kind(self, diff: Diff, file: ChangedFile) -> Kind:
        kind = self.kind_by_path(file.path)
        if kind != Kind.CODE:
            return kind
        if not self._given and _is_among_tests(diff, file.path):
            return Kind.TEST
        signs = (_shadows_runner, _hides_go_package, _configures_vitest, _is_named_as_set_up)
        if any(sign(diff, file) for sign in signs):
            return Kind.CONFIGURATION
        return Kind.CODE


def holds_cases(path: str) -> bool:
    """Would a runner look for tests in a file of this name? The other files among the tests are helpers and data."""
    return matches(_CASES, path)


def matches(patterns: tuple[str, ...], path: str) -> bool:
    """As in .gitignore."""
    return _spec(patterns).match_file(path)


@cache
def _spec(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(patterns)


def _is_among_tests(diff: Diff, path: str) -> bool:
    parts = path.split("/")
    folders = ["/".join(parts[: at + 1]) for at, name in enumerate(parts[:-1]) if name in _DOUBTFUL_FOLDERS]
    for folder in folders:
        names = diff.repo.objects.names(f"{diff.old}:{folder}") or diff.repo.objects.names(f"{diff.new}:{folder}")
        # Go keeps a package's tests beside its code, so they say nothing of the folder.
        if any(matches(_CASES, f"{folder}/{name}") and not name.endswith(".go") for name in names):
            return True
    return False


def _shadows_runner(diff: Diff, file: ChangedFile) -> bool:
    """`python -m pytest` looks in the current folder first, for pytest and for all that pytest imports."""
    found = _PYTHON_MODULE.fullmatch(file.path)
    if not found:
        return False
    folder, name = found.groups("")
    is_imported = name in sys.stdlib_module_names or name in _LOADED_BY_RUNNERS or name.startswith("pytest_")
    if name not in _PYTHON_RUNNERS and not (is_imported and file.is_new):
        return False
    if not folder:
        return True
    names = diff.repo.objects.names(f"{diff.old}:{folder}")
    return "__init__.py" not in names and any(name in names for name in _PYTHON_PROJECT)


def _hides_go_package(diff: Diff, file: ChangedFile) -> bool:
    """`./...` stops at a folder that is a module of its own."""
    folder, name = posixpath.split(file.path)
    if name != "go.mod" or not folder or not file.is_new:
        return False
    return any(path.endswith("_test.go") for path, _ in diff.repo.objects.walk(f"{diff.old}:{folder}"))


def _configures_vitest(diff: Diff, file: ChangedFile) -> bool:
    if not posixpath.basename(file.path).startswith("vite.config."):
        return False
    return bool(re.search(rb"\b(?:vi)?test\b", diff.old_content(file) + diff.new_content(file)))


def _is_named_as_set_up(diff: Diff, file: ChangedFile) -> bool:
    """Do the old settings of a Node runner load it before the tests?"""
    path = PurePosixPath(file.path)
    if path.suffix[1:] not in _SCRIPT_ENDINGS:
        return False
    for folder in path.parents:
        values = " ".join(_SET_UP_OPTION.findall(_node_settings(diff, folder)))
        named = {posixpath.normpath(name) for name in re.findall(r"[\w./-]+", values.replace("<rootDir>", "."))}
        relative = path.relative_to(folder)
        if named & {str(relative), str(relative.with_suffix(""))}:
            return True
    return False


def _node_settings(diff: Diff, folder: PurePosixPath) -> str:
    objects = diff.repo.objects
    texts = []
    for name in objects.names(f"{diff.old}:{'/'.join(folder.parts)}"):
        if name == "package.json" or name.startswith(_NODE_SETTINGS):
            blob = objects.id(f"{diff.old}:{folder / name}")  # which, unlike `read`, copes with a newline
            if not blob:
                continue
            content = objects.read(blob) or b""
            if name != "package.json":
                texts.append(content.decode(errors="replace"))
            elif manifest := manifests.read(name, content):  # its other keys, such as `exports`, name real code
                texts.append(str(manifest.tests))
    return "\n".join(texts)
