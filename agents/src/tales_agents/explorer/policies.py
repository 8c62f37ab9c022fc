"""Chooses a command with no model."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from hashlib import blake2b
from typing import NamedTuple

from tales.mapping import COMPASS, Room
from tales_agents.explorer.commands import Kind, is_looking, key, kind_of, lamps_in, verb_of
from tales_agents.explorer.guesses import asked_for
from tales_agents.explorer.judge import objection, policies_on
from tales_agents.explorer.memory import Memory

ROOM_PATIENCE = 3
VERB_PATIENCE = 5
_GIVING_UP = {Kind.GIVE: 2, Kind.PUT: 1}
"""Less patience for the verbs that part with things."""


class Decision(NamedTuple):
    command: str
    reason: str


class Policies:
    """`without` names policies to switch off. The seed only breaks ties."""

    def __init__(self, memory: Memory, seed: int = 0, without: Collection[str] = ()) -> None:
        self._memory, self._seed, self._on = memory, seed, policies_on(without)

    def choose(self) -> Decision:
        here = self._memory.room
        return (
            self.in_darkness()
            or self._hinted()
            or self._redo(here)
            or self._worthwhile(here)
            or self._nearest(self._redo)
            or self._nearest(self._onward, by_night=False)
            or self._nearest(self._remaining, by_night=False)
            or self._nearest(self._unpromising)
            or self._nearest(self._long_shot)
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

    def _hinted(self) -> Decision | None:
        memory = self._memory
        if "hints" not in self._on:
            return None
        asked = asked_for(memory.view.restart or memory.view.text)
        room, view = memory.room, memory.view
        twins = sum(other.name == room.name for other in memory.map.rooms.values()) > 1
        brief = view.text.strip().startswith(room.name or "\n") and len(view.text) < len(room.description)
        if twins and brief and not (memory.verbose or (view.inspection and view.inspection.room_id)):
            asked.append("verbose")  # only their full descriptions tell such rooms apart
        return self._first(room, [c for c in asked if memory.here.tried[key(c)] < 2 or c == "yes"], "hints")

    def _redo(self, room: Room) -> Decision | None:
        notes, is_here = self._memory.notes[room.id], room is self._memory.room
        due = [c for c in notes.scored if kind_of(c) is not Kind.MOVE or not self._worthwhile(room)]
        due = [c for c in [*notes.unbarred] * is_here + due if not notes.tried[key(c)]]
        possible = [c for c in due if not notes.valid or notes.lists(key(c))]
        return self._first(room, possible, "retrace") if "retrace" in self._on else None

    def _worthwhile(self, room: Room) -> Decision | None:
        options = [command for command in self._options(room) if not self._tired_of(room, command)]
        for policy, first, last in (("treasure", Kind.TREASURE, Kind.TAKE), ("verbs", Kind.OPEN, Kind.PUT)):
            if policy in self._on and (wanted := [c for c in options if first <= kind_of(c) <= last]):
                return Decision(min(wanted, key=kind_of), policy)
        return self._first(room, self._harmless(options), "untried") if "untried" in self._on else None

    def _tired_of(self, room: Room, command: str) -> bool:
        kind, uses = kind_of(command), self._memory.fruitless[verb_of(command)]
        notes = self._memory.notes[room.id]
        if "patience" not in self._on or (kind is Kind.LIGHT and lamps_in(command)):
            return False
        if kind <= Kind.UNLOCK and notes.valid:
            return False
        # Looking seldom changes anything, so when it is listed there is something to find.
        special = command in notes.valid and (is_looking(command) or not uses)
        return notes.idle >= ROOM_PATIENCE * (1 + special) or uses >= _GIVING_UP.get(kind, VERB_PATIENCE)

    def _onward(self, room: Room) -> Decision | None:
        """An exit that probably leads somewhere new: not the way back, nor one more chair to enter."""
        memory, revealed = self._memory, self._memory.notes[room.id].revealed

        def promising(way: str) -> bool:
            return not memory.map.behind(room, way) and (way in COMPASS or memory.fruitless[verb_of(way)] < 2)

        exits = [
            command for command in self._exits(room) if key(command) in revealed or promising(key(command))
        ]
        exits.sort(key=lambda command: (key(command) not in revealed, key(command) not in COMPASS))
        return self._first(room, exits, "move")

    def _remaining(self, room: Room) -> Decision | None:
        options = [c for c in self._options(room) if kind_of(c) not in (Kind.PUT, Kind.MOVE, Kind.DROP)]
        return self._first(room, [*self._harmless(options), *options], "untried")

    def _unpromising(self, room: Room) -> Decision | None:
        memory, notes = self._memory, self._memory.notes[room.id]
        if room is not memory.room and notes.valid and notes.carried < len(memory.taken):
            return Decision("look", "revisit")  # what it has found since may be of use there
        puts = [command for command in self._options(room) if kind_of(command) is Kind.PUT]
        return self._first(room, self._exits(room), "move") or self._first(room, puts, "untried")

    def _long_shot(self, room: Room) -> Decision | None:
        notes = self._memory.notes[room.id]
        stuck = [] if any(out.to for out in room.exits.values()) else ["stand up", "wait"]
        guesses = [] if notes.valid else [*COMPASS, *sorted(notes.guessed, key=kind_of)]
        return self._first(room, self._untried(room, stuck + guesses), "guess")

    def _wander(self) -> Decision:
        """All has been tried, so try it again in other circumstances."""
        memory, notes = self._memory, self._memory.here
        exits = [out.command for out in memory.room.exits.values() if out.to and not out.blocked]
        commands = [*notes.valid, *exits, "wait", *(() if notes.valid else (*COMPASS, "look"))]
        commands = self._shuffled(memory.room, [c for c in commands if not self.objection(c)] or commands)

        def wear(command: str) -> int:
            kind, name = kind_of(command), key(command)
            dull = 3 if kind is Kind.DROP or command not in notes.valid else kind is Kind.PUT
            return notes.tried[name] + 2 * notes.tried_among[notes.valid, name] + dull

        return Decision(min(commands, key=wear), "wander")

    def _nearest(self, pick: Callable[[Room], Decision | None], by_night: bool = True) -> Decision | None:
        """What `pick` finds here, or the first step towards the nearest room in which it finds something."""
        memory, world = self._memory, self._memory.map
        if "routing" not in self._on:
            return pick(memory.room)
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
            if self._shut(room, way) or out.to in unlit
        }
        # Many rooms with one name are a maze or a wilderness, which seldom repays the walk.
        names = Counter(room.name for room in world.rooms.values())
        routes = world.routes(avoid, presume=True)
        for room, route in sorted(routes, key=lambda r: len(r[1]) + max(names[r[0].name] - 2, 0)):
            if room.id not in unlit and (decision := pick(room)):
                return Decision(route[0], "routing") if route else decision
        return None

    def _shut(self, room: Room, way: str) -> bool:
        notes = self._memory.notes[room.id]
        unlisted = bool(notes.valid) and room.exits[way].to is None and not notes.lists(way)
        return unlisted or objection(self._memory, room.exits[way].command, room, self._on) is not None

    def _exits(self, room: Room) -> list[str]:
        tried = self._memory.notes[room.id].tried
        untried = [way for way, out in room.exits.items() if out.untried and not tried[way]]
        return self._shuffled(room, [room.exits[way].command for way in untried if not self._shut(room, way)])

    def _options(self, room: Room) -> list[str]:
        """The untried commands on offer: the newly possible first, those on carried things last."""
        notes, fruitless, portable = (
            self._memory.notes[room.id],
            self._memory.fruitless,
            self._memory.portable,
        )
        options = self._shuffled(room, self._untried(room, notes.valid or notes.proposed or notes.guessed))
        return sorted(
            options,
            key=lambda c: (
                key(c) not in notes.revealed,
                key(c) in portable,
                fruitless[verb_of(c)],
                c.count(" "),
            ),
        )

    def _harmless(self, commands: Iterable[str]) -> list[str]:
        spared = (Kind.MOVE, Kind.RASH, Kind.DROP) if "restraint" in self._on else (Kind.MOVE,)
        return [command for command in commands if kind_of(command) not in spared]

    def _untried(self, room: Room, commands: Iterable[str]) -> list[str]:
        memory, tried = self._memory, self._memory.notes[room.id].tried
        fresh = (c for c in commands if not (tried[key(c)] or memory.is_spent(key(c))))
        return [command for command in fresh if not objection(memory, command, room, self._on)]

    def _first(self, room: Room, commands: Iterable[str], reason: str) -> Decision | None:
        allowed = (command for command in commands if not objection(self._memory, command, room, self._on))
        return next((Decision(command, reason) for command in allowed), None)

    def _shuffled(self, room: Room, commands: Iterable[str]) -> list[str]:
        """An order that holds from step to step, so that a route is not given up half-way."""
        return sorted(commands, key=lambda c: blake2b(ascii((self._seed, room.name, c)).encode()).digest())
