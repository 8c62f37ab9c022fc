"""Best-first search, which keeps for each fact the best state in which that has just become true.

The archive of states is Go-Explore's idea (Ecoffet et al., 2021), and keeping a state for one fact or a pair
is that of width-based planning (Lipovetzky and Geffner, 2012).
"""

import random
from collections import Counter
from math import inf
from typing import NamedTuple

from tales.adapter import Turn
from tales.errors import UsageError
from tales_agents.search._archive import Archive, Cell, State
from tales_agents.search._commands import Commands, View, only_looks, only_moves, takes
from tales_agents.search._values import Facts, Values
from tales_hosting.simulator import Moment, Simulator

DEFAULT_EFFORT = 3_000_000
_LIST_EFFORT = _START_EFFORT = 200
_FIRST_PATIENCE, _MORE_PATIENCE = 60_000, 1.2
_KEPT_SNAPSHOTS = 1000
_RANDOM_WALK = 8
_LONGEST_CUT = 6
_SHORTENED_FROM = 0.8
_LIGHTER_MOVE_CHANCE = 0.05


class Route(NamedTuple):
    """Commands, the score after the last of them, and whether that wins the game."""

    commands: tuple[str, ...]
    score: int
    won: bool


def find_route(game: Simulator, effort: int = DEFAULT_EFFORT, seed: int = 0) -> Route:
    """Search for the route with the highest score, and of those the shortest.

    Example:
        with tales.Episode("zork1", nb_steps=100) as episode, simulate(episode) as game:
            route = find_route(game, effort=30_000, seed=1)

    Args:
        game: From `tales_hosting.simulator.simulate`. The route begins where it is now, and fits in its
            `steps_left`. It is left where it was.
        effort: How many steps to simulate, where a list of admissible commands counts as 200. So does each
            new start of an engine that restores by replay. The search stops early at a full win. Shortening
            the last route comes on top.
        seed: For the search's own choices. The same game, effort and seed give the same route.

    Returns:
        The route, which is empty if none gains a point.

    Raises:
        UsageError: The effort is less than 1, or the game's engine gives no facts.
    """
    checked_effort(effort)
    if game.turn.done or game.steps_left == 0:
        return Route((), game.turn.score, game.turn.won)
    return _Search(game, effort, random.Random(seed)).run()


def checked_effort(effort: int) -> int:
    if not isinstance(effort, int) or effort < 1:
        raise UsageError(f"The effort is {effort!r}. Use a whole number, 1 or more.")
    return effort


