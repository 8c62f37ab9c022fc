"""The MCP server: each tool finds its game, waits its turn, and works on a thread."""

import secrets
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, NoReturn
from weakref import WeakValueDictionary

import anyio
import anyio.to_thread
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import Field

import tales
from tales.episode import shown_name
from tales.errors import TalesError, UsageError
from tales.store import RunSettings
from tales_hosting import EnginePool, Recorder, open_episode
from tales_hosting.open_games import OpenGames
from tales_hosting.served_game import ServedGame
from tales_mcp import _answers as answers
from tales_mcp._answers import Answer

Action = Annotated[str, Field(description="One short command, such as `north`.", coerce_numbers_to_str=True)]
Game = Annotated[str, Field(description="A game's name, such as `zork1`. Omit it for the server's game.")]
Handle = Annotated[str, Field(description="The handle that new_game gave.")]
OldHandle = Annotated[str, Field(description="The handle of a game of yours, to end it and take its place.")]
Seed = Annotated[int | None, Field(description="Picks the game's instance.", ge=0)]
Framework = Annotated[str, Field(description="List only this framework's games.")]

_ONLY_GAME = "stdio"
_NEW_GAME = "Start a game from its beginning, and get its opening text."


@dataclass(frozen=True)
class GameService:
    """What the tools act on. Its methods block."""

    game: str | None
    settings: RunSettings
    open_games: OpenGames[ServedGame]
    engines: EnginePool
    recorder: Recorder

    def start(self, handle: str, game: str = "", seed: int | None = None) -> Answer:
        if not (name := game.strip() or self.game):
            raise UsageError("No game has been chosen. Call new_game with a name, such as zork1.")
        settings = self.settings if seed is None else self.settings.model_copy(update={"game_seed": seed})

        def load() -> ServedGame:
            episode = open_episode(name, settings, self.engines)
            reopen = partial(open_episode, episode.game, settings, self.engines, episode.opening.source)
            return ServedGame(episode, partial(self.recorder.begin, settings, episode), reopen)

        with self.open_games.use(handle, load, replace=True) as opened:
            return answers.opening(opened)

    def ask(self, handle: str, question: Callable[[ServedGame], Answer]) -> Answer:
        if handle not in self.open_games:  # a wrong handle must not close a game to make room
            self._refuse_handle()
        with self.open_games.use(handle, self._refuse_handle) as game:
            return question(game)

    def _refuse_handle(self) -> NoReturn:
        seconds = self.open_games.idle_seconds
        idle = f" A game ends after {seconds:g} idle seconds." if seconds else ""
        raise UsageError(f"No game has that handle.{idle} Call new_game to get one.")


def _new_handle() -> str:
    return f"game-{secrets.token_hex(16)}"


class _Tools:
    """Makes the tools' functions, whose signatures become their schemas."""

    def __init__(self, service: GameService) -> None:
        self.service = service
        self._queues: WeakValueDictionary[str, anyio.Lock] = WeakValueDictionary()
        self._threads = anyio.CapacityLimiter(service.open_games.max_games + 8)

    async def list_games(self, framework: Framework = "") -> CallToolResult:
        return await self._work("", lambda: answers.list_games(framework))

    async def _work(self, handle: str, work: Callable[[], Answer]) -> CallToolResult:
        # The lock is fair, so commands that were sent together are played in the order that they came.
        async with self._queues.setdefault(handle, anyio.Lock()):
            try:
                answer = await anyio.to_thread.run_sync(work, limiter=self._threads)
            except TalesError as error:
                raise ToolError(str(error)) from error
        return as_result(answer)


