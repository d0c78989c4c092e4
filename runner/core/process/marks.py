"""Marks, by which a child is found after it has left its group, its session and its parent.

One mark is an environment variable. A program loses that under `env -i`, and a server when it rewrites its
title. So on Linux there is a second: the limit on file locks, which every process inherits and the kernel has
ignored since 2.4. Both outlast the ua that made them.
"""

import itertools
import os
import resource
import secrets
import signal
import sys
import threading
import time
import zlib
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import psutil

GRACE = 3.0  # seconds between asking a process to end and killing it

_RLIMIT_LOCKS = 10
_SERIAL_BITS = 30
_serials = itertools.count(secrets.randbits(_SERIAL_BITS))
_own_tag = secrets.token_hex(8)
_starting = threading.Lock()


def own_tag() -> str:
    """Of this ua."""
    return _own_tag


def variable(tag: str) -> dict[str, str]:
    return {f"UA_TAG_{tag}": "1"}


@dataclass(frozen=True)
class Mark:
    """Of one command and all that it starts. `owner` is the tag by which a later ua ends what was left."""

    owner: str
    serial: int = field(default_factory=lambda: next(_serials) % 2**_SERIAL_BITS)

    @property
    def tag(self) -> str:
        return f"{own_tag()}_{self.serial}"

    @property
    def number(self) -> int:
        return _owner_number(self.owner) << _SERIAL_BITS | self.serial

    @property
    def variables(self) -> dict[str, str]:
        return variable(own_tag()) | variable(self.owner) | variable(self.tag)


def _owner_number(tag: str) -> int:
    return zlib.crc32(tag.encode())


@contextmanager
def starting(mark: Mark | None = None) -> Iterator[None]:
    """Every child is started inside this. A limit belongs to all threads, so they take turns."""
    with _starting:
        if sys.platform != "linux" or mark is None:
            yield
            return
        soft, hard = resource.getrlimit(_RLIMIT_LOCKS)
        if hard == resource.RLIM_INFINITY:
            resource.setrlimit(_RLIMIT_LOCKS, (mark.number, hard))
        try:
            yield
        finally:
            resource.setrlimit(_RLIMIT_LOCKS, (soft, hard))


def _number_of(pid: int) -> int:
    if sys.platform == "linux":
        with suppress(OSError):
            return resource.prlimit(pid, _RLIMIT_LOCKS)[0]
    return resource.RLIM_INFINITY


def started_by(mark: Mark, session: int | None, older: set[int]) -> set[psutil.Process]:
    """What is left of a command. Reading a process's environment is slow, so the `older` ones are spared that."""

    def is_marked(process: psutil.Process) -> bool:
        if _number_of(process.pid) == mark.number or os.getsid(process.pid) == session:
            return True
        return variable(mark.tag).keys() <= process.environ().keys()

    newer = set(psutil.pids()) - older
    return _with_children((pid for pid in newer if not _is_of_sibling(pid, mark)), is_marked)


def _is_of_sibling(pid: int, mark: Mark) -> bool:
    """Is it of another command with the same owner, such as another element of a loop? That is quick to tell."""
    number = _number_of(pid)
    return number != mark.number and number >> _SERIAL_BITS == _owner_number(mark.owner)


def end_owned(tag: str, spared_sessions: Container[int] = ()) -> int:
    """End whatever an earlier ua left running under `tag`. Returns how many processes that was."""

    def is_marked(process: psutil.Process) -> bool:
        if session_of(process) in spared_sessions:
            return False
        if _number_of(process.pid) >> _SERIAL_BITS == _owner_number(tag):
            return True
        return variable(tag).keys() <= process.environ().keys()

    return end(lambda: _with_children(psutil.pids(), is_marked))


def _with_children(pids: Iterable[int], is_marked: Callable[[psutil.Process], bool]) -> set[psutil.Process]:
    found: set[psutil.Process] = set()
    for pid in set(pids) - {os.getpid()}:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if is_running(process) and is_marked(process):
                found |= {process, *process.children(recursive=True)}
    return {process for process in found if process.pid != os.getpid() and is_running(process)}


def end(find: Callable[[], set[psutil.Process]]) -> int:
    """Terminate, wait, then kill; and look again, since a dying process can still start another."""
    ended: set[psutil.Process] = set()
    for how in (signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):
        processes = find() | set(filter(is_running, ended))
        if not processes:
            break
        for process in processes:
            with suppress(psutil.Error):
                process.send_signal(how)
                process.resume()  # a frozen process cannot act on SIGTERM
        deadline = time.monotonic() + GRACE
        while any(map(is_running, processes)) and time.monotonic() < deadline:
            time.sleep(0.001)
        ended |= processes
    return len(ended)


def is_running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def session_of(process: psutil.Process) -> int:
    """0 if it has ended."""
    with suppress(OSError):
        return os.getsid(process.pid)
    return 0
