"""Turns a map into the shapes that the page draws."""

import textwrap
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any
from weakref import WeakKeyDictionary

from tales.mapping import Exit, GameMap, Room, movement, read_exits
from tales.text import plain
from tales_web._layout import COMPASS, HEADINGS, Cell, Door, Passage, passages, place

_CELL_WIDTH, _CELL_HEIGHT = 152, 80
_ROOM_WIDTH, _ROOM_HEIGHT = 116, 42
_MARGIN = 8
_STUB = 12
_LANES = (0, 5, -5)
"""Passages that share a gap run side by side."""
_GO_TO = "go to "

_read_exits = lru_cache(4096)(read_exits)
_wrap = lru_cache(4096)(partial(textwrap.wrap, width=14, max_lines=2, placeholder="…"))
_latest: WeakKeyDictionary[GameMap, tuple[object, dict[str, Any]]] = WeakKeyDictionary()


def chart(game_map: GameMap) -> dict[str, Any]:
    """Most steps find nothing new, so a map is laid out again only when its rooms or exits have changed."""
    rooms = game_map.rooms.values()
    known: list[object] = [(room.id, room.name, room.description, room.dark, *room.exits) for room in rooms]
    known += [(out.command, out.to, out.blocked) for room in rooms for out in room.exits.values()]
    if game_map not in _latest or _latest[game_map][0] != known:
        _latest[game_map] = known, _shapes(game_map)
    shapes = _latest[game_map][1]
    marked = list(shapes["rooms"])
    for number, room in enumerate(rooms):
        if room is game_map.here:
            marked[number] = marked[number] | {"kind": marked[number]["kind"].replace("room", "room here")}
    return shapes | {"rooms": marked, "text": plain(game_map.render())}


def _shapes(game_map: GameMap) -> dict[str, Any]:
    drawn = _with_named_exits(game_map)
    cells = place(drawn)
    xs, ys = zip(*cells.values(), strict=True)
    left, top = (min(xs) - 0.5) * _CELL_WIDTH - _MARGIN, (min(ys) - 0.5) * _CELL_HEIGHT - _MARGIN
    width = (max(xs) - min(xs) + 1) * _CELL_WIDTH + 2 * _MARGIN
    height = (max(ys) - min(ys) + 1) * _CELL_HEIGHT + 2 * _MARGIN
    joins = sorted(passages(drawn, cells), key=lambda passage: not passage.bends)
    doors = {door for passage in joins for door in (passage.start, passage.end)}
    walked = {
        frozenset((cells[room.id], cells[out.to]))
        for room in game_map.rooms.values()
        for out in room.exits.values()
        if out.to
    }
    return {
        "box": [left, top, width, height],
        "roomSize": [_ROOM_WIDTH, _ROOM_HEIGHT],
        "passages": [
            _passage(join, _LANES[number % len(_LANES)], walked) for number, join in enumerate(joins)
        ],
        "rooms": [_room(drawn, room, cells[room.id], doors) for room in drawn.rooms.values()],
    }


def _with_named_exits(game_map: GameMap) -> GameMap:
    """A copy in which an exit such as `go to kitchen` leads to a room of that name, walked or not."""
    drawn = GameMap()
    drawn.rooms = {name: replace(room, exits=dict(room.exits)) for name, room in game_map.rooms.items()}
    named = {room.name.lower(): room for room in drawn.rooms.values() if room.name}
    for room in list(drawn.rooms.values()):
        # A blocked exit may be any words that the player typed, so it counts only if the room lists it.
        untried = [out.command for out in room.exits.values() if out.untried]
        for command in [*untried, *_read_exits(room.description)]:
            if not command.startswith(_GO_TO):
                continue
            name, way = command.removeprefix(_GO_TO).lower(), movement(command) or command
            if not (way in room.exits and room.exits[way].to):
                goal = named.setdefault(name, Room(command, name))
                drawn.rooms[goal.id] = goal
                room.exits[way] = Exit(command, None if goal is room else goal.id)
    return drawn


def _passage(passage: Passage, lane: int, walked: Collection[frozenset[Cell]]) -> dict[str, Any]:
    bends = [
        f"{x * _CELL_WIDTH + lane * bool(x % 1):g},{y * _CELL_HEIGHT + lane * bool(y % 1):g}"
        for x, y in passage.bends
    ]
    kind = "passage" + " winding" * bool(bends) + " other" * (passage.way not in COMPASS)
    return {
        "way": plain(passage.way),
        "kind": kind if frozenset((passage.start.cell, passage.end.cell)) in walked else "untried",
        "points": " ".join([_at(passage.start), *bends, _at(passage.end)]),
    }


def _at(door: Door, beyond: int = 0) -> str:
    """Where a door is, or a point in front of it."""
    (x, y), (across, down) = door
    reach = beyond - (3 if across and down else 0)  # the corners are round
    return (
        f"{x * _CELL_WIDTH + across * (_ROOM_WIDTH // 2 + reach)},"
        f"{y * _CELL_HEIGHT + down * (_ROOM_HEIGHT // 2 + reach)}"
    )


def _room(game_map: GameMap, room: Room, cell: Cell, walked: Collection[Door]) -> dict[str, Any]:
    label = plain(game_map.label(room))
    untried = [way for way, out in room.exits.items() if out.untried]
    doors = [Door(cell, HEADINGS[way]) for way in untried if way in HEADINGS]
    return {
        "kind": "room" + " unlit" * room.dark + " unseen" * (not room.visits),
        "x": cell[0] * _CELL_WIDTH,
        "y": cell[1] * _CELL_HEIGHT,
        "lines": _wrap(label),
        "tip": label + (f"\nNot tried: {plain(', '.join(untried))}" if untried else ""),
        "stubs": [f"{_at(door)} {_at(door, _STUB)}" for door in doors if door not in walked],
    }
