"""The shortest way to win a cooking game from a state.

What has to be taken, cooked and cut follows from the recipe, so only the route is searched for.
"""

import heapq
from collections.abc import Collection, Mapping
from typing import NamedTuple

from tales.errors import UsageError

Fact = tuple[str, ...]
"""A predicate, and then the ids of its objects."""

_APPLIANCES = {"roasted": "oven", "fried": "stove", "grilled": "toaster"}
_CUTS = {"sliced": "slice", "diced": "dice", "chopped": "chop"}
_NO_PLANNER = "The planner knows only cooking games in which the player can carry all that the recipe needs."


class _Chore(NamedTuple):
    command: str
    room: str | None = None
    after: frozenset[str] = frozenset()


def plan(facts: Collection[Fact], names: Mapping[str, str]) -> list[str] | None:
    if (chores := _chores(facts, names)) is None:
        return None
    doors = {(fact[1], fact[3]): fact[2] for fact in facts if fact[0] == "link"}
    exits = sorted((fact[2], fact[0][:-3], fact[1]) for fact in facts if fact[0].endswith("_of"))
    start = next(fact[2] for fact in facts if fact[:2] == ("at", "P"))
    # A route costs its moves and the doors that it opens: the chores are the same on all.
    routes: list[tuple[int, list[str], str, frozenset[str]]] = [(0, [], start, frozenset())]
    seen = set()
    while routes:
        cost, commands, room, done = heapq.heappop(routes)
        for chore in chores:  # each is listed after those that it waits for
            if chore.command not in done and chore.room in (None, room) and chore.after <= done:
                commands, done = [*commands, chore.command], done | {chore.command}
        if chores[-1].command in done:
            return commands
        if (room, done) not in seen:
            seen.add((room, done))
            for direction, there in (each[1:] for each in exits if each[0] == room):
                door = doors.get((room, there), "")
                opened = {f"open {names[door]}"} - done if ("closed", door) in facts else set()
                route = [*commands, *opened, f"go {direction}"]
                heapq.heappush(routes, (cost + 1 + len(opened), route, there, done | opened))
    return None


def _chores(facts: Collection[Fact], names: Mapping[str, str]) -> list[_Chore] | None:
    """All but the walking, or `None` if the meal can no longer be made."""
    holders = {fact[1]: fact[2] for fact in facts if fact[0] in ("at", "in", "on")}
    meal, kitchen = (_subjects(facts, predicate) for predicate in ("out", "cooking_location"))
    if not meal or not kitchen:
        raise UsageError(_NO_PLANNER)
    chores: dict[str, _Chore] = {}
    needed = set()

    def add(command: str, room: str | None, *after: str) -> str:
        chores.setdefault(command, _Chore(command, room, frozenset(after)))
        return command

    def take(thing: str) -> list[str]:
        needed.add(thing)
        if (holder := holders[thing]) == "I":
            return []
        if (room := holders.get(holder)) is None:
            return [add(f"take {names[thing]}", holder)]
        opened = [add(f"open {names[holder]}", room)] if ("closed", holder) in facts else []
        return [add(f"take {names[thing]} from {names[holder]}", room, *opened)]

    if meal[0] not in holders:
        for food, ingredient in sorted(fact[1:] for fact in facts if fact[0] == "base"):
            wanted, has = (
                {state for state in (*_APPLIANCES, *_CUTS) if (state, thing) in facts}
                for thing in (ingredient, food)
            )
            if food not in holders or has - wanted:
                return None
            taken = take(food)
            for state in sorted(wanted - has):
                if state in _CUTS:
                    knife = _subjects(facts, "sharp")[0]
                    add(f"{_CUTS[state]} {names[food]} with {names[knife]}", None, *taken, *take(knife))
                else:
                    heat = min(thing for thing in holders if thing.startswith(_APPLIANCES[state]))
                    add(f"cook {names[food]} with {names[heat]}", holders[heat], *taken)
        add("prepare meal", kitchen[0], *chores)
    else:
        take(meal[0])
    add(f"eat {names[meal[0]]}", None, *chores)

    slots = [fact[0] for fact in facts if fact[0] in ("free", "used") and fact[1].startswith("slot")]
    excess = slots and sum(command.startswith("take ") for command in chores) - slots.count("free")
    spare = sorted(thing for thing in holders if holders[thing] == "I" and thing not in needed)
    if excess and excess > len(spare):
        raise UsageError(_NO_PLANNER)
    return [*(_Chore(f"drop {names[thing]}") for thing in spare[: max(excess or 0, 0)]), *chores.values()]


def _subjects(facts: Collection[Fact], predicate: str) -> list[str]:
    return sorted(fact[1] for fact in facts if fact[0] == predicate)
