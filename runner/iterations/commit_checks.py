"""Matching the log's lines with the commits in git, in both directions."""

import re
from collections import defaultdict
from collections.abc import Iterator

from runner.core.formats.clock import span
from runner.core.git.repo import Repo
from runner.iterations import log, subjects
from runner.iterations.finding import MISSING_COMMIT, Finding
from runner.iterations.history import Commit, History, message, rows_at
from runner.iterations.line_checks import NumberedLine
from runner.iterations.log import DONE, Line

BEFORE_COMMIT = 300  # seconds that a ts may lie before its commit
_HASH = re.compile(r"[0-9a-f]{4,64}")


class CommitMatcher:
    def __init__(self, repo: Repo, history: History, lines: list[NumberedLine]) -> None:
        self._repo = repo
        self._history = history
        self._ids = {numbered.line.id for numbered in lines}
        self._claimed: dict[str, int] = {}  # for a commit, the number of the first done line that names it
        self.landed: list[tuple[int, Commit]] = []

    def judge(self, numbered: NumberedLine) -> Iterator[Finding]:
        number, line, written = numbered
        if not line.commit and line.result != DONE:
            return
        candidates = self._candidates(line)
        if not candidates:
            yield _missing_commit(number, line)
            return
        commit = self._first_fitting(candidates, line)
        if commit is None:
            yield Finding(number, "subject", f"{candidates[0].label} does not name the item {line.id!r}")
            return
        if written is not None and commit.authored - written > BEFORE_COMMIT:
            early = span(commit.authored - written)
            yield Finding(number, "ts", f"{line.ts} is {early} before {commit.id[:12]} was authored")
        if line.result != DONE:
            return
        if commit.id in self._claimed:
            yield Finding(number, "duplicate", f"line {self._claimed[commit.id]} already claims {commit.id[:12]}")
        else:
            self._claimed[commit.id] = number
            self.landed.append((number, commit))

    def _candidates(self, line: Line) -> list[Commit]:
        short = line.commit.lower()
        if not _HASH.fullmatch(short):
            return []
        if line.result == DONE:
            return self._history.reachable(short)
        return self._history.existing(short)

    def _first_fitting(self, candidates: list[Commit], line: Line) -> Commit | None:
        for commit in candidates:
            if line.result == DONE:
                fits = self.lands(commit, line.id)
            else:
                fits = not subjects.names_another(commit.subject, line.id, self._ids)
            if fits:
                return commit
        return None

    def lands(self, commit: Commit, item_id: str) -> bool:
        """Most say so in their subject, which spares reading them."""
        return subjects.lands(commit.subject, item_id) or subjects.lands(message(self._repo, commit.id), item_id)

    def unlogged(self, with_trailer: set[str], besides: set[str]) -> list[Commit]:
        """The items' commits that no judged line claims, and that are no copy of one that is claimed."""
        suspects = self._history.of_items(with_trailer, besides | self._claimed.keys())
        if not suspects:
            return []
        originals = defaultdict(list)
        for _, commit in self.landed:
            originals[commit.authored, commit.subject].append(commit)
        unlogged = []
        for commit, committed in zip(suspects, self._commit_times(suspects), strict=True):
            twins = originals[commit.authored, commit.subject]
            if not self._is_copy(commit, committed, twins):
                unlogged.append(commit)
        return unlogged

    def _commit_times(self, commits: list[Commit]) -> list[int]:
        ids = "\n".join(commit.id for commit in commits)
        output = self._repo.git("log", "--no-walk=unsorted", "--stdin", "--format=%ct", input=ids)
        return [int(word) for word in output.split()]

    def _is_copy(self, commit: Commit, committed: int, twins: list[Commit]) -> bool:
        """A rebase keeps the author's date and the subject; a squash brings the log line along.

        Neither descends from its original, as a second go at the same item does.
        """
        if twins and committed != commit.authored:
            return True
        originals = twins + self._squashed_into(commit)
        return any(not self._repo.contains(commit.id, original.id) for original in originals)

    def _squashed_into(self, commit: Commit) -> list[Commit]:
        """The claimed commits that are named by the done lines which this one adds for its own item."""
        added_rows = set(rows_at(self._repo, commit.id)) - set(rows_at(self._repo, f"{commit.id}^"))
        originals = []
        for row in added_rows:
            line = log.read_line(row)
            if not line or line.result != DONE or not self.lands(commit, line.id):
                continue
            for original in self._history.reachable(line.commit.lower()):
                if original.id in self._claimed:
                    originals.append(original)
        return originals


def _missing_commit(number: int, line: Line) -> Finding:
    where = "in this repository"
    if line.result == DONE:
        where = "that this revision, stable or ua/record reaches"
    return Finding(number, MISSING_COMMIT, f"{line.commit!r} is no commit {where}")
