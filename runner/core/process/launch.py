"""The one way to run a child process: on ua's clock, in a sandbox if it has one, and leaving nothing behind."""

import errno
import os
import selectors
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Protocol

import psutil

from runner.core.formats.clock import span
from runner.core.formats.text import listing
from runner.core.process import marks
from runner.core.process.pulse import PULSE

UA = (sys.executable, "-P", "-m", "runner")  # this very ua, whatever is on PATH or in the working folder
NOT_RUNNABLE = (126, 127)  # the shell's exit codes for a program that it may not run, or cannot find
_POLL = 0.02
_TIME_TO_LEAVE = 0.5  # seconds
_FIRST_LOOK_AT_CPU = 0.3  # seconds

Sink = Callable[[bytes], object]


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    descriptors: Sequence[int] = ()  # that the child must inherit


class Wrapper(Protocol):
    def wrap(self, argv: Sequence[str]) -> AbstractContextManager[Launch]: ...


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    cwd: Path
    timeout: float
    env: Mapping[str, str] = field(default_factory=dict)  # added to `inherited`
    stdin: Path | bytes | None = None
    inherited: Mapping[str, str] | None = None  # None is ua's own environment
    sandbox: Wrapper | None = None
    owner: str = field(default_factory=marks.own_tag)  # the tag by which a later ua ends it, if this one is killed
    on_cpu: Callable[[float], None] | None = None  # hears now and then how many cores it has kept busy so far
    spares_sessions: bool = False  # if it passes, what it has put in a session of its own lives on


@dataclass(frozen=True)
class Leftovers:
    """What still ran when a command had passed."""

    ended: str = ""  # the programs' names
    spared: Mapping[int, str] = field(default_factory=dict)  # the same, by their sessions


@dataclass(frozen=True)
class Exit:
    code: int
    seconds: float
    timed_out: bool = False
    stopped: bool = False
    left_behind: Leftovers = field(default_factory=Leftovers)

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.timed_out and not self.stopped

    def __str__(self) -> str:
        if self.timed_out:
            return f"timed out after {span(self.seconds)}"
        if self.stopped:
            return "was stopped"
        if self.code < 0:
            return f"was ended by signal {-self.code}"
        return f"exited {self.code}"


class _CannotStart(Exception):
    def __init__(self, message: str, code: int) -> None:
        self.message = message
        self.code = code


class _Child:
    """A command that was started, with all that it starts in turn."""

    def __init__(self, command: Command, out: Sink, err: Sink) -> None:
        self._mark = marks.Mark(command.owner)
        self._older = set(psutil.pids())
        self.process = _start(command, self._mark)
        self._session: int | None = self.process.pid
        self._known: set[psutil.Process] = set()
        self._pipes = selectors.DefaultSelector()
        for pipe, sink in ((self.process.stdout, out), (self.process.stderr, err)):
            assert pipe
            self._pipes.register(pipe, selectors.EVENT_READ, sink)

    def has_exited(self) -> bool:
        """Waits a moment for it, and passes on its output meanwhile."""
        if self._pipes.get_map():
            self._pump(_POLL)
        else:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(_POLL)
        return self.process.poll() is not None

    def cpu_seconds(self) -> float:
        """Asked of the living, since a sandbox hands on no account of its own children."""
        seconds = 0.0
        with suppress(psutil.Error):
            root = psutil.Process(self.process.pid)
            for process in (root, *root.children(recursive=True)):
                with suppress(psutil.Error):
                    times = process.cpu_times()
                    seconds += times.user + times.system + times.children_user + times.children_system
        return seconds

    def drain(self) -> None:
        deadline = time.monotonic() + marks.GRACE
        while self._pump(0) and time.monotonic() < deadline:
            pass

    def let_live(self) -> None:
        self._known = self.survivors()
        self._session = None  # once it is empty, its number may go to a stranger
        # A daemon would block on a pipe that nobody reads, and die on one that is closed.
        for key in list(self._pipes.get_map().values()):
            threading.Thread(target=_discard, args=[os.dup(key.fd)], daemon=True).start()

    def survivors(self) -> set[psutil.Process]:
        return marks.started_by(self._mark, self._session, self._older) | set(filter(marks.is_running, self._known))

    def end(self) -> None:
        marks.end(self.survivors)
        self.process.kill()

    def end_all_but_sessions(self) -> Leftovers:
        """`setsid server &` needs a moment to leave this session."""
        survivors = self.survivors()
        if not survivors:
            return Leftovers()
        deadline = time.monotonic() + _TIME_TO_LEAVE
        while self._session in _sessions(survivors) and time.monotonic() < deadline:
            self._pump(_POLL)
            survivors = self.survivors()
        spared = _sessions(survivors)
        ended = spared.pop(self.process.pid, "")
        marks.end(lambda: {one for one in self.survivors() if marks.session_of(one) == self._session})
        self.drain()
        for key in list(self._pipes.get_map().values()) if spared else ():
            _discard_for_good(key.fd)
            self._pipes.unregister(key.fileobj)
        return Leftovers(ended, spared)

    def close(self) -> None:
        with self.process:
            self._pipes.close()

    def _pump(self, wait: float) -> bool:
        ready = self._pipes.select(wait)
        for key, _ in ready:
            if data := os.read(key.fd, 2**16):
                key.data(data)
            else:
                self._pipes.unregister(key.fileobj)
        return bool(ready)


