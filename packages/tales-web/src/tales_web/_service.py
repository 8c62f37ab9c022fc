"""What a visitor can do. Whoever knows a game's address may do it, and nothing here gives an address away."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from tales import registry
from tales.errors import EngineError, RunStopped, UsageError
from tales.store import RunSettings
from tales_hosting import AgentSpec
from tales_hosting.open_games import OpenGames
from tales_web import _catalogue as catalogue
from tales_web._addresses import Entry
from tales_web._agent_game import AgentGame
from tales_web._agents import WatchableAgents
from tales_web._game import Game, Host
from tales_web._own_game import OwnGame
from tales_web._requests import Command, Control, NewGame

G = TypeVar("G", bound=Game)
Json = dict[str, Any]

MOST_STEPS = 1000
"""Of a watched agent, unless `--nb-steps` is higher."""
_BY_HAND: Json = {"agent": "human", "assists": ("admissible-commands", "inspect"), "nb_steps": None}
_OF_THE_RUN = {"protocol", "options", "game_seed", "nb_steps", "assists"}


@dataclass(frozen=True)
class Service:
    host: Host
    open_games: OpenGames[Game]
    agents: WatchableAgents
    settings: RunSettings
    """Has the protocol and the engine options of every new game, and the steps that an agent is offered."""
    first_game: str | None = None

    def offer(self) -> Json:
        return {
            "games": list(map(catalogue.describe, self._games)),
            "agents": self.agents.describe(),
            "steps": self.settings.nb_steps,
            "mostSteps": self._most_steps,
            "startsAtOnce": self.first_game is not None,
            "disguised": registry.hiding_option(self.settings.options) is not None,
        }

    def create(self, address: str, request: NewGame) -> Json:
        """The page chooses the address, so a request that is sent twice makes one game."""
        with self.open_games.use(address, lambda: self._open_or_create(address, request)):
            return {}

    def view(self, address: str, after: int | None) -> Json:
        with self._use(address, Game) as game:
            return game.view(after)

    def play(self, address: str, after: int | None, request: Command) -> Json:
        with self._use(address, OwnGame) as game:
            game.play_as(request.step, request.command)
            return game.view(after)

    def valid_commands(self, address: str) -> Json:
        with self._use(address, OwnGame) as game:
            return game.valid_commands()

    def control(self, address: str, after: int | None, request: Control) -> Json:
        with self._use(address, AgentGame) as game:
            game.control(request.playing, request.pace)
            if request.playing and game.needs_agent:
                game.start(self._same_agent(game.entry))
            return game.view(after)

    @property
    def _games(self) -> list[str]:
        return catalogue.offered(self.settings.options, self.first_game)

    @property
    def _most_steps(self) -> int:
        return max(MOST_STEPS, self.settings.nb_steps or 0)

    @contextmanager
    def _use(self, address: str, kind: type[G]) -> Iterator[G]:
        self.host.addresses.read(address)  # a wrong address must not close a game to make room
        with self.open_games.use(address, lambda: self._open(address)) as game:
            if not isinstance(game, kind):
                raise UsageError(f"This game is played by {'an agent' if game.entry.watched else 'hand'}.")
            try:
                yield game
            except (RunStopped, EngineError):  # the engine may be ahead of the log, which is the truth
                self.open_games.end(address)
                raise

    def _open(self, address: str) -> Game:
        entry = self.host.addresses.read(address)
        return (AgentGame if entry.watched else OwnGame)(self.host, address, entry)

    def _open_or_create(self, address: str, request: NewGame) -> Game:
        if address in self.host.addresses:
            return self._open(address)
        name, seed = self._instance(request)
        run: Json = self.settings.model_dump(include={"protocol", "options"}) | {"game_seed": seed}
        if (watch := request.watch) is None:
            entry = Entry(game=name, settings=RunSettings(**run, **_BY_HAND))
            game: Game = OwnGame(self.host, address, entry)
            with _closed_on_error(game):
                self.host.addresses.write(address, entry)
            return game
        if not 1 <= watch.steps <= self._most_steps:
            raise UsageError(f"Give the agent from 1 to {self._most_steps} steps.")
        run |= {"nb_steps": watch.steps, "assists": tuple(sorted(watch.assists))}
        agent, settings = self.agents.prepare(watch.agent, name, run, watch.model)
        game = AgentGame(self.host, address, Entry(game=name, settings=settings, watched=True))
        with _closed_on_error(game):
            game.control(None, watch.pace)
            game.start(agent)
        return game

    def _instance(self, request: NewGame) -> tuple[str, int | None]:
        if request.like is not None:
            entry = self.host.addresses.read(request.like)
            return entry.game, entry.settings.game_seed
        if (seed := request.seed.strip()) and not (seed.isdecimal() and len(seed) < 20):
            raise UsageError("The seed has to be a whole number, 0 or more. Leave it empty for the default.")
        name = request.game or self.first_game or secrets.choice(self._games)
        return registry.resolve(name, files=False), int(seed) if seed else None

    def _same_agent(self, entry: Entry) -> AgentSpec:
        stored = entry.settings
        run, model = stored.model_dump(include=_OF_THE_RUN), stored.params.get("llm") is not None
        agent, settings = self.agents.prepare(stored.agent, entry.game, run, model)
        if differing := sorted(stored.differences(settings).keys() - {"origin"}):
            raise UsageError(
                f"This agent can't go on, as the server now gives it another {', '.join(differing)}. "
                "Start the server with the flags that it had, or watch a new game."
            )
        return agent


@contextmanager
def _closed_on_error(game: Game) -> Iterator[None]:
    try:
        yield
    except BaseException:
        game.close()
        raise
