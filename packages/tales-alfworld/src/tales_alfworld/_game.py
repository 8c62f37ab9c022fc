"""One ALFWorld instance in play."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import cast

from tales.adapter import Game, Inspection, OptionValue, Turn
from tales.errors import Unavailable, UsageError
from tales_alfworld._facts import Facts, Relation, Row, rows_of
from tales_alfworld._planning import plan
from tales_alfworld._task import load

_Snapshot = tuple[int, dict[str, frozenset[Row]]]
"""The moves so far, and the rows of each predicate that play has changed."""


def from_old_put(command: str) -> str:
    """A command in the wording of ALFWorld 0.3, which many prompts teach, in today's."""
    return re.sub(r"^put (.+) in/on ", r"move \1 to ", command)


class Household(Game):
    _old_put = False

    def __init__(self, file: Path) -> None:
        try:
            content = file.read_bytes()
            self._task = load(content)
        except (OSError, ValueError, KeyError) as error:
            raise Unavailable(
                f"Can't read the game {file} ({error}). Delete {file.parents[2]}, and it is downloaded again."
            ) from error
        self.name = "/".join(file.parts[-4:-1])
        self.data_sha256 = hashlib.sha256(content).hexdigest()

    def set_options(self, options: Mapping[str, OptionValue]) -> None:
        self._old_put = bool(options["old_put"])

    def start(self, seed: int | None) -> Turn:
        self._enter(self._task.facts, moves=0)
        return Turn(self._task.grammar.introduction(self._facts), score=0, max_score=1, moves=0)

    def play(self, command: str) -> Turn:
        text, command = "Nothing happens.", command.strip()
        if self._old_put and command not in self._operators:
            command = from_old_put(command)
        if operator := self._operators.get(command):
            text, facts = self._task.play(operator, self._facts)
            self._enter(facts, self._moves + 1)
        return Turn(text, score=int(self._won), max_score=1, moves=self._moves, won=self._won)

    def snapshot(self) -> _Snapshot:
        first = self._task.facts
        return self._moves, {
            name: now.rows for name, now in self._facts.items() if now is not first.get(name)
        }

    def restore(self, snapshot: object) -> None:
        moves, changed = cast(_Snapshot, snapshot)
        self._enter({**self._task.facts, **{name: Relation(rows) for name, rows in changed.items()}}, moves)

    def walkthrough(self) -> list[str]:
        if not self._task.walkthrough:  # some files come without one
            with suppress(UsageError):
                self._task.walkthrough = plan(self._task, self._task.facts) or []
        return self._task.walkthrough

    def plan(self) -> list[str] | None:
        return plan(self._task, self._facts)

    def facts(self) -> list[str]:
        """No rule reads what has been `checked`, and only slicing reads where exactly an object lies."""
        names, sliceable = self._task.names, rows_of(self._facts, "sliceable")
        return [
            f"{predicate}({', '.join([names[entity] for entity in row])})"
            for predicate in self._task.changing - {"checked"}
            for row in rows_of(self._facts, predicate)
            if predicate != "objectatlocation" or row[:1] in sliceable
        ]

    def typed_facts(self) -> list[tuple[str, tuple[tuple[str, str], ...]]]:
        """All that TextWorld would list: each predicate, with the name and type of each of its entities."""
        names, types = self._task.names, self._task.types
        return [
            (predicate, tuple([(names[entity], types[entity]) for entity in row]))
            for predicate, relation in self._facts.items()
            if not predicate.startswith(("=", "type@"))
            for row in sorted(relation.rows)
        ]

    def admissible_commands(self) -> list[str]:
        return sorted(self._operators)

    def inspect(self) -> Inspection:
        """The game has one room, so the places where the player can stand take the part of rooms."""
        rows = partial(rows_of, self._facts)
        ((_, place),) = rows("atlocation")
        beside = {receptacle for receptacle, where in rows("receptacleatlocation") if where == place}
        shut = {receptacle for (receptacle,) in rows("openable") - rows("opened")}
        in_view = {thing for thing, receptacle in rows("inreceptacle") if receptacle in beside - shut}
        return Inspection(
            room=", ".join(self._names(beside)) or "middle of the room",
            room_id=self._task.names[place],
            inventory=self._names(thing for _, thing in rows("holds")),
            objects_here=self._names(beside | in_view),
            objects=self._names(thing for thing, _ in rows("objecttype") | rows("receptacletype")),
        )

    def _enter(self, facts: Facts, moves: int) -> None:
        self._facts, self._moves = facts, moves
        self._won, self._operators = self._task.is_won(facts), self._task.operators(facts)

    def _names(self, entities: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted({self._task.names[entity] for entity in entities}))
