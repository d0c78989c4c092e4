"""The state store: JSON files in git, where a transaction is a commit.

`State` is the orphan branch `ua/state`, which a team may share. `LocalState` is what belongs to this clone alone.
"""

import hashlib
import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec

from runner.core import locks
from runner.core.errors import SetupError, UaError
from runner.core.git import fast_import
from runner.core.git.command import failure
from runner.core.git.fast_import import NewCommit
from runner.core.git.ref_locks import outwait_lock
from runner.core.git.repo import Move, Repo
from runner.core.git.state_format import (
    BRANCH,
    FORMAT,
    FORMAT_FILE,
    FORMAT_TEXT,
    LOCAL_REF,
    REF,
    migrate,
    require_readable,
)
from runner.core.git.trees import FOLDER, Entry

MOST_TRIES = 100
_JSON = json.JSONEncoder(ensure_ascii=False)
_WRITING = threading.Lock()

T = TypeVar("T")
AnyState = TypeVar("AnyState", bound="State")


class State:
    """The store at one commit, plus what a transaction has written so far."""

    def __init__(self, repo: Repo, at: str = REF) -> None:
        self.repo = repo
        self.commit = repo.objects.id(at) if at else None
        self.written: dict[str, Any] = {}  # None is a deletion
        self._surveyed: tuple[str, ...] = ()
        self._present: set[str] = set()
        self._preloaded: dict[str, bytes] = {}
        self.format = FORMAT
        if self.commit:
            where = at.removeprefix("refs/remotes/") if at.startswith("refs/remotes/") else BRANCH
            self.format = require_readable(self.get(FORMAT_FILE, {}).get("version"), where)

    def read(self, path: str) -> bytes | None:
        if path in self.written:
            value = encoded(self.written[path])
            return self.repo.objects.read(value.oid) if isinstance(value, Entry) else value
        if path in self._preloaded:
            return self._preloaded[path]
        known_absent = path.startswith(self._surveyed) and path not in self._present
        if known_absent or not self.commit:
            return None
        return self.repo.objects.read_in(self.commit, path)

    def survey(self, folder: str) -> None:
        """Learn at once which files are under a folder, before asking for thousands that are not."""
        if self.commit:
            self._present.update(self._paths_under(folder))
            self._surveyed += (f"{folder}/",)

    def preload(self, folder: str) -> None:
        """Read at once all the files under a folder, before asking for each."""
        if self.commit:
            contents = self.repo.objects.read_all(f"{self.commit}:{folder}")
            self._preloaded.update(zip(self._paths_under(folder), contents, strict=True))

    def _paths_under(self, folder: str) -> list[str]:
        return self.repo.git.paths("ls-tree", "-rz", "--name-only", f"{self.commit}", f"{folder}/")

    def id(self, path: str) -> str | None:
        """Of a committed file or folder. It changes when that does."""
        if not self.commit:
            return None
        return self.repo.objects.id(f"{self.commit}:{path}")

    def load(self, path: str, shape: type[T]) -> T | None:
        if path in self.written and not isinstance(self.written[path], bytes | Entry):
            value: T | None = self.written[path]
            return value
        data = self.read(path)
        if data is None:
            return None
        return msgspec.json.decode(data, type=shape)

    def get(self, path: str, default: Any = None) -> Any:
        value = self.load(path, object)
        return default if value is None else value

    def load_all(self, folder: str, shape: type[T]) -> list[T]:
        """Every committed file under a folder, in one request to git."""
        decoder = msgspec.json.Decoder(shape)
        contents = self.repo.objects.read_all(f"{self.commit}:{folder}") if self.commit else ()
        return [decoder.decode(data) for data in contents]

    def names(self, folder: str) -> list[str]:
        names: set[str] = set()
        if self.commit:
            names.update(self.repo.objects.names(f"{self.commit}:{folder}"))
        prefix = f"{folder}/"
        for path, value in self.written.items():
            if not path.startswith(prefix):
                continue
            name, _, deeper = path.removeprefix(prefix).partition("/")
            if value is not None:
                names.add(name)
            elif not deeper:
                names.discard(name)
        return sorted(names)

    def put(self, path: str, value: Any) -> None:
        """Bytes are stored as they are, and any other value as JSON."""
        self.written[path] = value

    def delete(self, path: str) -> None:
        if self.written.get(path) is not None or self.read(path) is not None:
            self.written[path] = None

    def as_commit(self, message: str) -> NewCommit:
        """What has been written, on top of this commit."""
        files = {path: encoded(value) for path, value in self.written.items()}
        if not self.commit:
            return NewCommit(message, files | {FORMAT_FILE: FORMAT_TEXT})
        if self.format < FORMAT:
            files[FORMAT_FILE] = FORMAT_TEXT
        return NewCommit(message, files, [self.commit])

    def save(self, message: str) -> bool:
        """False means that another writer came first."""
        repo = self.repo
        if repo.objects.id(REF) != self.commit:
            return False
        result = fast_import.write_to(repo, REF, self.as_commit(message))
        if not result.code:
            repo.ref_files.sync([REF])
            return True
        another_came_first = repo.objects.id(REF) != self.commit
        if another_came_first or outwait_lock(result.stderr):
            return False
        raise failure("fast-import", result.stderr)


