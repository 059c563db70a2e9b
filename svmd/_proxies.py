"""The proxy, if any, that the environment names for a server.

Left to itself, HTTPX sends loopback calls to the proxy too, and fails on any proxy variable that it
cannot use, even one that the call does not need.
"""

import ipaddress
from urllib.request import getproxies, proxy_bypass

import httpx

from svmd._errors import SvmdError


def proxy_for(url: httpx.URL) -> str | None:
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or _is_this_machine(url.host):
        return None
    if proxy_bypass(f"{url.host}:{url.port}" if url.port else url.host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def transport_for(url: httpx.URL) -> httpx.HTTPTransport:
    try:
        return httpx.HTTPTransport(proxy=proxy_for(url))
    except (ValueError, httpx.InvalidURL):
        # Neither the address nor the cause is shown, since they may hold a password.
        raise SvmdError(
            f"The proxy in {url.scheme.upper()}_PROXY or ALL_PROXY cannot be used; give an address "
            f"that starts with http://, https://, socks5:// or socks5h://, or add {url.host} to "
            "NO_PROXY."
        ) from None


def _is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return f".{host.rstrip('.')}".endswith(".localhost")
    return address.is_loopback or address.is_unspecified
