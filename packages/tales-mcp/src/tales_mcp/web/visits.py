"""What a visitor can do. Each has one game, under the id of their page."""

from collections.abc import Collection, Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from tales.engines import EnginePool
from tales.errors import GameOver, UsageError
from tales.store import RunSettings
from tales_mcp.lobby import Lobby
from tales_mcp.playthrough import Playthrough
from tales_mcp.recorder import Recorder
from tales_mcp.web.panels import Frame, draw
from tales_mcp.web.roster import Roster
from tales_mcp.web.watching import Watched

_BY_HAND = RunSettings(agent="human", assists=("admissible-commands", "inspect"), nb_steps=None)


@dataclass(frozen=True)
class Visits:
    lobby: Lobby
    engines: EnginePool
    recorder: Recorder
    roster: Roster

    def new_game(self, visitor: str, name: str, seed: int | None) -> Frame:
        settings = _BY_HAND.model_copy(update={"game_seed": seed})
        self.lobby.start(visitor, partial(Playthrough, name, settings, self.engines, self.recorder))
        with self._own_game(visitor) as game:
            return draw(game)

    def play(self, visitor: str, command: str) -> Frame:
        with self._own_game(visitor) as game:
            game.play(command)
            return draw(game)

    def valid_commands(self, visitor: str) -> list[str] | None:
        """`None` when the visitor is not playing."""
        with suppress(GameOver), self._own_game(visitor) as game:
            return None if game.finished else game.episode.session.admissible_commands()
        return None

    def watch(
        self,
        visitor: str,
        name: str,
        seed: int | None,
        *,
        agent: str,
        assists: Collection[str],
        nb_steps: int,
        pause: float,
    ) -> Generator[Frame, None, None]:
        player, settings = self.roster.build(agent, assists, nb_steps, seed)
        load = partial(Watched, name, settings, self.engines, self.recorder, agent=player, pause=pause)
        game = self.lobby.start(visitor, load)
        with self.lobby.visit(visitor):
            yield from game.frames()

    def stop(self, visitor: str) -> None:
        with suppress(UsageError), self.lobby.visit(visitor) as game:
            if isinstance(game, Watched):
                game.stop()

    def stop_agents(self) -> None:
        for visitor in self.lobby:
            self.stop(visitor)

    def leave(self, visitor: str) -> None:
        self.lobby.end(visitor)

    @contextmanager
    def _own_game(self, visitor: str) -> Iterator[Playthrough]:
        if visitor not in self.lobby:
            raise GameOver("You have no game open: one that is left alone for long ends. Press New game.")
        with self.lobby.visit(visitor) as game:
            if isinstance(game, Watched):
                raise GameOver("This is the agent's game. Press New game for one of your own.")
            with game.in_use():
                yield game
