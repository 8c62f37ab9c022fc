"""Plays through an MCP server that has the tools of `tales mcp`."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from tales.adapter import Inspection
from tales.errors import TalesError, Unavailable, UsageError
from tales_agents.explorer._memory.steps import View
from tales_hosting.redaction import without_keys

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal
    from mcp import Client

# A first game may have to be downloaded or generated.
_TIMEOUT = 600
_USE_OURS = "Give --server a `tales mcp` server."


class RemoteGame:
    """One game on an MCP server, as `connect` gives it. It uses whichever free tools the server offers."""

    def __init__(self, portal: "BlockingPortal", client: "Client") -> None:
        self._portal, self._client = portal, client
        self._handle: dict[str, str] = {}
        self.tools = {tool.name for tool in portal.call(client.list_tools).tools}
        self.standing: dict[str, Any] = {}
        """The server's latest `score`, `highscore`, `max_score`, `moves`, `steps` and `over`."""
        if "play_action" not in self.tools:
            raise UsageError(f"The server has no play_action tool. {_USE_OURS}")

    def start(self, game: str | None = None, seed: int | None = None) -> View:
        """Start `game` with `seed`, or else the server's own choice, and return its opening.

        Raises:
            UsageError: The server offers no choice of game or seed.
            TalesError: The server refused, or stopped answering.
        """
        choice = {name: value for name, value in (("game", game), ("seed", seed)) if value is not None}
        if "new_game" in self.tools:
            answer = self._call("new_game", **choice)
            self._handle = {"handle": answer["handle"]} if "handle" in answer else {}
            return self._view(answer, "text")
        if choice:
            raise UsageError("The server has no new_game tool. Give --game and --game-seed to the server.")
        if "memory" in self.tools:
            return self._view(self._call("memory"), "observation")
        return self.play("look")

    def play(self, command: str) -> View:
        """Play `command`, and return what the game shows. Raises `TalesError` if the server fails."""
        return self._view(self._call("play_action", action=command), "text")

    def _view(self, answer: dict[str, Any], field: str) -> View:
        try:
            text = answer[field]
            names = ("score", "highscore", "max_score", "moves", "steps", "over")
            self.standing = {name: answer[name] for name in names}
        except KeyError as error:
            raise UsageError(f"The server's answer lacks {error}. {_USE_OURS}") from None
        life = answer.get("after_restart") or answer
        score, moves, restart = life["score"], life["moves"], answer.get("restart")
        if answer["over"]:
            return View(text, score, moves, restart=restart)
        place = self._call("location") if "location" in self.tools else {}
        room, room_id = (place["name"], place["id"]) if place.get("source") == "engine" else (None, None)
        inspection = Inspection(room, room_id, self._items("inventory"), self._items("objects_here"))
        return View(text, score, moves, self._items("valid_actions"), inspection, restart)

    def _items(self, tool: str) -> tuple[str, ...] | None:
        items = self._call(tool).get("items") if tool in self.tools else None
        return None if items is None else tuple(items)

    def _call(self, tool: str, **arguments: object) -> dict[str, Any]:
        try:
            result = self._portal.call(self._client.call_tool, tool, {**arguments, **self._handle})
        except Exception as error:
            raise Unavailable(f"The server stopped answering ({_cause(error)}). Look at its log.") from error
        if result.is_error:
            raise TalesError(" ".join(getattr(part, "text", "") for part in result.content))
        return dict(result.structured_content or {})


@contextmanager
def connect(server: str) -> Iterator[RemoteGame]:
    """Connect to a game server for the length of a `with` block, which gets a `RemoteGame`.

    Args:
        server: A URL, or the command that starts a server on stdio.

    Raises:
        Unavailable: The `mcp` extra is not installed, or no server answers.
        UsageError: The server has no `play_action` tool.
    """
    try:
        from anyio.from_thread import start_blocking_portal
        from mcp import Client
    except ImportError as error:
        raise Unavailable("The MCP SDK is missing. Install tales-agents with its mcp extra.") from error

    with start_blocking_portal() as portal:
        connection = ExitStack()  # not in a `with`: an error thrown into the SDK comes back in nested groups
        try:
            try:
                client = Client(_transport(server), read_timeout_seconds=_TIMEOUT)
                game = RemoteGame(portal, connection.enter_context(portal.wrap_async_context_manager(client)))
            except TalesError:
                raise
            except Exception as error:
                raise Unavailable(
                    f"No MCP server answers at {server!r} ({_cause(error)}). Give --server a URL that ends "
                    "in /mcp, or a command such as 'tales mcp --game zork1'."
                ) from error
            yield game
        except BaseException:
            with suppress(Exception):  # a broken connection fails again, and the first failure says more
                connection.close()
            raise
        connection.close()


def _transport(server: str) -> Any:
    from mcp import StdioServerParameters, stdio_client

    if re.match("https?://", server):
        return server
    program, *args = shlex.split(server) or [""]
    # The server needs its settings, and has no business with the model's key.
    parameters = StdioServerParameters(command=program, args=args, env=without_keys(os.environ))
    # In a notebook, sys.stderr is not a file that a process can inherit.
    return stdio_client(parameters, errlog=sys.__stderr__ or sys.stderr)


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
