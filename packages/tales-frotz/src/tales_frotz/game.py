"""A story file as a TALES game."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from tales.adapter import NOT_UNDERSTOOD, Game, Protocol, Turn
from tales.errors import EngineError
from tales_frotz._chains import Answer, Chains
from tales_frotz._debugging import debugging_verbs
from tales_frotz._facts import ObjectFacts
from tales_frotz._score import read_score
from tales_frotz.machine import Machine, Outcome, PortableImage

# Frotz takes a backslash for its own escape, and control characters for hot keys.
_UNSAFE = re.compile(r"[\\\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_MENU_DEPTH = 20
_ONE_COMMAND = "Type one command at a time."


class _Unchecked(str):
    """A command of the adapter's own, and not the player's."""


@dataclass(frozen=True)
class _Snapshot:
    seed: int | None
    image: PortableImage
    commands: tuple[str | None, ...]
    """To replay where another build of Frotz can't read the image. `None` is a restart."""


class FrotzGame(Game):
    """A Z-machine story file as a `Game`. Subclass it, or hold one.

    No command reaches the file system: `save` has one slot in memory, which `start` empties.

    Under `standard`, a step plays only the first command of a chain, debugging verbs and `walkthrough` are
    not understood, and a `save` outlasts `restart`. `revert_score` turns those rules off, so give your game a
    `score_revision`.

    Args:
        story: The story file.
        protocol: Under `standard`, a command of several characters first leaves any menu that is open.
        default_seed: The seed to use when `start` is given `None` or 0, as in Jericho.
        machine: One that was made for this story, if it is to be of a subclass.

    Raises:
        Unavailable: The file is not a story file, or Frotz is not installed.
    """

    def __init__(
        self,
        story: Path,
        protocol: Protocol = "standard",
        default_seed: int = 1,
        machine: Machine | None = None,
    ) -> None:
        self.machine = machine or Machine(story)
        self._story_file = story
        self.name = story.name
        self.data_sha256 = hashlib.sha256(self.machine.story).hexdigest()
        self.protocol = protocol
        self._default_seed = default_seed
        self._seed: int | None = None
        self._commands: list[str | None] = []
        self.fair_play = protocol == "standard"
        """Whether the rules on chains, debugging verbs and `save` hold."""
        self._chains: Chains | None = None
        self._debugging_verbs = debugging_verbs(self.machine.story)

    def start(self, seed: int | None) -> Turn:
        self.machine.boot(seed or self._default_seed)
        self._seed, self._commands = seed, []
        if self.fair_play:
            self._allow_debugging(False)
            self._chains = self._chains or Chains(self.machine, partial(_enter, self.machine))
        return self._turn(self.machine.text)

    def restart(self, seed: int | None) -> Turn:
        return self._keeping_the_save(partial(self.start, seed))

    def play(self, command: str) -> Turn:
        """Play any string. A command that would crash or hang Frotz is answered as not understood.

        Raises:
            EngineError: The game halted on a fault of its own. It is left as it was before the command.
        """
        before, line = self.machine.image(), _UNSAFE.sub(" ", command).strip()
        if self._chains and not isinstance(command, _Unchecked):
            answer, played = self._chains.play_first(line, before)
        else:
            self._allow_debugging(True)
            answer = _enter(self.machine, line, leaves_menus=self.protocol == "standard", fits=False)
            played = line
        if played is None:
            self.machine.load(before)
            return self._turn(f"{NOT_UNDERSTOOD} {_ONE_COMMAND}")
        if answer.outcome is Outcome.OK:
            self._commands.append(command)
            self._allow_debugging(not self.fair_play)  # the game's own `restart` may reload its dictionary
            notice = "" if played == line else f"\n[Only your first command was played. {_ONE_COMMAND}]\n"
            return self._turn(answer.text + notice)
        self.machine.load(before)
        if answer.outcome is Outcome.HALTED:
            raise EngineError(f"{self.name} halted on a fault of its own.")
        return self._turn(NOT_UNDERSTOOD)

    def play_unchecked(self, command: str) -> Turn:
        """Play a command of the adapter's own, which may be a debugging verb. Otherwise it is as `play`."""
        return FrotzGame.play(self, _Unchecked(command))

    def facts(self) -> list[str]:
        """How the objects differ from the story file's, such as `12 is in 4` and `7 has attribute 11`."""
        return self._object_facts.read(self.machine)

    def revert_score(self, revision: int) -> None:
        self.fair_play = False

    def snapshot(self) -> object:
        return _Snapshot(self._seed, self.machine.export(), tuple(self._commands))

    def restore(self, snapshot: object) -> None:
        assert isinstance(snapshot, _Snapshot)
        # Not through a subclass, which keeps its own state.
        FrotzGame.start(self, snapshot.seed)
        if self.machine.load_exported(snapshot.image):
            self._commands = list(snapshot.commands)
        else:
            for command in snapshot.commands:
                if command is None:
                    self._keeping_the_save(partial(FrotzGame.start, self, snapshot.seed))
                else:
                    FrotzGame.play(self, command)

    def close(self) -> None:
        self.machine.close()

    @cached_property
    def _object_facts(self) -> ObjectFacts:
        return ObjectFacts(self._story_file, self.machine.story)

    def _keeping_the_save(self, start: Callable[[], Turn]) -> Turn:
        saved_game, commands = self.machine.image().saved_game, self._commands
        opening = start()
        if self.fair_play and saved_game is not None:
            self.machine.load(self.machine.image()._replace(saved_game=saved_game))
            self._commands = [*commands, None, *self._commands]
        return opening

    def _allow_debugging(self, allowed: bool) -> None:
        for at in self._debugging_verbs:
            self.machine.memory[at] = self.machine.story[at] if allowed else 0

    def _turn(self, text: str) -> Turn:
        lib = self.machine.lib
        # Jericho takes the winning endings of Anchorhead and Deephome for losses.
        won = bool(lib.victory() or (lib.game_over() and "*** You have won" in text))
        lost = not won and bool(lib.game_over())
        return Turn(text, read_score(lib), lib.get_max_score(), lib.get_moves(), won, lost)


def _enter(machine: Machine, line: str, *, leaves_menus: bool = True, fits: bool = True) -> Answer:
    text, commands = "", 0
    if leaves_menus and len(line) > 1 and machine.waits_for_key:
        menu = machine.image()
        for _ in range(_MENU_DEPTH):
            if (outcome := machine.run("q")) is not Outcome.OK:
                return Answer(outcome, "", commands)
            # What follows "press any key" is often part of the story.
            text, commands = text + machine.text, commands + machine.returns
            if machine.ended:
                return Answer(outcome, text, commands)
            if not machine.waits_for_key:
                break
        else:
            # The prompt insists on a key of its own choice, such as y or n.
            machine.load(menu)
            line, text, commands = line[0], "", 0
    outcome = machine.run(machine.fit(line) if fits else line)
    return Answer(outcome, text + machine.text, commands + machine.returns)
