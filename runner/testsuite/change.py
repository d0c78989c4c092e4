"""One side of a change with the other side's tests, as a tree for the gate to judge."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from runner.core.git import trees
from runner.core.git.diff import ChangedFile, Diff
from runner.core.git.trees import Entry
from runner.testsuite import manifests
from runner.testsuite.files import Kind, SuiteFiles, steers_other_tests
from runner.testsuite.rust_tests import Source

_SYMLINK = "120000"


@dataclass
class _Parts:
    """The changed files that bear on the tests."""

    tests: list[ChangedFile] = field(default_factory=list)
    configuration: list[ChangedFile] = field(default_factory=list)
    manifests: list[ChangedFile] = field(default_factory=list)  # whose keys for tests differ
    rust: list[ChangedFile] = field(default_factory=list)  # all of the source files
    rust_tests: dict[ChangedFile, tuple[list[str], list[str]]] = field(default_factory=dict)  # old and new, if unlike


class Suite:
    def __init__(self, patterns: Sequence[str]) -> None:
        """`patterns`, as in .gitignore, replace the usual ones for test files."""
        self._files = SuiteFiles(patterns)

    def holds_tests(self, path: str) -> bool:
        """Is it, by its path alone, a test file or test configuration?"""
        return self._files.kind_by_path(path) != Kind.CODE

    def with_old_tests(self, diff: Diff) -> str | None:
        """The new code with the old tests and their configuration. None if the change leaves those as they were."""
        parts = self._parts(diff)
        edits_files = any(not file.is_new or steers_other_tests(diff, file) for file in parts.tests)
        edits_rust = any(not file.is_new for file in parts.rust_tests)
        if not (edits_files or edits_rust or parts.configuration or parts.manifests):
            return None
        return _mixed(diff, parts, backwards=True)

    def with_new_tests(self, diff: Diff) -> str | None:
        """The old code with the new tests and their configuration. None if the change adds or edits no test."""
        parts = self._parts(diff)
        old_blobs = {file.old_blob for file in parts.tests}
        writes_files = any(not file.is_deleted and file.new_blob not in old_blobs for file in parts.tests)
        writes_rust = any(set(new) - set(old) for old, new in parts.rust_tests.values())
        if not (writes_files or writes_rust):
            return None
        return _mixed(diff, parts, backwards=False)

    def _parts(self, diff: Diff) -> _Parts:
        parts = _Parts()
        for file in diff.files:
            kind = self._files.kind(diff, file)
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
    if old is None or new is None or _SYMLINK in (file.old_mode, file.new_mode):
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
        changes[file.path] = None if file.is_deleted else Entry(file.new_mode, file.new_blob)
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
    return trees.edited(diff.repo.objects, diff.new if backwards else diff.old, changes)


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