class LocalState(State):
    """It is never pushed, and keeps no history: each commit replaces the last."""

    def __init__(self, repo: Repo) -> None:
        super().__init__(repo, LOCAL_REF)
        if self.commit:
            return
        branch = State(repo)
        if branch.format < FORMAT:  # it still holds these files, until the first write
            self.commit = branch.commit
            self.format = branch.format

    def save(self, message: str) -> bool:
        files: dict[str, bytes | Entry | None] = {}
        if self.commit:
            files[""] = Entry(FOLDER, self.repo.objects.tree(self.commit))
        files.update(self.as_commit(message).files)
        commit = fast_import.draft(self.repo, NewCommit(message, files))
        return self.repo.move([Move(LOCAL_REF, commit, self.commit or "")])


def digest(*parts: object) -> str:
    """A short name for a unique key, which is safe in a path whatever the key holds."""
    key = "\0".join(map(str, parts))
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()[:16]


def shard(name: str, depth: int = 3) -> str:
    """The folder of a digest. Small folders keep a commit small, however much is stored."""
    return "/".join(name[:depth])


def transact(repo: Repo, message: str, change: Callable[[State], T]) -> T:
    """Commit what `change` writes. It runs again if another writer came first, so it must be pure."""
    return _transact(State, repo, message, change)


def transact_locally(repo: Repo, message: str, change: Callable[[LocalState], T]) -> T:
    return _transact(LocalState, repo, message, change)


@contextmanager
def writing(repo: Repo) -> Iterator[None]:
    """Writers take turns, to spare each other's retries. A frozen one is passed: safety lies in the ref's move."""
    if os.environ.get("UA_ON_WORKER"):
        raise SetupError(f"a worker does not write {BRANCH}", "set `pinned: true` on the task")
    with _WRITING, locks.held(repo.private / "state.lock", patience=10):
        yield


def migrate_if_old(repo: Repo) -> None:
    state = State(repo)
    if state.commit and state.format == 1:
        migrate(repo, state.commit)


def _transact(open_state: Callable[[Repo], AnyState], repo: Repo, message: str, change: Callable[[AnyState], T]) -> T:
    state = open_state(repo)
    value = change(state)
    if not state.written:
        return value
    with writing(repo):
        for _ in range(MOST_TRIES):
            if state.format == 1:
                migrate_if_old(repo)
            elif not state.written or state.save(message):
                return value
            state = open_state(repo)
            value = change(state)
    raise UaError(f"could not write {BRANCH}: other writers came first {MOST_TRIES} times", "try again")


def encoded(value: Any) -> bytes | Entry | None:
    if value is None or isinstance(value, bytes | Entry):
        return value
    text = _JSON.encode(msgspec.to_builtins(value))
    return msgspec.json.format(text.encode(errors="replace"), indent=1) + b"\n"
