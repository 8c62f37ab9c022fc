"""Chooses a command with no model."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from tales.mapping import COMPASS, Room
from tales_agents.explorer.commands import Kind, is_blow, key, kind_of, lamps_in, verb_of
from tales_agents.explorer.guesses import asked_for
from tales_agents.explorer.judge import objection, policies_on
from tales_agents.explorer.memory import Memory
from tales_agents.explorer.options import Options, is_shut

_TRAPPED_AFTER = 6
_MOST_REPEATS = 6
_MOST_PACING = 2


class Decision(NamedTuple):
    command: str
    reason: str


class _Errand(NamedTuple):
    commands: Callable[[Options], list[str]]
    reason: str
    handicap: int
    """In steps: it would walk this much further for an errand that has none."""
    by_night: bool = False


_ERRANDS = (
    _Errand(Options.onward, "move", 0),
    _Errand(Options.leftovers, "untried", 6),
    _Errand(Options.rash, "untried", 11),
    _Errand(Options.side_exits, "move", 10, by_night=True),
    _Errand(Options.revisit, "revisit", 10),
    _Errand(Options.exits, "move", 13, by_night=True),
    _Errand(Options.samples, "selection", 14),
    _Errand(Options.guesses, "guess", 15, by_night=True),
    _Errand(Options.dregs, "untried", 17, by_night=True),
)


class Policies:
    """`without` names policies to switch off. The seed only breaks ties."""

    def __init__(self, memory: Memory, seed: int = 0, without: Collection[str] = ()) -> None:
        self._memory, self._seed, self._on = memory, seed, policies_on(without)

    def choose(self) -> Decision:
        here = self._memory.room
        return (
            self._escape(self._memory.confined >= _TRAPPED_AFTER)
            or self.in_darkness()
            or self._hinted()
            or self._persist()
            or self._redo(here)
            or self._worthwhile(here)
            or self._retrace()
            or self._best_errand()
            or self._escape(bool(self._memory.history) and self._memory.history[-1].stalled)
            or self._wander()
        )

    def objection(self, command: str) -> str | None:
        """Why a command should not be played now, if there is a reason."""
        return objection(self._memory, command, self._memory.room, self._on)

    def in_darkness(self) -> Decision | None:
        memory = self._memory
        if "darkness" not in self._on or not memory.room.dark:
            return None
        lights = [command for command in memory.here.valid if kind_of(command) is Kind.LIGHT]
        lights = lights or [f"turn on {lamp}" for lamp in lamps_in(", ".join(memory.inventory))]
        # A return to the dark is on purpose: there was nowhere else left to go.
        first_time = memory.room.visits == 1 and not memory.came_from_dark
        retreat = [memory.way_back] * first_time if memory.way_back else ["turn on light"]
        fresh = [command for command in [*lights, *retreat] if not memory.here.tried[key(command)]]
        return self._first(memory.room, fresh, "darkness")

    def _escape(self, stuck: bool) -> Decision | None:
        memory = self._memory
        if "escape" not in self._on or not memory.classic:
            return None
        if memory.restarting:
            return Decision("yes", "escape")
        trapped = stuck and not memory.here.tried["restart"] and memory.point_of_no_return()
        return Decision("restart", "escape") if trapped else None

    def _hinted(self) -> Decision | None:
        memory = self._memory
        if "hints" not in self._on:
            return None
        asked = asked_for(memory.view.restart or memory.view.text)
        room, view = memory.room, memory.view
        twins = sum(other.name == room.name for other in memory.map.rooms.values()) > 1
        brief = view.text.strip().startswith(room.name or "\n") and len(view.text) < len(room.description)
        tried = memory.here.tried
        asked = [c for c in asked if tried[key(c)] < 2 or c in ("yes", "0")]
        asked.sort(key=lambda c: tried[c] if c.isdigit() and c != "0" else 2 * (c == "0"))
        confusing = twins and (brief or (memory.classic and room.visits == 1))
        if confusing and not (memory.verbose or (view.inspection and view.inspection.room_id)):
            asked.append("verbose")  # only their full descriptions tell such rooms apart
        return self._first(room, asked, "hints")

    def _persist(self) -> Decision | None:
        memory = self._memory
        if "persistence" not in self._on or not memory.history or memory.history[-1].fatal:
            return None
        last = memory.history[-1].command
        slow = is_blow(last) or (memory.novel and verb_of(last) in ("wait", "dig", "search"))
        if slow and last in memory.here.valid and memory.here.tried[key(last)] < _MOST_REPEATS:
            return self._first(memory.room, [last], "persistence")
        return None

    def _redo(self, room: Room, *, moves: bool = False) -> Decision | None:
        notes, is_here = self._memory.notes[room.id], room is self._memory.room
        due = [c for c in [*notes.unbarred] * is_here + [*notes.scored] if not notes.tried[key(c)]]
        due = [c for c in due if (kind_of(c) is Kind.MOVE) == moves]
        possible = [c for c in due if not notes.valid or notes.lists(key(c))]
        return self._first(room, possible, "retrace") if "retrace" in self._on else None

    def _retrace(self) -> Decision | None:
        """The points next door come before a move that scores, which may lead far from them."""
        trips = [
            (distance + 2 * moves, moves, room, route)
            for room, route, distance in self._routes(by_night=True)
            for moves in (False, True)
        ]
        for _, moves, room, route in sorted(trips, key=lambda trip: trip[0]):
            if decision := self._redo(room, moves=moves):
                return Decision(route[0], "routing") if route else decision
        return None

    def _worthwhile(self, room: Room) -> Decision | None:
        options = self._options(room).fresh()
        for policy, first, last in (("treasure", Kind.TREASURE, Kind.TAKE), ("verbs", Kind.OPEN, Kind.PUT)):
            if policy in self._on and (wanted := [c for c in options if first <= kind_of(c) <= last]):
                return Decision(min(wanted, key=kind_of), policy)
        return self._first(room, options, "untried") if "untried" in self._on else None

    def _best_errand(self) -> Decision | None:
        """The command, or the first step towards it, whose distance and handicap add up to least."""
        routes = {by_night: self._routes(by_night) for by_night in (False, True)}
        trips = [
            (errand.handicap + distance, errand, room, route)
            for errand in _ERRANDS
            for room, route, distance in routes[errand.by_night]
        ]
        options: dict[str, Options] = {}
        for _, errand, room, route in sorted(trips, key=lambda trip: trip[0]):
            if room.id not in options:
                options[room.id] = self._options(room)
            if commands := errand.commands(options[room.id]):
                return Decision(route[0], "routing") if route else Decision(commands[0], errand.reason)
        return None

    def _wander(self) -> Decision:
        """All has been tried, so try it again in other circumstances."""
        memory, notes = self._memory, self._memory.here
        exits = [out.command for out in memory.room.exits.values() if out.to and not out.blocked]
        commands = [*notes.valid, *exits, "wait", *(() if notes.valid else (*COMPASS, "look"))]
        commands = [c for c in commands if not self.objection(c)] or commands

        def wear(command: str) -> int:
            kind, name = kind_of(command), key(command)
            dull = (
                6 if kind is Kind.DROP else 3 * (kind in (Kind.PUT, Kind.UNDO) or command not in notes.valid)
            )
            return notes.tried[name] + 2 * notes.tried_among[notes.valid, name] + dull

        return Decision(min(self._options(memory.room).shuffled(commands), key=wear), "wander")

    def _routes(self, by_night: bool) -> list[tuple[Room, list[str], int]]:
        """Each room in reach, nearest first, with the way there and what the walk counts for."""
        memory, world = self._memory, self._memory.map
        if "routing" not in self._on:
            return [(memory.room, [], 0)]
        afraid = "darkness" in self._on and not by_night
        # A room that was dark is worth another look once there is a lamp.
        unlit = {
            room.id
            for room in world.rooms.values()
            if afraid and room.dark and (room.visits > 1 or not lamps_in(" ".join(memory.inventory)))
        }
        avoid = {
            (room.id, way)
            for room in world.rooms.values()
            for way, out in room.exits.items()
            if is_shut(memory, room, way, self._on)
            or out.to in unlit
            or ("loops" in self._on and memory.paced[room.id, way] >= _MOST_PACING)
        }
        # Many rooms with one name are a maze or a wilderness, which seldom repays the walk.
        names = Counter(room.name for room in world.rooms.values())
        routes = [
            (room, route, len(route) + max(names[room.name] - 2, 0))
            for room, route in world.routes(avoid, presume=True)
            if room.id not in unlit
        ]
        return sorted(routes, key=lambda found: found[2])

    def _options(self, room: Room) -> Options:
        return Options(self._memory, room, self._seed, self._on)

    def _first(self, room: Room, commands: Iterable[str], reason: str) -> Decision | None:
        allowed = (command for command in commands if not objection(self._memory, command, room, self._on))
        return next((Decision(command, reason) for command in allowed), None)
