"""The commits that a log is checked against."""

from collections import defaultdict
from collections.abc import Sequence
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from runner.core.git.repo import Repo
from runner.iterations import log, subjects

_FORMAT = ("--format=%H %at %s", "--no-show-signature", "--encoding=UTF-8")
_PREFIX = 7


class Commit(NamedTuple):
    id: str
    authored: int
    subject: str

    @property
    def label(self) -> str:
        return f"{self.id[:12]} ({self.subject})"


def _commit(row: str) -> Commit:
    oid, authored, subject = row.split(" ", 2)
    return Commit(oid, int(authored or 0), subject)


def walk(repo: Repo, *revisions: str) -> list[str]:
    # Into a file: on a pipe, git would flush for each commit, and stall whenever Python is busy.
    with NamedTemporaryFile(prefix="ua-") as file:
        repo.git("log", *_FORMAT, f"--output={file.name}", *revisions, "--")
        return file.read().decode(errors="replace").split("\n")[:-1]


def rows_at(repo: Repo, commit: str) -> list[str]:
    """The log as that commit has it."""
    return log.rows(repo.objects.read(f"{commit}:{log.PATH}") or b"")


def item_commits(repo: Repo, revision: str) -> set[str]:
    """Those with the trailer that names an item."""
    return set(repo.git("rev-list", f"--grep=^Ua-{subjects.ITEM}: ", revision, "--").split())


def message(repo: Repo, commit: str) -> str:
    return (repo.objects.read(commit) or b"").decode(errors="replace").partition("\n\n")[2]


class History:
    """What the linted revision reaches, and what only the loop's own branches still reach."""

    def __init__(self, repo: Repo, linted: str, others: Sequence[str]) -> None:
        self._repo = repo
        self._own = walk(repo, linted)
        self._by_prefix: dict[str, list[str]] = defaultdict(list)
        rows = list(self._own)
        if others:
            rows += walk(repo, *others, f"^{linted}")
        for row in rows:
            self._by_prefix[row[:_PREFIX]].append(row)

    def reachable(self, short: str) -> list[Commit]:
        """Every commit that this hash may mean. A hash that was unique once need not be so now."""
        if len(short) >= _PREFIX:
            rows = self._by_prefix.get(short[:_PREFIX], [])
        else:
            rows = []
            for prefix, rows_of_prefix in self._by_prefix.items():
                if prefix.startswith(short):
                    rows += rows_of_prefix
        return [_commit(row) for row in rows if row.startswith(short)]

    def existing(self, short: str) -> list[Commit]:
        """Like `reachable`, but a commit that no branch holds counts too."""
        found = self.reachable(short)
        if found:
            return found
        oid = self._repo.commit(short)
        if not oid or not oid.startswith(short):
            return []
        return [_commit(row) for row in walk(self._repo, "-1", oid)]

    def of_items(self, with_trailer: set[str], besides: set[str]) -> list[Commit]:
        """The linted revision's commits that land an item."""
        found = []
        for row in self._own:
            # Parsing every row of a long history is slow, so most are ruled out as text.
            oid = row[: row.index(" ")]
            if oid in besides or not (oid in with_trailer or " iter" in row):
                continue
            commit = _commit(row)
            if oid in with_trailer or subjects.is_iter(commit.subject):
                found.append(commit)
        return found