class _OneGame(_Tools):
    """Over stdio there is one client, and its game starts when it is first needed."""

    new_game_description = f"{_NEW_GAME} The game in play ends."

    async def play_action(self, action: Action) -> CallToolResult:
        return await self._ask(partial(answers.play_action, action=action))

    async def new_game(self, game: Game = "", seed: Seed = None) -> CallToolResult:
        return await self._work(_ONLY_GAME, lambda: self.service.start(_ONLY_GAME, game, seed))

    def query(self, question: Callable[[ServedGame], Answer]) -> Callable[..., Any]:
        async def tool() -> CallToolResult:
            return await self._ask(question)

        return tool

    async def _ask(self, question: Callable[[ServedGame], Answer]) -> CallToolResult:
        def work() -> Answer:
            if _ONLY_GAME not in self.service.open_games:
                self.service.start(_ONLY_GAME)
            return self.service.ask(_ONLY_GAME, question)

        return await self._work(_ONLY_GAME, work)


class _ManyGames(_Tools):
    """Over HTTP a request belongs to no session, so it names its game."""

    @property
    def new_game_description(self) -> str:
        games = self.service.open_games
        return (
            f"{_NEW_GAME} It also gives the handle that the other tools need. The server keeps "
            f"{games.max_games} games open at most, and ends one after {games.idle_seconds:g} idle seconds."
        )

    async def play_action(self, action: Action, handle: Handle) -> CallToolResult:
        return await self._ask(handle, partial(answers.play_action, action=action))

    async def new_game(self, game: Game = "", seed: Seed = None, handle: OldHandle = "") -> CallToolResult:
        def work() -> Answer:
            # Only a handle that we made is ever used: one that a client made up could be guessed.
            slot = handle if handle in self.service.open_games else _new_handle()
            text, data = self.service.start(slot, game, seed)
            return Answer(f"Handle: {slot}\n\n{text}", {"handle": slot} | data)

        return await self._work(handle or _new_handle(), work)

    def query(self, question: Callable[[ServedGame], Answer]) -> Callable[..., Any]:
        async def tool(handle: Handle) -> CallToolResult:
            return await self._ask(handle, question)

        return tool

    async def _ask(self, handle: str, question: Callable[[ServedGame], Answer]) -> CallToolResult:
        return await self._work(handle, lambda: self.service.ask(handle, question))


def as_result(answer: Answer) -> CallToolResult:
    return CallToolResult(
        content=[TextContent(type="text", text=answer.text)], structured_content=answer.data
    )


def new_server(instructions: str) -> MCPServer:
    return MCPServer(
        "tales",
        title="TALES text adventures",
        instructions=instructions,
        version=tales.__version__,
        log_level=None,
    )


def offer(server: MCPServer, name: str, tool: Callable[..., Any], description: str | None) -> None:
    hints = ToolAnnotations(
        read_only_hint=name not in ("play_action", "new_game"),
        destructive_hint=name == "new_game",
        open_world_hint=False,
    )
    description = " ".join((description or "").split())
    server.add_tool(tool, name, description=description, annotations=hints, structured_output=False)


def build_server(service: GameService, offered: Collection[str], *, handles: bool) -> MCPServer:
    server = new_server(_instructions(service, offered, handles))
    tools = _ManyGames(service) if handles else _OneGame(service)
    every: list[tuple[str, Callable[..., Any], str | None]] = [
        ("play_action", tools.play_action, answers.play_action.__doc__),
        *((question.__name__, tools.query(question), question.__doc__) for question in answers.QUERIES),
        ("list_games", tools.list_games, answers.list_games.__doc__),
        ("new_game", tools.new_game, tools.new_game_description),
    ]
    for name, tool, description in every:
        if name in offered:
            offer(server, name, tool, description)
    return server


def _instructions(service: GameService, offered: Collection[str], handles: bool) -> str:
    game = shown_name(service.game or "", service.settings.options)
    if handles:
        start = "Call new_game first, and pass its handle to the other tools."
    elif service.game is None:
        start = "Call new_game first, with the name of a game."
    elif "memory" in offered:
        start = f"The game is {game}. Call memory first: it shows the opening text."
    else:
        start = f"The game is {game}."
    limit = f" You have {steps} steps in a game." if (steps := service.settings.nb_steps) else ""
    return (
        f"Play a text adventure, and score as many points as you can. {start} "
        f"Only play_action costs a step.{limit}"
    )