class _Search:
    def __init__(self, game: Simulator, effort: int, rng: random.Random) -> None:
        self._game, self._effort, self._spent, self._rng = game, effort, 0, rng
        self._limit, self._opening = inf if game.steps_left is None else game.steps_left, game.turn
        self._commands, self._values = Commands(rng), Values(game.turn.max_score, self._limit, rng)
        self._root = self._best = State(None, "", 0, game.turn.score)
        self._start, self._snapshots = game.snapshot(), dict[State, Moment]()
        self._visits = Counter[Cell]()
        self._look = max(("look", "look around"), key=lambda look: len(self._try(self._start, look).text))

    def run(self) -> Route:
        best, patience = self._root, float(_FIRST_PATIENCE)
        while self._goes_on(best):
            self._round(best, patience)
            if self._best.score >= best.score * _SHORTENED_FROM:
                self._best = self._shortened(self._best)
            patience *= 1 if self._best.score > best.score else _MORE_PATIENCE
            best = max(best, self._best, key=lambda state: state.rank)
        self._game.restore(self._start)
        return Route(tuple(state.command for state in best.path()), best.score, best.won)

    def _goes_on(self, best: State) -> bool:
        return self._spent < self._effort and not (best.won and best.score >= self._opening.max_score)

    def _round(self, best: State, patience: float) -> None:
        """Begin again from a part of the best route, as any of its steps may have been a mistake."""
        self._archive = Archive(self._root, self._visits, self._rng)
        self._values.vary()
        self._best, path = self._root, best.path()
        kept = self._rng.choice((0, len(path), *(self._rng.randint(0, len(path)) for _ in range(2))))
        self._follow(self._root, self._start, [state.command for state in path[:kept]], frozenset())
        score, since = self._best.score, self._spent
        self._expand(self._root)
        while self._goes_on(self._best) and self._spent < since + patience:
            if state := self._archive.take():
                self._expand(state)
            else:
                self._wander(self._archive.any())
            if self._best.score > score:
                score, since = self._best.score, self._spent

    def _wander(self, state: State) -> None:
        """Through states that the archive would not keep."""
        for _ in range(_RANDOM_WALK):
            if not (self._goes_on(self._best) and (children := self._expand(state))):
                break
            state = self._rng.choice(children)

    def _expand(self, state: State) -> list[State]:
        """Try commands from a state, and give the states from which play can go on."""
        game, commands, here = self._game, self._commands, self._go_to(state)
        facts, children = game.facts(), []
        view = View.of(self._try(here, self._look).text, self._try(here, "inventory").text)
        listed = self._list(here, view) if state.is_new or commands.new_words(view) else []
        state.is_new = False
        self._try(here, "wait")
        waited = game.facts()
        anyway = waited - facts
        for command in commands.choose(view, state.gained_by):
            if not self._goes_on(self._best):
                break
            turn, now = self._try(here, command), game.facts()
            if now == waited and command in listed and not (only_moves(command) or only_looks(command)):
                self._values.unseen.add(command)
            child = self._child(state, command, turn, facts, now, anyway)
            children += [] if turn.done or child.steps >= self._limit else [child]
            anywhere = commands.names_only_held_things(view, command)
            if child.is_new or child.score > state.score:
                commands.note(view, command, useful=True)
            elif (anywhere and not takes(command)) or (child.is_minor and not only_moves(command)):
                commands.note(view, command, useful=False)
            elif now == waited and not anywhere and self._may_need_free_hands(command):
                self._follow(state, here, self._with_less_load(here, view, command, anyway), anyway)
        return children

    def _list(self, here: Moment, view: View) -> list[str]:
        self._restore(here)
        self._spent += _LIST_EFFORT
        listed, by_effect = self._game.admissible_commands(), dict[Facts, str]()
        # To take a thing is not admissible while the player's hands are full.
        if "drop all" in listed and not self._try(here, "drop all").done:
            words = sorted(self._commands.new_words(view) - view.held, key=lambda word: (-len(word), word))
            empty = self._game.snapshot()
            for command in ("wait", *filter(takes, listed), *(f"take {word}" for word in words)):
                self._try(empty, command)
                by_effect.setdefault(self._game.facts(), command)
        self._commands.add(view, [*listed, *by_effect.values()])
        return listed

    def _may_need_free_hands(self, command: str) -> bool:
        return takes(command) or (only_moves(command) and self._rng.random() < _LIGHTER_MOVE_CHANCE)

    def _with_less_load(self, here: Moment, view: View, command: str, anyway: Facts) -> list[str]:
        """The drops after which a command that has failed works, and that command. Or else nothing."""
        losses, rng = self._values.losses, self._rng
        drops = sorted(self._commands.drops(view), key=lambda drop: losses.get(drop, 0) * rng.uniform(1, 3))
        for number, drop in enumerate(drops, 1):
            if self._try(here, drop).done:
                break
            here, before = self._game.snapshot(), self._game.facts()
            self._try(here, command)
            if self._game.facts() - before - anyway:
                return [*drops[:number], command]
        return []

    def _follow(self, state: State, here: Moment, commands: list[str], anyway: Facts) -> None:
        self._restore(here)
        for command in commands:
            before, turn = self._game.facts(), self._step(command)
            state = self._child(state, command, turn, before, self._game.facts(), anyway)

    def _child(
        self, parent: State, command: str, turn: Turn, before: Facts, now: Facts, anyway: Facts
    ) -> State:
        state = State(parent, command, parent.steps + 1, turn.score, turn.won)
        if state.rank > self._best.rank and state.steps <= self._limit:
            self._best = state
        if not turn.done and state.steps < self._limit:
            self._archive.offer(state, self._values.judge(state, turn.text, before, now, anyway))
        return state

    def _shortened(self, last: State) -> State:
        """Leave out each run of a few commands without which the same points are won."""
        rest, state, here = last.path(), self._root, self._start
        while rest:
            cuts = range(min(len(rest) - 1, _LONGEST_CUT), 0, -1)
            if cut := next((cut for cut in cuts if self._keeps_up(here, rest[cut:])), 0):
                del rest[:cut]
                continue
            self._restore(here)
            before, turn = self._game.facts(), self._step(command := rest.pop(0).command)
            self._values.needed |= self._game.facts() - before
            state, here = State(state, command, state.steps + 1, turn.score, turn.won), self._game.snapshot()
        return state

    def _keeps_up(self, here: Moment, path: list[State]) -> bool:
        self._restore(here)
        for state in path:
            turn = self._step(state.command)
            if turn.score < state.score or (turn.done and state is not path[-1]):
                return False
        return turn.won >= path[-1].won

    def _go_to(self, state: State) -> Moment:
        """By replay from the nearest snapshot, as a snapshot of each state would fill the memory."""
        commands, start = [], state
        while start.parent and start not in self._snapshots:
            commands.append(start.command)
            start = start.parent
        self._restore(self._snapshots.get(start, self._start))
        for command in reversed(commands):
            self._step(command)
        here = self._snapshots.pop(state) if state in self._snapshots else self._game.snapshot()
        self._snapshots[state] = here
        if len(self._snapshots) > _KEPT_SNAPSHOTS:
            del self._snapshots[next(iter(self._snapshots))]
        return here

    def _try(self, here: Moment, command: str) -> Turn:
        self._restore(here)
        return self._step(command)

    def _restore(self, here: Moment) -> None:
        self._spent += 0 if here.replayed_steps is None else _START_EFFORT + here.replayed_steps
        self._game.restore(here)

    def _step(self, command: str) -> Turn:
        self._spent += 1
        return self._game.step(command)
