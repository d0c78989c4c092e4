"""A program of its own: `namespace_exec.py FD PORT…` runs in a new network namespace, and listens there on each port.

It hands the namespace and its sockets back over FD, and ends. Port 0 is any that is free.
"""

import fcntl
import os
import socket
import sys
from contextlib import suppress

_GET_OWNER = 0xB701  # NS_GET_USERNS


def _listeners(port: int) -> list[socket.socket]:
    listeners = [socket.create_server(("127.0.0.1", port), backlog=256)]
    if port:
        with suppress(OSError):  # a client may try ::1 alone for `localhost`, where the machine has IPv6
            listeners.append(socket.create_server(("::1", port), family=socket.AF_INET6))
    return listeners


if __name__ == "__main__":
    network = os.open("/proc/self/ns/net", os.O_RDONLY)
    sockets = [listener for port in sys.argv[2:] for listener in _listeners(int(port))]
    descriptors = [network, fcntl.ioctl(network, _GET_OWNER), *(listener.fileno() for listener in sockets)]
    socket.send_fds(socket.socket(fileno=int(sys.argv[1])), [b"."], descriptors)
