"""Requests behind a SOCKS proxy on loopback, and the hosts that NO_PROXY exempts."""

import select
import socket
import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer

import httpx
import pytest

from runner.workflows.tasks.proxies import proxy_for


class Socks(StreamRequestHandler):
    """Version 5, with no password. It connects only to this machine."""

    def handle(self):
        _version, methods = self.rfile.read(2)
        self.rfile.read(methods)
        self.wfile.write(b"\5\0")
        is_ipv4 = self.rfile.read(4)[3] == 1
        self.rfile.read(4 if is_ipv4 else self.rfile.read(1)[0])
        port = int.from_bytes(self.rfile.read(2))
        self.server.ports.append(port)
        with socket.create_connection(("127.0.0.1", port)) as target:
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            relay({self.connection: target, target: self.connection})


def relay(peers):
    while True:
        for source in select.select(list(peers), [], [])[0]:
            data = source.recv(65536)
            if not data:
                return
            peers[source].sendall(data)


@pytest.fixture
def socks():
    with ThreadingTCPServer(("127.0.0.1", 0), Socks) as proxy:
        proxy.ports = []
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        yield proxy
        proxy.shutdown()


def test_requests_and_messages_go_through_a_socks_proxy(box, server, socks):
    call = {"id": "call", "type": "api", "endpoint": f"http://{server.host}"}
    tell = {"id": "tell", "type": "notification", "message": "Hello"}
    box.settings(notify=[f"json://{server.host}"]).define("w", call, tell)
    proxy = f"socks5://127.0.0.1:{socks.server_address[1]}"
    box.run("w", ALL_PROXY=proxy, NO_PROXY="[::1],::1,fd00::/8")
    assert socks.ports == [server.server_port] * 2
    box.run("w", ALL_PROXY=proxy, NO_PROXY="[::1],127.0.0.0/8")
    assert len(socks.ports) == 2
    assert len(server.heard) == 4


def test_a_proxy_of_an_unknown_kind_is_named(box, server):
    box.define("w", {"id": "call", "type": "api", "endpoint": f"http://{server.host}"})
    assert "the proxy is not" in box.run("w", code=1, ALL_PROXY="socks4://127.0.0.1:1")["reason"]
    assert not server.heard


@pytest.mark.parametrize(
    ("entry", "exempt", "other"),
    [
        ("::1", "[::1]:8080", "[::2]"),
        ("[::1]", "[0:0::1]", "[1::1]"),
        ("[::1]:81", "[::1]:81", "[::1]:82"),
        ("fd00::/8", "[fd12::1]", "[fe80::1]"),
        ("10.0.0.0/8", "10.1.2.3", "11.1.2.3"),
        (".a.test", "b.a.test", "ba.test"),
        ("*.a.test", "b.a.test", "ba.test"),
        ("A.test", "a.test:81", "b.test"),
    ],
)
def test_what_no_proxy_exempts(entry, exempt, other, monkeypatch):
    monkeypatch.setenv("http_proxy", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", f"localhost, {entry},")
    assert proxy_for(httpx.URL(f"http://{exempt}")) is None
    assert proxy_for(httpx.URL(f"http://{other}")) == "http://proxy.test:3128"
