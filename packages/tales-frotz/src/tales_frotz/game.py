"""A story file as a TALES game."""

import hashlib
import re
from pathlib import Path

from jericho import FrotzEnv

from tales.adapter import Game, Protocol, Turn
from tales.errors import EngineError


class FrotzGame(Game):
    """Subclass it, or hold one. `start(None)` uses `default_seed`."""

    def __init__(self, story: Path, protocol: Protocol = "standard", default_seed: int = 1) -> None:
        self.name = story.name
        self.data_sha256 = hashlib.sha256(story.read_bytes()).hexdigest()
        self._env = FrotzEnv(str(story))
        self._default_seed = default_seed

    def start(self, seed: int | None) -> Turn:
        self._env._seed = seed or self._default_seed
        return self._turn(self._env.reset()[0])

    def play(self, command: str) -> Turn:
        line = re.sub(r"[\\\x00-\x1f]", " ", command).strip().encode()[:198].decode(errors="ignore")
        text = self._env.step(line)[0]
        if self._env._emulator_halted():
            raise EngineError("The interpreter halted")
        return self._turn(text)

    def _turn(self, text: str) -> Turn:
        env, won = self._env, self._env.victory()
        return Turn(text, env.get_score(), env.get_max_score(), env.get_moves(), won, env.game_over() and not won)
