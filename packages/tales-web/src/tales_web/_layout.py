"""Lays a map out on a grid: rooms by the compass, and passages along the gaps between them."""

import itertools
from collections.abc import Collection, Iterator
from typing import NamedTuple

from tales.mapping import GameMap, Room, opposite

Cell = tuple[int, int]
Point = tuple[float, float]

COMPASS: dict[str, Cell] = {
    "north": (0, -1),
    "south": (0, 1),
    "east": (1, 0),
    "west": (-1, 0),
    "northeast": (1, -1),
    "southwest": (-1, 1),
    "northwest": (-1, -1),
    "southeast": (1, 1),
    "fore": (0, -1),
    "aft": (0, 1),
    "starboard": (1, 0),
    "port": (-1, 0),
}
HEADINGS = COMPASS | {"up": (1, -1), "down": (-1, 1)}


class Door(NamedTuple):
    """The side or the corner of a room at which a passage ends."""

    cell: Cell
    heading: Cell


class Passage(NamedTuple):
    way: str
    start: Door
    end: Door
    bends: list[Point]
    """In cells. There are none if it is straight."""


def place(game_map: GameMap) -> dict[str, Cell]:
    """Each room's cell, by id. A room goes beside an earlier one, on the side that is best known."""
    cells: dict[str, Cell] = {}
    links = _links(game_map)
    for room in game_map.rooms:
        known = [(cells[other], way) for other, way in links[room] if other in cells]
        last = next(reversed(cells.values()), (0, 0))
        (x, y), way = min(known, key=lambda link: link[1] not in COMPASS, default=(last, ""))
        across, down = HEADINGS.get(way, (0, 0))
        cell = (x + across, y + down)
        if cell in cells.values():
            if way in COMPASS:
                cells = {other: _pushed(where, (x, y), COMPASS[way]) for other, where in cells.items()}
            else:
                cell = _free_cell((x, y), (across, down), set(cells.values()))
        cells[room] = cell
    return cells


def _bearing(origin: Room, way: str, goal: Room) -> str:
    """The direction in which a way such as `enter window` leads, if the two rooms' other exits tell it."""
    if way in HEADINGS:
        return way
    walked = (side for side, out in origin.exits.items() if out.to == goal.id)
    walked_back = (opposite(side) for side, out in goal.exits.items() if out.to == origin.id)
    if side := next((side for side in (*walked, *walked_back) if side in COMPASS), None):
        return side
    # An exit of the goal that is not yet explained may be this one, unless the origin has another there.
    taken = {side for side, out in origin.exits.items() if out.to or out.untried}
    free = [opposite(side) or "" for side, out in goal.exits.items() if out.untried and side in COMPASS]
    free = [side for side in free if side not in taken]
    return free[0] if len(free) == 1 else way


def _links(game_map: GameMap) -> dict[str, list[tuple[str, str]]]:
    """For each room, the rooms that lead to it and the way from there. Then those that it leads to."""
    rooms = game_map.rooms
    walked = [
        (room.id, _bearing(room, way, rooms[out.to]), out.to)
        for room in rooms.values()
        for way, out in room.exits.items()
        if out.to
    ]
    links: dict[str, list[tuple[str, str]]] = {room: [] for room in rooms}
    for origin, way, goal in walked:
        links[goal].append((origin, way))
    for origin, way, goal in walked:
        links[origin].append((goal, opposite(way) or ""))
    return links


def passages(game_map: GameMap, cells: dict[str, Cell]) -> Iterator[Passage]:
    """One for each pair of rooms with a walked exit between them."""
    joined: set[frozenset[str]] = set()
    taken = set(cells.values())
    for room in game_map.rooms.values():
        for way, out in room.exits.items():
            if not out.to or (pair := frozenset((room.id, out.to))) in joined:
                continue
            joined.add(pair)
            here, there = cells[room.id], cells[out.to]
            ways_back = (back for back, door in game_map.rooms[out.to].exits.items() if door.to == room.id)
            start = Door(here, COMPASS.get(way) or _towards(here, there))
            end = Door(there, COMPASS.get(next(ways_back, opposite(way) or "")) or _towards(there, here))
            yield Passage(way, start, end, [] if _in_sight(start, end, taken) else _bends(start, end))


def _pushed(cell: Cell, origin: Cell, heading: Cell) -> Cell:
    """Open a column or a row beside `origin`, which keeps every room on the same side of every other."""
    axis = 0 if heading[0] else 1
    if (cell[axis] - origin[axis]) * heading[axis] <= 0:
        return cell
    return (cell[0] + heading[0], cell[1]) if axis == 0 else (cell[0], cell[1] + heading[1])


def _free_cell(origin: Cell, heading: Cell, taken: Collection[Cell]) -> Cell:
    """The nearest free cell, and of equals the one that lies furthest along the heading."""
    for reach in itertools.count(1):
        shifts = itertools.product(range(-reach, reach + 1), repeat=2)
        if free := [(x, y) for x, y in shifts if (origin[0] + x, origin[1] + y) not in taken]:
            break
    x, y = min(free, key=lambda s: (-s[1] * heading[1], abs(s[0]) + abs(s[1]), -s[0], -s[1]))
    return origin[0] + x, origin[1] + y


def _towards(here: Cell, there: Cell) -> Cell:
    return (there[0] > here[0]) - (there[0] < here[0]), (there[1] > here[1]) - (there[1] < here[1])


def _in_sight(start: Door, end: Door, taken: Collection[Cell]) -> bool:
    """The doors face each other, with no room between them."""
    (x, y), (to_x, to_y) = start.cell, end.cell
    if (start.heading, end.heading) != (_towards(start.cell, end.cell), _towards(end.cell, start.cell)):
        return False
    between = itertools.product(range(min(x, to_x), max(x, to_x) + 1), range(min(y, to_y), max(y, to_y) + 1))
    neighbours = max(abs(to_x - x), abs(to_y - y)) == 1
    return neighbours or sum(cell in taken for cell in between) == 2


def _bends(start: Door, end: Door) -> list[Point]:
    """A route that keeps to the gaps, so that it seems to enter no room that it only passes."""
    first, last = _gap(start), _gap(end)
    leaving = _corner(first, last)
    arriving = _corner(last, leaving)
    return list(dict.fromkeys([first, leaving, (arriving[0], leaving[1]), arriving, last]))


def _gap(door: Door) -> Point:
    return door.cell[0] + door.heading[0] / 2, door.cell[1] + door.heading[1] / 2


def _corner(gap: Point, goal: Point) -> Point:
    """The crossing of two gaps that is next on the way to a goal."""
    x, y = (at if at % 1 else at + (0.5 if to > at else -0.5) for at, to in zip(gap, goal, strict=True))
    return x, y
