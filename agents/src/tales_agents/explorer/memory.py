"""All that the explorer has learnt in one game, over all its lives."""

import re
from collections import Counter, defaultdict

from tales.mapping import COMPASS, Exit, GameMap, Room, is_dark, movement, opposite
from tales.refusals import is_refusal
from tales_agents.explorer.commands import Kind, habit_of, is_tool, key, kind_of, verb_of
from tales_agents.explorer.guesses import commands_for
from tales_agents.explorer.history import STALL_AFTER, StepRecord
from tales_agents.explorer.notes import RoomNotes
from tales_agents.explorer.view import View

DROP_AFTER_ROOMS = 3

_UNKNOWN_VERB = re.compile(r"not a verb|(?:know|understand) the word \"?(\w+)", re.IGNORECASE)
_ACKNOWLEDGED = re.compile(r"\s*(?:taken|dropped|opened|closed|done|ok|okay|time passes)\b", re.IGNORECASE)
_DENIED = re.compile(
    r"\s*(?:(?:you|i) (?:can't|cannot|aren't able|are unable|find nothing)|nothing (?:obvious )?happens"
    r"|(?:that|it)(?:'s| is) (?:not|hardly|already|locked|fixed in place))\b",
    re.IGNORECASE,
)
_TAKEN = re.compile(r"\btaken\b|\bremoved\b|^\s*(?:ok|got it|you (?:take|pick up))\b", re.IGNORECASE)
_BANNER = re.compile(r"serial n(?:umber|o)|standard interpreter", re.IGNORECASE)
# A new thing to drop is a thing gained.
_FINDS = {Kind.TREASURE, Kind.TAKE, Kind.OPEN, Kind.MOVE, Kind.DROP}
_WORTH_REDOING = (Kind.TREASURE, Kind.TAKE, Kind.LIGHT)


