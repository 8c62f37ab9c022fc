"""The shortest way to win from a state. It knows what ALFWorld's actions do, so it needs no blind search.

A goal is a few facts about some object and some receptacle. The planner tries each choice of them, and each
order of making the facts true.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from tales.errors import UsageError
from tales_alfworld._actions import search_for
from tales_alfworld._facts import EMPTY, Fact, Facts, Row, rows_of
from tales_alfworld._task import Task

_TREATMENTS = {
    "isclean": ("cleanobject", "cleanable", ("sinkbasintype", "sinktype")),
    "ishot": ("heatobject", "heatable", ("microwavetype",)),
    "iscool": ("coolobject", "coolable", ("fridgetype",)),
}
"""For each predicate: the action that makes it true, what the object must be, and the appliances."""
_GOALS = {*_TREATMENTS, "inreceptacle", "holds", "istoggled", "atlocation"}


class _State(NamedTuple):
    place: str
    held: str | None
    facts: frozenset[Fact]
    steps: tuple[Row, ...] = ()
    """Each is an action and its entities."""


def plan(task: Task, facts: Facts) -> list[str] | None:
    planner = _Planner(facts)
    for goal in task.goals:
        changing = [each for each in goal if each.predicate in task.changing]
        if any(each.negated or each.predicate not in _GOALS for each in changing):
            raise UsageError("The planner knows only ALFWorld's six kinds of task, and this is another.")
        query, constants = search_for(tuple(each for each in goal if each not in changing))
        for row in query.rows(facts, constants):
            binding = dict(zip(query.placeholders, row, strict=True))
            wanted = [(name, tuple(binding.get(each, each) for each in names)) for name, names, _ in changing]
            if not any(map(planner.is_hopeless, wanted)):
                planner.search(planner.start, wanted, wanted)
    return None if planner.best is None else [task.command(*step) for step in planner.best]


class _Planner:
    def __init__(self, facts: Facts) -> None:
        self._facts, rows = facts, partial(rows_of, facts)
        ((self._agent, place),) = rows("atlocation")
        self._types = {row[0]: row[1] for row in sorted(rows("objecttype") | rows("receptacletype"))}
        # Of a receptacle in two places, `go to` takes the first.
        self._places = {row[0]: row[1] for row in sorted(rows("receptacleatlocation"), reverse=True)}
        now = frozenset((name, row) for name in (*_GOALS, "opened") for row in rows(name))
        self.start = _State(place, next((thing for _, thing in rows("holds")), None), now)
        self.best: tuple[Row, ...] | None = None

    def is_hopeless(self, fact: Fact) -> bool:
        """What can't be picked up stays where it is, so a lamp is not looked for on every shelf."""
        name, (thing, *_) = fact
        return name == "inreceptacle" and fact not in self.start.facts and not self._is("pickupable", thing)

    def search(self, state: _State, goal: list[Fact], untried: list[Fact]) -> None:
        unmet = [fact for fact in goal if fact not in state.facts]
        if self.best is not None and len(state.steps) + bool(unmet) >= len(self.best):
            return
        if not unmet:
            self.best = state.steps
        for fact in unmet:
            for after in self._achieve(state, fact) if fact in untried else ():
                self.search(after, goal, [other for other in untried if other != fact])

    def _achieve(self, state: _State, fact: Fact) -> Iterator[_State]:
        match fact:
            case "holds", (_, thing):
                yield from self._hold(state, thing)
            case "inreceptacle", (thing, holder) if self._fits(thing, holder):
                yield from (self._put(each, thing, holder) for each in self._hold(state, thing))
            case "atlocation", (_, place):
                yield from (self._go(state, each) for each, at in self._places.items() if at == place)
            case "istoggled", (thing,) if self._is("toggleable", thing):
                for holder in self._holders(state, thing):
                    yield self._do(self._go(state, holder), "toggleobject", (thing, holder), {fact})
            case name, (thing,) if name in _TREATMENTS and self._is(_TREATMENTS[name][1], thing):
                action, _, kinds = _TREATMENTS[name]
                opposite = {"ishot": "iscool", "iscool": "ishot"}.get(name, "")
                for holding in self._hold(state, thing):
                    for appliance in (each for each in self._places if self._types.get(each) in kinds):
                        changes = {fact} | holding.facts & {(opposite, (thing,))}
                        yield self._do(self._go(holding, appliance), action, (appliance, thing), changes)

    def _hold(self, state: _State, thing: str) -> Iterator[_State]:
        if state.held == thing:
            yield state
        elif self._is("pickupable", thing):
            for holder in self._holders(state, thing):
                for free in self._free_hands(state, holder):
                    yield self._move(free, "pickupobject", thing, holder)._replace(held=thing)

    def _free_hands(self, state: _State, next_stop: str) -> list[_State]:
        """The ways to put down what is held that are worth trying: here, at the next stop, or anywhere."""
        if (thing := state.held) is None:
            return [state]
        spots = [each for each in self._places if self._fits(thing, each)]
        near = [each for each in spots if self._places[each] in (state.place, self._places[next_stop])]
        far = sorted(spots, key=partial(self._is_shut, state))[:1]
        return [self._put(state, thing, spot) for spot in near + far]

    def _put(self, state: _State, thing: str, holder: str) -> _State:
        types = self._types[thing], self._types[holder]
        after = self._move(state, "putobject", thing, holder, *types)
        return after._replace(held=None, facts=after.facts | {("inreceptacle", (thing, holder))})

    def _move(self, state: _State, action: str, thing: str, holder: str, *types: str) -> _State:
        state = self._go(state, holder)
        if self._is_shut(state, holder):
            state = self._do(state, "openobject", (holder,), {("opened", (holder,))})
        changes: set[Fact] = {("holds", (self._agent, thing)), ("inreceptacle", (thing, holder))}
        return self._do(state, action, (thing, holder, *types), changes)

    def _go(self, state: _State, holder: str) -> _State:
        if self._is("receptacleatlocation", holder, state.place):
            return state
        place = self._places[holder]
        changes: set[Fact] = {("atlocation", (self._agent, each)) for each in (state.place, place)}
        return self._do(state, "gotolocation", (place, holder), changes)._replace(place=place)

    def _do(self, state: _State, action: str, entities: Row, flipped: set[Fact]) -> _State:
        step = (action, self._agent, state.place, *entities)
        return _State(state.place, state.held, state.facts ^ flipped, (*state.steps, step))

    def _holders(self, state: _State, thing: str) -> list[str]:
        at_first = self._facts.get("inreceptacle", EMPTY)[0,].get(thing, ())
        there = (each for (each,) in at_first if ("inreceptacle", (thing, each)) in state.facts)
        return [each for each in there if each in self._places]

    def _fits(self, thing: str, holder: str) -> bool:
        kinds = self._types.get(holder, ""), self._types.get(thing, "")
        return holder in self._places and self._is("cancontain", *kinds)

    def _is_shut(self, state: _State, holder: str) -> bool:
        return self._is("openable", holder) and ("opened", (holder,)) not in state.facts

    def _is(self, predicate: str, *entities: str) -> bool:
        return entities in rows_of(self._facts, predicate)
