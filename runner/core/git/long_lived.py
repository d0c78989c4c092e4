"""A git that answers request after request, which spares a process for each."""

import os
import select
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from runner.core.git.command import Git, failure

RETIRED_AFTER = 20_000  # answers; git remembers every object that it meets, and a server runs for months
_CHUNK = 2**16
_STDERR_KEPT = 2**14  # bytes, from the end


class Conversation:
    """The pipes of one git. Its stderr is read whenever ua waits for it, since git blocks once that pipe is full."""

    def __init__(self, git: Git, args: tuple[str, ...]) -> None:
        self._git = git
        self._command = args[0]
        lifetime = ExitStack()
        weakref.finalize(self, lifetime.close)
        process = lifetime.enter_context(git.running(*args))
        assert process.stdin
        assert process.stdout
        assert process.stderr
        self._stdin = process.stdin
        self._output = bytearray()
        self._complaints = b""
        self._stdout = process.stdout.fileno()
        self._open = {self._stdout, process.stderr.fileno()}
        self._poll = select.poll()
        for pipe in self._open:
            self._poll.register(pipe, select.POLLIN)

    @property
    def stderr(self) -> str:
        """What git has said since the last request."""
        return self._git.explained(self._complaints)

    def send(self, request: bytes) -> None:
        self._complaints = b""
        with suppress(BrokenPipeError):  # reading the answer will tell why
            self._stdin.write(request + b"\n")
            self._stdin.flush()

    def line(self) -> str:
        while b"\n" not in self._output:
            self._await_output()
        return os.fsdecode(self.take(self._output.index(b"\n")))

    def take(self, size: int) -> bytes:
        """So many bytes. The newline that follows them is dropped."""
        while len(self._output) <= size:
            self._await_output()
        data = bytes(memoryview(self._output)[:size])
        del self._output[: size + 1]
        return data

    def _await_output(self) -> None:
        if self._stdout in self._open:
            self._read_pipes(patience=None)
            return
        for _ in range(100):  # a hook's child may outlive git, and keep writing
            if not self._open or not self._read_pipes(patience=100):
                break
        raise failure(self._command, self.stderr)

    def _read_pipes(self, patience: int | None) -> bool:
        """False if nothing came in so many milliseconds."""
        ready = self._poll.poll(patience)
        for pipe, _ in ready:
            chunk = os.read(pipe, _CHUNK)
            if not chunk:
                self._open.remove(pipe)
                self._poll.unregister(pipe)
            elif pipe == self._stdout:
                self._output += chunk
            else:
                self._complaints = (self._complaints + chunk)[-_STDERR_KEPT:]
        return bool(ready)


class LongLivedGit:
    def __init__(self, git: Git, *args: str) -> None:
        self._git = git
        self._args = args
        self._idle: Conversation | None = None
        self._turn = threading.Lock()
        self._asked = 0

    def restart(self) -> None:
        with self._turn:
            self._idle = None

    @contextmanager
    def say(self, request: bytes) -> Iterator[Conversation]:
        """The caller reads the whole answer, or raises."""
        with self._turn:
            conversation = self._idle or Conversation(self._git, self._args)
            self._idle = None
            conversation.send(request)
            yield conversation
            self._asked += 1
            retired = self._asked % RETIRED_AFTER == 0
            if not retired:
                self._idle = conversation  # only a git whose answer was read to the end is asked again
