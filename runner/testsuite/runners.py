"""The test runners that ua knows: how each is told to report every test, and to run only some files."""

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

_SCRIPTS = r".*(?<!-d)\.[cm]?[jt]sx?"  # `x.test-d.ts` tests types, and is never run
GRADLE_BUILDS = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")


@dataclass(frozen=True)
class Runner:
    command: str  # a regex for the words that start it
    files: str  # a regex for the test files that it runs
    report: str = ""  # the options that make it name each test; FILE stands for a new path, less its suffix
    has_own_report: str = ""  # a regex for words and settings that those options would clash with
    settings: tuple[str, ...] = ()  # the files that may hold such settings
    only_these: str = "{{files}}"  # the words that limit it to some files; empty if there are none
    unit: Callable[[str], str] = lambda path: path  # the least that it can run, of what holds this file
    words_for: Callable[[Sequence[str]], list[str]] = list  # what `{{files}}` stands for, given those units
    options_with_path: tuple[str, ...] = ()  # whose value is no file of tests


def _go_packages(folders: Sequence[str]) -> list[str]:
    return [posixpath.join(".", folder) for folder in folders]


def _cargo_targets(paths: Sequence[str]) -> list[str]:
    """Only a file directly in tests/ can be run alone."""
    if any(posixpath.dirname(path) != "tests" for path in paths):
        return []
    return [f"--test={PurePosixPath(path).stem}" for path in paths]


def _maven_classes(paths: Sequence[str]) -> list[str]:
    return ["-Dtest=" + ",".join(PurePosixPath(path).stem for path in paths)]


def _gradle_classes(paths: Sequence[str]) -> list[str]:
    return [f"--tests={PurePosixPath(path).stem}" for path in paths]


def _python_modules(paths: Sequence[str]) -> list[str]:
    return [path.removesuffix(".py").replace("/", ".") for path in paths]


RUNNERS = (
    Runner(
        r"pytest|py\.test",
        r".*\.py",
        report="--junitxml=FILE.xml",
        has_own_report=r"junit-?xml",
        settings=("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini"),
        options_with_path=(
            "-c",
            "-k",
            "-m",
            "-p",
            "--cov",
            "--cov-config",
            "--deselect",
            "--ignore",
            "--ignore-glob",
            "--rootdir",
        ),
    ),
    Runner(r"unittest discover", r".*\.py", report="-v", has_own_report=r" (-q|--quiet)\b", only_these=""),
    Runner(r"unittest", r".*\.py", report="-v", has_own_report=r" (-q|--quiet)\b", options_with_path=("-k",)),
    Runner(
        r"(?:python[\d.]* (?:\S*/)?)?manage\.py test",
        r".*\.py",
        report="--verbosity=2",
        has_own_report=r" (-v|--verbosity)",
        words_for=_python_modules,
        options_with_path=("-k", "-t", "--top-level-directory", "--pythonpath", "--tag", "--exclude-tag"),
    ),
    Runner(r"node(?: \S+)*? --test", _SCRIPTS, options_with_path=("-r", "--require", "--import", "--loader")),
    Runner(
        r"jest",
        _SCRIPTS,
        report="--json --outputFile=FILE.json",
        has_own_report=r"--json|--output-?[fF]ile",
        only_these="--runTestsByPath {{files}}",
        options_with_path=("-c", "--config", "--rootDir", "--roots", "--projects", "--testPathIgnorePatterns"),
    ),
    Runner(
        r"vitest(?: run)?",
        r".*\.[cm]?[jt]sx?",
        report="--reporter=default --reporter=junit --outputFile.junit=FILE.xml",
        has_own_report=r"--reporter|outputFile",
        settings=tuple(f"{name}.config.{end}" for name in ("vite", "vitest") for end in ("js", "mjs", "ts", "mts")),
        options_with_path=("-c", "--config", "-r", "--root", "--dir", "--exclude", "--project"),
    ),
    Runner(r"_?mocha", _SCRIPTS, options_with_path=("-r", "--require", "--config", "--file", "--ignore", "--exclude")),
    Runner(
        r"go test",
        r".*\.go",
        report="-v",
        has_own_report=r" -(v|json|C)\b",
        unit=posixpath.dirname,
        words_for=_go_packages,
        options_with_path=("-coverpkg",),
    ),
    Runner(
        r"cargo(?: \+\S+)? test",
        r".*\.rs",
        only_these="--no-fail-fast {{files}}",
        words_for=_cargo_targets,
        options_with_path=("-p", "--package", "--exclude", "--features", "--manifest-path", "--test"),
    ),
    Runner(
        r"(?:sh )?mvnw?(?: \S+)*? (?:test|verify)",
        r".*\.(java|kt)",
        only_these="-Dsurefire.failIfNoSpecifiedTests=false {{files}}",
        words_for=_maven_classes,
        options_with_path=("-f", "-s", "-pl"),
    ),
    Runner(r"(?:sh )?gradlew?(?: \S+)*? test", r".*\.(java|kt)", words_for=_gradle_classes, options_with_path=("-p",)),
)
