"""One run of a harness: its process, and the two servers that it talks to.

The servers decide nothing. They queue what is asked of them, for the thread that plays the episode.
"""

import asyncio
import json
import os
import secrets
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack
from itertools import filterfalse
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from mcp.types import CallToolResult
from starlette.types import Receive, Scope, Send

from tales.journal import Reply
from tales.settings import cache_home
from tales_hosting import processes, serving
from tales_hosting.redaction import is_secret, without_keys
from tales_mcp import _answers as answers
from tales_mcp._command_line import CommandLine
from tales_mcp._server import Action, as_result, new_server, offer
from tales_models.proxy import ChatProxy, ProxyError

_OUR_VARIABLES = ("TALES_", "LLM_USER_PATH", "VIRTUAL_ENV", "OLDPWD", "UV_PROJECT")


class Request(NamedTuple):
    """A call of a tool, or of the model as `chat`."""

    name: str
    argument: Any
    answer: Future[Any]


class Connection(ExitStack):
    """`requests` ends with `None` when the process does. Closing ends all of its processes."""

    def __init__(self) -> None:
        super().__init__()
        self.requests: SimpleQueue[Request | None] = SimpleQueue()
        self.stop = threading.Event()
        self.reached = False
        """Whether the harness has sent anything to the game's address."""
        self.exit: Future[processes.Exit] = Future()
        self.addresses: list[str] = []
        self._unanswered: set[Future[Any]] = set()

    def start(
        self, command: CommandLine, prompt: str, tools: Mapping[str, str | None], proxied: bool
    ) -> None:
        """`tools` has the description of each tool beyond `play_action`."""
        root = Path(self.enter_context(TemporaryDirectory(prefix="harness-", ignore_cleanup_errors=True)))
        folder, config, url = root / "work", root / "mcp.json", self._serve_game(prompt, tools)
        folder.mkdir()
        config.write_text(json.dumps({"mcpServers": {"game": {"type": "http", "url": url}}}))
        api_base = self.enter_context(_Proxy(self)).url if proxied else ""
        self.addresses = [url, api_base]
        words = command.filled(url=url, prompt=prompt, config=str(config), api_base=api_base)
        self.callback(self._drop_unanswered)
        # A daemon, so that a run that is stopped does not wait for it. Its processes end with ours.
        thread = threading.Thread(target=self._run, args=(words, folder, api_base), daemon=True)
        thread.start()
        self.callback(thread.join)
        self.callback(self.stop.set)

    def ask(self, name: str, argument: object = None) -> Future[Any]:
        answer: Future[Any] = Future()
        self._unanswered.add(answer)
        answer.add_done_callback(self._unanswered.discard)
        self.requests.put(Request(name, argument, answer))
        if self.stop.is_set():
            answer.cancel()
        return answer

    def _run(self, words: list[str], folder: Path, api_base: str) -> None:
        def watch() -> str | None:
            return "it was stopped" if self.stop.is_set() else None

        try:
            env = _environment(folder, api_base)
            self.exit.set_result(
                processes.run(words, cwd=folder, env=env, watch=watch, cancel=threading.Event())
            )
        except Exception as error:
            self.exit.set_exception(error)
        self.requests.put(None)

    def _drop_unanswered(self) -> None:
        for answer in list(self._unanswered):
            answer.cancel()

    def _serve_game(self, prompt: str, tools: Mapping[str, str | None]) -> str:
        async def call(name: str, argument: object = None) -> CallToolResult:
            answered = asyncio.wrap_future(self.ask(name, argument))
            await asyncio.wait([answered])  # a client that gives up does not cancel what is being played
            return as_result(answers.ENDED if answered.cancelled() else answered.result())

        async def play_action(action: Action) -> CallToolResult:
            return await call("play_action", action)

        def query(name: str) -> Callable[..., Any]:
            async def tool() -> CallToolResult:
                return await call(name)

            return tool

        server, path = new_server(prompt), f"/{secrets.token_urlsafe(16)}/mcp"
        offer(server, "play_action", play_action, answers.play_action.__doc__)
        for name, description in tools.items():
            offer(server, name, query(name), description)
        app = server.streamable_http_app(
            streamable_http_path=path,
            stateless_http=True,
            json_response=True,
            transport_security=serving.trusted(),
        )

        async def watched(scope: Scope, receive: Receive, send: Send) -> None:
            self.reached |= scope.get("path") == path
            await app(scope, receive, send)

        listener = self.enter_context(serving.listen("127.0.0.1", 0))
        self.enter_context(serving.in_background(watched, listener))
        return serving.address(listener) + path


class _Proxy(ChatProxy):
    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self._connection = connection

    def chat(self, request: dict[str, Any]) -> Reply:
        # The run's model answers, whichever the harness names.
        request = {name: value for name, value in self.with_thinking(request).items() if name != "model"}
        try:
            reply: Reply = self._connection.ask("chat", request).result()
        except CancelledError:
            raise ProxyError(410, answers.ENDED.text) from None
        return reply


def _environment(folder: Path, api_base: str) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_OUR_VARIABLES)}
    kept.pop("_", None)  # the path of our own program
    # The engines and the games' files hold walkthroughs. A Python that is no venv holds other programs too.
    ours = [cache_home().resolve(), *([Path(sys.prefix).resolve()] if sys.prefix != sys.base_prefix else [])]

    def is_ours(part: str) -> bool:
        return os.path.isabs(part) and any(map(Path(os.path.realpath(part)).is_relative_to, ours))

    for name, value in list(kept.items()):
        kept[name] = os.pathsep.join(filterfalse(is_ours, value.split(os.pathsep)))
        if value and not kept[name]:
            del kept[name]
    if api_base:
        kept = {name: value for name, value in without_keys(kept).items() if not is_secret(name, value)}
        kept |= {"OPENAI_BASE_URL": api_base, "OPENAI_API_KEY": "unused"}
    direct = f"127.0.0.1,{kept.get('no_proxy') or kept.get('NO_PROXY', '')}".rstrip(",")
    return kept | {"PWD": str(folder), "no_proxy": direct, "NO_PROXY": direct}
