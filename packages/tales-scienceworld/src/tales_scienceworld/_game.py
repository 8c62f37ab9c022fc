"""One variation of a ScienceWorld task."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tales.adapter import Game, Inspection, OptionValue, Turn
from tales_scienceworld._history import Move
from tales_scienceworld._simplifications import for_engine
from tales_scienceworld._simulator import Simulator
from tales_scienceworld._walkthrough import find_walkthrough
from tales_scienceworld._world import World


class ScienceGame(Game):
    def __init__(self, simulator: Simulator, task: str, variation: int) -> None:
        self._simulator, self._task, self._variation = simulator, task, variation
        self.name = f"{task}/{variation}"
        self._simplifications, self._max_moves = "", 0

    def set_options(self, options: Mapping[str, OptionValue]) -> None:
        self._simplifications = for_engine(str(options["simplifications"]), self._task)
        self._max_moves = int(options["max_moves"])

    def start(self, seed: int | None) -> Turn:
        self._world = World(self._simulator, self._task, self._variation, self._simplifications)
        return self._world.opening

    def play(self, command: str) -> Turn:
        turn = self._world.play(command)
        # As in the engine's own wrapper, the command that passes the limit still counts.
        return replace(turn, lost=not turn.won) if 0 < self._max_moves < turn.moves else turn

    def snapshot(self) -> tuple[Move, ...]:
        return self._world.history.moves()

    def restore(self, snapshot: Any) -> None:
        if (own := self.snapshot()) != snapshot[: len(own)]:
            self.start(None)
        self._world.catch_up(snapshot)

    def close(self) -> None:
        vars(self).pop("_world", None)

    def walkthrough(self) -> tuple[str, ...]:
        return find_walkthrough(self._simulator, self._task, self._variation, self._simplifications)

    def admissible_commands(self) -> list[str]:
        return self._world.admissible_commands()

    def facts(self) -> list[str]:
        return self._world.facts()

    def inspect(self) -> Inspection:
        return self._world.inspect()
