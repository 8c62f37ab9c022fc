"""The order in which a batch plays its instances."""

import hashlib
from bisect import bisect_right
from collections.abc import Mapping
from itertools import accumulate
from math import isqrt
from typing import Any

import numpy as np

from tales._game.session import whole_number
from tales.errors import UsageError

_MOST_LISTED = 10_000_000
"""A longer order is computed place by place: the billion instances of a cooking game would take 8 GB."""


class InstanceStream:
    """Endless passes over all the games' instances. The seed and the pass's number decide its order."""

    def __init__(self, counts: Mapping[str, int], split: str, seed: int) -> None:
        self._games, self._counts = list(counts), counts
        self._starts = [0, *accumulate(counts.values())]
        self.size = self._starts[-1]
        self._digest = hashlib.sha256(repr((split, *counts.items())).encode()).hexdigest()[:12]
        self.restart(seed)

    def restart(self, seed: int, position: int = 0) -> None:
        self.seed, self.position = whole_number("The seed", seed), whole_number("The position", position)
        self._orders: dict[int, Any] = {}

    def at(self, position: int) -> tuple[str, int]:
        """A game, and a seed that picks the instance. It differs in each pass, for games of chance."""
        passes, place = divmod(position, self.size)
        number = self._listed(passes, place) if self.size <= _MOST_LISTED else self._computed(passes, place)
        game = self._games[which := bisect_right(self._starts, number) - 1]
        return game, number - self._starts[which] + passes * self._counts[game]

    def state(self) -> dict[str, Any]:
        return {"instances": self._digest, "seed": self.seed, "position": self.position}

    def load(self, state: Mapping[str, Any]) -> None:
        if not isinstance(state, Mapping) or set(state) != set(self.state()):
            raise UsageError(f"The state is {state!r}. Give what state_dict() returned.")
        if state["instances"] != self._digest:
            raise UsageError(
                "The state is of other games, another split or another number of instances. "
                "Load it in a batch like the one that saved it."
            )
        self.restart(state["seed"], state["position"])

    def _listed(self, passes: int, place: int) -> int:
        if passes not in self._orders:
            self._orders = {passes: np.random.default_rng([self.seed, passes]).permutation(self.size)}
        return int(self._orders[passes][place])

    def _computed(self, passes: int, place: int) -> int:
        """A Feistel network, which shuffles the cells of a square. It runs until it hits an instance."""
        side = isqrt(self.size) + 1
        while True:
            row, column = divmod(place, side)
            for turn in range(4):
                digest = hashlib.sha256(repr((self.seed, passes, turn, column)).encode()).hexdigest()
                row, column = column, (row + int(digest, 16)) % side
            if (place := row * side + column) < self.size:
                return place
