"""Running `ua` in a fork of a process that has imported it, since imports are most of a short command's time."""

import itertools
import multiprocessing
import os
import secrets
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from subprocess import DEVNULL, PIPE, STDOUT, CompletedProcess, TimeoutExpired

from runner.core.process import marks

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["tests.preloaded"])


class Forked:
    """What the tests use of `Popen`. The process is in a session of its own, and its pipe gives text."""

    def __init__(self, argv, cwd, env, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT):
        self.args = argv
        self.stdout = None
        if stdout == PIPE:
            reading, writing = os.pipe()
            self.stdout = os.fdopen(reading)
            output = Connection(writing)
        else:
            output = _sendable(stdout)
        streams = [_sendable(stdin), output, output if stderr == STDOUT else _sendable(stderr)]
        self._process = CONTEXT.Process(target=_become_ua, args=(argv, cwd, env, streams))
        self._process.start()
        self.pid = self._process.pid
        for stream in streams:
            stream.close()

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise TimeoutExpired(self.args, timeout)
        return self.returncode

    def communicate(self, timeout=None):
        output = None
        if self.stdout:
            output = ThreadPoolExecutor(1).submit(self.stdout.read).result(timeout)
        self.wait(timeout)
        return output, None

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run(argv, cwd, env, input, timeout):
    with ExitStack() as stack:
        stdin, stdout, stderr = (stack.enter_context(tempfile.TemporaryFile("a+", dir="/tmp")) for _ in range(3))
        stdin.write(input)
        stdin.seek(0)
        process = Forked(argv, cwd, env, stdin, stdout, stderr)
        stack.callback(process.kill)
        with suppress(TimeoutExpired):
            process.wait(timeout)
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode is None:
            raise TimeoutError(f"{argv} did not end: {stderr.read()}")
        return CompletedProcess(argv, process.returncode, stdout.read(), stderr.read())


def _sendable(file):
    """A connection is the one kind of descriptor that multiprocessing hands to a new process."""
    if file == DEVNULL:
        return Connection(os.open(os.devnull, os.O_RDONLY))
    return Connection(os.dup(file.fileno()))


def _draw_own_marks():
    """They are drawn on import, and one ua would end the children of another that has the same."""
    marks._own_tag = secrets.token_hex(8)
    marks._serials = itertools.count(secrets.randbits(marks._SERIAL_BITS))


def _become_ua(argv, cwd, env, streams):
    from runner.cli.main import main

    _draw_own_marks()
    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    tempfile.tempdir = None
    for descriptor, stream in enumerate(streams):
        os.dup2(stream.fileno(), descriptor)
    for stream in streams:
        stream.close()
    sys.stdin = os.fdopen(0)
    sys.stdout = os.fdopen(1, "w")
    sys.stderr = os.fdopen(2, "w", buffering=1)
    sys.argv = argv
    os.fsync = lambda descriptor: None  # the tests of syncing start a real process
    main()
