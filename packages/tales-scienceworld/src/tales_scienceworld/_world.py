"""One variation of a task, from a reset to the end of the game."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from itertools import zip_longest
from typing import Any

from tales.adapter import Inspection, Turn
from tales_jvm.bridge import JavaObject
from tales_scienceworld._history import History, Move
from tales_scienceworld._simulator import Simulator

# The engine's classes for the player, rooms and electrical terminals.
_NOT_AN_OBJECT = re.compile(r"scienceworld\.objects\.(agent\.|location\.|.*\.Terminal$)")
_CONSOLE_COMMANDS = ("help", "objects", "task")
_SILENCE = (  # the console's words, when the engine has none
    "Unknown action.  Type 'help' for a list of actions, "
    "and 'objects' for a list of possible object referents. "
)
_NO_MATCH = "No known action matches that input."
_ORDINARY_DEGREES = range(-10, 31)
_STATES = {
    "propContainer": ("isOpen",),
    "propPortal": ("isOpen",),
    "propDevice": ("isActivated", "isBroken"),
    "propElectricalConnection": ("connectedTo",),
    "propLife": ("isSickly", "isDead"),
    "propMaterial": ("stateOfMatter", "isCombusting", "hasCombusted"),
}
"""The properties of an object that play can change, apart from its temperature."""


class World:
    def __init__(self, simulator: Simulator, task: str, variation: int, simplifications: str = "") -> None:
        self._simulator, self._jvm = simulator, simulator.jvm
        self._globals = simulator.new_globals(simplifications)
        with simulator.using(self._globals):
            self._interface = simulator.build(task, variation)
            description = self._interface.call("freeActionTaskDesc")
        self._agent, self._universe = self._interface.call("agent"), self._interface.call("universe")
        self._parser = self._interface.call("inputParser")
        self._no_choices = self._jvm.new("scala.Some", None)
        self._teleports_from: dict[int, list[str]] = {}
        self._turn, self._menu = Turn("", 0, 100, 0), ""
        self.history = History(simulator, self._interface, self._parser)
        self.opening = replace(look := self.play("look around"), text=f"{description}\n\n{look.text}")

    def play(self, command: str) -> Turn:
        command = command.strip(" ")  # or " 0" would cancel a menu
        with self._simulator.using(self._globals):
            if command.lower() in _CONSOLE_COMMANDS:
                self.history.add(command)
                return replace(
                    self._turn, text=self._simulator.console(self._interface).call("step", command)
                )
            return self._step(command)

    def catch_up(self, moves: Sequence[Move]) -> None:
        """Make the rest of these moves, which begin with its own."""
        with self._simulator.using(self._globals):
            rest = moves[len(self.history.moves()) :]
            for move, following in zip_longest(rest, rest[1:]):
                if isinstance(move, str):
                    self.play(move)
                    continue
                choice = self.history.offer(move)
                if isinstance(following, tuple):
                    self._interface.queue("step", choice)
                else:
                    self._run(choice)

    def admissible_commands(self) -> list[str]:
        """The engine spends most of its time naming all that is in the house, which only teleports need."""
        with self._without_effect():
            commands = self._simulator.valid_actions(self._interface, self._universe, self._agent)
            teleports = "teleportAction" in self._globals.simplifications
            if teleports and not self._menu:
                commands += self._teleports()
            return sorted(commands)

    def inspect(self) -> Inspection:
        with self._without_effect():
            room, inventory = (
                self._agent.get("getContainer", "get"),
                self._agent.call("getInventoryContainer"),
            )
            names = self._names()
            carried, here = (names.keys() & self._within_reach(place) for place in (inventory, room))
            return Inspection(
                room=room.call("name"),
                room_id=str(room.call("uuid")),
                inventory=tuple(sorted(names[id] for id in carried)),
                objects_here=tuple(sorted(names[id] for id in here - carried)),
                objects=tuple(sorted(set(names.values()))),
            )

    def facts(self) -> list[str]:
        with self._without_effect():
            facts: list[str] = []
            for thing in (self._universe, *self._doors):
                _add_facts(json.loads(thing.call("toJSON")), facts)
            focus = _each(self._interface.get("objMonitor", "getMonitoredObjects"))
            goals = self._interface.call("getGoalProgressStr").splitlines()
            return [
                *facts,
                *(f"{thing.call('name')} {thing.call('uuid')} in focus" for thing in focus),
                *(f"goal {' '.join(goal.split())}" for goal in goals if "\ttrue\t" in goal),
                *[f"menu {self._menu}"] * bool(self._menu),
            ]

    @cached_property
    def _doors(self) -> list[JavaObject]:
        """They are in no room, so the engine's tree of objects lacks them."""
        doors, rooms = {}, [self._agent.get("getContainer", "get")]
        for room in rooms:
            for door in _each(room.call("getPortals", True)):
                if (uuid := door.call("uuid")) not in doors:
                    doors[uuid] = door
                    rooms.append(door.call("getConnectsTo", room).call("get"))
        return [*doors.values()]

    def _names(self) -> dict[str, str]:
        """The names that the player reads, by id, for the whole house."""
        simulator, things = self._simulator, self._universe.call("getContainedObjectsRecursive")
        functions = simulator.class_name, simulator.uuid, simulator.shown_name
        rows = zip(*(simulator.apply(function, things) for function in functions), strict=True)
        return {id: name for kind, id, name in rows if not _NOT_AN_OBJECT.match(kind)}

    def _within_reach(self, place: JavaObject) -> list[str]:
        things = place.call("getContainedObjectsRecursiveAccessible", False)
        return self._simulator.apply(self._simulator.uuid, things)

    def _teleports(self) -> list[str]:
        """Rooms keep their names, so the whole house is named once for each room."""
        if (room := self._agent.get("getContainer", "get", "uuid")) not in self._teleports_from:
            whole = self._simulator.valid_actions(self._interface, self._universe, self._universe)
            self._teleports_from[room] = [command for command in whole if command.startswith("teleport ")]
        return self._teleports_from[room]

    def _step(self, command: str) -> Turn:
        """The engine's `step`, without its search of the whole world, which only teleporting needs.

        That search is most of a step's time. So the command is parsed here, with the agent standing in
        for the world, which queues its action. Then `step` is made to skip its own parse: we open an
        empty menu, which it cancels before it runs the queue.
        """
        if self._interface.call("isInErrorState"):
            self.history.add(command)
            return self._run("")
        teleports = "teleportAction" in self._globals.simplifications and "teleport" in command.lower()
        world = self._universe if teleports else self._agent
        understood, words = _fields(self._interface.call("processUserInput", command, world)).split(",", 1)
        if understood == "true" and not self._menu:
            self.history.add_queued_action()
        elif words != _NO_MATCH:
            self.history.add(command)
        if understood != "true":
            self._menu = words * (words != _NO_MATCH)
            return replace(self._turn, text=words or _SILENCE)
        self._menu = ""
        self._parser.queue("lastAmbiguousMatches_$eq", self._no_choices)
        return self._run("")

    def _run(self, choice: str) -> Turn:
        """Answer the open menu, and let time pass."""
        text, fraction, completed = _fields(self._interface.call("step", choice)).rsplit(",", 2)
        score, moves = round(100 * float(fraction)), self._interface.call("getCurIterations")
        self._turn = Turn(text or _SILENCE, score, 100, moves, completed == "true" and score >= 0, score < 0)
        return self._turn

    def _without_effect(self) -> AbstractContextManager[None]:
        """Naming objects draws random numbers, so queries get a generator of their own."""
        return self._simulator.without_effect(self._globals)


def _fields(scala_tuple: JavaObject) -> str:
    """With commas between them. One call fetches them all."""
    return str(scala_tuple.call("toString"))[1:-1]


def _each(things: JavaObject) -> Iterator[JavaObject]:
    iterator = things.call("iterator")
    while iterator.call("hasNext"):
        yield iterator.call("next")


def _add_facts(tree: Any, facts: list[str]) -> None:
    """Ordinary temperatures are left out: they all drift at each move, and would act as a count of moves."""
    name = f"{tree['name']} {tree['uuid']}"
    for group, keys in _STATES.items():
        if values := tree[group]:
            for key in keys:
                if value := values[key]:
                    facts.append(f"{name} {key} {sorted(value) if key == 'connectedTo' else value}")
    material = tree["propMaterial"]
    if material and (degrees := round(material["temperatureC"])) not in _ORDINARY_DEGREES:
        facts.append(f"{name} temperatureC {degrees}")
    for thing in tree["contents"].values():
        if (thing["name"], tree["name"]) == ("water", "fountain"):  # it comes by itself, at the first move
            continue
        if not thing["name"].startswith("terminal "):  # each object has two, which no command moves
            facts.append(f"{thing['name']} {thing['uuid']} in {name}")
        _add_facts(thing, facts)
