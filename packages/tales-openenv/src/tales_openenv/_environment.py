"""One session's game, as an OpenEnv environment."""

import secrets
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from openenv.core.env_server import Action, Environment, Observation, State
from openenv.core.env_server.types import EnvironmentMetadata
from pydantic import BaseModel, ConfigDict, Field, ValidationError

import tales
from tales import registry
from tales.adapter import OptionValue, Split
from tales.errors import GameOver, UsageError
from tales.text import first_problem
from tales_hosting import EnginePool


@dataclass(frozen=True)
class Settings:
    """What the server's flags say of every session."""

    game: str | None
    split: Split
    nb_steps: int
    admissible_commands: bool
    options: Mapping[str, Mapping[str, OptionValue]]
    """The engine options of each framework."""


class ResetArguments(BaseModel):
    """OpenEnv passes on a reset's arguments unchecked."""

    model_config = ConfigDict(extra="forbid", strict=True)
    game: str | None = None
    split: Split | None = None
    seed: int | None = Field(None, ge=0)
    episode_id: str | None = None


class GameAction(Action):
    command: str = Field(description="One line to type into the game.")


class GameObservation(Observation):
    text: str = Field(description="The game's opening, or its answer to the command.")
    score: int
    max_score: int
    won: bool = False
    lost: bool = False
    truncated: bool = Field(default=False, description="The steps ran out before a win or a loss.")
    admissible_commands: list[str] | None = Field(description="Null unless the server is told to list them.")


class GameState(State):
    game: str | None = None
    split: Split | None = None
    seed: int | None = None
    instance: str | None = None


class GameEnvironment(Environment[GameAction, GameObservation, GameState]):
    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, settings: Settings, engines: EnginePool) -> None:
        super().__init__()
        self._settings, self._engines = settings, engines
        self._episode: tales.Episode | None = None
        self._state = GameState()
        self._closed = False

    def reset(self, seed: int | None = None, episode_id: str | None = None, **more: Any) -> GameObservation:
        """Start a game. If that fails, the one in play goes on."""
        if self._closed:  # OpenEnv leaves the connection open when it ends an idle session
            raise GameOver("This session was left idle, and has ended. Connect again.")
        try:
            asked, settings = ResetArguments(seed=seed, episode_id=episode_id, **more), self._settings
        except ValidationError as error:  # of which OpenEnv's client would show only "Invalid message"
            problem = first_problem(error)
            raise UsageError(f"{problem}. A reset takes game, split, seed and episode_id.") from error
        game = settings.game if asked.game is None else registry.resolve(asked.game, files=False)
        if game is None:
            raise UsageError("Name a game, as in reset(game=...), or start the server with --game.")
        split = asked.split or settings.split
        if seed is None and split == "train":
            seed = secrets.randbits(31)
        episode = tales.Episode(
            game,
            seed=seed,
            split=split,
            nb_steps=settings.nb_steps,
            assists=["admissible-commands"] if settings.admissible_commands else [],
            engines=self._engines,
            options=registry.options_of(game, settings.options),
            restart=False,  # the benchmark would play on, but a trainer's episode is one try
        )
        self._close_episode()
        self._episode = episode
        episode_id = episode_id or str(uuid.uuid4())
        self._state = GameState(
            episode_id=episode_id,
            game=episode.shown_name,
            split=split,
            seed=seed,
            instance=episode.info["instance"],
        )
        return self._observe(episode, episode.opening.text)

    def step(self, action: GameAction, timeout_s: float | None = None, **_: Any) -> GameObservation:
        """Play one command. The reward is the change in score."""
        if (episode := self._episode) is None:
            raise GameOver("This session has no game: it is new, or was left idle. Call reset().")
        before = episode.info["score"]
        step = episode.step(action.command)
        self._state.step_count = step.step
        return self._observe(episode, step.text, float(step.score - before))

    @property
    def state(self) -> GameState:
        return self._state

    def get_metadata(self) -> EnvironmentMetadata:
        about = "Text adventures for measuring and training language agents."
        return EnvironmentMetadata(name="tales", description=about, version=tales.__version__)

    def close(self) -> None:
        self._closed = True
        self._close_episode()

    def _close_episode(self) -> None:
        episode, self._episode = self._episode, None
        if episode:
            episode.close()

    def _observe(self, episode: tales.Episode, text: str, reward: float | None = None) -> GameObservation:
        info, over = episode.info, episode.over
        commands = info.get("admissible_commands")
        return GameObservation(
            text=text,
            reward=reward,
            done=over,
            truncated=over and not episode.session.turn.done,
            admissible_commands=[] if over and commands else commands,
            **{key: info[key] for key in ("score", "max_score", "won", "lost")},
        )
