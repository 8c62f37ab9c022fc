"""What the HTTP servers share: where they listen, whom they answer, and how they stop.

`trusted` and `serve_http` need `tales-hosting[serving]`.
"""

import ipaddress
import logging
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from tales.errors import UsageError
from tales.limits import REQUEST_BYTES
from tales_hosting.arguments import Flags
from tales_hosting.commandline import handle_stop_signals, whole_number

if TYPE_CHECKING:
    from mcp.server.transport_security import TransportSecuritySettings
    from starlette.types import ASGIApp
    from uvicorn import Server

__all__ = [
    "add_http_arguments",
    "address",
    "in_background",
    "is_private",
    "listen",
    "serve_http",
    "trusted",
    "until_stopped",
]

log = logging.getLogger("tales.serving")


def add_http_arguments(parser: Flags, port: int) -> None:
    """Add `--host`, `--port` and a server's limits to a parser. `port` is the default."""
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument(
        "--port", type=whole_number(0, 65535), default=port, help="0 picks a free one (default: %(default)s)"
    )
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="another name or address by which clients reach this machine; can be repeated",
    )
    parser.add_argument(
        "--max-games",
        type=whole_number(1),
        default=64,
        metavar="N",
        help="how many games may be open at once (default: %(default)s)",
    )
    parser.add_argument(
        "--idle-timeout",
        type=whole_number(1),
        default=1800,
        metavar="SECONDS",
        help="a game is closed when it has been left alone this long (default: %(default)s)",
    )


def listen(host: str, port: int) -> socket.socket:
    """Open a listening socket, and warn if other machines can reach it. Raises `UsageError` if it can't."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise UsageError(f"Can't listen on {host}, port {port}: {cause}. Change --port or --host.") from error
    # Connections inherit this. Without it, an answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if not is_private(listener):
        log.warning(
            "There is no login: anyone who can reach %s can play. "
            "Other machines are answered under the names that --allow-host gives.",
            host,
        )
    return listener


def is_private(listener: socket.socket) -> bool:
    """Only this machine can reach it."""
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def address(listener: socket.socket) -> str:
    """The URL at which this machine reaches a listening socket."""
    host, port = listener.getsockname()[:2]
    return f"http://{_bracketed({'0.0.0.0': '127.0.0.1', '::': '::1'}.get(host, host))}:{port}"


def trusted(*names: str) -> "TransportSecuritySettings":
    """Answer only under these names and loopback's, so that no web site can rebind its own to us."""
    from mcp.server.transport_security import TransportSecuritySettings

    named = [name for name in ("localhost", "127.0.0.1", "::1", *names) if name not in ("0.0.0.0", "::")]
    hosts = [_bracketed(name) + port for name in named for port in ("", ":*")]
    origins = [f"{scheme}://{host}" for host in hosts for scheme in ("http", "https")]
    return TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins)


def serve_http(app: "ASGIApp", listener: socket.socket) -> None:
    """Serve an application on a listening socket, until the process ends."""
    _server(app).run([listener])


@contextmanager
def in_background(app: "ASGIApp", listener: socket.socket) -> Iterator[None]:
    """Serve an application on a listening socket, from a thread, until the block ends."""
    server = _server(app, log_config=None, timeout_graceful_shutdown=2)
    thread = threading.Thread(target=server.run, args=([listener],), name="tales-server", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()


def _server(app: "ASGIApp", **options: Any) -> "Server":
    import uvicorn
    from mcp.server.transport_security import RequestBodyLimitMiddleware

    app = RequestBodyLimitMiddleware(app, REQUEST_BYTES)
    options["ws_ping_timeout"] = None  # a trainer answers no ping while it generates, for minutes
    config = uvicorn.Config(app, log_level="warning", access_log=False, ws_max_size=REQUEST_BYTES, **options)
    return uvicorn.Server(config)


def until_stopped(serve: Callable[[], object]) -> int:
    """Serve until it returns or a signal comes, and give the exit code.

    It serves on a daemon thread, because a read from stdin can't be interrupted.
    """
    outcome: Future[object] = Future()
    signals: list[int] = []

    def run() -> None:
        try:
            outcome.set_result(serve())
        except BaseException as error:
            outcome.set_exception(error)

    handle_stop_signals(signals.append)
    thread = threading.Thread(target=run, name="tales-server", daemon=True)
    thread.start()
    while thread.is_alive() and not signals:
        thread.join(0.1)
    if not signals:
        outcome.result()
    return 130 if signal.SIGINT in signals else 0


def _bracketed(host: str) -> str:
    return f"[{host}]" if host.count(":") > 1 and not host.startswith("[") else host