class Daemons:
    """What the commands of one job left running, such as a database that `setup` started for the gate."""

    def __init__(self) -> None:
        self._children: list[_Child] = []

    def adopt(self, child: _Child) -> None:
        child.let_live()
        self._children.append(child)

    @property
    def any_running(self) -> bool:
        for child in self._children:
            for process in child.survivors():
                with suppress(psutil.Error):
                    if process.name() != "bwrap":  # which takes a moment longer to end than its command
                        return True
        return False

    def close(self) -> None:
        while self._children:
            self._children.pop().end()


def shell(line: str) -> list[str]:
    return ["/bin/sh", "-c", line]


def run(
    command: Command, out: Sink, err: Sink, stop: Sequence[threading.Event] = (), daemons: Daemons | None = None
) -> Exit:
    """Run `command` until it exits, its time is up or a `stop` event is set.

    Then end all that it started; or, if it passed, hand that to `daemons`.
    """
    started = time.monotonic()
    try:
        child = _Child(command, out, err)
    except _CannotStart as error:
        err(f"{error.message}\n".encode(errors="replace"))
        return Exit(error.code, 0)
    with ExitStack() as stack:
        stack.callback(child.close)
        timed_out = stopped = False
        next_look = _FIRST_LOOK_AT_CPU
        try:
            while not (timed_out or stopped or child.has_exited()):
                PULSE.note()
                elapsed = time.monotonic() - started
                timed_out = elapsed > command.timeout
                stopped = any(event.is_set() for event in stop)
                if command.on_cpu and elapsed > next_look:
                    command.on_cpu(child.cpu_seconds() / elapsed)
                    next_look *= 2
        except BaseException:
            child.end()
            raise
        elapsed = time.monotonic() - started
        left_behind = Leftovers()
        if daemons and child.process.returncode == 0:
            stack.callback(daemons.adopt, child)
        elif command.spares_sessions and child.process.returncode == 0:
            left_behind = child.end_all_but_sessions()
        else:
            child.end()
        child.drain()
        return Exit(child.process.wait(), elapsed, timed_out, stopped, left_behind)


def detach(argv: Sequence[str], cwd: Path) -> "subprocess.Popen[bytes]":
    """For another ua, which minds its own children. It shares this one's output, and outlives its death."""
    with marks.starting():
        return subprocess.Popen(argv, cwd=cwd, stdin=subprocess.DEVNULL, start_new_session=True)


def _start(command: Command, mark: marks.Mark) -> "subprocess.Popen[bytes]":
    inherited = os.environ if command.inherited is None else command.inherited
    env = {**inherited, "PWD": str(command.cwd), **command.env, **mark.variables}
    with ExitStack() as stack:
        launch = Launch(command.argv)
        if command.sandbox:
            launch = stack.enter_context(command.sandbox.wrap(command.argv))
        stdin = stack.enter_context(_opened(command.stdin))
        try:
            with marks.starting(mark):
                return subprocess.Popen(
                    launch.argv,
                    cwd=command.cwd,
                    env=env,
                    stdin=stdin,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    pass_fds=launch.descriptors,
                    start_new_session=True,
                )
        except (FileNotFoundError, NotADirectoryError) as error:
            raise _CannotStart(f"{error.filename}: {error.strerror}", 127) from None
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.EPERM, errno.E2BIG, errno.ENOEXEC):
                raise
            raise _CannotStart(f"{error.filename or command.argv[0]}: {error.strerror}", 126) from None


def _opened(stdin: Path | bytes | None) -> IO[bytes]:
    if not stdin:
        return Path(os.devnull).open("rb")
    if isinstance(stdin, Path):
        return stdin.open("rb")
    file = tempfile.TemporaryFile()  # noqa: SIM115 (it has no name, so a secret in it is gone with the process)
    file.write(stdin)
    file.seek(0)
    return file


def _discard(descriptor: int) -> None:
    with os.fdopen(descriptor, "rb", buffering=0) as pipe:
        while pipe.read(2**16):
            pass


def _discard_for_good(descriptor: int) -> None:
    """A daemon would die of writing to a pipe once ua has gone. This reader lasts as long as it does."""
    with marks.starting():
        subprocess.run(
            shell("exec 3<&0; cat <&3 >/dev/null 2>&1 &"),
            stdin=descriptor,
            cwd="/",
            start_new_session=True,
            check=False,
        )


def _sessions(processes: Iterable[psutil.Process]) -> dict[int, str]:
    """The names of the programs in each."""
    names: dict[int, set[str]] = defaultdict(set)
    for process in processes:
        with suppress(psutil.Error):
            names[marks.session_of(process)].add(process.name())
    return {session: listing(sorted(found)) for session, found in names.items() if session and found}
