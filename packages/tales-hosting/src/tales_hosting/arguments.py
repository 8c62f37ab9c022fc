"""Reads back what a parser has been given. argparse has no public way, so only this module looks inside."""

import argparse
from collections.abc import Callable

__all__ = ["Flags", "actions_of", "add_missing", "added_by", "option_strings"]

Flags = argparse._ActionsContainer
"""A parser, or a group of its flags."""

AddFlags = Callable[[argparse.ArgumentParser], object]


def actions_of(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    """A parser's arguments, in the order in which they were added."""
    return list(parser._actions)


def option_strings(parser: argparse.ArgumentParser) -> set[str]:
    """Every spelling of a parser's flags, such as `-o` and `--option`."""
    return {name for action in actions_of(parser) for name in action.option_strings}


def added_by(add: AddFlags | None, parser: argparse.ArgumentParser) -> list[str]:
    """Call `add`, if there is one, on the parser, and return the names of the values that it adds."""

    def names() -> list[str]:
        return [*(action.dest for action in actions_of(parser)), *parser._defaults]

    known = set(names())
    if add:
        add(parser)
    return [name for name in dict.fromkeys(names()) if name not in known]


def add_missing(add: AddFlags, parser: argparse.ArgumentParser) -> None:
    """Give the parser those of `add`'s flags that it lacks. They have a value only when they are given."""
    add(spare := argparse.ArgumentParser(add_help=False))
    taken = option_strings(parser) | {action.dest for action in actions_of(parser)}
    for action in actions_of(spare):
        if taken.isdisjoint((action.dest, *action.option_strings)):
            action.default, action.required = argparse.SUPPRESS, False
            parser._add_action(action)
