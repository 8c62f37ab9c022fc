"""The states worth going on from, and the order in which to do so."""

import heapq
import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

Cell = tuple[str, ...]
"""A fact that has just become true, alone or with one that was true already."""

# How often to take the most valuable state, the least visited, a minor one, and none.
_SHARES = (5, 4, 0.3, 0.05)


@dataclass(eq=False, slots=True)
class State:
    parent: "State | None"
    command: str
    steps: int
    score: int
    won: bool = False
    worth: float = 0
    value: float = 0
    last_gain: str = ""
    """The fact that last added to its worth."""
    gained_by: str = ""
    """The command that made that fact true."""
    unseen: frozenset[str] = frozenset()
    """The commands so far that changed something of which there is no fact."""
    is_new: bool = False
    """It holds a fact that no earlier state did, so it gets its own list, even where it looks familiar."""
    is_minor: bool = False
    """Its command only got rid of a thing, or did nothing."""
    cells: int = 0

    @property
    def rank(self) -> tuple[int, bool, int]:
        return self.score, self.won, -self.steps

    def path(self) -> "list[State]":
        """From the state after the first command to this one."""
        states, state = [], self
        while state.parent:
            states.append(state)
            state = state.parent
        return states[::-1]


class Archive:
    """The most valuable state of each cell. `visits` counts the states that each cell has ever had."""

    def __init__(self, root: State, visits: Counter[Cell], rng: random.Random) -> None:
        self._visits, self._rng, self._order = visits, rng, count()
        self._best: dict[Cell, State] = {(): root}
        self._cells: list[Cell] = [()]
        self._queues: list[list[tuple[int, float, int, State]]] = [[], [], []]
        self._taken: set[State] = set()

    def offer(self, state: State, cells: Iterable[Cell]) -> None:
        won = []
        for cell in cells:
            if (holder := self._best.get(cell)) is None:
                self._cells.append(cell)
            elif state.value > holder.value + 1e-6:
                holder.cells -= 1
            else:
                continue
            self._best[cell] = state
            won.append(cell)
        state.cells = len(won)
        if not won:
            return
        by_value, by_visits, minor = self._queues
        entry = -state.value, next(self._order), state
        heapq.heappush(minor if state.is_minor else by_value, (0, *entry))
        if not state.is_minor:
            heapq.heappush(by_visits, (min(self._visits[cell] + len(cell) for cell in won), *entry))
            self._visits.update(won)

    def take(self) -> State | None:
        """A state that has not been taken yet. Now and then, and when there are no more, it gives none."""
        (first,) = self._rng.choices(range(len(_SHARES)), _SHARES)
        for queue in self._queues[first:]:
            while queue:
                state = heapq.heappop(queue)[-1]
                if state.cells and state not in self._taken:
                    self._taken.add(state)
                    return state
        return None

    def any(self) -> State:
        return self._best[self._rng.choice(self._cells)]
