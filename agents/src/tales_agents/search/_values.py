"""What a state is worth besides its score: things in hand and things done may win points later."""

import random
from collections import defaultdict
from itertools import repeat
from math import fsum

from tales_agents.search._archive import Cell, State
from tales_agents.search._commands import only_moves, takes

# A thing in hand is worth 1.
_FULL_SCORE, _OTHER_CHANGE = 350, 0.5
_STEP_COSTS, _AMPLE_STEPS = (0.1, 0.3), 400
_USUAL_MAX_SCORE = 100
_NEEDED, _MOST_IF_UNPROVEN = 2.5, 1.5
_PARTINGS_OF_A_MINOR_VERB = 4

Facts = frozenset[str]


class Values:
    """A fact gets its worth from the command that first made it true. Facts are never parsed."""

    def __init__(self, max_score: int, limit: float, rng: random.Random) -> None:
        self._point, self._rng = _FULL_SCORE / (max_score or _USUAL_MAX_SCORE), rng
        self._scarcity = max(1, _AMPLE_STEPS / limit)
        self._first_worth: dict[str, float] = {}
        self._worth: dict[str, float] = {}
        self._in_hand: set[str] = set()
        self._partings: dict[str, set[str]] = defaultdict(set)
        self.needed: set[str] = set()
        """The facts that good routes could not do without."""
        self.unseen: set[str] = set()
        """Admissible commands that change no fact, and so may change something else."""
        self.losses: dict[str, float] = {}
        """The worth that each command last gave up with a thing."""

    def vary(self) -> None:
        """So that the next round carries other things, and goes other ways."""
        self._step_cost = self._rng.uniform(*_STEP_COSTS) * self._scarcity
        for fact, worth in self._first_worth.items():
            factor = _NEEDED if fact in self.needed else self._rng.uniform(0, _MOST_IF_UNPROVEN)
            self._worth[fact] = worth * factor

    def judge(self, state: State, text: str, before: Facts, now: Facts, anyway: Facts) -> list[Cell]:
        """Value a new state, and give its cells. `anyway` is what waiting would have made true."""
        parent, command = state.parent, state.command
        assert parent
        added, state.unseen = sorted(anyway if command == "wait" else now - before - anyway), parent.unseen
        if not added and command in self.unseen and command not in parent.unseen:
            added, state.unseen = [command], parent.unseen | {command}
        scores, moves, lost = state.score > parent.score, only_moves(command), before - now
        parts = not scores and not self._in_hand.isdisjoint(lost)
        if parts:
            (partings := self._partings[command.partition(" ")[0]]).add(command)
            state.is_minor = len(partings) >= _PARTINGS_OF_A_MINOR_VERB
        state.is_minor |= moves and not added and not lost

        for fact in (fact for fact in added if fact not in self._worth):
            worth = 0 if parts or moves else 1 + scores if takes(command) else _OTHER_CHANGE
            self._worth[fact] = self._first_worth[fact] = worth / len(added)
            state.is_new = not state.is_minor
            if takes(command):
                self._in_hand.add(fact)
        # Unlike `sum`, it does not depend on the order of a set, which differs between processes.
        state.worth = fsum(map(self._worth.get, (*now, *state.unseen), repeat(0)))
        state.value = state.score * self._point + state.worth - self._step_cost * state.steps
        gains = added and state.worth > parent.worth
        state.last_gain, state.gained_by = (
            (added[0], command) if gains else (parent.last_gain, parent.gained_by)
        )
        if parts:
            self.losses[command] = parent.worth - state.worth

        changes = added or [f"not {fact}" for fact in sorted(lost)]
        cells: list[Cell] = [(change,) for change in changes or [text[:40]]]
        if changes and not state.is_minor:  # so a thing in hand gets everywhere, even on a poorer route
            cells += [(changes[0], fact) for fact in (state.last_gain, *sorted(self._in_hand & now))]
        return cells
