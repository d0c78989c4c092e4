"""What a change does to the tests, and each side of it with the other side's tests."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePosixPath

from runner.core.git.diff import ChangedFile, Diff
from runner.core.git.trees import LINK, Entry
from runner.testsuite import manifests
from runner.testsuite.definitions import Definition, definitions
from runner.testsuite.files import Kind, SuiteFiles, holds_cases
from runner.testsuite.helpers import reaches_other_tests
from runner.testsuite.rust_tests import Source


@dataclass
class _Parts:
    """The changed files that bear on the tests."""

    tests: list[ChangedFile] = field(default_factory=list)
    configuration: list[ChangedFile] = field(default_factory=list)
    manifests: list[ChangedFile] = field(default_factory=list)  # whose keys for tests differ
    rust: list[ChangedFile] = field(default_factory=list)  # all of the source files
    rust_tests: dict[ChangedFile, tuple[list[str], list[str]]] = field(default_factory=dict)  # old and new, if unlike


class SuiteChange:
    def __init__(self, diff: Diff, patterns: Sequence[str] = ()) -> None:
        """`patterns`, as in .gitignore, replace the usual ones for test files."""
        self.diff = diff
        self._parts = _parts(diff, SuiteFiles(patterns))

    @cached_property
    def with_old_tests(self) -> str:
        """The tree of the new code, with the old tests and their configuration."""
        return _mixed(self.diff, self._parts, backwards=True)

    @cached_property
    def with_old_code(self) -> str:
        """The tree of the old code, with the new tests and their configuration."""
        return _mixed(self.diff, self._parts, backwards=False)

    @property
    def touches_tests(self) -> bool:
        return self.writes_tests or self.edits_old_tests

    @property
    def writes_tests(self) -> bool:
        """One that only moves or deletes them does not."""
        writes_rust = any(set(new) - set(old) for old, new in self._parts.rust_tests.values())
        return writes_rust or bool(self._written_files)

    @property
    def changes_only_tests(self) -> bool:
        return self.with_old_code == self.diff.repo.objects.tree(self.diff.new)

    @property
    def edits_old_tests(self) -> bool:
        edits_files = any(not file.is_new for file in self.files)
        return edits_files or self.reaches_all_tests

    @property
    def configures_tests(self) -> bool:
        return bool(self._parts.configuration or self._parts.manifests)

    @cached_property
    def reaches_all_tests(self) -> bool:
        """Through their configuration or a helper."""
        return self.configures_tests or any(reaches_other_tests(self.diff, file) for file in self._parts.tests)

    @property
    def writes_helpers(self) -> bool:
        """Or data for tests, which may be any file's."""
        return any(not holds_cases(file.path) for file in self._written_files)

    @property
    def files(self) -> list[ChangedFile]:
        """All that it touches among the tests, and the Rust sources whose own tests it changes."""
        return [*self._parts.tests, *self._parts.rust_tests]

    @property
    def paths_to_run(self) -> list[str]:
        return [file.path for file in self.files if holds_cases(file.path) or file in self._parts.rust_tests]

    @property
    def sources(self) -> list[ChangedFile]:
        """The files outside the tests that have new content."""
        others = {*self._parts.tests, *self._parts.configuration}
        return [file for file in self.diff.written if file not in others and file.new_mode != LINK]

    @property
    def written_names(self) -> set[str]:
        """Of the tests that it adds or edits."""
        old, new = self._definitions
        return {definition.name for definition in set(new) - set(old)}

    @property
    def changed_old_names(self) -> set[str]:
        """Of the tests that it edits or removes."""
        old, new = self._definitions
        return {definition.name for definition in set(old) - set(new)}

    @property
    def newly_skipping_names(self) -> set[str]:
        """Of the tests, old or new, that it gives a way to be skipped."""
        old, new = self._definitions
        return {one.name for one in new if one.may_skip} - {one.name for one in old if one.may_skip}

    @property
    def more_definitions(self) -> int:
        """How many more tests it defines than it removes."""
        old, new = self._definitions
        return max(len(new) - len(old), 0)

    @property
    def writes_doctests(self) -> bool:
        """Python's stand inside the code, so they cannot be run without it."""
        modules = [file for file in self.sources if file.path.endswith(".py")]
        return any(
            self.diff.new_content(file).count(b">>> ") > self.diff.old_content(file).count(b">>> ") for file in modules
        )

    @cached_property
    def _definitions(self) -> tuple[list[Definition], list[Definition]]:
        old = [found for file in self.files for found in definitions(file.path, self.diff.old_content(file))]
        new = [found for file in self.files for found in definitions(file.path, self.diff.new_content(file))]
        return old, new

    @property
    def _written_files(self) -> list[ChangedFile]:
        old_blobs = {file.old_blob for file in self._parts.tests}
        return [file for file in self._parts.tests if not file.is_deleted and file.new_blob not in old_blobs]


