"""Connecting to a host for a job: through this machine's own proxy if it has one, and never to this machine by stealth."""

import base64
import ipaddress
import os
import socket
from urllib.parse import SplitResult, unquote, urlsplit

import psutil

from runner.workspace.sandbox.hosts import LOCALHOST, is_address, plain

_TIMEOUT = 30


class LeadsHere(Exception):
    """Whoever owns a listed name could point it at a local service, or at a cloud's metadata."""


def outer_proxy(scheme: str, host: str) -> SplitResult | None:
    """The one that this machine's variables name for this host."""
    from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

    proxies = getproxies_environment()
    url = proxies.get(scheme) or proxies.get("all")
    if not url or plain(host) == LOCALHOST or proxy_bypass_environment(host, proxies):
        return None
    return urlsplit(url if "://" in url else f"http://{url}")


def directly(host: str, port: int) -> socket.socket:
    """To an address that was checked, so that a second answer from the name's server counts for nothing."""
    addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    was_written_so = plain(host) == LOCALHOST or is_address(host)
    if not was_written_so and any(map(_is_local, addresses)):
        raise LeadsHere
    error = OSError(f"{host} has no address")
    for address in addresses:
        try:
            return socket.create_connection((address, port), _TIMEOUT)
        except OSError as failure:
            error = failure
    raise error


def to_proxy(proxy: SplitResult) -> socket.socket:
    connection = socket.create_connection((proxy.hostname, proxy.port or _usual_port(proxy)), _TIMEOUT)
    if proxy.scheme != "https":
        return connection
    import ssl

    return ssl.create_default_context().wrap_socket(connection, server_hostname=proxy.hostname)


def through_socks(proxy: SplitResult, host: str, port: int) -> socket.socket:
    import socks

    connection: socket.socket = socks.create_connection(
        (host, port),
        _TIMEOUT,
        proxy_type=socks.SOCKS4 if proxy.scheme.startswith("socks4") else socks.SOCKS5,
        proxy_addr=proxy.hostname,
        proxy_port=proxy.port or _usual_port(proxy),
        proxy_username=unquote(proxy.username or "") or None,
        proxy_password=unquote(proxy.password or "") or None,
    )
    return connection


def authorization(proxy: SplitResult) -> list[bytes]:
    """The header for an HTTP proxy, if it needs one. So its password stays outside the sandbox."""
    if not proxy.username:
        return []
    login = os.fsencode(f"{unquote(proxy.username)}:{unquote(proxy.password or '')}")
    return [b"Proxy-Authorization: Basic " + base64.b64encode(login)]


def _usual_port(proxy: SplitResult) -> int:
    return {"http": 80, "https": 443}.get(proxy.scheme, 1080)


def _is_local(text: str) -> bool:
    address = ipaddress.ip_address(text.partition("%")[0])
    if isinstance(address, ipaddress.IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    own = {found.address.partition("%")[0] for interface in psutil.net_if_addrs().values() for found in interface}
    return address.is_loopback or address.is_link_local or address.is_unspecified or str(address) in own
