"""The part of a game that play never changes. Games of one file share it."""

import json
import os
import threading
from collections.abc import Iterable
from functools import lru_cache
from types import SimpleNamespace
from typing import NamedTuple

from tales_alfworld._actions import Action, alternatives, first_facts, search_for
from tales_alfworld._facts import Binding, Facts, Row, collect
from tales_alfworld._grammar import Grammar
from tales_alfworld._translator import parse

_lock = threading.Lock()


class Operator(NamedTuple):
    """An action, and the entities that meet its precondition."""

    action: Action
    binding: Binding
    command: str | None
    """What the player types, which depends only on facts that never change. `None` if it does nothing."""


class Task:
    def __init__(self, content: bytes) -> None:
        data = json.loads(content)
        parsed = parse(data["pddl_domain"], data["pddl_problem"])
        self.types: dict[str, str] = {each.name: each.type_name for each in parsed.objects}
        self.facts = collect(first_facts(parsed))
        stated = (each.rows for name, each in self.facts.items() if not name.startswith(("=", "type@")))
        self.names = _display_names({entity for rows in stated for row in rows for entity in row})
        self.grammar = Grammar(data["grammar"], self.names)
        # The walkthroughs of unseen rooms hold raw ids, which the game does not understand.
        self.walkthrough = [
            " ".join(self.names[word] if "_bar_" in word else word for word in command.split())
            for command in data.get("walkthrough") or ()
        ]
        self._actions = {action.name: Action(action) for action in parsed.actions}
        self.changing = {predicate for action in self._actions.values() for predicate in action.changes}
        self.goals = alternatives(parsed.goal)
        self._goals = [search_for(goal) for goal in self.goals]
        self._searches = [
            (action, precondition, *search_for(precondition), dict[Row, Operator]())
            for action in self._actions.values()
            for precondition in action.preconditions
        ]

    def is_won(self, facts: Facts) -> bool:
        return any(query.rows(facts, constants) for query, constants in self._goals)

    def operators(self, facts: Facts) -> dict[str, Operator]:
        """What each admissible command does."""
        found: dict[str, Operator] = {}
        for action, precondition, query, constants, known in self._searches:
            for row in query.rows(facts, constants):
                if (operator := known.get(row)) is None:
                    binding = dict(zip(query.placeholders, row, strict=True))
                    command = None
                    if not action.is_idle(precondition, binding):
                        command = self.command(action.name, *(binding[name] for name in action.parameters))
                    operator = known[row] = Operator(action, binding, command)
                if operator.command is not None:
                    found.setdefault(operator.command, operator)
        return found

    def command(self, action: str, *entities: str) -> str:
        binding = dict(zip(self._actions[action].parameters, entities, strict=False))
        return self.grammar.command(action, self.facts, _for_grammar(self._actions[action], binding))

    def play(self, operator: Operator, facts: Facts) -> tuple[str, Facts]:
        """The game's answer, and its next state."""
        action, binding, _ = operator
        facts = action.apply(facts, binding)
        return self.grammar.answer(action.name, facts, _for_grammar(action, binding)), facts


def load(content: bytes) -> Task:
    with _lock:
        return _recent(content)


_recent = lru_cache(maxsize=32)(Task)


def _for_grammar(action: Action, binding: Binding) -> Binding:
    return {name.lstrip("?"): binding[name] for name in action.parameters}


def _display_names(entities: Iterable[str]) -> dict[str, str]:
    """ALFWorld's names, such as `drawer 2`, for ids that hold coordinates."""
    # On import, alfworld makes a data folder in the user's home unless this names one that exists.
    unset = "ALFWORLD_DATA" not in os.environ
    os.environ.setdefault("ALFWORLD_DATA", os.path.dirname(__file__))
    try:
        from alfworld.agents.utils.misc import Demangler
    finally:
        if unset:
            del os.environ["ALFWORLD_DATA"]
    demangler = Demangler(game_infos={entity: SimpleNamespace(id=entity) for entity in entities})
    return {entity: demangler.demangle_alfred_name(entity) for entity in demangler.obj_names}
