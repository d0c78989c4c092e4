"""A network of a job's own, under bubblewrap. It has a loopback, and ua listens on that from outside.

Every step of a job enters the same one, so the gate finds what `setup` has started. Making one starts a Python, so it
is lent to one job after another.
"""

import os
import shutil
import socket
import subprocess
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from runner.core.errors import SetupError
from runner.core.formats.text import one_line
from runner.core.process import marks
from runner.workspace.sandbox import namespace_exec
from runner.workspace.sandbox.gateway import Doors
from runner.workspace.sandbox.policy import Network

_MOST_DESCRIPTORS = 250  # that the kernel passes in one message
_idle: dict[frozenset[int], list[Network]] = defaultdict(list)  # by the ports that it relays


def program(name: str) -> str:
    found = shutil.which(name)
    if not found:
        raise SetupError(f"{name} is not installed")
    return found


@contextmanager
def lent(ports: Collection[int]) -> Iterator[Network]:
    idle = _idle[frozenset(ports)]
    network = None
    with suppress(IndexError):
        network = idle.pop()
    network = network or _new(sorted(ports))
    try:
        yield network
    finally:
        idle.append(network)


def _new(ports: list[int]) -> Network:
    """Bubblewrap makes it, since on some machines no other program may."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        options = ["--unshare-net", "--cap-add", "CAP_NET_BIND_SERVICE", "--dev-bind", "/", "/"]
        helper = [sys.executable, "-I", "-S", namespace_exec.__file__, str(theirs.fileno()), "0", *map(str, ports)]
        argv = [program("bwrap"), *options, "--", *helper]
        with marks.starting():
            process = subprocess.Popen(argv, pass_fds=[theirs.fileno()], stderr=subprocess.PIPE, start_new_session=True)
        errors = process.communicate()[1].decode(errors="replace")
        if process.returncode:
            raise SetupError(one_line(errors)[-400:] or f"bwrap exited {process.returncode}")
        _, (network, owner, *listening), _, _ = socket.recv_fds(ours, 1, _MOST_DESCRIPTORS)
    proxy, *relays = (socket.socket(fileno=descriptor) for descriptor in listening)
    return Network(Doors(proxy, {relay: relay.getsockname()[1] for relay in relays}), _entering(network, owner))


def _entering(network: int, owner: int) -> list[str]:
    """The namespaces are named by ua's own descriptors, so that no job inherits one."""
    words = [program("nsenter"), f"--net=/proc/{os.getpid()}/fd/{network}"]
    if os.fstat(owner).st_ino != Path("/proc/self/ns/user").stat().st_ino:
        words += [f"--user=/proc/{os.getpid()}/fd/{owner}", "--preserve-credentials"]
    return words
