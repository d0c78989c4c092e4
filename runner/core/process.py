"""The one way to run a child process: on ua's clock, and leaving nothing behind."""

import errno
import os
import secrets
import selectors
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import psutil

from runner.core.clock import span

# Every child carries a mark in its environment. A child can leave its group, its session and its parent,
# but the mark goes with it, so it is found even after the ua that started it was killed.
TAG = secrets.token_hex(8)
UA = (sys.executable, "-P", "-m", "runner")  # this very ua, whatever is on PATH or in the working folder
GRACE = 3.0  # seconds between asking a process to end and killing it
NOT_RUNNABLE = (126, 127)  # the shell's exit codes for a program that it may not run, or cannot find
_POLL = 0.02

Sink = Callable[[bytes], object]


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    cwd: Path
    timeout: float
    env: Mapping[str, str] = field(default_factory=dict)
    stdin: Path | bytes | None = None


@dataclass(frozen=True)
class Exit:
    code: int
    seconds: float
    timed_out: bool = False
    stopped: bool = False

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.timed_out and not self.stopped

    def __str__(self) -> str:
        if self.timed_out:
            return f"timed out after {span(self.seconds)}"
        if self.stopped:
            return "was stopped"
        return f"exited {self.code}" if self.code >= 0 else f"was ended by signal {-self.code}"


def shell(line: str) -> list[str]:
    return ["/bin/sh", "-c", line]


def mark(tag: str) -> dict[str, str]:
    return {f"UA_TAG_{tag}": "1"}


def run(command: Command, out: Sink, err: Sink, stop: Sequence[threading.Event] = ()) -> Exit:
    """Run `command` until it exits, its time is up or a `stop` event is set; then end all that it started."""
    tag, started, older = secrets.token_hex(8), time.monotonic(), set(psutil.pids())
    with ExitStack() as stack:
        try:
            child = subprocess.Popen(
                command.argv,
                cwd=command.cwd,
                env={**os.environ, "PWD": str(command.cwd), **command.env, **mark(TAG), **mark(tag)},
                stdin=stack.enter_context(_opened(command.stdin)) if command.stdin else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
            err(f"{error.filename}: {error.strerror}\n".encode(errors="replace"))
            return Exit(126 if isinstance(error, PermissionError) else 127, 0)
        except OSError as error:
            if error.errno not in (errno.E2BIG, errno.ENOEXEC):
                raise
            err(f"{command.argv[0]}: {error.strerror}\n".encode(errors="replace"))
            return Exit(126, 0)
        stack.enter_context(child)
        pipes = stack.enter_context(selectors.DefaultSelector())
        for pipe, sink in ((child.stdout, out), (child.stderr, err)):
            assert pipe
            pipes.register(pipe, selectors.EVENT_READ, sink)
        timed_out = stopped = False
        try:
            while not (timed_out or stopped or _has_exited(child, pipes)):
                timed_out = time.monotonic() - started > command.timeout
                stopped = any(event.is_set() for event in stop)
        finally:
            elapsed = time.monotonic() - started
            # Reading every process's environment is slow, so look only at those that are new.
            _end(lambda: _marked(tag, set(psutil.pids()) - older, session=child.pid), child)
        drained_by = time.monotonic() + GRACE
        while _pump(pipes, 0) and time.monotonic() < drained_by:
            pass
        return Exit(child.wait(), elapsed, timed_out, stopped)


def detach(argv: Sequence[str], cwd: Path) -> "subprocess.Popen[bytes]":
    """For another ua, which minds its own children. It shares this one's output, and outlives its death."""
    return subprocess.Popen(argv, cwd=cwd, stdin=subprocess.DEVNULL, start_new_session=True)


def _opened(stdin: Path | bytes) -> IO[bytes]:
    if isinstance(stdin, Path):
        return stdin.open("rb")
    file = tempfile.TemporaryFile()  # noqa: SIM115 (it has no name, so a secret in it is gone with the process)
    file.write(stdin)
    file.seek(0)
    return file


def _has_exited(child: "subprocess.Popen[bytes]", pipes: selectors.BaseSelector) -> bool:
    if pipes.get_map():
        _pump(pipes, _POLL)
    else:
        with suppress(subprocess.TimeoutExpired):
            child.wait(_POLL)
    return child.poll() is not None


def _pump(pipes: selectors.BaseSelector, wait: float) -> bool:
    ready = pipes.select(wait)
    for key, _ in ready:
        if data := os.read(key.fd, 2**16):
            key.data(data)
        else:
            pipes.unregister(key.fileobj)
    return bool(ready)


def end_marked(tag: str) -> int:
    """End whatever an earlier ua left running under `tag`. Returns how many processes that was."""
    return _end(lambda: _marked(tag, psutil.pids()))


def _marked(tag: str, pids: Iterable[int], session: int | None = None) -> set[psutil.Process]:
    found: set[psutil.Process] = set()
    for pid in pids:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if os.getsid(pid) == session or mark(tag).keys() <= process.environ().keys():
                found |= {process, *process.children(recursive=True)}
    return {process for process in found if process.pid != os.getpid() and is_running(process)}


def _end(find: Callable[[], set[psutil.Process]], child: "subprocess.Popen[bytes] | None" = None) -> int:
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
            time.sleep(0.005)
        ended |= processes
    if child:
        child.kill()
    return len(ended)


def is_running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
