"""The connection that a client keeps alive."""

from functools import cache
from typing import Any
from urllib.request import getproxies

import httpx2
from pydantic import TypeAdapter

from tales_models._clients.plain_http import PlainTransport
from tales_models._settings import DEFAULT_TIMEOUT

JSON = TypeAdapter[Any](Any)
"""It is several times faster than the `json` module on a long history."""
_tls_context = cache(httpx2.create_ssl_context)  # making one takes as long as dozens of requests


class Connection(httpx2.Client):
    """For one thread at a time: a pool shared by all would look over each connection for each request."""

    def __init__(self, timeout: float | None, follow_redirects: bool) -> None:
        seconds, connect_seconds = timeout or DEFAULT_TIMEOUT, min(timeout or 10, 10)
        limits = httpx2.Timeout(seconds, connect=connect_seconds)
        self._plain = (
            None if getproxies().keys() & {"http", "all"} else PlainTransport(seconds, connect_seconds)
        )
        mounts = {"http://": self._plain} if self._plain else None
        super().__init__(
            verify=_tls_context(), timeout=limits, follow_redirects=follow_redirects, mounts=mounts
        )
        self.extra_body: dict[str, Any] = {}
        """Fields to add to a request that a plugin has built."""
        self.failed: httpx2.Response | Exception | None = None
        """How a request ended that was sent without the library, which gets this to make its usual error."""

    def send(self, request: httpx2.Request, **arguments: Any) -> httpx2.Response:
        if isinstance(self.failed, Exception):
            raise self.failed
        if self.failed:
            return self.failed
        if self.extra_body:
            body = JSON.dump_json(JSON.validate_json(request.read()) | self.extra_body)
            request = _with_body(request, body)
        return super().send(request, **arguments)

    def plain_for(self, request: httpx2.Request) -> PlainTransport | None:
        return self._plain if request.url.scheme == "http" else None

    def send_again(self, request: httpx2.Request, body: bytes) -> httpx2.Response:
        """Send an earlier request with another body. Over `http://` it skips httpx's slow layers."""
        request = _with_body(request, body)
        if not (plain := self.plain_for(request)):
            return self.send(request)
        response = plain.handle_request(request)
        response.request = request
        response.read()
        if "set-cookie" in response.headers:
            self.cookies.extract_cookies(response)
        return self.send(request) if response.has_redirect_location else response


def _with_body(request: httpx2.Request, body: bytes) -> httpx2.Request:
    copy = httpx2.Request(
        request.method,
        request.url,
        headers=request.headers,
        stream=httpx2.ByteStream(body),
        extensions=request.extensions,
    )
    copy.headers["Content-Length"] = str(len(body))
    copy.read()
    return copy
