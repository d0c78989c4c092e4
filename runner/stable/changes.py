"""Commits as changes: who made each, what its trailers say, and which files it writes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from runner.core.git.diff import RAW, ChangedFile, Diff, changed_files
from runner.core.git.repo import Repo
from runner.core.git.trees import Entry
from runner.iterations.history import message
from runner.stable.facts import Facts, facts_of
from runner.stable.records import PATHS
from runner.stable.trailers import REVERTS, REVISES, body_of, own_trailers

_OLDEST_FIRST = ("--topo-order", "--reverse", "--no-show-signature", "--encoding=UTF-8", "--date=raw")
_FORMAT = "%H %P%n%an%n%ae%n%ad%n%s%n%B"


@dataclass(frozen=True)
class FileEdit:
    """None stands for no file."""

    old: Entry | None
    new: Entry | None


@dataclass(frozen=True)
class CommittedChange:
    commit: str
    parents: Sequence[str]
    author: str
    email: str
    date: str  # in git's raw form
    subject: str
    message: str
    trailers: Mapping[str, str]  # ua's own, less their prefix; one that is repeated has a line for each
    edits: Mapping[str, FileEdit] = field(default_factory=dict)  # by path, less stable's records

    @property
    def time(self) -> int:
        return int(self.date.partition(" ")[0] or 0)

    @property
    def body(self) -> str:
        return body_of(self.message)

    @property
    def reverts(self) -> list[str]:
        return self.trailers.get(REVERTS, "").split()

    @cached_property
    def facts(self) -> Facts:
        return facts_of(self.message)


def history(repo: Repo, *revisions: str, with_edits: bool = False) -> list[CommittedChange]:
    """Oldest first. A merge has no edits."""
    mark = os.urandom(8).hex()  # which no message or path can hold
    options = [*_OLDEST_FIRST, f"--format={mark}{_FORMAT}{mark}"]
    if with_edits:
        options += [*RAW, "--diff-merges=off", "--root"]
    parts = repo.git("log", *options, *revisions, "--").split(mark)
    return [_parse_change(head, raw) for head, raw in zip(parts[1::2], parts[2::2], strict=True)]


def with_earlier_versions(repo: Repo, commit: str) -> list[CommittedChange]:
    """An item's commit, after those that it revises."""
    versions = history(repo, f"{commit}^!")
    while (earlier := versions[0].trailers.get(REVISES, "")).isalnum() and repo.commit(earlier):
        versions[:0] = history(repo, f"{earlier}^!")
    return versions


def edits_between(repo: Repo, old: str, new: str) -> dict[str, FileEdit]:
    return _edits(Diff(repo, old, new).files)


def message_of(repo: Repo, commit: str) -> str:
    """Of a commit that the log names, which may be none."""
    if not commit.isalnum():
        return ""
    return message(repo, commit)


def _parse_change(head: str, raw: str) -> CommittedChange:
    ids, author, email, date, subject, message = head.split("\n", 5)
    commit, *parents = ids.split()
    return CommittedChange(
        commit, parents, author, email, date, subject, message, own_trailers(message), _edits(changed_files(raw))
    )


def _edits(files: list[ChangedFile]) -> dict[str, FileEdit]:
    return {file.path: FileEdit(file.old, file.new) for file in files if file.path not in PATHS}
