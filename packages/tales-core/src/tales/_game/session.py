"""An open game, which survives its engine: when the engine fails, the game is rebuilt by replay."""

import copy
import hashlib
import logging
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from os import PathLike
from typing import Any, Self, TypeVar, get_args

from tales import registry
from tales._game.hosts import EnginePool, Host, LocalHost
from tales.adapter import Inspection, Instance, OptionValue, Protocol, Split, Turn
from tales.errors import EngineError, EngineLost, GameOver, TalesError, UsageError
from tales.session import Snapshot

MAX_COMMAND_LENGTH = 1000
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
# A process can be killed from outside at any moment, so a rebuild gets several tries.
_REBUILDS = 5

T = TypeVar("T")


class Incident(TalesError):
    """A command broke the engine twice. The game is as it was before the command."""


def clean_command(command: str) -> str:
    command = command[:MAX_COMMAND_LENGTH]
    return command if command.isprintable() else _UNSAFE.sub(" ", command)


def shown_name(game: str, options: Mapping[str, Mapping[str, OptionValue]]) -> str:
    """A game's name as a player may see it, which under a disguise is `hidden`.

    Args:
        game: Its exact name.
        options: The engine options of each framework, as in `RunSettings.options`.
    """
    return "hidden" if registry.hiding_option(options) else game


def whole_number(what: str, value: object, least: int = 0) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise UsageError(f"{what} is {value!r}. Use a whole number, {least} or more.")
    return int(value)


