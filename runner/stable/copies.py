"""Telling which of stable's changes a commit on the base branch is a copy of."""

import re
from collections import Counter
from collections.abc import Sequence

from runner.core.git.repo import Repo
from runner.core.git.trees import Entry
from runner.stable.changes import CommittedChange
from runner.stable.trailers import TAKES

_NAMED = re.compile(rf"^\s*Ua-{TAKES}: (\w+)", re.MULTILINE)  # a squash may indent the messages that it gathers

Lines = Counter[tuple[str, bytes]]  # by path and text


def by_message(commit: CommittedChange, changes: Sequence[CommittedChange]) -> list[CommittedChange]:
    """ua's own copies name their originals, and a cherry-pick keeps the date and the message."""
    named = set(_NAMED.findall(commit.message))

    def is_picked(change: CommittedChange) -> bool:
        return bool(change.edits) and change.date == commit.date and change.message.strip() in commit.message

    return [change for change in changes if change.commit in named or (not named and is_picked(change))]


def by_lines(repo: Repo, commit: CommittedChange, changes: Sequence[CommittedChange]) -> list[CommittedChange]:
    """Those whose lines the commit adds and removes. The newest goes first, as it may have replaced an older one's."""
    candidates = [change for change in changes if change.edits and change.edits.keys() <= commit.edits.keys()]
    if not candidates:
        return []
    unexplained = _growth(repo, commit)
    growths = [_growth(repo, change) for change in candidates]
    written_by_some = {line for growth in growths for line in +growth}
    found = []
    for change, growth in reversed(list(zip(candidates, growths, strict=True))):
        has_added = all(unexplained[line] >= times for line, times in (+growth).items())
        has_removed = all(unexplained[line] < 0 or line in written_by_some for line in -growth)
        if has_added and has_removed:
            unexplained.subtract(growth)
            found.append(change)
    return found[::-1]


def _growth(repo: Repo, change: CommittedChange) -> Lines:
    """How many more times each line is there after the change."""
    growth: Lines = Counter()
    for path, edit in change.edits.items():
        growth.update(_lines(repo, path, edit.new))
        growth.subtract(_lines(repo, path, edit.old))
    return Counter({line: times for line, times in growth.items() if times})


def _lines(repo: Repo, path: str, entry: Entry | None) -> list[tuple[str, bytes]]:
    if not entry or not entry.is_file:
        return []
    return [(path, text) for text in (repo.objects.read(entry.oid) or b"").splitlines()]
