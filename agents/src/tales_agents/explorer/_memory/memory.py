"""All that the explorer has learnt in one game. A life is the play from one start or restart to the next."""

from collections import defaultdict

from tales.mapping import COMPASS, Exit, GameMap, Room, movement, opposite
from tales.refusals import is_refusal
from tales_agents.explorer._knowledge import answers
from tales_agents.explorer._knowledge.commands import Kind, kind_of, normalize, verb_of
from tales_agents.explorer._knowledge.nouns import commands_for, has_hazard
from tales_agents.explorer._memory.lessons import Lessons
from tales_agents.explorer._memory.life import Life
from tales_agents.explorer._memory.room_notes import RoomNotes
from tales_agents.explorer._memory.steps import StepRecord, View

_STALL_AFTER = 8
# After one of these, a death is blamed on the room.
_IDLE_VERBS = ("wait", "ask", "tell", "talk", "examine", "stand")


class Memory:
    """The map of one game, what has been tried in each room, and the history. It outlasts restarts.

    Args:
        opening: What the game showed at its start. Give each later step to `learn`.
    """

    def __init__(self, opening: View) -> None:
        self.map = GameMap()
        """The rooms and exits found so far."""
        self.history: list[StepRecord] = []
        """Every step, in order."""
        self.notes: dict[str, RoomNotes] = defaultdict(RoomNotes)
        """By room id."""
        self.lessons = Lessons()
        self.life = Life(advanced=True)
        self.room: Room
        """Where the player is."""
        self.attempt = 0
        """Which attempt at the game this is, from 0."""
        self.classic = False
        """The game has shown a story file's banner, so it knows `restart`."""
        self.novel = True
        """The last answer had not been seen before."""
        self._texts: set[str] = set()
        self._stale_steps = 0
        self.opening = opening.text
        """What the game showed first."""
        self.view = opening
        """What the game showed last."""
        self._begin_life(opening.text)

    @property
    def here(self) -> RoomNotes:
        """The notes on the player's room, with its `tried`, `failed` and `fatal` commands."""
        return self.notes[self.room.id]

    @property
    def last(self) -> StepRecord | None:
        """The latest step, or `None` before the first."""
        return self.history[-1] if self.history else None

    @property
    def inventory(self) -> tuple[str, ...]:
        """What is carried: as the engine says, or else what can be dropped, or else what was taken."""
        known = self.view.inspection.inventory if self.view.inspection else None
        droppable = [
            normalize(c)[5:] for c in self.view.valid or () if verb_of(c) == "drop" and c != "drop all"
        ]
        return tuple(droppable or self.life.taken) if known is None else known

    @property
    def restarting(self) -> bool:
        """Whether the game has been told to restart, and wants that confirmed."""
        last = self.last if self.life.steps else None
        return last is not None and last.command == "restart" and not last.fatal

    @property
    def discoveries(self) -> int:
        """How many rooms, things to carry, and commands that score or uncover something have been found."""
        commands = sum(len(notes.scored) + len(notes.uncovering) for notes in self.notes.values())
        return len(self.map.rooms) + len(self.lessons.owned) + commands

    def point_of_no_return(self) -> tuple[str, str] | None:
        """Find the last move since the restart out of a lit room to which no way back is known.

        Returns:
            The room's id and the command, or `None` if there was no such move.
        """
        reached = {room.id for room, _ in self.map.routes(presume=True)}
        lost = (step for step in reversed(self.life.trail) if step[0] not in reached)
        return next((step for step in lost if not self.map.rooms[step[0]].dark), None)

    def learn(self, command: str, view: View) -> StepRecord:
        """Update the map and the notes with one step.

        Args:
            command: What was played.
            view: What the game showed after it.

        Returns:
            The step's record, which is also added to `history`.
        """
        origin, before, name = self.room, self.view, normalize(command)
        label, known_rooms = self.map.label(origin), len(self.map.rooms)
        banner = answers.shows_banner(view.text)
        gave_up = (self.restarting and name == "yes") or (name == "restart" and banner)
        self.view, fatal = view, view.restart is not None or gave_up
        if not self.here.tried[name]:
            self.life.walked.clear()
        self.life.walked[origin.id, name] += 1
        self.life.steps += 1
        self.here.note_try(name)
        gain, failed = 0, False
        if gave_up:
            if not self.life.abandoned and (entry := self.point_of_no_return()):
                self.lessons.trap_entries.add(entry)
            self._begin_life(view.restart or view.text)
        elif view.restart is not None:
            self.here.fatal.add(name)
            self.here.dangerous |= verb_of(name) in _IDLE_VERBS
            self.lessons.note_death(name)
            self._begin_life(view.restart)
        else:
            gain, failed = view.score - before.score, self._follow(command, before)
            self._note_outcome(origin, command, gain, failed)

        self.novel = view.text not in self._texts
        free = view.valid is None or (not self.room.dark and any(map(movement, view.valid)))
        confinement = 1 + (not self.novel) + self.room.dark
        self.life.confined = 0 if free or fatal or gain > 0 else self.life.confined + confinement
        fresh = gain > 0 or len(self.map.rooms) > known_rooms or (self.novel and not failed)
        self._texts.add(view.text)
        self._stale_steps = 0 if fresh else self._stale_steps + 1
        record = StepRecord(
            step=len(self.history) + 1,
            room=label,
            command=command,
            before=before.text if before.restart is None else before.restart,
            after=view.text,
            score_change=gain,
            moves_change=0 if fatal else view.moves - before.moves,
            failed=failed,
            stalled=self._stale_steps >= _STALL_AFTER,
            fatal=fatal,
        )
        self.history.append(record)
        return record

    def start_attempt(self, opening: View) -> None:
        """Go back to `opening` for another attempt at the game, and keep all that outlasts a restart."""
        self.view, self.attempt = opening, self.attempt + 1
        self._begin_life(opening.text)

    def reconsider(self, *, thoroughly: bool) -> None:
        """Give fights, doors and locks another try in the life that has just begun.

        Args:
            thoroughly: Also try again the other commands that have worked, and the ways into traps.
        """
        self._texts.clear()
        self._stale_steps = 0
        self.lessons.reconsider(thoroughly=thoroughly)
        for notes in self.notes.values():
            notes.reconsider(thoroughly=thoroughly)

    def _follow(self, command: str, before: View) -> bool:
        """Find the player on the map, and say whether the command failed."""
        origin, view, name, rooms = self.room, self.view, normalize(command), self.map.rooms
        known, dark = len(rooms), {room for room in rooms.values() if room.dark}
        unwalked = name in origin.exits and origin.exits[name].untried and not self.map.behind(origin, name)
        self.room = self.map.record(command, view.text, view.inspection)
        if self.room is origin:
            same = (before.text, before.valid, before.inspection) == (view.text, view.valid, view.inspection)
            ignored = same and not answers.acknowledges(view.text)
            refused = is_refusal(view.text) or answers.denies(view.text) or ignored
            return (refused or movement(name) is not None) and view.score <= before.score
        self._note_arrival(origin, command)
        self.life.entered_dark = dark.isdisjoint((origin, self.room))
        if unwalked:
            self.lessons.looped[origin.name] = (
                0 if len(rooms) > known else self.lessons.looped[origin.name] + 1
            )
        return False

    def _note_arrival(self, origin: Room, command: str) -> None:
        name, life, exits = normalize(command), self.life, self.room.exits
        asked = self.last.command if self.last and name == "yes" else ""
        if (way := movement(asked)) in origin.exits:  # it had only asked whether the player was sure
            name, origin.exits[way] = way, Exit(asked, self.room.id)
            self.notes[origin.id].failed.discard(way)
        elif not movement(name) and Kind.TAKE < kind_of(name) < Kind.MOVE:  # a lever or a magic word
            origin.exits[name] = Exit(command, self.room.id)
        life.trail.append((origin.id, name))
        life.portable = set(map(normalize, set(self.notes[origin.id].valid) & set(self.view.valid or ())))
        known = [out.command for out in exits.values() if out.to == origin.id and not out.blocked]
        back = opposite(name)
        life.way_back = known[0] if known else exits[back].command if back in exits else back
        self.here.entered_by = self.here.entered_by or name

    def _note_outcome(self, origin: Room, command: str, gain: int, failed: bool) -> None:
        notes, lessons, name, kind = self.notes[origin.id], self.lessons, normalize(command), kind_of(command)
        moved, carried, valid = self.room is not origin, len(self.life.taken), self.view.valid or ()
        if failed:
            notes.failed.add(name)
            lessons.note_failure(name, origin.id, self.view.text)
            if name in origin.exits:
                origin.exits[name].blocked = True
        else:
            self._note_success(origin, name)
        if gain > 0 and command not in notes.scored:
            notes.scored[command], self.life.advanced = None, True
            lessons.note_points(name)
        elif gain < 0 and not moved and kind > Kind.TAKE:
            lessons.costly.add(name)
        if found := not moved and notes.note_finds(name, valid, failed=failed or gain < 0):
            notes.uncovering[command] = None
        if gained := gain > 0 or found or len(self.life.taken) > carried:
            lessons.milestones[origin.id, command] = None
        lessons.note_outcome(name, achieved=gained or moved, failed=failed)
        notes.idle = 0 if gain > 0 or found else notes.idle + (not (gained or moved))
        self.life.hands_full |= answers.shows_full_hands(self.view.text)
        opened = not failed and (kind in (Kind.OPEN, Kind.PUSH) or verb_of(name) in ("search", "look"))
        self.here.note_reoffers(valid, kind)
        self._note_room(self.view.text if opened and not moved else "")

    def _note_success(self, room: Room, name: str) -> None:
        kind, notes, text = kind_of(name), self.notes[room.id], self.view.text
        notes.failed.discard(name)
        self.lessons.note_success(name)
        took = kind <= Kind.TAKE and (notes.lists(name) or answers.confirms_taking(text))
        self.life.note_success(name, text, took=took)
        if kind in (Kind.OPEN, Kind.UNLOCK) or verb_of(name) == "stand":  # what barred a way may be gone
            for way, out in room.exits.items():
                unlisted = bool(self.view.valid) and way not in map(normalize, self.view.valid or ())
                if out.blocked and not unlisted and (opposite(way) or kind is not Kind.OTHER):
                    notes.forget_failure(way, out)

    def _note_room(self, shown: str = "") -> None:
        notes, view, exits = self.here, self.view, self.room.exits
        offered = set(map(normalize, view.valid or ()))
        self.life.following &= offered
        for name in notes.failed & offered - set(map(normalize, notes.valid)):
            # Entering a chair is on offer again each time that one gets up.
            if name in COMPASS or not movement(name) or exits.get(name, Exit(name)).to:
                notes.forget_failure(name, exits.get(name))
        notes.valid, notes.current = view.valid or (), True
        self.lessons.note_carried(self.inventory)
        notes.owned, notes.solved = len(self.lessons.owned), self.lessons.solved
        self.classic |= answers.shows_banner(view.text)
        self.map.suggest(notes.valid)
        objects = view.inspection.objects_here if view.inspection else None
        notes.guessed |= dict.fromkeys(commands_for(f"{self.room.description}\n{shown}", objects or ()))

    def _begin_life(self, opening: str) -> None:
        met_hazard = any(has_hazard(name) for _, name in self.life.trail)
        for room in self.map.rooms.values():
            walked = {way: out for way, out in room.exits.items() if out.to}
            self.notes[room.id].start_again(walked)
            room.dark &= not room.description  # it was only the lamp that had gone
            for out in walked.values():
                out.blocked = False
        self.lessons.fruitless_lives = (
            0 if self.life.advanced and not met_hazard else self.lessons.fruitless_lives + 1
        )
        self.life = Life()
        self.room = self.map.start(opening, self.view.inspection)
        self._note_room("" if self.room.description else opening[-600:])
