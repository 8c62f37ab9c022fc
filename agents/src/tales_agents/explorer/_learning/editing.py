"""Makes new routes from known ones. Each is a guess until it has been played."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator
from dataclasses import replace

from tales_agents.explorer._knowledge.commands import Kind, is_fighting, is_looking, kind_of, verb_of
from tales_agents.explorer._learning.routes import Deed, Route, RouteStep, stages

# How much of a stage is kept.
_NEEDED_ONLY, _WITHOUT_LOOPS, _WHOLE = range(3)
_EQUIPPING = (Kind.TREASURE, Kind.TAKE, Kind.UNLOCK, Kind.LIGHT)

_Moves = dict[str, dict[str, RouteStep]]
"""By room id and command."""


class RouteEditor:
    def __init__(self) -> None:
        self._moves: _Moves = defaultdict(dict)
        self._care: Counter[Deed] = Counter()
        """How much of a stage is kept, by the deed that ends it."""

    def note_move(self, step: RouteStep) -> None:
        self._moves[step.origin][step.command] = replace(step, gain=0)

    def note_missed(self, route: Route, missed: RouteStep) -> None:
        """A shortened route did not get a step's points. What it lacked may lie in any stage up to there."""
        care = self._care[missed.deed] + 1
        for step in route[: route.index(missed) + 1]:
            if step.gain > 0:
                self._care[step.deed] = max(self._care[step.deed], care)

    def shorten(self, route: Route) -> Route:
        """Leave out loops and what served no later step, unless that has been tried and lost points."""
        short: list[RouteStep] = []
        for stage in stages(route):
            *steps, last = stage
            care = self._care[last.deed]
            if care < _WHOLE:
                steps = _without_loops(steps, keep_actions=care == _WITHOUT_LOOPS or not last.offered)
            kept = [*steps, last]
            if care == _NEEDED_ONLY:
                needed = [*_needed(steps, route[route.index(last) :]), last]
                kept = self._connect(stage[0].origin, needed, route) or kept
            short += kept
        return short

    def combinations(self, best: Route, other: Route) -> Iterator[Route]:
        """Ways to add to `best` the points that `other` ends with: in passing, and by a detour."""
        last = other[-1]
        at = next((index for index, step in enumerate(best, 1) if last.command in step.then_offered), 0)
        if at and not (last.moved or last.fatal):
            here = best[at - 1]
            in_passing = replace(last, origin=here.room, room=here.room, room_name=here.room_name)
            yield [*best[:at], in_passing, *best[at:]]
        if detour := self._with_detour(best, other):
            yield detour

    def _with_detour(self, best: Route, other: Route) -> Route | None:
        """After the last deed that they share, do what only `other` does, and then go on with `best`."""
        done = {step.deed: index for index, step in enumerate(best, 1) if step.gain > 0 or not step.moved}
        deeds = [step for step in other if step.gain > 0 or not step.moved]
        start = max(done.get(step.deed, 0) for step in deeds)
        route, rest = list(best[:start]), best[start:]
        for step in [*(step for step in deeds if step.deed not in done), *rest[:1]]:
            walk = _shortest_walk(self._moves, route[-1].room if route else other[0].origin, step.origin)
            if walk is None:
                return None
            route += [*walk, step]
        route += rest[1:]
        return None if any(step.fatal for step in route[:-1]) else route

    def _connect(self, room: str, steps: Route, route: Route) -> list[RouteStep] | None:
        """Put the shortest walk before each of a route's steps, by the ways that were open by then."""
        connected: list[RouteStep] = []
        for step in steps:
            walk = _shortest_walk(self._open_ways(route[: route.index(step)]), room, step.origin)
            if walk is None:
                return None
            connected += [*walk, step]
            room = step.room
        return connected

    def _open_ways(self, route: Route) -> _Moves:
        """The moves that were made or on offer when a route was last in each room."""
        ways: _Moves = defaultdict(dict)
        for step in route:
            known = self._moves[step.origin] if step.offered else ways[step.origin]
            ways[step.origin] = {c: known[c] for c in known if c in step.offered or not step.offered}
            if step.moved:
                ways[step.origin][step.command] = replace(step, gain=0)
        return ways


def _without_loops(steps: Route, *, keep_actions: bool) -> list[RouteStep]:
    """Leave out each run of steps after which the same commands are on offer in the same room."""
    actions: set[Deed] = set()
    states: list[Hashable] = [(step.origin, step.offered, 0) for step in steps[:1]]
    kept: list[RouteStep] = []
    for step in steps:
        handling = bool(step.offered) and kind_of(step.command) in (Kind.TREASURE, Kind.TAKE, Kind.DROP)
        if keep_actions and not (step.moved or step.failed or handling):
            actions.add(step.deed)
        state = (step.room, step.then_offered, len(actions))
        if state in states:
            first = states.index(state)
            del kept[first:], states[first + 1 :]
        else:
            kept.append(step)
            states.append(state)
    return kept


def _needed(steps: Route, later: Route) -> list[RouteStep]:
    """The steps, other than moves, that equip the player or put a later command on offer."""
    used = {step.command for step in later}
    needed: list[RouteStep] = []
    for step in reversed(steps):
        command = step.command
        if step.offered:
            equips = kind_of(command) in _EQUIPPING or is_fighting(command) or verb_of(command) == "wear"
            useful = (equips and not step.failed) or not used.isdisjoint(step.then_offered - step.offered)
        else:
            useful = not (step.failed or is_looking(command))
        if useful or step.moved:
            used.add(command)
        if useful and not step.moved and step.gain == 0:
            needed.append(step)
    return needed[::-1]


def _shortest_walk(moves: _Moves, start: str, end: str) -> list[RouteStep] | None:
    walks: dict[str, list[RouteStep]] = {start: []}
    queue = deque([start])
    while queue and end not in walks:
        room = queue.popleft()
        for step in moves[room].values():
            if step.room not in walks:
                walks[step.room] = [*walks[room], step]
                queue.append(step.room)
    return walks.get(end)