def _parts(diff: Diff, suite_files: SuiteFiles) -> _Parts:
    parts = _Parts()
    for file in diff.files:
        kind = suite_files.kind(diff, file)
        if kind == Kind.TEST:
            parts.tests.append(file)
        elif kind == Kind.CONFIGURATION:
            parts.configuration.append(file)
        elif manifests.is_manifest(file.path):
            _add_manifest(parts, diff, file)
        elif file.path.endswith(".rs"):
            parts.rust.append(file)
    parts.rust_tests = _changed_rust_tests(diff, parts.rust)
    return parts


def _add_manifest(parts: _Parts, diff: Diff, file: ChangedFile) -> None:
    old = manifests.read(file.path, diff.old_content(file))
    new = manifests.read(file.path, diff.new_content(file))
    if old is None or new is None or LINK in (file.old_mode, file.new_mode):
        parts.configuration.append(file)  # unreadable, so every change counts
    elif old.tests != new.tests and old.rest == new.rest:
        parts.configuration.append(file)
    elif old.tests != new.tests:
        parts.manifests.append(file)


def _changed_rust_tests(diff: Diff, files: list[ChangedFile]) -> dict[ChangedFile, tuple[list[str], list[str]]]:
    """Tests that only moved, along with their whole file, have not changed."""
    sides = {file: (_tests_in(diff.old_content(file)), _tests_in(diff.new_content(file))) for file in files}
    removed = [old for file, (old, _) in sides.items() if file.is_deleted]
    added = [new for file, (_, new) in sides.items() if file.is_new]
    changed = {}
    for file, (old, new) in sides.items():
        has_moved = (file.is_deleted and old in added) or (file.is_new and new in removed)
        if old != new and not has_moved:
            changed[file] = (old, new)
    return changed


def _tests_in(content: bytes) -> list[str]:
    return Source(content).tests


def _mixed(diff: Diff, parts: _Parts, backwards: bool) -> str:
    """Makes the change to the tests alone on the old tree or, backwards, undoes it on the new one."""

    def directed(files: Sequence[ChangedFile]) -> list[ChangedFile]:
        return [_reversed(file) for file in files] if backwards else list(files)

    changes: dict[str, Entry | None] = {}
    for file in directed([*parts.tests, *parts.configuration]):
        changes[file.path] = file.new
    for file in directed(parts.manifests):
        changes[file.path] = _entry(diff, file, _mixed_manifest(diff, file))
    with_tests = directed(list(parts.rust_tests))
    modules = _modules([file.path for file in with_tests if file.is_new])
    for file in directed(parts.rust):
        if not file.is_deleted and (file in with_tests or modules):
            content = Source(diff.old_content(file)).with_tests_of(Source(diff.new_content(file)), modules)
            if content or not file.is_new:
                changes[file.path] = _entry(diff, file, content)
        elif file in with_tests:
            changes[file.path] = _entry(diff, file, Source(diff.old_content(file)).with_tests_of(Source(b"")))
    return diff.repo.objects.edit(diff.new if backwards else diff.old, changes)


def _reversed(file: ChangedFile) -> ChangedFile:
    return replace(file, old_mode=file.new_mode, new_mode=file.old_mode, old_blob=file.new_blob, new_blob=file.old_blob)


def _mixed_manifest(diff: Diff, file: ChangedFile) -> bytes:
    old = manifests.read(file.path, diff.old_content(file))
    new = manifests.read(file.path, diff.new_content(file))
    assert old
    assert new
    return old.with_tests_of(new)


def _modules(paths: list[str]) -> set[str]:
    """The names by which Rust reaches these files."""
    return {name for path in paths for name in PurePosixPath(path).with_suffix("").parts}


def _entry(diff: Diff, file: ChangedFile, content: bytes) -> Entry:
    mode = file.new_mode if file.is_new else file.old_mode
    return Entry(mode, diff.repo.objects.write(content))
