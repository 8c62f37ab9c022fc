"""The routes worth keeping, and the choice of the one that a life begins with."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from tales_agents.explorer._learning.editing import RouteEditor
from tales_agents.explorer._learning.routes import Deed, Route, RouteStep, commands

LEAST_EXPLORING = 15
"""Fewer steps than these are not worth a walk."""
_MOST_COMBINATIONS = 3
# The fractional parts of its multiples are evenly spread, however many are taken.
_GOLDEN_RATIO = 0.618


class Aim(Enum):
    REPEAT = auto()
    """The best route, as it was played."""
    SHORTEN = auto()
    """A shortened route, which should score as much."""
    COMBINE = auto()
    """The best route, with points added that another life found."""
    BRANCH = auto()
    """A route that stops short of the best score, to explore from there."""


@dataclass(frozen=True)
class Plan:
    aim: Aim
    route: Route
    source: Route = ()
    """The route that it is a shortening of."""


class Archive:
    def __init__(self, opening_score: int) -> None:
        self._editor, self._opening_score = RouteEditor(), opening_score
        self._records: list[Route] = [()]
        """Each was the best when it was played."""
        self._scoring: dict[Deed, Route] = {}
        """The last route that got the points of each deed."""
        self._frontier: Route = ()
        """The route to the latest discovery, until a life has gone on from there."""
        self._planned: set[tuple[str, ...]] = set()
        self._combinations: Counter[Deed] = Counter()
        self._turns = self._branches = 0

    @property
    def best(self) -> Route:
        """The shortest route to the highest score."""
        return self._records[-1]

    @property
    def best_score(self) -> int:
        return self._score(self.best)

    def add(self, life: Route, *, discovery: bool) -> None:
        """Take in a life's latest step. A discovery is a room, a thing, a way or points that are new."""
        step = life[-1]
        if step.moved:
            self._editor.note_move(step)
        if step.gain > 0:
            self._scoring[step.deed] = tuple(life)
        if discovery:
            self._frontier = tuple(life)
        if self._rank(life) > self._rank(self.best):
            self._records.append(tuple(life))

    def note_missed(self, plan: Plan, step: RouteStep) -> None:
        """A plan did not get the points of one of its steps."""
        if step in plan.source:
            self._editor.note_missed(plan.source, step)
        elif plan.aim is Aim.REPEAT and plan.route is self.best:  # the game does not always answer alike
            self._records.pop()

    def choose(self, steps: int, steps_aside: float) -> Plan:
        """Plan a life of up to `steps` steps, of which `steps_aside` may be spent below the best score."""
        for plan, most_steps in self._changed_routes(steps, steps_aside):
            if len(plan.route) <= most_steps and commands(plan.route) not in self._planned:
                self._planned.add(commands(plan.route))
                return plan
        # One life in three goes on from the end of the best route, if the game goes on from there.
        best, self._turns = self.best, self._turns + 1
        if steps_aside < LEAST_EXPLORING or (self._turns % 3 == 1 and not _is_fatal(best)):
            return Plan(Aim.REPEAT, best)
        share, self._branches = self._branches * _GOLDEN_RATIO % 1, self._branches + 1
        return Plan(Aim.BRANCH, best[: int(share * min(len(best), steps_aside - LEAST_EXPLORING))])

    def _changed_routes(self, steps: int, steps_aside: float) -> Iterator[tuple[Plan, float]]:
        """The most promising first, each with the most steps that it may have."""
        best, editor = self.best, self._editor
        had = {step.deed for step in best if step.gain > 0}
        lacking = [d for d in self._scoring if d not in had and self._combinations[d] < _MOST_COMBINATIONS]
        shorter = Plan(Aim.SHORTEN, editor.shorten(best), best), len(best) - 1
        if lacking:
            yield shorter
        for deed in lacking:
            for route in editor.combinations(best, editor.shorten(self._scoring[deed])):
                self._combinations[deed] += len(route) <= steps and commands(route) not in self._planned
                yield Plan(Aim.COMBINE, route), steps
        frontier, self._frontier = self._frontier, ()
        if frontier and self._score(frontier) >= self.best_score:
            yield Plan(Aim.SHORTEN, editor.shorten(frontier), frontier), steps - LEAST_EXPLORING
        yield shorter
        if frontier:
            yield Plan(Aim.BRANCH, editor.shorten(frontier), frontier), steps_aside - LEAST_EXPLORING

    def _rank(self, route: Route) -> tuple[int, bool, int]:
        return self._score(route), not _is_fatal(route), -len(route)

    def _score(self, route: Route) -> int:
        return route[-1].score if route else self._opening_score


def _is_fatal(route: Route) -> bool:
    return bool(route) and route[-1].fatal
