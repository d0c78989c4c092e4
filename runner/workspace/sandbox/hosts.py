"""The hosts that a job may reach, as `sandbox.network` writes them."""

import ipaddress
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

OPEN = "open"
LOCALHOST = "localhost"
_URL = re.compile(r"https?://[^\s\"'<>,;|\\)]+")


@dataclass(frozen=True)
class Hosts:
    entries: tuple[str, ...] = ()  # `example.com`, `*.example.com`, either with a port, or `open`

    @property
    def is_open(self) -> bool:
        return OPEN in self.entries

    @property
    def local_ports(self) -> set[int]:
        """Those of this machine."""
        return {port for name, port in map(split, self.entries) if name == LOCALHOST and port}

    def allows(self, host: str, port: int) -> bool:
        host = plain(host)
        for name, listed_port in map(split, self.entries):
            is_wildcard = name.startswith("*") and host != LOCALHOST and not is_address(host)
            if listed_port in (None, port) and (host == name or (is_wildcard and host.endswith(name[1:]))):
                return True
        return False


def split(entry: str) -> tuple[str, int | None]:
    name, colon, port = entry.rpartition(":")
    if not colon or not port.isdecimal() or (":" in name and not name.endswith("]")):
        return plain(entry), None
    return plain(name), int(port)


def plain(host: str) -> str:
    """One spelling for each host."""
    host = host.lower().strip("[]").removesuffix(".")
    return LOCALHOST if host in ("127.0.0.1", "::1") else host


def is_address(host: str) -> bool:
    with suppress(ValueError):
        return bool(ipaddress.ip_address(host))
    return False


def entry_for(host: str, port: int) -> str:
    """What to list, so that this may be reached."""
    host = plain(host)
    return f"{host}:{port}" if host == LOCALHOST else host


def named_in(text: str) -> Iterator[str]:
    """An entry for each URL in a text."""
    for url in _URL.findall(text):
        with suppress(ValueError):
            parts = urlsplit(url)
            if parts.hostname and "*" not in parts.hostname:
                yield entry_for(parts.hostname, parts.port or (443 if parts.scheme == "https" else 80))
