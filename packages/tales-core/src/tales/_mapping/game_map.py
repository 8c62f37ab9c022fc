"""Follows the player from room to room, and finds routes."""

import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator

from tales._mapping.moves import COMPASS, movement, opposite
from tales._mapping.namesakes import Arrival, Namesakes
from tales._mapping.reading import Sighting, is_dark, read_exits, read_room
from tales._mapping.rooms import Exit, Room
from tales.adapter import Adapter, Inspection

_STAYED = re.compile(r"\s*You (?:can't|cannot|get off|get out of) ")


class GameMap:
    """A map of the rooms and exits that a player has found.

    Call `start` with the opening text and after each restart, and `record` with every other answer. Rooms are
    identified by an `Inspection` if you give one. Otherwise they are read from the text, and rooms with the
    same title are told apart by their descriptions and by the way there.

    Args:
        adapter: The game's adapter, whose wording the map then reads. The benchmark's own five are always
            read.
    """

    def __init__(self, adapter: Adapter | None = None) -> None:
        self._adapter = adapter
        self.rooms: dict[str, Room] = {}
        """The rooms by id, in the order of discovery."""
        self.here: Room | None = None
        """The player's room. It is `None` only before `start`."""
        self._on_furniture = False  # the last move may have been onto furniture
        self._namesakes = Namesakes()
        self._titles: set[str] = set()  # a game that gives its rooms titles is not read in any other way

    def start(self, text: str, inspection: Inspection | None = None) -> Room:
        """Take in the game's opening text, and return the first room. Rooms found before a restart are
        kept.
        """
        self.here, self._on_furniture = None, False
        self._namesakes.visited.clear()
        seen = read_room(text, self._adapter, from_prose=True)
        first = next(iter(self.rooms.values()), None)
        room = self._inspected(inspection) or first or self._add(seen.name if seen else None)
        return self._enter(room, seen, text)

    def record(self, command: str, text: str, inspection: Inspection | None = None) -> Room:
        """Take in a command that did not end the game.

        Args:
            command: What the player typed.
            text: The game's answer.
            inspection: The engine's view after the command, if you have it.

        Returns:
            The room that the player is in now.
        """
        if (origin := self.here) is None:
            return self.start(text, inspection)
        way = movement(command)
        self._namesakes.brief &= command.strip().lower() != "verbose"
        looking = command.strip().lower() in ("l", "look", "look around")
        lost = way is not None or (looking and origin.name is None)
        seen = read_room(text, self._adapter, from_prose=lost and len(self._titles) < 2)
        if seen and not (way or looking or seen.unique) and _only_shows_text(command):
            seen = None
        room = self._inspected(inspection) or self._identify(origin, way, seen, text)
        if way in COMPASS and seen and seen.titled:
            self._titles.add(seen.name)
        if way:
            leaving = origin.exits.setdefault(way, Exit(command.strip()))
            leaving.blocked = room is origin
            self._on_furniture = room is origin and (way == "up" or way not in COMPASS)
            if room is not origin:
                leaving.command, leaving.to = command.strip(), room.id
        return self._enter(room, seen, text)

    def suggest(self, commands: Iterable[str], *, respell: bool = True) -> None:
        """Add the movements among these commands as untried exits of the present room.

        With `respell`, each replaces another spelling of the same untried exit.
        """
        for command in commands:
            if self.here and (way := movement(command)):
                known = self.here.exits.get(way)
                # Some parsers know `ne` and not `northeast`.
                if known is None or (known.untried and respell):
                    self.here.exits[way] = Exit(command)

    def routes(
        self, avoid: Collection[tuple[str, str]] = (), *, presume: bool = False
    ) -> Iterator[tuple[Room, list[str]]]:
        """Find the shortest route to each room that known exits lead to.

        Args:
            avoid: Exits not to take, as (room id, way). A way is a name that `movement` gives.
            presume: Also take untried exits, supposing that they lead to the room `behind` them.

        Yields:
            Each room with the commands that lead there, nearest first, starting with the player's own.
        """
        queue: deque[tuple[Room, list[str]]] = deque([(self.here, [])] if self.here else [])
        reached = {room.id for room, _ in queue}
        while queue:
            room, route = queue.popleft()
            yield room, route
            for way, out in room.exits.items():
                ends = [self.rooms[out.to]] if out.to else self.behind(room, way) if presume else []
                if ends and ends[0].id not in reached and not out.blocked and (room.id, way) not in avoid:
                    reached.add(ends[0].id)
                    queue.append((ends[0], [*route, out.command]))

    def behind(self, room: Room, way: str | None) -> list[Room]:
        """Where a way probably leads: the rooms from which the opposite way has led to this one."""
        back = opposite(way or "")
        return [
            other for other in self.rooms.values() if back in other.exits and other.exits[back].to == room.id
        ]

    def route_to_untried(self, avoid: Collection[tuple[str, str]] = ()) -> list[str] | None:
        """The commands that reach the nearest untried exit and take it, or `None`. `avoid` is as in
        `routes`.
        """
        for room, route in self.routes(avoid):
            for way, out in room.exits.items():
                if out.untried and (room.id, way) not in avoid:
                    return [*route, out.command]
        return None

    def label(self, room: Room) -> str:
        """The room's name, with a number if an earlier room has the same name."""
        return next(label for name, label in self._labels() if name == room.id)

    def _labels(self) -> Iterator[tuple[str, str]]:
        seen: Counter[str | None] = Counter()
        for room in self.rooms.values():
            seen[room.name] = number = seen[room.name] + 1
            yield room.id, (room.name or "Unnamed place") + (f" #{number}" if number > 1 else "")

    def render(self) -> str:
        """The map as text: each room, with its confirmed, untried and blocked exits."""
        lines, labels = [], dict(self._labels())
        for name, room in self.rooms.items():
            lines.append(labels[name] + " (dark)" * room.dark + " (you are here)" * (room is self.here))
            lines += [
                f"  {out.command} -> {labels[out.to]}" + " (blocked last time)" * out.blocked
                for out in room.exits.values()
                if out.to
            ]
            unknown = [out for out in room.exits.values() if not out.to]
            for heading, blocked in (("untried", False), ("blocked", True)):
                if commands := [out.command for out in unknown if out.blocked == blocked]:
                    lines.append(f"  {heading}: {', '.join(commands)}")
        return "\n".join(lines) or "No room has been seen yet."

    def _inspected(self, inspection: Inspection | None) -> Room | None:
        if inspection is None or not (identity := inspection.room_id or inspection.room):
            return None
        room = self.rooms.setdefault(identity, Room(identity, None))
        room.name = inspection.room or room.name
        return room

    def _identify(self, origin: Room, way: str | None, seen: Sighting | None, text: str) -> Room:
        """Which room the text shows."""
        expected = self.rooms.get(origin.exits[way].to or "") if way in origin.exits else None
        behind = self.behind(origin, way)
        if is_dark(text) and (seen is None or seen.name.lower() == "darkness"):
            return (expected or next(iter(behind), None) or self._add(None)) if way else origin
        if seen is None:
            return origin
        # Getting off a chair shows the room again, and so may a refusal to move.
        stayed = way not in COMPASS or _STAYED.match(text) or (way == "down" and self._on_furniture)
        if seen.names(origin.name) and stayed and expected is None:
            return origin
        if known := self._namesakes.recognise(
            seen, self.rooms.values(), Arrival(origin, way, expected, behind)
        ):
            return known
        unnamed = [room for room in ((expected, *behind) if way else (origin,)) if room and room.name is None]
        return unnamed[0] if unnamed else self._add(seen.name)

    def _add(self, name: str | None) -> Room:
        room = Room(f"text-{len(self.rooms) + 1}", name)
        self.rooms[room.id] = room
        return room

    def _enter(self, room: Room, seen: Sighting | None, text: str) -> Room:
        arrived, self.here = room is not self.here, room
        room.visits += arrived
        if seen and seen.name.lower() == "darkness":
            seen = None
        if arrived or seen:
            room.dark = is_dark(seen.body[:80] if seen else text)
            self.suggest(read_exits(seen.body if seen else text, self._adapter), respell=False)
        if seen:
            room.name = room.name or seen.name
            self._namesakes.note(room, seen)
            if len(seen.body.strip()) > len(room.description) // 2:  # a brief return says less
                room.description = seen.body.strip()
        return room


def _only_shows_text(command: str) -> bool:
    """A heading in the answer to these is a sign's or a list's, not a room's."""
    verbs = ("read", "examine", "x", "look", "i", "inventory", "help", "about", "hint", "score", "version")
    return command.lower().strip().partition(" ")[0] in verbs
