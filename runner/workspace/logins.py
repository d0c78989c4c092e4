"""Keeping an agent's login alive. Its refresh token works once, so a renewal that is lost logs the person out."""

import hashlib
import json
import os
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from runner.core import files, locks
from runner.workspace import places

_LOOK_EVERY = 0.02  # seconds
_LARGEST = 2**20
_STALE_LOCK = 60  # seconds
_TOKEN = re.compile(r"(token|key|secret|access|refresh)$", re.IGNORECASE)
_TIME = re.compile(r"expir|last_refresh", re.IGNORECASE)


@dataclass(frozen=True)
class SharedLogin:
    """For a program that replaces its login by a rename, under a lock beside it.

    The person's folder holds their settings and conversations too, so all jobs get another one, which ua keeps in step.
    """

    name: str  # of the person's file
    variable: str  # that points the program at another folder
    lock: str  # the folder that it makes there while it renews


class LoginFolder:
    def __init__(self, login: SharedLogin, ua_home: Path) -> None:
        self._persons = Path(places.real(login.name))
        self._top = ua_home / "logins" / hashlib.sha256(bytes(self._persons)).hexdigest()[:12]
        self.path = self._top / "jobs"  # the only part that a job can write
        self._jobs = self.path / self._persons.name
        self._agreed = self._top / "agreed"  # a digest of what both held last
        self._locks = (self._persons.with_name(login.lock), self.path / login.lock)
        self._mirror: Path | None = None

    @property
    def is_needed(self) -> bool:
        """Not where the login is in a keychain, or there is none."""
        return self._persons.is_file()

    def prepare(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.reconcile()

    def reconcile(self) -> None:
        """A renewal by a job goes to the person. Otherwise theirs counts, also if they have logged out."""
        if not self.path.exists():
            return
        with locks.held(self._top / "writing.lock", patience=10):
            persons = files.head(self._persons, _LARGEST)
            jobs = _read_plain(self._jobs)
            was_renewed = _digest(jobs) != files.read(self._agreed)
            if jobs != persons and was_renewed and self._persons.exists() and may_replace(jobs, persons):
                files.replace(self._persons.resolve(), jobs, mode=0o600)
            elif jobs != persons:
                self._give_to_jobs(persons)
                jobs = persons
            if _digest(jobs) != files.read(self._agreed):
                files.replace(self._agreed, _digest(jobs))

    def watch(self, stop: threading.Event) -> None:
        """One job at a time does this for all, on the whole machine."""
        while not stop.is_set():
            with locks.held(self._top / "watching.lock") as is_mine:
                if is_mine:
                    self._keep_in_step(stop)
            stop.wait(_LOOK_EVERY)

    def _keep_in_step(self, stop: threading.Event) -> None:
        seen = None
        try:
            while not stop.wait(_LOOK_EVERY):
                held = self._held_lock()  # first, so that no lock goes before the login that it guarded has come
                stamps = (files.stamp(self._persons), files.stamp(self._jobs))
                if stamps != seen:
                    self.reconcile()
                    seen = stamps
                self._mirror_lock(held)
        finally:
            self._mirror_lock(None)

    def _held_lock(self) -> Path | None:
        for lock in self._locks:
            with suppress(OSError):
                if lock != self._mirror and time.time() - lock.lstat().st_mtime < _STALE_LOCK:
                    return lock
        return None

    def _mirror_lock(self, held: Path | None) -> None:
        """While one side renews, the other finds its own lock taken."""
        with suppress(OSError):
            if self._mirror and not held:
                mirror, self._mirror = self._mirror, None
                mirror.rmdir()
            elif self._mirror:
                os.utime(self._mirror, follow_symlinks=False)
            elif held:
                other = next(lock for lock in self._locks if lock != held)
                other.mkdir()
                self._mirror = other

    def _give_to_jobs(self, login: bytes) -> None:
        """It is written out of their reach, since they could lay a link in its way."""
        draft = self._top / "draft"
        files.replace(draft, login, mode=0o600)
        if self._jobs.is_dir() and not self._jobs.is_symlink():
            files.remove(self._jobs)
        draft.replace(self._jobs)


@contextmanager
def kept_alive(names: Sequence[str], copies: Path, shared: LoginFolder | None) -> Iterator[None]:
    """Each renewal reaches the person as it happens, and so survives a kill. `copies` is the job's folder for `names`."""
    stop = threading.Event()
    present = list(filter(places.exists, names))

    def watch_links() -> None:
        while not stop.wait(_LOOK_EVERY):
            _keep_renewed(present, copies)

    with ExitStack() as stack:
        stack.callback(_keep_renewed, present, copies)
        watchers = [threading.Thread(target=watch_links, daemon=True)] if present else []
        if shared:
            shared.prepare()
            stack.callback(shared.reconcile)
            watchers.append(threading.Thread(target=shared.watch, args=[stop], daemon=True))
        for watcher in watchers:
            watcher.start()
            stack.callback(watcher.join)
        stack.callback(stop.set)
        yield


def _keep_renewed(names: Sequence[str], copies: Path) -> None:
    """A program may put a new file in the place of its link to the person's."""
    for name in names:
        with suppress(OSError):
            renewed = _read_plain(copies / name)
            persons = Path(places.real(name)).resolve()
            is_later = bool(renewed) and (copies / name).stat().st_mtime >= persons.stat().st_mtime
            if is_later and renewed != persons.read_bytes() and may_replace(renewed, persons.read_bytes()):
                files.replace(persons, renewed, mode=0o600)


def may_replace(new: bytes, old: bytes) -> bool:
    """Not if it is blank, or older."""
    before = dict(fields(old))
    after = dict(fields(new))
    if not new.strip() or any(is_token(key, value) and not after.get(key) for key, value in before.items()):
        return False
    return not any(_TIME.search(key[-1]) and _is_before(after.get(key), value) for key, value in before.items())


def fields(login: bytes) -> Iterator[tuple[tuple[str, ...], object]]:
    """Each value of a JSON file, by the keys that lead to it."""
    with suppress(ValueError, RecursionError):
        yield from _leaves(json.loads(login), ())


def is_token(key: tuple[str, ...], value: object) -> bool:
    return isinstance(value, str) and bool(value) and bool(_TOKEN.search(key[-1]))


def _leaves(value: object, above: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], object]]:
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield (*above, key), inner
        yield from _leaves(inner, (*above, key))


def _is_before(one: object, other: object) -> bool:
    if isinstance(one, int | float) and isinstance(other, int | float):
        return one < other
    return isinstance(one, str) and isinstance(other, str) and one < other


def _read_plain(path: Path) -> bytes:
    """Nothing for a link, which a job could point at any file."""
    return files.head(path, _LARGEST) if path.is_file() and path.resolve() == path else b""


def _digest(login: bytes) -> bytes:
    return hashlib.sha256(login).hexdigest().encode()
