"""What is left to try in a room, sorted by how much it promises."""

from collections.abc import Collection, Iterable
from hashlib import blake2b

from tales.mapping import COMPASS, Room, movement
from tales_agents.explorer.commands import (
    Kind,
    habit_of,
    is_blow,
    is_looking,
    is_tool,
    is_valuable,
    key,
    kind_of,
    lamps_in,
    verb_of,
)
from tales_agents.explorer.judge import objection
from tales_agents.explorer.memory import Memory
from tales_agents.explorer.uses import uses_among

ROOM_PATIENCE = 3
VERB_PATIENCE = 5
_SHORT_PATIENCE = {"give": 2, "put": 1, "ask": 3}
_MOST_REOFFERS = 3


class Options:
    """Each list holds commands that are untried and not ruled out, best first."""

    def __init__(self, memory: Memory, room: Room, seed: int, on: Collection[str]) -> None:
        self._memory, self.room, self._seed, self._on = memory, room, seed, on
        self._notes = notes = memory.notes[room.id]
        self._uses = uses_among(notes.valid if "selection" in on else ())
        offered = self.shuffled(self._untried(notes.valid or notes.proposed or notes.guessed))
        self._offered = sorted((c for c in offered if not self._uses.is_common(c)), key=self._rank)

    def fresh(self) -> list[str]:
        """What is worth doing before moving on."""
        return [command for command in self.harmless() if not self._tired_of(command)]

    def harmless(self) -> list[str]:
        spared = (Kind.RASH, Kind.UNDO, Kind.DROP) if "restraint" in self._on else ()
        return [command for command in self._offered if kind_of(command) not in (Kind.MOVE, *spared)]

    def leftovers(self) -> list[str]:
        """What it had tired of, less the habits that have had every chance."""
        return [command for command in self.harmless() if not self._worn_out(command)]

    def rash(self) -> list[str]:
        return [c for c in self._offered if kind_of(c) is Kind.RASH and not self._worn_out(c)]

    def samples(self) -> list[str]:
        """One of each use that all things have, with a treasure if there is one: it may belong there."""
        drops = tuple(c for c in self._notes.valid if kind_of(c) is Kind.DROP and self._is_prized(c))
        picks = []
        for group in (*self._uses.common, drops):
            paid = any(command in self._notes.scored for command in group)
            if paid or not any(self._notes.tried[key(command)] for command in group):
                picks += sorted(self.shuffled(self._untried(group)), key=lambda c: not self._is_prized(c))[:1]
        return [command for command in picks if self._is_prized(command) or not self._worn_out(command)]

    def guesses(self) -> list[str]:
        """A list of admissible commands lacks those that only tell something, or whose effect is hidden."""
        memory, notes, exits = self._memory, self._notes, self.room.exits
        stuck = [] if any(out.to for out in exits.values()) else ["stand up", "wait"]
        guessed = sorted(notes.guessed, key=kind_of)
        if not notes.valid:
            return self._untried([*stuck, *COMPASS, *guessed])
        if "guesses" not in self._on:
            return self._untried(stuck)
        mentioned = [out.command for way, out in exits.items() if out.untried and not notes.lists(way)]
        uses = [c for c in guessed if kind_of(c) > Kind.TAKE and verb_of(c) != "examine"]
        uses += [f"examine {thing}" for thing in memory.inventory]
        unplayed = [command for command in uses if not memory.has_played(key(command))]
        ways = sum(movement(command) is not None for command in notes.valid)
        # Open country looks like a dead end, since a step further ends in the same room.
        ahead = [notes.entered_by] if ways == 1 and notes.entered_by in COMPASS else []
        return self._untried([*stuck, *ahead, *mentioned, *unplayed, *(() if ways else COMPASS)])

    def dregs(self) -> list[str]:
        """All the rest, but for dropping things and putting out the light."""
        rest = (c for c in self._offered if kind_of(c) not in (Kind.MOVE, Kind.DROP))
        return [c for c in rest if not (kind_of(c) is Kind.UNDO and lamps_in(c))]

    def onward(self) -> list[str]:
        """The exits that probably lead somewhere new: not the way back, nor one more chair to enter."""
        revealed, fruitless = self._notes.revealed, self._memory.fruitless
        exits = [
            command
            for command in self.exits()
            if key(command) in revealed
            or (
                not self._leads_back(command)
                and (key(command) in COMPASS or fruitless[habit_of(command)] < 2)
            )
        ]
        return sorted(exits, key=lambda c: (key(c) not in revealed, key(c) not in COMPASS))

    def side_exits(self) -> list[str]:
        return [command for command in self.exits() if not self._leads_back(command)]

    def exits(self) -> list[str]:
        untried = [way for way, out in self.room.exits.items() if out.untried and not self._notes.tried[way]]
        open_ways = (way for way in untried if not is_shut(self._memory, self.room, way, self._on))
        return self.shuffled(self.room.exits[way].command for way in open_ways)

    def revisit(self) -> list[str]:
        """What it has found since it was last there may be of use there."""
        memory, notes = self._memory, self._notes
        due = self.room is not memory.room and notes.valid and notes.owned < len(memory.owned)
        return ["look"] if due else []

    def shuffled(self, commands: Iterable[str]) -> list[str]:
        """An order that holds from step to step, so that a route is not given up half-way."""
        name = self.room.name
        return sorted(commands, key=lambda c: blake2b(ascii((self._seed, name, c)).encode()).digest())

    def _rank(self, command: str) -> tuple[int, ...]:
        memory, name = self._memory, key(command)
        return (
            not (self._pays(command) or is_tool(command)),
            name not in self._notes.revealed,
            name in memory.portable,
            memory.fruitless[habit_of(command)],
            command.count(" "),
        )

    def _pays(self, command: str) -> bool:
        habit = habit_of(command)
        return habit in self._memory.rewarded and self._memory.fruitless[habit] < 2

    def _is_prized(self, command: str) -> bool:
        return is_valuable(command) or not self._memory.prizes.isdisjoint(command.split())

    def _leads_back(self, command: str) -> bool:
        return bool(self._memory.map.behind(self.room, key(command)))

    def _tired_of(self, command: str) -> bool:
        kind, habit, notes = kind_of(command), habit_of(command), self._notes
        uses = self._memory.fruitless[habit]
        if "patience" not in self._on or (kind is Kind.LIGHT and lamps_in(command)):
            return False
        if notes.valid and (kind <= Kind.UNLOCK or is_blow(command) or self._pays(command)):
            return False
        if command in self._uses.singular:
            return uses >= VERB_PATIENCE
        # Looking seldom changes anything, so when it is listed there is something to find.
        special = command in notes.valid and (is_looking(command) or not uses)
        return notes.idle >= ROOM_PATIENCE * (1 + special) or uses >= _SHORT_PATIENCE.get(
            habit, VERB_PATIENCE
        )

    def _worn_out(self, command: str) -> bool:
        habit = habit_of(command)
        limit = 2 * _SHORT_PATIENCE.get(habit, VERB_PATIENCE)
        return "patience" in self._on and self._memory.fruitless[habit] >= limit

    def _untried(self, commands: Iterable[str]) -> list[str]:
        memory, notes = self._memory, self._notes

        def is_due(name: str) -> bool:
            if "persistence" in self._on and notes.reoffered[name]:
                return notes.tried[name] <= min(notes.reoffered[name], _MOST_REOFFERS)
            return not (notes.tried[name] or memory.is_spent(name))

        return [c for c in commands if is_due(key(c)) and not objection(memory, c, self.room, self._on)]


def is_shut(memory: Memory, room: Room, way: str, on: Collection[str]) -> bool:
    """Whether an exit is ruled out, or is a guess that the admissible commands do not bear out."""
    notes = memory.notes[room.id]
    unlisted = bool(notes.valid) and room.exits[way].to is None and not notes.lists(way)
    return unlisted or objection(memory, room.exits[way].command, room, on) is not None