class Session:
    """Picks the instance, keeps the commands since the last reset, and replays them when it has to."""

    def __init__(
        self,
        game: str | PathLike[str],
        *,
        split: Split = "test",
        protocol: Protocol = "standard",
        source: str | None = None,
        engines: EnginePool | None = None,
        score_revision: int | None = None,
        options: Mapping[str, object] | None = None,
    ) -> None:
        if protocol not in get_args(Protocol):
            raise UsageError(f"There is no protocol {protocol!r}. Use 'standard' or 'paper'.")
        self.game = registry.resolve(game)
        self.framework = registry.env2task[self.game]
        self.adapter = registry.adapter_of(self.game)
        self.protocol = protocol
        checked = registry.check_options(self.framework, options or {})
        self.options = registry.options_of(self.game, {self.framework: checked})
        """The engine options that are not at their defaults."""
        self._latest_revision = latest = registry.latest_score_revision(self.game, protocol)
        self.score_revision = latest if score_revision is None else min(max(score_revision, 0), latest)
        """The rules in force: the latest, unless a stored episode or a snapshot asks for earlier ones."""
        self._own_revision = self.score_revision
        self.shown_name = shown_name(self.game, {self.framework: self.options})
        self.instances = registry.locate(self.game, split, source)
        self.instance = Instance(self.game, split, 0, self.instances.source)
        self.name = ""
        """The name of the instance in play."""
        self.data_sha256: str | None = None
        self.host = engines.host(self.framework) if engines else LocalHost()
        self.handle: Any = None
        self.seed: int | None = None
        self._commands: list[str | None] = []
        self._turn: Turn | None = None
        self._walkthrough: list[str] | None = None

    @property
    def turn(self) -> Turn:
        """The game's last answer."""
        if self._turn is None:
            raise GameOver("The game has not been started. Call reset() first.")
        return self._turn

    def copy_to(self, host: Host, seed: int | None) -> Self:
        """From a session that has not been started, make another without locating the game again."""
        twin = copy.copy(self)
        twin.host, twin.seed = host, seed
        return twin

    def shown(self, name: str) -> str:
        """The name of the game or the instance, as a player may see it."""
        return name if self.shown_name == self.game else self.shown_name

    def without_names(self, message: str) -> str:
        for name in filter(None, (self.game, self.name)):
            message = message.replace(name, self.shown(name))
        return message

    def reset(self, seed: int | None = None) -> Turn:
        """Start the instance `seed % count`, or with no seed the last one again."""
        instance = self.instance
        if seed is None:
            self.seed = self._next_seed
        else:
            self.seed = whole_number("The seed", seed)
            instance = replace(instance, index=self.seed % self.instances.count)
        self._choose(instance, self._own_revision)
        return self._replay(())

    def restart(self) -> Turn:
        """Begin again after an ending. The engine may keep something, so the commands are kept too."""
        try:
            self._turn = self._call("restart", self._next_seed)
        except Incident:  # no command is to blame
            return self._replay((*self._commands, None))
        self._commands.append(None)
        return self.turn

    def play(self, command: str) -> Turn:
        """Play a command, made safe. Raises `Incident` if the engine can't take it."""
        if self.turn.done:
            raise GameOver("The game has ended. Call reset() to play again.")
        command = clean_command(command)
        self._turn = self._call("play", command)
        self._commands.append(command)
        return self.turn

    def walkthrough(self) -> list[str]:
        if self._walkthrough is None:
            self._walkthrough = list(self._call("walkthrough") or ())
        return self._walkthrough[:]

    def admissible_commands(self) -> list[str]:
        return [] if self.turn.done else list(self._query("admissible_commands") or ())

    def inspect(self) -> Inspection:
        return self._query("inspect") or Inspection()

    def facts(self) -> frozenset[str]:
        facts: Any = self.turn and self._call("facts")  # `turn` raises if the game has not been started
        if facts is None:
            raise UsageError("This game's engine gives no facts, which facts() and state_key() need.")
        return frozenset(facts)

    def state_key(self) -> str:
        turn = self.turn
        state = (self.game, self.name, turn.score, turn.won, turn.lost, sorted(self.facts()))
        return hashlib.sha256(ascii(state).encode()).hexdigest()[:32]

    def plan(self) -> list[str] | None:
        if self.turn.done:
            return [] if self.turn.won else None
        return None if (plan := self._call("plan")) is None else list(plan)

    def snapshot(self) -> Snapshot:
        turn, commands, options = self.turn, tuple(self._commands), tuple(self.options.items())
        native = self._call("snapshot")
        return Snapshot(
            self.instance, self.protocol, self.seed, commands, turn, native, options, self.score_revision
        )

    def check(self, snapshot: Snapshot) -> None:
        if not isinstance(snapshot, Snapshot):
            raise UsageError(f"{snapshot!r:.60} is not a snapshot. Give what snapshot() returns.")
        if (snapshot.instance.game, snapshot.protocol) != (self.game, self.protocol):
            raise UsageError(
                f"The snapshot is of {snapshot.instance.game} under the {snapshot.protocol} protocol. "
                "Restore it in an env of that game and protocol."
            )
        if dict(snapshot.options) != self.options:
            raise UsageError(
                f"The snapshot has the engine options {dict(snapshot.options)}, and this env has "
                f"{self.options}. Restore it in an env with the same options."
            )
        if snapshot.score_revision > self._latest_revision:
            raise UsageError(f"The snapshot has later rules for {self.game} than this TALES. Upgrade TALES.")

    def restore(self, snapshot: Snapshot) -> Turn:
        """Return to a snapshot that `check` has passed."""
        self._choose(snapshot.instance, snapshot.score_revision)
        reseeded, self.seed = snapshot.seed != self.seed, snapshot.seed
        if snapshot.native is None:
            return self._replay(snapshot.commands)
        if self.handle is None or reseeded:
            self._replay(())
        self._call("restore", snapshot.native)
        self._commands, self._turn = list(snapshot.commands), snapshot.turn
        return self.turn

    def close(self) -> None:
        self._discard()
        self.host.release()
        self.host, self._turn = LocalHost(), None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _next_seed(self) -> int | None:
        """tale-suite forgets the seed when a game begins again."""
        return None if self.protocol == "paper" else self.seed

    def _query(self, name: str) -> Any:
        """A query that breaks the engine is no reason to end the game, but must not pass for an answer."""
        try:
            return self._call(name)
        except Incident as incident:
            logging.getLogger("tales").warning(f"{name}() gives nothing at this step. {incident}")
            return None

    def _choose(self, instance: Instance, score_revision: int) -> None:
        if (instance, score_revision) != (self.instance, self.score_revision):
            self._discard()
            self.instance, self.score_revision, self._walkthrough = instance, score_revision, None

    def _call(self, name: str, *args: object) -> Any:
        """Call the game. After a failure, rebuild it and try once more."""
        failures = 0
        with self.host.lock:
            while True:
                if self.handle is None:
                    self._rebuild()
                try:
                    return self.host.call(self.handle, name, *args)
                except EngineError as error:
                    self._discard()
                    failures += not isinstance(error, EngineLost)
                    if failures == 2:
                        raise Incident(f"The engine of {self.game} failed twice: {error}") from error
                except UsageError:  # a refusal leaves the game as it is
                    raise
                except BaseException:
                    self._discard()  # interrupted half-way, so in an unknown state
                    raise

    def _rebuild(self) -> None:
        before = self.turn
        if self._replay(tuple(self._commands)) != before:
            self._discard()
            self._turn = None
            raise EngineError(
                f"{self.shown_name} went differently when it was rebuilt by replay: its adapter is not "
                "deterministic. Run `tales adapter check` on it."
            )

    def _replay(self, commands: tuple[str | None, ...]) -> Turn:
        def attempt() -> Turn:
            if self.handle is None:
                self.handle = self.host.open(self.instance, self.protocol)
                if self.options:
                    defaults = {name: each.default for name, each in self.adapter.engine_options.items()}
                    self.host.call(self.handle, "set_options", defaults | self.options)
                if self.score_revision != self._latest_revision:
                    self.host.call(self.handle, "revert_score", self.score_revision)
            turn: Turn = self.host.call(self.handle, "start", self.seed)
            for command in commands:
                call = ("restart", self._next_seed) if command is None else ("play", command)
                turn = self.host.call(self.handle, *call)
            if opening:
                self.name = self.host.call(self.handle, "name") or str(self.instance.index)
                self.data_sha256 = self.host.call(self.handle, "data_sha256")
            return turn

        if opening := self.handle is None:
            self.adapter.prepare(self.instance)
        with self.host.lock:
            self._turn, self._commands = self._insist(attempt), list(commands)
        return self._turn

    def _insist(self, attempt: Callable[[], T]) -> T:
        for _ in range(_REBUILDS):
            try:
                return attempt()
            except EngineError as error:
                self._discard()
                failure = error
        message = f"The engine of {self.game} can't start: {failure}. Try `tales doctor`."
        raise EngineError(self.without_names(message)) from failure

    def _discard(self) -> None:
        handle, self.handle = self.handle, None
        if handle is not None:
            with suppress(EngineError):
                self.host.call(handle, "close")
