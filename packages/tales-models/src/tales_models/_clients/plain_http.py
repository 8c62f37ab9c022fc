"""Sends `http://` requests by the standard library, in a third of the time that httpx takes.

They go to a server of one's own, which may answer hundreds of games faster than httpx can ask.
"""

import selectors
import socket
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from typing import Any

import httpx2

from tales_models._failures import too_late

_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)  # neither opens a file


class _Socket(socket.socket):
    """It holds a request back until `send_whole`, so that the server is woken once."""

    _unsent = b""

    def sendall(self, content: Any, flags: int = 0) -> None:
        self._unsent += content

    def send_whole(self, seconds: float) -> None:
        """`seconds` limits the time of all that follows, and not only of each wait."""
        content, self._unsent, self._deadline = self._unsent, b"", time.monotonic() + seconds
        self.settimeout(seconds)
        with suppress(ConnectionError):  # a server may refuse a long request before it has read it
            super().sendall(content)

    def recv_into(self, *arguments: Any, **more: Any) -> int:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self.settimeout(left)
        return super().recv_into(*arguments, **more)


class PlainTransport(httpx2.BaseTransport):
    """One connection, kept alive. It reads an answer whole within `seconds`, or fails with httpx's errors."""

    def __init__(self, seconds: float, connect_seconds: float) -> None:
        self._seconds, self._connect_seconds = seconds, connect_seconds
        self._http = HTTPConnection("")

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        http = self._connect(request.url)
        assert isinstance(http.sock, _Socket)
        sent = {name.decode(): text for name, text in request.headers.raw}
        try:
            http.request(request.method, request.url.raw_path.decode(), request.read(), sent)
            http.sock.send_whole(self._seconds)
            with http.getresponse() as answer:
                content = answer.read()
        except (OSError, HTTPException) as error:
            http.close()
            if isinstance(error, TimeoutError):
                raise httpx2.ReadTimeout(too_late(self._seconds)) from error
            raise httpx2.ReadError(str(error)) from error
        headers = [(name.encode("latin-1"), text.encode("latin-1")) for name, text in answer.getheaders()]
        return httpx2.Response(answer.status, headers=headers, stream=httpx2.ByteStream(content))

    def close(self) -> None:
        if sock := self._http.sock:  # the connection's own `close` is not safe while another thread reads
            sock.close()

    def _connect(self, url: httpx2.URL) -> HTTPConnection:
        http, address = self._http, (url.raw_host.decode(), url.port or 80)
        if http.sock and (http.host, http.port) == address:
            with _Selector() as selector:
                selector.register(http.sock, selectors.EVENT_READ)
                if not selector.select(0):  # all that an idle server sends is the end of the connection
                    return http
        http.close()
        http = self._http = HTTPConnection(*address, self._connect_seconds)
        try:
            http.connect()
        except OSError as error:
            kind = httpx2.ConnectTimeout if isinstance(error, TimeoutError) else httpx2.ConnectError
            raise kind(str(error)) from error
        http.sock = _Socket(fileno=http.sock.detach())
        return http