class Memory:
    """Give it the opening `View`, and then each command with the view that followed."""

    def __init__(self, opening: View) -> None:
        self.map = GameMap()
        self.history: list[StepRecord] = []
        self.notes: dict[str, RoomNotes] = defaultdict(RoomNotes)
        """By room id."""
        self.dropped: list[str] = []
        """The commands that have failed in many rooms and worked in none. A direction is never one."""
        self.deadly: set[str] = set()
        """The commands, other than movements, that ended the game and have never been survived."""
        self.missteps: set[tuple[str, str]] = set()
        """Each (room id, command) that has led into a trap, since it last found a new tool."""
        self.unknown_verbs: set[str] = set()
        self.fruitless: Counter[str] = Counter()
        """How often each habit has been used since it last achieved something."""
        self.rewarded: set[str] = set()
        """The habits that have brought points."""
        self.prizes: set[str] = set()
        """The things that brought points when they were taken."""
        self.owned: set[str] = set()
        """All that it has ever carried."""
        self.paced: Counter[tuple[str, str]] = Counter()
        """How often each (room id, way) has been walked since it last tried something new."""
        self.classic = False
        """The game has shown a story file's banner, so it knows `verbose` and `restart`."""
        self.novel = True
        """The last answer had not been seen before."""
        self.confined = 0
        """The answers with nothing new since it last had light and a way out."""
        self.room: Room
        self.taken: list[str] = []
        """What it has picked up in this life, going by its commands."""
        self.portable: set[str] = set()
        """The commands that were on offer in the last room too."""
        self.way_back: str | None = None
        self.came_from_dark = False
        self.verbose = False
        """Whether it has asked, in this life, for full descriptions."""
        self._trail: list[tuple[str, str]] = []
        self._following: set[str] = set()
        self._done: Counter[str] = Counter()
        self._failed_in: dict[str, set[str]] = defaultdict(set)
        self._worked: set[str] = set()
        self._texts: set[str] = set()
        self._quiet = 0
        self.view = opening
        self._begin_life(opening.text)

    @property
    def here(self) -> RoomNotes:
        return self.notes[self.room.id]

    @property
    def inventory(self) -> tuple[str, ...]:
        known = self.view.inspection.inventory if self.view.inspection else None
        droppable = [key(c)[5:] for c in self.view.valid or () if verb_of(c) == "drop" and c != "drop all"]
        return tuple(droppable or self.taken) if known is None else known

    @property
    def restarting(self) -> bool:
        """The game has been told to restart, and wants that confirmed."""
        return bool(self.history) and self.history[-1].command == "restart" and not self.history[-1].fatal

    def is_spent(self, name: str) -> bool:
        """Whether a command has done all that it can: it followed the player here, or was done often."""
        return name in self._following or (self._done[name] >= 2 and kind_of(name) is not Kind.OPEN)

    def point_of_no_return(self) -> tuple[str, str] | None:
        """The last step of this life out of a room that is now out of reach, as (room id, command)."""
        reached = {room.id for room, _ in self.map.routes(presume=True)}
        lost = (step for step in reversed(self._trail) if step[0] not in reached)
        return next((step for step in lost if not self.map.rooms[step[0]].dark), None)

    def has_played(self, name: str) -> bool:
        return name in self._worked or name in self._failed_in

    def learn(self, command: str, view: View) -> StepRecord:
        origin, before, name = self.room, self.view, key(command)
        label, known_rooms = self.map.label(origin), len(self.map.rooms)
        gave_up = (self.restarting and name == "yes") or (name == "restart" and _BANNER.search(view.text))
        self.view, fatal = view, view.restart is not None or bool(gave_up)
        if not self.here.tried[name]:
            self.paced.clear()
        self.paced[origin.id, name] += 1
        self.here.tried[name] += 1
        self.here.tried_among[self.here.valid, name] += 1
        gain, failed = 0, False
        if gave_up:
            if misstep := self.point_of_no_return():
                self.missteps.add(misstep)
            self._begin_life(view.restart or view.text)
        elif view.restart is not None:
            self.here.fatal.add(name)
            self.deadly |= set() if movement(name) or name in self._worked else {name}
            self._begin_life(view.restart)
        else:
            self.room = self.map.record(command, view.text, view.inspection)
            gain = view.score - before.score
            refused = is_refusal(view.text) or _unchanged(before, view) or movement(name) is not None
            refused |= bool(_DENIED.match(view.text)) and command not in (before.valid or ())
            failed = refused and self.room is origin and gain <= 0
            self._take_in(origin, command, gain, failed)

        self.novel = view.text not in self._texts
        free = view.valid is None or (not self.room.dark and any(map(movement, view.valid)))
        self.confined = 0 if free or fatal else self.confined + (not self.novel)
        fresh = gain > 0 or len(self.map.rooms) > known_rooms or (self.novel and not failed)
        self._texts.add(view.text)
        self._quiet = 0 if fresh else self._quiet + 1
        record = StepRecord(
            step=len(self.history) + 1,
            room=label,
            command=command,
            before=before.text if before.restart is None else before.restart,
            after=view.text,
            score_change=gain,
            moves_change=0 if fatal else view.moves - before.moves,
            failed=failed,
            stalled=self._quiet >= STALL_AFTER,
            fatal=fatal,
        )
        self.history.append(record)
        return record

    def _take_in(self, origin: Room, command: str, gain: int, failed: bool) -> None:
        notes, name, kind = self.notes[origin.id], key(command), kind_of(command)
        moved, found, carried = self.room is not origin, set(), len(self.taken)
        if failed:
            self._note_failure(origin, name)
        else:
            self._note_success(origin, name)
        if not (moved or failed) and Kind.TAKE < kind < Kind.MOVE and kind not in (Kind.GIVE, Kind.PUT):
            revealed = set(self.view.valid or ()) - set(notes.valid)
            notes.revealed |= {key(new) for new in revealed}
            found = {kind_of(new) for new in revealed} & _FINDS
        if gain > 0:
            notes.scored[command] = None
            self.rewarded.add(habit_of(name))
            self.prizes.update(name.split()[-1:] if kind <= Kind.TAKE else ())
        elif gain < 0:
            self._done[name] += 2
        if found:
            notes.unbarred[command] = None
        achieved = gain > 0 or found or moved or len(self.taken) > carried
        self.verbose |= name == "verbose"
        self.fruitless[habit_of(name)] = 0 if achieved else self.fruitless[habit_of(name)] + 1
        notes.idle = 0 if gain > 0 or found else notes.idle + (not achieved)
        if moved:
            self._trail.append((origin.id, name))
            self.here.entered_by = self.here.entered_by or name
            self.portable = {key(command) for command in set(notes.valid) & set(self.view.valid or ())}
            self.way_back, self.came_from_dark = self._way_to(origin, name), origin.dark
        opened = not failed and (kind in (Kind.OPEN, Kind.PUSH) or verb_of(name) in ("search", "look"))
        self._note_reoffers(kind)
        self._look_round(self.view.text if opened and not moved else "")

    def _note_reoffers(self, cause: Kind) -> None:
        """A door has been shut again, a thing has left the player's hands, or a menu is back."""
        notes = self.here
        for name in {*map(key, self.view.valid or ())} - {*map(key, notes.valid)}:
            kind = kind_of(name)
            lost = kind <= Kind.TAKE and cause > Kind.TAKE and cause is not Kind.MOVE and name != "take all"
            again = kind in (Kind.OPEN, Kind.UNLOCK) or name.isdigit() or verb_of(name) == "stand"
            undone = kind is not Kind.MOVE and name in map(key, notes.scored) and kind > Kind.TAKE
            if notes.tried[name] and (lost or again or undone):
                notes.reoffered[name] += 1

    def _note_failure(self, room: Room, name: str) -> None:
        self.notes[room.id].failed.add(name)
        if not (is_dark(self.view.text) or opposite(name) or name in self._worked or name in self.dropped):
            self._failed_in[name].add(room.id)
            self.dropped += [name] * (len(self._failed_in[name]) >= DROP_AFTER_ROOMS)
        unknown = _UNKNOWN_VERB.search(self.view.text)
        if unknown and (not unknown[1] or unknown[1].lower() == verb_of(name)):
            self.unknown_verbs.add(verb_of(name))

    def _note_success(self, room: Room, name: str) -> None:
        kind = kind_of(name)
        self.notes[room.id].failed.discard(name)
        self._worked.add(name)
        self.dropped = [other for other in self.dropped if other != name]
        if kind is not Kind.MOVE and not name.endswith(" all"):
            self._following.add(name)
            self._done[name] += 1
        if kind <= Kind.TAKE and (self.notes[room.id].lists(name) or _TAKEN.search(self.view.text)):
            listed = re.findall(r"^(.+?): (?:taken|removed)", self.view.text.lower(), re.MULTILINE)
            things = listed or [re.sub(r"^(?:pick up|\w+) | from .*", "", name)]
            self.taken += [thing for thing in things if thing not in ("all", *self.taken)]
        elif kind is Kind.DROP:
            self._done.pop(f"take {name.partition(' ')[2]}", None)
            self.taken = [thing for thing in self.taken if name.partition(" ")[2] not in ("all", thing)]
        if kind in (Kind.OPEN, Kind.UNLOCK) or verb_of(name) == "stand":  # what barred a way may be gone
            for way, out in room.exits.items():
                unlisted = bool(self.view.valid) and way not in map(key, self.view.valid or ())
                if out.blocked and not unlisted and (opposite(way) or kind is not Kind.OTHER):
                    self._pardon(room, way)

    def _pardon(self, room: Room, name: str) -> None:
        notes, out = self.notes[room.id], room.exits.get(name)
        notes.pardons[name] += 1
        if notes.pardons[name] <= (4 if out and out.to else 2 if name in COMPASS else 1):
            notes.forget(name)
            if out:
                out.blocked = False

    def _look_round(self, shown: str = "") -> None:
        notes, view = self.here, self.view
        offered = {key(command) for command in view.valid or ()}
        self._following &= offered
        for name in notes.failed & offered - {key(command) for command in notes.valid}:
            # Entering a chair is on offer again each time that one gets up.
            if name in COMPASS or not movement(name) or self.room.exits.get(name, Exit(name)).to:
                self._pardon(self.room, name)
        notes.valid = view.valid or ()
        gained = {word for thing in self.inventory for word in thing.split()[-1:]} - self.owned
        if any(map(is_tool, gained)):
            self.missteps.clear()
        self.owned |= gained
        notes.owned = len(self.owned)
        self.classic |= bool(_BANNER.search(view.text))
        self.map.suggest(notes.valid)
        objects = view.inspection.objects_here if view.inspection else None
        notes.guessed |= dict.fromkeys(commands_for(f"{self.room.description}\n{shown}", objects or ()))

    def _way_to(self, origin: Room, way: str) -> str | None:
        exits = self.room.exits
        known = [out.command for out in exits.values() if out.to == origin.id and not out.blocked]
        back = opposite(way)
        return known[0] if known else exits[back].command if back in exits else back

    def _begin_life(self, opening: str) -> None:
        """The world is as it began, so what was taken, opened or rewarded has to be done again."""
        for room in self.map.rooms.values():
            notes = self.notes[room.id]
            notes.pardons.clear()
            notes.reoffered.clear()
            # Until the room is seen again, what has scored or been taken there is presumed to be on offer.
            takes = [name for name in notes.tried if kind_of(name) <= Kind.TAKE and name not in notes.failed]
            notes.valid = notes.valid and tuple(dict.fromkeys((*notes.valid, *notes.scored, *takes)))
            chores = [
                name for name in notes.tried if kind_of(name) in _WORTH_REDOING or verb_of(name) == "wear"
            ]
            walked = [way for way, out in room.exits.items() if out.to]
            for name in {*chores} - notes.failed | {*walked, *map(key, notes.scored | notes.unbarred)}:
                notes.forget(name)
            for way in walked:
                room.exits[way].blocked = False
        self.taken, self.way_back, self._following, self._done = [], None, set(), Counter()
        self.verbose = self.came_from_dark = False
        self._trail = []
        self.paced.clear()
        self.room = self.map.start(opening, self.view.inspection)
        self._look_round("" if self.room.description else opening[-600:])


def _unchanged(before: View, after: View) -> bool:
    same = (before.text, before.valid, before.inspection) == (after.text, after.valid, after.inspection)
    return same and not _ACKNOWLEDGED.match(after.text)
