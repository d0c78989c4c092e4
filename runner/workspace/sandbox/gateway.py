"""A job's only way out: an HTTP proxy for the listed hosts, and a relay for the listed ports of this machine."""

import re
import selectors
import socket
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from runner.workspace.sandbox import dial
from runner.workspace.sandbox.hosts import LOCALHOST, Hosts, entry_for

_CHUNK = 2**18
_LONGEST_HEAD = 2**16
_MOST_CONNECTIONS = 256
_MOST_NOTED = 50
_END_OF_HEAD = b"\r\n\r\n"
_HOST = re.compile(r"[\w.:-]{1,253}", re.ASCII)
_ABOUT_THIS_HOP = (b"proxy-", b"connection:")


@dataclass(frozen=True)
class Doors:
    """The sockets on which a job's connections arrive."""

    proxy: socket.socket
    relays: Mapping[socket.socket, int]  # each with its port


@dataclass(frozen=True)
class _Request:
    host: str
    port: int
    line: bytes  # the first, as it came
    line_for_host: bytes  # empty for a tunnel
    headers: Sequence[bytes]
    rest: bytes  # that was read with the head

    def head(self, line: bytes, more: Sequence[bytes] = ()) -> bytes:
        """A connection that stayed open would carry the next request to this host, whichever it was meant for."""
        closing = [b"Connection: close"] if self.line_for_host else []
        return b"\r\n".join([line, *self.headers, *more, *closing]) + _END_OF_HEAD


class Gateway:
    def __init__(self, doors: Doors) -> None:
        self.allowed = Hosts()  # for the step that is running
        self.refused: list[str] = []  # each as an entry for `sandbox.network`
        self.reached: list[str] = []
        self.port: int = doors.proxy.getsockname()[1]
        self._doors = doors
        self._open: set[socket.socket] = set()
        self._waking, self._woken = socket.socketpair()
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._waking.close()
        self._thread.join()
        self._woken.close()
        for connection in list(self._open):
            _hang_up(connection)

    def _accept(self) -> None:
        with selectors.DefaultSelector() as selector:
            for listener in (self._woken, self._doors.proxy, *self._doors.relays):
                selector.register(listener, selectors.EVENT_READ, listener)
            while True:
                for key, _ in selector.select():
                    if key.data is self._woken:
                        return
                    with suppress(OSError):
                        self._take(key.data.accept()[0], self._doors.relays.get(key.data))

    def _take(self, client: socket.socket, port: int | None) -> None:
        if len(self._open) > 2 * _MOST_CONNECTIONS:  # ua needs its own descriptors
            client.close()
        else:
            threading.Thread(target=self._serve, args=[client, port], daemon=True).start()

    def _serve(self, client: socket.socket, port: int | None) -> None:
        with suppress(OSError, ValueError), self._holding(client):
            if port:
                self._relay(client, port)
            else:
                self._proxy(client, _read_request(client))

    def _relay(self, client: socket.socket, port: int) -> None:
        if self._permits(LOCALHOST, port):
            with self._holding(dial.directly(LOCALHOST, port)) as server:
                _join(client, server)

    def _proxy(self, client: socket.socket, request: _Request) -> None:
        entry = entry_for(request.host, request.port)
        if not self._permits(request.host, request.port):
            client.sendall(_answer(403, f"ua's sandbox refused {entry}; a person can list it under sandbox.network"))
            return
        try:
            server = _connect(client, request)
        except dial.LeadsHere:
            _note(self.refused, entry_for(LOCALHOST, request.port))
            client.sendall(_answer(403, f"ua's sandbox refused {entry}, since that name leads to this machine"))
            return
        except OSError as error:
            client.sendall(_answer(502, f"{entry} cannot be reached: {error}"))
            return
        with self._holding(server):
            server.sendall(request.rest)
            _join(client, server)

    def _permits(self, host: str, port: int) -> bool:
        is_allowed = self.allowed.allows(host, port)
        _note(self.reached if is_allowed else self.refused, entry_for(host, port))
        return is_allowed

    @contextmanager
    def _holding(self, connection: socket.socket) -> Iterator[socket.socket]:
        self._open.add(connection)
        try:
            with connection:
                connection.settimeout(None)
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                yield connection
        finally:
            self._open.discard(connection)


def _note(entries: list[str], entry: str) -> None:
    if entry not in entries and len(entries) < _MOST_NOTED:
        entries.append(entry)


def _read_request(client: socket.socket) -> _Request:
    data = b""
    while _END_OF_HEAD not in data:
        more = client.recv(_LONGEST_HEAD)
        data += more
        if not more or len(data) > 2 * _LONGEST_HEAD:
            raise ValueError("no request")
    head, _, rest = data.partition(_END_OF_HEAD)
    line, *headers = head.split(b"\r\n")
    method, target, version = line.decode("latin-1").split()
    is_tunnel = method == "CONNECT"
    url = urlsplit(f"//{target}" if is_tunnel else target)
    if not _HOST.fullmatch(url.hostname or "") or "@" in url.netloc or url.scheme not in ("", "http"):
        raise ValueError("no host")
    path = target.partition(url.netloc)[2] or "/"
    line_for_host = b"" if is_tunnel else f"{method} {path} {version}".encode("latin-1")
    kept = [header for header in headers if not header.lower().startswith(_ABOUT_THIS_HOP)]
    return _Request(str(url.hostname), url.port or 80, line, line_for_host, kept, rest)


def _connect(client: socket.socket, request: _Request) -> socket.socket:
    """Returns a connection that waits for the rest of the request."""
    outer = dial.outer_proxy("http" if request.line_for_host else "https", request.host)
    if outer and not outer.scheme.startswith("socks"):
        server = dial.to_proxy(outer)
        server.sendall(request.head(request.line, dial.authorization(outer)))
        return server
    server = (
        dial.through_socks(outer, request.host, request.port) if outer else dial.directly(request.host, request.port)
    )
    if request.line_for_host:
        server.sendall(request.head(request.line_for_host))
    else:
        client.sendall(b"HTTP/1.1 200 OK" + _END_OF_HEAD)
    return server


def _answer(status: int, words: str) -> bytes:
    """Of a tunnel's answer, most programs show only the first line."""
    line = " ".join(words.split()).encode("ascii", "replace")
    return b"HTTP/1.1 %d %s\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s" % (status, line, len(line), line)


def _join(client: socket.socket, server: socket.socket) -> None:
    upload = threading.Thread(target=_copy, args=[client, server], daemon=True)
    upload.start()
    _copy(server, client)
    upload.join()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    try:
        while data := source.recv(_CHUNK):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
    except OSError:
        _hang_up(source)
        _hang_up(sink)


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
