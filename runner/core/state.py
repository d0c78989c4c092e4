"""The state store: JSON files on the orphan branch `ua/state`, where a transaction is a commit."""

import json
import os
import time
from collections.abc import Callable
from typing import Any, TypeVar

from runner.core.errors import SetupError
from runner.core.git import GitError, outwait_lock
from runner.core.repo import Repo

REF = "refs/heads/ua/state"
FORMAT = 1
_FORMAT_FILE = "format.json"

T = TypeVar("T")


class State:
    """The store at one commit, plus what a transaction has written so far."""

    def __init__(self, repo: Repo) -> None:
        self._objects = repo.objects
        self.commit = repo.objects.id(REF)
        self.written: dict[str, bytes | None] = {}
        if self.commit:
            _check_format(self.get(_FORMAT_FILE, {}).get("version"))

    def read(self, path: str) -> bytes | None:
        if path in self.written:
            return self.written[path]
        return self._objects.read(f"{self.commit}:{path}") if self.commit else None

    def get(self, path: str, default: Any = None) -> Any:
        data = self.read(path)
        return default if data is None else json.loads(data)

    def names(self, folder: str) -> list[str]:
        names = set(self._objects.names(f"{self.commit}:{folder}") if self.commit else ())
        for path, data in self.written.items():
            if path.startswith(f"{folder}/"):
                name, _, deeper = path.removeprefix(f"{folder}/").partition("/")
                if data is not None:
                    names.add(name)
                elif not deeper:
                    names.discard(name)
        return sorted(names)

    def put(self, path: str, value: Any) -> None:
        text = json.dumps(value, ensure_ascii=False, indent=1) + "\n"
        self.written[path] = text.encode(errors="backslashreplace")

    def delete(self, path: str) -> None:
        if self.read(path) is not None:
            self.written[path] = None


def transact(repo: Repo, message: str, change: Callable[[State], T]) -> T:
    """Commit what `change` writes. It runs again if another writer came first, so it must be pure."""
    while True:
        state = State(repo)
        value = change(state)
        if not state.written:
            return value
        if not state.commit:
            state.put(_FORMAT_FILE, {"version": FORMAT})
        # fast-import needs no index, so its cost does not grow with the store; and it refuses a stale parent.
        result = repo.git.attempt("fast-import", "--quiet", "--done", input=_stream(state, message))
        if not result.code:
            return value
        if repo.objects.id(REF) == state.commit and not outwait_lock(result.stderr):
            raise GitError(f"could not write ua/state: {result.stderr}")


def _stream(state: State, message: str) -> bytes:
    def data(content: bytes) -> bytes:
        return b"data %d\n%b\n" % (len(content), content)

    parts = [
        f"commit {REF}\ncommitter ua <ua@localhost> {int(time.time())} +0000\n".encode(),
        # Without the random line, two writers of the same change would make one commit, and both win.
        data(f"{message}\n\nTransaction: {os.urandom(8).hex()}\n".encode(errors="replace")),
        f"from {state.commit}\n".encode() if state.commit else b"",
    ]
    for path, content in state.written.items():
        parts += [f"D {path}\n".encode()] if content is None else [f"M 644 inline {path}\n".encode(), data(content)]
    return b"".join([*parts, b"done\n"])


def _check_format(version: object) -> None:
    if not isinstance(version, int):
        raise SetupError("the branch ua/state was not made by ua", "rename it: git branch -m ua/state OTHER")
    if version > FORMAT:
        raise SetupError(
            f"ua/state has format {version}, and this ua reads up to {FORMAT}", "upgrade ua; the data is fine"
        )
