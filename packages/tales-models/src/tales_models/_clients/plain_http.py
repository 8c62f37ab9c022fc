"""Sends `http://` requests by the standard library, in a third of the time that httpx takes.

They go to a server of one's own, which may answer hundreds of games faster than httpx can ask.
"""

import selectors
import socket
from contextlib import suppress
from http.client import HTTPConnection, HTTPException

import httpx2

_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)  # neither opens a file


class PlainTransport(httpx2.BaseTransport):
    """One connection, kept alive. It reads an answer whole, and fails with httpx's errors."""

    def __init__(self, timeout: httpx2.Timeout) -> None:
        self._timeout = timeout
        self._http = HTTPConnection("")

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        http = self._connect(request.url)
        sent = {name.decode(): text for name, text in request.headers.raw}
        try:
            with suppress(ConnectionError):  # a server may refuse a long request before it has read it
                http.request(request.method, request.url.raw_path.decode(), request.read(), sent)
            with http.getresponse() as answer:
                content = answer.read()
        except (OSError, HTTPException) as error:
            http.close()
            kind = httpx2.ReadTimeout if isinstance(error, TimeoutError) else httpx2.ReadError
            raise kind(str(error)) from error
        headers = [(name.encode("latin-1"), text.encode("latin-1")) for name, text in answer.getheaders()]
        return httpx2.Response(answer.status, headers=headers, stream=httpx2.ByteStream(content))

    def close(self) -> None:
        # Another thread may be reading an answer that drips, and the connection's `close` would wait for it.
        if (sock := self._http.sock) and (number := sock.detach()) != -1:
            socket.close(number)

    def _connect(self, url: httpx2.URL) -> HTTPConnection:
        http, address = self._http, (url.raw_host.decode(), url.port or 80)
        if http.sock and (http.host, http.port) == address:
            with _Selector() as selector:
                selector.register(http.sock, selectors.EVENT_READ)
                if not selector.select(0):  # all that an idle server sends is the end of the connection
                    return http
        http.close()
        http = self._http = HTTPConnection(*address, self._timeout.connect)
        try:
            http.connect()
        except OSError as error:
            kind = httpx2.ConnectTimeout if isinstance(error, TimeoutError) else httpx2.ConnectError
            raise kind(str(error)) from error
        http.sock.settimeout(self._timeout.read)
        return http
