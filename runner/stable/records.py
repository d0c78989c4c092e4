"""A commit's records, which are the backlog, the log and the lessons, as apart from its code."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from runner.backlog import backlog as backlog_file
from runner.backlog.backlog import Backlog
from runner.core.cache import CacheEntry
from runner.core.formats import schemas
from runner.core.git.objects import Merged
from runner.core.git.repo import Repo
from runner.core.git.trees import PLAIN, Entry
from runner.iterations import log as log_file
from runner.iterations.log import Log
from runner.stable import changelogs, lessons

PATHS = (backlog_file.PATH, log_file.PATH, lessons.PATH)
_MOST_RECENT = 6

T = TypeVar("T")


class _Recent(Generic[T]):
    """The last few files parsed, by blob, so that a round does not parse what the one before it wrote."""

    def __init__(self) -> None:
        self._values: dict[str, T] = {}
        self._lock = threading.Lock()

    def get(self, blob: str, make: Callable[[], T]) -> T:
        with self._lock:
            value = self._values.pop(blob) if blob in self._values else make()
            self._values[blob] = value  # a dict keeps its order, so this is now the newest
            if len(self._values) > _MOST_RECENT:
                oldest = next(iter(self._values))
                del self._values[oldest]
            return value

    def put(self, blob: str, value: T) -> None:
        self.get(blob, lambda: value)


class Records:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._objects = repo.objects
        self._backlogs: _Recent[Backlog] = _Recent()
        self._logs: _Recent[Log] = _Recent()
        self._last_backlog = Backlog()
        self._last_log = Log()

    def backlog(self, commit: str, where: str = "") -> Backlog:
        """`where` is the branch to name in an error."""
        blob = self.backlog_blob(commit)
        if blob is None:
            return Backlog()
        name = f"{where or commit[:12]}:{backlog_file.PATH}"
        return self._backlogs.get(blob, lambda: self._parse_backlog(blob, name))

    def backlog_blob(self, commit: str) -> str | None:
        return self._objects.id(f"{commit}:{backlog_file.PATH}")

    def log(self, commit: str) -> Log:
        blob = self._objects.id(f"{commit}:{log_file.PATH}")
        if blob is None:
            return Log()
        return self._logs.get(blob, lambda: self._parse_log(blob))

    def lessons(self, commit: str) -> str:
        return lessons.text_of(self._objects.read(f"{commit}:{lessons.PATH}") or b"")

    def with_lessons(self, tree: str, text: str) -> str:
        entry = self._objects.plain_file(f"{text}\n".encode(errors="replace")) if text else None
        return self._objects.edit(tree, {lessons.PATH: entry})

    def with_lessons_merged(self, tree: str, ancestor: str, ours: str, theirs: str) -> str:
        old, our_file, their_file = (self._objects.entry_at(one, lessons.PATH) for one in (ancestor, ours, theirs))
        if our_file == old:
            return self._objects.edit(tree, {lessons.PATH: their_file})
        if their_file in (old, our_file):
            return self._objects.edit(tree, {lessons.PATH: our_file})
        return self.with_lessons(tree, lessons.merge(*map(self.lessons, (ancestor, ours, theirs))))

    def parse(self, data: bytes, name: str) -> Backlog:
        """A backlog that is in no commit yet."""
        blob = self._objects.write(data)
        return self._backlogs.get(blob, lambda: self._parse_backlog(blob, name))

    def _parse_log(self, blob: str) -> Log:
        self._last_log = log_file.parse(self._objects.read(blob) or b"", self._last_log)
        return self._last_log

    def _parse_backlog(self, blob: str, name: str) -> Backlog:
        data = self._objects.read(blob) or b""
        backlog = backlog_file.parse(data, name, known_valid=self._is_marked_valid(blob), earlier=self._last_backlog)
        self._mark_valid(blob)
        self._last_backlog = backlog
        return backlog

    def _valid_marker(self, blob: str) -> CacheEntry:
        """An entry that exists once this backlog has passed its schema, which is slow to check."""
        return schemas.cache_entry(self._repo.private, "backlog", blob.encode())

    def _is_marked_valid(self, blob: str) -> bool:
        return self._valid_marker(blob).read() is not None

    def _mark_valid(self, blob: str) -> None:
        if not self._is_marked_valid(blob):
            self._valid_marker(blob).write(b"")

    def tree_with(self, tree: str, backlog: Backlog | None = None, log: Log | None = None) -> str:
        """`tree` with these records. The backlog must be a valid one."""
        files = {}
        if backlog is not None:
            files[backlog_file.PATH] = Entry(PLAIN, self._write_backlog(backlog))
        if log is not None:
            files[log_file.PATH] = Entry(PLAIN, self._write_log(log))
        return self._objects.edit(tree, files)

    def _write_backlog(self, backlog: Backlog) -> str:
        blob = self._objects.write(backlog.data)
        self._backlogs.put(blob, backlog)
        self._mark_valid(blob)
        return blob

    def _write_log(self, log: Log) -> str:
        blob = self._objects.write(log.data)
        self._logs.put(blob, log)
        return blob

    def transplant(self, code: str, records_of: str) -> str:
        """The tree that has the code of one commit and the records of another."""
        return self._objects.edit(code, {path: self._objects.entry_at(records_of, path) for path in PATHS})

    def code(self, commit: str) -> str:
        """The id of a commit's code: equal for two commits that differ only in their records."""
        return self._objects.edit(commit, dict.fromkeys(PATHS))

    def same_code(self, first: str, second: str) -> bool:
        return first == second or self.code(first) == self.code(second)

    def merge_code(self, ancestor: str, ours: str, theirs: str) -> Merged:
        """A three-way merge of the code, with the records of `ours`. Lines added to a changelog do not conflict."""
        return changelogs.merge_trees(
            self._repo,
            self.transplant(ancestor, records_of=ours),
            self._objects.tree(ours),
            self.transplant(theirs, records_of=ours),
        )
