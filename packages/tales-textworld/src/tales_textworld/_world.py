"""One state of a game's world, in the logic that TextWorld stores beside the story file."""

import threading
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import textworld

from tales.adapter import Inspection
from tales_textworld._planning import Fact, plan

_lock = threading.Lock()  # TextWorld has one parser


class World:
    """One state of the world. It is immutable: an event gives a new state."""

    def __init__(self, game: Any, state: Any) -> None:
        self._game, self._state = game, state

    @staticmethod
    def load(path: Path) -> "World":
        with _lock:
            game = textworld.Game.load(str(path))
        return World(game, game.world.state)

    def commands(self) -> list[str]:
        return self._commands[:]

    def after(self, event: str) -> "World":
        """The world after an action that Inform reports, such as `opening the fridge`."""
        kb, verb = self._game.kb, event.lower().partition(" ")[0]
        rules = [  # matching all the rules takes several steps' time
            rule
            for rule in kb.rules
            if kb.inform7_events[rule].startswith(verb) or (verb == "taking" and rule.startswith("take/"))
        ]
        actions = [action for _, events, action in self._actions(rules) if event.lower() in events]
        action = max(actions, key=lambda action: len(action.preconditions), default=None)
        if action is None or not (action.added or action.removed):
            return self
        state = self._state.copy()
        state.apply(action)
        return World(self._game, state)

    def facts(self) -> list[str]:
        names = self._all_names()
        return [f"{fact[0]}({', '.join([names[thing] for thing in fact[1:]])})" for fact in self._facts]

    def plan(self) -> list[str] | None:
        return plan(self._facts, self._all_names())

    def inspect(self) -> Inspection:
        facts = self._facts
        holder = {fact[1]: fact[2] for fact in facts if fact[0] in ("at", "in", "on")}
        room = holder.pop("P")
        shut = {fact[1] for fact in facts if fact[0] in ("closed", "locked")}
        here = {thing for thing in holder if holder[thing] == room}
        here |= {thing for thing in holder if holder[thing] in here - shut}
        here |= {fact[2] for fact in facts if fact[:2] == ("link", room)}
        return Inspection(
            room=self._game.infos[room].name,
            room_id=room,
            inventory=self._names(thing for thing in holder if holder[thing] == "I"),
            objects_here=self._names(here),
            objects=self._names(
                key for key, info in self._game.infos.items() if info.type not in ("r", "P", "I")
            ),
        )

    @cached_property
    def _facts(self) -> set[Fact]:
        return {(fact.name, *fact.names) for fact in self._state.facts}

    def _all_names(self) -> dict[str, str]:
        return {thing: info.name or thing for thing, info in self._game.infos.items()}

    @cached_property
    def _commands(self) -> list[str]:
        return sorted({command for command, _, _ in self._actions(self._game.kb.rules)})

    def _actions(self, rules: Iterable[str]) -> list[tuple[str, set[str], Any]]:
        """Each action that applies, with its command and the ways in which Inform reports it."""
        kb, found = self._game.kb, []
        for rule in (kb.rules[name] for name in rules):
            for mapping in self._state.all_assignments(rule, kb.types.constants_mapping):
                ids = {placeholder.name: thing.name for placeholder, thing in mapping.items()}
                names = {placeholder: self._game.infos[thing].name for placeholder, thing in ids.items()}
                events = {event.format(**names).lower() for event in self._events(rule.name, ids)}
                command = kb.inform7_commands[rule.name].format(**names)
                found.append((command, events, rule.instantiate(mapping)))
        return found

    def _events(self, rule: str, ids: dict[str, str]) -> Iterator[str]:
        """TextWorld's wording, and the ones that it misses."""
        yield self._game.kb.inform7_events[rule]
        if rule.startswith("take/"):  # when another action first takes a thing from where it lies
            yield self._game.kb.inform7_events["take"]
        if rule.startswith("go/"):  # after `enter door`
            for link in self._state.facts:
                if link.name == "link" and link.names[::2] == (ids["r"], ids["r'"]):
                    yield f"going {self._game.infos[link.names[1]].name}"

    def _names(self, things: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(name for thing in things if (name := self._game.infos[thing].name)))
