"""Where to go when the player's own room has nothing promising left."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from tales_agents.explorer._knowledge.commands import Kind, kind_of, normalize, target_of
from tales_agents.explorer._knowledge.nouns import has_tool, lamps_in
from tales_agents.explorer._policies import candidates, exits, guesses
from tales_agents.explorer._policies.scene import Scene

_MOST_WALKS = 2
_LOOP_COST = 2
_LATE_RETRACE_COST = 4


class Decision(NamedTuple):
    """A command, and why it was chosen."""

    command: str
    reason: str
    """A word for the log, such as `treasure`, `routing` or `model`."""


class _Goal(NamedTuple):
    """A kind of command that is worth walking to a room for."""

    commands: Callable[[Scene], list[str]]
    reason: str
    penalty: int
    """In steps. It is added to the distance, so that a better goal is worth a longer walk."""
    through_dark: bool = False


_GOALS = (
    _Goal(exits.uncovered, "uncovered", -8),
    _Goal(exits.revisit_lock, "revisit", -2),
    _Goal(exits.likely_new, "move", 0),
    _Goal(exits.risky, "move", 2),
    _Goal(exits.not_back, "move", 6, through_dark=True),
    _Goal(exits.revisit_person_or_device, "revisit", 8),
    _Goal(candidates.postponed, "untried", 11),
    _Goal(exits.safe, "move", 13, through_dark=True),
    _Goal(guesses.push_newest_thing, "guess", 14),
    _Goal(candidates.wasteful, "untried", 15),
    _Goal(guesses.unlisted_exit, "guess", 16, through_dark=True),
    _Goal(exits.revisit, "revisit", 22),
    _Goal(candidates.one_of_each_group, "selection", 22),
    _Goal(candidates.retries, "retry", 23, through_dark=True),
    _Goal(candidates.remaining, "untried", 25, through_dark=True),
    _Goal(guesses.from_text, "guess", 28, through_dark=True),
    _Goal(guesses.inquiries, "guess", 30),
)


class _Trip(NamedTuple):
    scene: Scene
    route: list[str]
    cost: int

    def first_step(self, command: str, reason: str) -> Decision:
        return Decision(self.route[0], "routing") if self.route else Decision(command, reason)


class Router:
    """Chooses, for one step, which room to go to and what to do there."""

    def __init__(self, here: Scene) -> None:
        self._here = here

    def best(self) -> Decision | None:
        """The command, or the first step towards it, whose distance and penalty add up to least."""
        here, in_light = self._here, self._trips(self._unlit())

        def cost(goal: _Goal, trip: _Trip) -> int:
            exploring = goal.reason == "move" and "bearings" in here.on
            loops = here.lessons.looped[trip.scene.room.name] if exploring else 0
            return goal.penalty + trip.cost + _LOOP_COST * loops

        # When retracing has led nowhere, the old points can wait until there are new ones to add them to.
        old_points = self.retrace if here.memory.life.advanced else None
        choices = [
            (goal, trip) for goal in _GOALS for trip in (self._all_trips if goal.through_dark else in_light)
        ]
        for goal, trip in sorted(choices, key=lambda choice: cost(*choice)):
            if old_points and cost(goal, trip) > _LATE_RETRACE_COST:
                break
            if commands := goal.commands(trip.scene):
                return trip.first_step(commands[0], goal.reason)
        return old_points

    def redo(self) -> Decision | None:
        """Do again what uncovered something in this room, or scored, in an earlier life."""
        here, notes = self._here, self._here.notes
        done = [*notes.uncovering, *(c for c in notes.scored if kind_of(c) is not Kind.MOVE)]
        due = _not_yet_redone(here, done) if "retrace" in here.on else []
        return Decision(due[0], "retrace") if due else None

    @cached_property
    def retrace(self) -> Decision | None:
        """Do again, in the same order, what scored, and fetch the things that it needed."""
        here = self._here
        if "retrace" not in here.on:
            return None
        trips = {trip.scene.room.id: trip for trip in self._all_trips}
        scored = [command for notes in here.memory.notes.values() for command in notes.scored]
        needed = {word for command in scored for word in command.split()[1:]}
        for room_id, command in here.lessons.milestones:
            name, trip = normalize(command), trips.get(room_id)
            fetches = kind_of(name) <= Kind.TAKE and (has_tool(name) or target_of(name) in needed)
            wanted = trip and (fetches or command in trip.scene.notes.scored)
            if trip and wanted and _not_yet_redone(trip.scene, [command]):
                return trip.first_step(command, "retrace")
        return None

    @cached_property
    def _all_trips(self) -> list[_Trip]:
        return self._trips(set())

    def _unlit(self) -> set[str]:
        """A room that was dark is worth another look once there is a lamp."""
        memory, avoids_dark = self._here.memory, "darkness" in self._here.on
        has_lamp, rooms = lamps_in(" ".join(memory.inventory).lower()), memory.map.rooms.values()
        return {room.id for room in rooms if avoids_dark and room.dark and (room.visits > 1 or not has_lamp)}

    @cached_property
    def _scenes(self) -> dict[str, Scene]:
        return {room.id: replace(self._here, room=room) for room in self._here.memory.map.rooms.values()}

    @cached_property
    def _shut_exits(self) -> set[tuple[str, str]]:
        walked, avoids_loops = self._here.memory.life.walked, "loops" in self._here.on
        return {
            (id, way)
            for id, scene in self._scenes.items()
            for way in scene.room.exits
            if scene.is_shut(way) or (avoids_loops and walked[id, way] >= _MOST_WALKS)
        }

    def _trips(self, unlit: set[str]) -> list[_Trip]:
        """To each room in reach, cheapest first, but not to the `unlit` ones."""
        game_map, rooms = self._here.memory.map, self._here.memory.map.rooms.values()
        if "routing" not in self._here.on:
            return [_Trip(self._here, [], 0)]
        into_dark = {(room.id, way) for room in rooms for way, out in room.exits.items() if out.to in unlit}
        # Many rooms with one name are a maze or a wilderness, which seldom repays the walk.
        names = Counter(room.name for room in rooms)
        trips = [
            _Trip(self._scenes[room.id], route, len(route) + max(names[room.name] - 2, 0))
            for room, route in game_map.routes(self._shut_exits | into_dark, presume=True)
            if room.id not in unlit
        ]
        return sorted(trips, key=lambda trip: trip.cost)


def _not_yet_redone(scene: Scene, commands: list[str]) -> list[str]:
    tried, may_offer = scene.notes.tried, scene.notes.may_offer
    return scene.allowed(c for c in commands if not tried[normalize(c)] and may_offer(normalize(c)))
