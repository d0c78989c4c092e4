"""Which proxy a request takes. httpx's own choice fails on `[::1]` or `fd00::/8` in NO_PROXY."""

import re
from ipaddress import ip_address, ip_network
from urllib.request import getproxies, proxy_bypass_environment  # type: ignore[attr-defined]

import httpx

from runner.core.errors import SetupError


class ProxyTransport(httpx.BaseTransport):
    """Chooses for each request, since a redirect may lead to another host."""

    def __init__(self) -> None:
        self._transports: dict[str | None, httpx.HTTPTransport] = {}

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        proxy = proxy_for(request.url)
        if proxy not in self._transports:
            self._transports[proxy] = _transport(proxy)
        return self._transports[proxy].handle_request(request)

    def close(self) -> None:
        for transport in self._transports.values():
            transport.close()


def proxy_for(url: httpx.URL) -> str | None:
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    exempt = re.split(r"[,\s]+", proxies.get("no", ""))
    if not proxy or any(_covers(entry, url) for entry in exempt):
        return None
    if "://" not in proxy:
        return f"http://{proxy}"
    return re.sub("^socks://", "socks5://", proxy)  # as GNOME writes it


def _covers(entry: str, url: httpx.URL) -> bool:
    """An entry of NO_PROXY is an address, a network, or a name with its subdomains and perhaps a port."""
    try:
        return ip_address(url.host) in ip_network(re.sub(r"^\[(.*)\]$", r"\1", entry), strict=False)
    except ValueError:
        name = entry.removeprefix(f"{url.scheme}://").replace("*.", ".")
        return bool(proxy_bypass_environment(url.netloc.decode(), {"no": name}))


def _transport(proxy: str | None) -> httpx.HTTPTransport:
    try:
        return httpx.HTTPTransport(proxy=proxy)
    except (ValueError, httpx.InvalidURL):  # the message leaves the URL out, which may hold a password
        hint = "fix ALL_PROXY, HTTP_PROXY or HTTPS_PROXY"
        raise SetupError("the proxy is not an http, https, socks5 or socks5h URL", hint) from None
