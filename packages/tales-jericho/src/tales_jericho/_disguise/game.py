"""The one place where a disguise stands between the player and the game."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from tales.adapter import Inspection, OptionValue, Protocol, Turn
from tales_jericho._disguise.translation import Translation, translation
from tales_jericho._game import JerichoGame


class DisguisableGame(JerichoGame):
    """Plain until `set_options`. The machine gets only real commands, so a snapshot needs nothing more."""

    def __init__(self, story: Path, protocol: Protocol) -> None:
        super().__init__(story, protocol)
        self._path = story
        self._number = 0

    def set_options(self, options: Mapping[str, OptionValue]) -> None:
        self._number = int(options["disguise"])
        self.name = f"disguise-{self._number}"

    def start(self, seed: int | None) -> Turn:
        return self._shown(super().start(seed))

    def play(self, command: str) -> Turn:
        if self._disguise:
            command = _unless_an_answer(self, command, self._disguise.real_command(command))
        return self._shown(super().play(command))

    def walkthrough(self) -> list[str]:
        commands = super().walkthrough()
        if not self._disguise:
            return commands
        # Only the game can tell which n means no.
        with closing(JerichoGame(self._path, self.protocol)) as plain:
            plain.fair_play = self.fair_play
            turn = plain.start(None)
            for index, command in enumerate(commands):
                commands[index] = _unless_an_answer(plain, command, self._disguise.shown_command(command))
                turn = turn if turn.done else plain.play(command)
        return commands

    def admissible_commands(self) -> list[str]:
        commands = super().admissible_commands()
        if not self._disguise:
            return commands
        shown = self._disguise.shown_command
        return sorted(_unless_an_answer(self, command, shown(command)) for command in commands)

    def inspect(self) -> Inspection:
        seen = super().inspect()
        if not self._disguise:
            return seen
        phrase = self._disguise.phrase

        def in_order(names: Iterable[str] | None) -> tuple[str, ...] | None:
            return None if names is None else tuple(sorted(map(phrase, names)))

        carried, here, objects = map(in_order, (seen.inventory, seen.objects_here, seen.objects))
        room, own_list = (text and phrase(text) for text in (seen.room, seen.inventory_text))
        return Inspection(room, seen.room_id, carried, here, objects, own_list)

    @property
    def _disguise(self) -> Translation | None:
        if not self._number:
            return None
        return translation(self._path.stem, self._number, self._story.word_length, self.fair_play)

    def _shown(self, turn: Turn) -> Turn:
        return replace(turn, text=self._disguise.text(turn.text)) if self._disguise else turn


def _unless_an_answer(game: JerichoGame, command: str, translated: str) -> str:
    """A letter stays as it is where the game waits for a key, or takes n for no."""
    if translated == command or len(command.strip()) != 1:
        return translated
    if game.machine.waits_for_key:
        return command
    if "n" in (command + translated).lower() and _takes_n_for_no(game):
        return command if "n" in command.lower() else "north"
    return translated


def _takes_n_for_no(game: JerichoGame) -> bool:
    peek = game.machine.peek
    reply = peek("n")
    # In a scene that ignores commands, they all get one reply.
    return reply == peek("no") and not reply == peek("north") == peek("y")
