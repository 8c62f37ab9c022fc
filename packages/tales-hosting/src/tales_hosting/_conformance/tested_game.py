"""The game under test: it opens copies whose calls have a time limit, and picks the commands to play."""

import faulthandler
import os
import random
import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import fields, replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any

from tales import registry
from tales._game.session import clean_command
from tales.adapter import Instance, Protocol, Turn
from tales.settings import SLOW_CALL, engine_timeout
from tales_hosting._conformance.commands import ORDINARY
from tales_hosting._conformance.result import Failed, require

Transcript = list[tuple[str, Any]]
"""Calls, each with its answer."""

_SCRIPT_LENGTH = 16
_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 60


class OpenGame:
    """One open game. Nothing is retried, and each call is logged first, so that a crash can name it."""

    def __init__(self, tested: "TestedGame", instance: Instance, protocol: Protocol) -> None:
        self._watch = tested.watch
        self.game = self._watch("open()", lambda: tested.adapter.open(instance, protocol))
        self.over = False

    def call(self, name: str, *args: object) -> tuple[str, Any]:
        label = f"{name}({', '.join(map(_brief.repr, args))})"
        return label, self._watch(label, lambda: getattr(self.game, name)(*args))

    def ask(self, query: str) -> Any:
        return self.call(query)[1]

    def move(self, name: str, argument: object) -> tuple[str, Turn]:
        label, turn = self.call(name, argument)
        require(isinstance(turn, Turn), f"{label} returned {_brief.repr(turn)}, not a Turn")
        self.over = turn.done
        return label, turn

    def follow(self, commands: Iterable[str]) -> Iterator[tuple[str, Turn]]:
        for command in commands:
            if self.over:
                return
            yield self.move("play", command)

    def run(self, commands: Iterable[str], seed: int | None = None) -> Iterator[tuple[str, Turn]]:
        yield self.move("start", seed)
        yield from self.follow(commands)

    def restore(self, snapshot: object) -> None:
        self.call("restore", snapshot)
        self.over = False

    def close(self) -> None:
        self.call("close")


class TestedGame:
    """A game's first test instance. `shared` is a folder that outlives this process."""

    def __init__(self, instance: Instance, count: int, shared: Path) -> None:
        self.instance, self.shared = instance, shared
        self.neighbour = replace(instance, index=1 % count)
        self.adapter = registry.adapter_of(instance.game)
        self._calls = os.open(shared / "calls", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._timeout = engine_timeout()

    def open(self, instance: Instance | None = None, protocol: Protocol = "standard") -> closing[OpenGame]:
        return closing(OpenGame(self, instance or self.instance, protocol))

    def watch(self, label: str, call: Callable[[], Any]) -> Any:
        os.write(self._calls, f"{label}\n".encode(errors="backslashreplace"))
        # Its timer runs outside the interpreter, so it ends a hang in C too.
        limit = self._timeout * (1 if label.startswith("play(") else SLOW_CALL)
        faulthandler.dump_traceback_later(limit, exit=True)
        try:
            return call()
        except Exception as error:
            error.add_note(f"in {label}")
            raise

    @cached_property
    def walkthrough(self) -> Sequence[str] | None:
        with self.open() as copy:
            copy.move("start", None)
            commands: Sequence[str] | None = copy.ask("walkthrough")
        require_commands("walkthrough()", commands)
        return commands and [clean_command(command) for command in commands]

    @cached_property
    def script(self) -> list[str]:
        """The walkthrough's beginning with stray commands in it, or else seeded random commands."""
        script: list[str] = []
        if self.walkthrough:
            for place, command in enumerate(self.walkthrough):
                script += [command] if place % 4 != 2 else [ORDINARY[place // 4 % 2], command]
            return script[:_SCRIPT_LENGTH]
        draw = random.Random(0)
        with self.open() as copy:
            copy.move("start", None)
            while not copy.over and len(script) < _SCRIPT_LENGTH:
                script.append(draw.choice(sorted(copy.ask("admissible_commands") or ORDINARY)))
                copy.move("play", script[-1])
        return script

    @cached_property
    def expected(self) -> Transcript:
        """How the script goes on a copy that is left alone."""
        script = self.script
        with self.open() as copy:
            return list(copy.run(script))


def require_commands(label: str, commands: Any) -> None:
    listed = isinstance(commands, Sequence) and not isinstance(commands, str)
    require(
        commands is None or (listed and all(isinstance(command, str) for command in commands)),
        f"{label} returned {_brief.repr(commands)}, not a list of strings or None",
    )


def require_same(expected: Transcript, actual: Iterable[tuple[str, Any]], when: str) -> None:
    """Fail at the first difference, and show it."""
    for (label, before), (other, after) in zip_longest(expected, actual, fillvalue=("nothing", None)):
        require(label == other, f"{when}, {other} came in place of {label}")
        if before != after:
            raise Failed(f"{when}, {label} {_difference(before, after)}")


def _difference(before: Any, after: Any) -> str:
    what = "gave"
    if isinstance(before, Turn) and isinstance(after, Turn):
        name = next(f.name for f in fields(Turn) if getattr(before, f.name) != getattr(after, f.name))
        what, before, after = f"gave the {name}", getattr(before, name), getattr(after, name)
    old, new = repr(before), repr(after)
    parting = next((place for place, (a, b) in enumerate(zip_longest(old, new)) if a != b), 0)
    start = max(parting - 30, 0)
    old, new = (
        "..." * (start > 0) + s[start : start + 90] + "..." * (len(s) > start + 90) for s in (old, new)
    )
    return f"{what} {new} in place of {old}"
