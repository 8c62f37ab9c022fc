"""Which commands to try in a state. One list costs as much as hundreds of steps, so lists are reused."""

import random
import re
from collections import defaultdict
from typing import NamedTuple, Self

_MOST_COMMANDS = 100
_RETRY_CHANCE = 0.03


def takes(command: str) -> bool:
    return command.startswith(("take ", "get ", "pick up "))


def only_looks(command: str) -> bool:
    return command.startswith(("examine ", "look ", "read "))


def only_moves(command: str) -> bool:
    """As far as its form shows."""
    return " " not in command or command.startswith(
        ("go ", "move north", "move south", "move east", "move west")
    )


def _words_of(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[a-z0-9]+", text.lower()))


class View(NamedTuple):
    """What `look` and `inventory` show."""

    place: str
    words: frozenset[str]
    held: frozenset[str]

    @classmethod
    def of(cls, look: str, inventory: str) -> Self:
        place = look.lstrip("> \n").partition("\n")[0][:40]
        return cls(place, _words_of(f"{look} {inventory}"), _words_of(inventory))


class Commands:
    """A command that was admissible at a place is tried there again whenever what it names is in view."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._names: dict[str, dict[str, frozenset[str]]] = defaultdict(dict)
        self._listed_words: dict[str, frozenset[str]] = {}
        self._useful: dict[tuple[str, str], bool] = {}

    def new_words(self, view: View) -> frozenset[str]:
        """Those that were not in view when any list was made at this place."""
        return view.words - self._listed_words.get(view.place, frozenset())

    def add(self, view: View, commands: list[str]) -> None:
        self._listed_words[view.place] = view.words | self._listed_words.get(view.place, frozenset())
        names = self._names[view.place]
        for command in commands:
            if not command.endswith(" all"):  # it would hide which thing matters
                named = _words_of(command.partition(" ")[2]) & view.words
                names[command] = names.get(command, named) & named

    def choose(self, view: View, last_change: str) -> list[str]:
        """What was useless with a thing may be useful after `last_change`, a command, has changed it."""
        changed = set() if takes(last_change) else set(filter(str.isalpha, last_change.split()[1:2]))
        chosen = [
            command
            for command, named in self._names[view.place].items()
            if named <= view.words
            and (
                self._useful.get((view.place, command), True)
                or named & changed
                or self._rng.random() < _RETRY_CHANCE
            )
        ]
        return self._rng.sample(chosen, min(len(chosen), _MOST_COMMANDS))

    def note(self, view: View, command: str, useful: bool) -> None:
        """A useless command is seldom tried here again, unless it has ever been useful."""
        self._useful[view.place, command] = useful or self._useful.get((view.place, command), False)

    def names_only_held_things(self, view: View, command: str) -> bool:
        return frozenset() < self._names[view.place][command] <= view.held

    def drops(self, view: View) -> list[str]:
        drops = (command for command in self._names[view.place] if command.startswith("drop "))
        return [command for command in drops if self.names_only_held_things(view, command)]
