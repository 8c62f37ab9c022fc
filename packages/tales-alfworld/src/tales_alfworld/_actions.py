"""A game's PDDL actions and goal, checked against the facts of the moment.

The planner first lists every operator that could ever apply, which takes half a second for each game.
Joining an action's conditions with the facts finds the same operators with no such preparation.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, product
from typing import Any

from fast_downward.translate import pddl

from tales_alfworld._facts import Binding, Fact, Facts, Pattern, Query, Relation, Row, match, rows_of

Conjunction = tuple[Pattern, ...]


class Action:
    def __init__(self, parsed: Any) -> None:
        self.name: str = parsed.name
        self.parameters: Row = tuple(parameter.name for parameter in parsed.parameters)
        self.preconditions = alternatives(parsed.precondition, parsed.parameters)
        self._effects = [
            (condition, _pattern(effect.literal))
            for effect in parsed.effects
            for condition in alternatives(effect.condition, effect.parameters)
        ]
        self.changes = {effect.predicate for _, effect in self._effects}
        self._constants = {
            name: name for name in _constants(chain(*((*when, then) for when, then in self._effects)))
        }

    def is_idle(self, precondition: Conjunction, binding: Binding) -> bool:
        """Whether the precondition already says all that the effects do. The planner drops such operators."""
        binding = {**self._constants, **binding}
        if any(condition for condition, _ in self._effects):
            return False
        effects = _outcome((effect.fact(binding), effect.negated) for _, effect in self._effects)
        return effects.items() <= {(each.fact(binding), each.negated) for each in precondition}

    def apply(self, facts: Facts, binding: Binding) -> Facts:
        """The next state. The grammar knows an undone fact as `not_<fact>`."""
        binding = self._constants | {name: binding[name] for name in self.parameters}
        effects = _outcome(
            (effect.fact(each), effect.negated)
            for condition, effect in self._effects
            for each in (match(facts, _ordered(condition, (*binding,)), binding) if condition else [binding])
        )
        facts = dict(facts)
        for (predicate, row), negated in effects.items():
            for name, true in ((predicate, not negated), (f"not_{predicate}", negated)):
                if (row in (rows := rows_of(facts, name))) != true:
                    facts[name] = Relation(rows ^ {row})
        return facts


def alternatives(condition: Any, variables: Sequence[Any] = ()) -> list[Conjunction]:
    """A condition as conjunctions, of which one must hold. A variable's type is one more pattern."""
    if isinstance(condition, pddl.Literal):
        ways: Iterable[Iterable[Pattern]] = [[_pattern(condition)]]
    elif isinstance(condition, pddl.Disjunction):
        ways = chain(*map(alternatives, condition.parts))
    elif isinstance(condition, pddl.ExistentialCondition):
        ways = alternatives(condition.parts[0], condition.parameters)
    elif isinstance(condition, pddl.Conjunction | pddl.Truth):
        ways = (chain(*parts) for parts in product(*map(alternatives, condition.parts)))
    else:
        raise ValueError(f"no ALFWorld game has a condition of the kind {type(condition).__name__}")
    types = [Pattern(f"type@{variable.type_name}", (variable.name,)) for variable in variables]
    return [(*types, *way) for way in ways]


def first_facts(task: Any) -> Iterator[Fact]:
    yield from ((atom.predicate, atom.args) for atom in task.init if isinstance(atom, pddl.Atom))
    supertypes = {kind.name: {kind.name, *kind.supertype_names} for kind in task.types}
    yield from (
        (f"type@{kind}", (each.name,)) for each in task.objects for kind in supertypes[each.type_name]
    )


@lru_cache(maxsize=256)
def search_for(patterns: Conjunction) -> tuple[Query, Row]:
    """The query for a precondition or a goal, and the constants to give it."""
    constants = _constants(patterns)
    return Query(_ordered(patterns, constants), constants), constants


@lru_cache(maxsize=256)
def _ordered(patterns: Conjunction, known: Row) -> Conjunction:
    """The order that keeps a join small: checks first, then the patterns that share a known variable."""
    if not patterns:
        return ()

    def cost(pattern: Pattern) -> tuple[bool, bool, bool]:
        unknown = [name not in known for name in pattern.placeholders]
        return any(unknown), pattern.negated, all(unknown)

    best = min(patterns, key=cost)
    return best, *_ordered.__wrapped__(tuple(p for p in patterns if p != best), known + best.placeholders)


def _outcome(effects: Iterable[tuple[Fact, bool]]) -> dict[Fact, bool]:
    """Whether each fact ends up negated. One that is both deleted and added is true."""
    return dict(sorted(effects, reverse=True))


def _pattern(literal: Any) -> Pattern:
    return Pattern(literal.predicate, literal.args, literal.negated)


def _constants(patterns: Iterable[Pattern]) -> Row:
    return tuple(
        sorted({name for each in patterns for name in each.placeholders if not name.startswith("?")})
    )
