"""Requests go by aiohttp, which takes a tenth of the CPU time of httpx and the providers' libraries."""

import asyncio
import atexit
import os
import weakref
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, cached_property
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2

from tales_models._completion import at
from tales_models._loop import run

IDLE_SECONDS = 4
"""An idle connection is not used after this. Servers such as vLLM's close theirs after 5."""
_tls_context = cache(httpx2.create_ssl_context)  # making one takes as long as dozens of requests


class StatusError(Exception):
    def __init__(self, status: int, headers: Mapping[str, str], content: bytes) -> None:
        self.response = httpx2.Response(status, headers=_plain(headers), content=content)
        said = self.response.text
        with suppress(ValueError):
            said = at(self.response.json(), "error", "message") or ""  # `diagnose` adds any other texts
        super().__init__(f"Error code: {status} - {said}")


class Transport(httpx2.AsyncBaseTransport):
    """Posts to one address. A provider's library can send through it too. Use it only on the loop."""

    def __init__(self, address: str, timeout: float | None) -> None:
        self._limits = aiohttp.ClientTimeout(sock_connect=min(timeout or 10, 10))
        self._proxy = _proxy_for(address)

    async def post(self, url: str, headers: Mapping[str, str], body: bytes) -> bytes:
        status, received, content = await self._send(url, headers, body)
        if status >= 300:
            raise StatusError(status, received, content)
        return content

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        sent = str(request.url), dict(request.headers), request.content
        status, received, content = await self._send(
            *sent, redirects=False
        )  # its key is in a header of its own
        return httpx2.Response(status, headers=_plain(received), content=content)

    async def _send(
        self, url: str, headers: Mapping[str, str], body: bytes, redirects: bool = True
    ) -> tuple[int, Mapping[str, str], bytes]:
        if self._proxy and self._proxy.startswith("socks"):  # aiohttp has none
            answer = await self._socks.post(url, headers=headers, content=body, follow_redirects=redirects)
            return answer.status_code, answer.headers, answer.content
        secure = url.startswith("https") or (self._proxy or "").startswith("https")
        options: Any = {"ssl": _tls_context()} if secure else {}
        try:
            async with self._session.post(
                url, headers=headers, data=body, proxy=self._proxy, allow_redirects=redirects, **options
            ) as response:
                return response.status, response.headers, await response.read()
        except aiohttp.ClientError as error:
            raise _without_address(error) from None

    @cached_property
    def _socks(self) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(proxy=self._proxy, timeout=None, limits=httpx2.Limits())

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        session = aiohttp.ClientSession(
            connector=_connector(os.getpid()),
            connector_owner=False,
            cookie_jar=aiohttp.CookieJar(unsafe=True),  # or it ignores a server that has no name
            timeout=self._limits,
            max_field_size=1 << 16,
        )
        weakref.finalize(self, session.detach)
        return session


@cache
def _connector(pid: int) -> aiohttp.TCPConnector:
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS)

    async def close() -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(connector.close(), 1)

    atexit.register(lambda: os.getpid() == pid and run(close()))
    return connector


def _proxy_for(address: str) -> str | None:
    """aiohttp would look it up again in a thread for each request, and send logins from `.netrc`."""
    url, proxies = urlsplit(address), getproxies()
    proxy, host = proxies.get(url.scheme) or proxies.get("all"), url.hostname or ""
    if not proxy or proxy_bypass(host) or proxy_bypass(url.netloc):
        return None
    for exempt in map(str.strip, proxies.get("no", "").split(",")):
        with suppress(ValueError):
            if exempt in ("*", f"{url.scheme}://{url.netloc}") or ip_address(host) in ip_network(
                exempt, False
            ):
                return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _without_address(error: aiohttp.ClientError) -> httpx2.TransportError:
    """aiohttp's own messages quote the address, which may hold a key."""
    if isinstance(error, aiohttp.ClientConnectorError):
        cause = error.__cause__ or error.os_error
        number = cause.errno if isinstance(cause, ConnectionError) else None
        return httpx2.ConnectError(os.strerror(number) if number else str(cause))
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return httpx2.ConnectError(f"The proxy answered {error.status} {error.message}.")
    if isinstance(error, aiohttp.ConnectionTimeoutError):
        return httpx2.ConnectTimeout("No connection was made in time.")
    return httpx2.ReadError(f"No whole answer came ({type(error).__name__}).")


def _plain(headers: Mapping[str, str]) -> list[tuple[bytes, bytes]]:
    """The headers of an answer whose body has been decompressed."""
    kept = ((name, text) for name, text in headers.items() if name.lower() != "content-encoding")
    return [(name.encode(errors="replace"), text.encode(errors="replace")) for name, text in kept]
