"""A world's moves as the engine understood them. Most of a step is parsing, which a replay of these skips."""

from functools import cache, cached_property, partial
from typing import NamedTuple

from tales_jvm.bridge import JavaObject
from tales_scienceworld._simulator import Simulator

_PARSER = "scienceworld.input.InputParser"

Action = tuple[str, dict[str, str]]
"""Its name, and the id of the object in each of its roles."""
Move = Action | str
"""A command stands for itself if it opens or answers a menu, or is for the console."""


class _Menu(NamedTuple):
    """It has one choice, which can be made any action."""

    choices: JavaObject
    choice: JavaObject
    roles: JavaObject


class History:
    def __init__(self, simulator: Simulator, interface: JavaObject, parser: JavaObject) -> None:
        self._simulator, self._interface, self._parser = simulator, interface, parser
        handler = interface.call("actionHandler")
        self._queued = handler.call("queuedActions")
        self._definition = cache(partial(handler.call("actions").call, "get"))
        self._moves: list[Move] = []
        # Reading an action takes several calls, so it waits in Java until a snapshot needs it.
        self._unread: list[str | None] = []
        self._unread_actions = simulator.jvm.new("scala.collection.mutable.Queue")
        self._places: dict[str, tuple[JavaObject, int]] = {}
        self._things: dict[str, JavaObject] = {}

    def add(self, command: str) -> None:
        self._unread.append(command)

    def add_queued_action(self) -> None:
        self._unread_actions.queue("$plus$plus$eq", self._queued)
        self._unread.append(None)

    def moves(self) -> tuple[Move, ...]:
        self._moves += [self._read_action() if command is None else command for command in self._unread]
        self._unread.clear()
        return tuple(self._moves)

    def offer(self, action: Action) -> str:
        """Add an action, and open a menu that has it. Returns the answer that chooses it."""
        name, ids = action
        menu = self._menu
        menu.roles.queue("clear")
        for role, id in ids.items():
            menu.roles.queue("update", role, self._thing(id))
        menu.choice.queue("actionRequestDef_$eq", self._definition(name))
        self._parser.queue("lastAmbiguousMatches_$eq", menu.choices)
        self._moves.append(action)
        return "0"

    def _read_action(self) -> Action:
        action = self._unread_actions.call("dequeue")
        ids = action.call("assignments").call("mapValues", self._simulator.uuid).call("mkString", "\n")
        return action.get("action", "name"), dict(line.split(" -> ") for line in ids.splitlines())

    def _thing(self, id: str) -> JavaObject:
        """It looks where the engine's parser does. Only a teleport's goal is outside the room."""
        simulator = self._simulator
        for getters in (("agent", "getContainer", "get"), ("agent",), ("universe",)):
            if id not in self._places:
                root = self._interface.get(*getters)
                things = simulator.jvm.static(_PARSER, "collectAccessibleObjects", root, True).call("toSeq")
                ids = simulator.apply(simulator.uuid, things)
                self._places |= {each: (things, place) for place, each in enumerate(ids)}
        if id not in self._things:
            things, place = self._places[id]
            self._things[id] = things.call("apply", place)
        return self._things[id]

    @cached_property
    def _menu(self) -> _Menu:
        jvm, arrays = self._simulator.jvm, "java.lang.reflect.Array"
        roles = jvm.new("scala.collection.mutable.HashMap")
        choice = jvm.new("scienceworld.input.InputMatch", None, roles, None)
        choices = jvm.static(arrays, "newInstance", choice.call("getClass"), 1)
        jvm.static(arrays, "set", choices, 0, choice)
        return _Menu(jvm.new("scala.Some", choices), choice, roles)
