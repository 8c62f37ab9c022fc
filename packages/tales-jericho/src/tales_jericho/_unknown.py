"""A story that Jericho does not know. Its score and its endings are read as a player reads them."""

import re
import subprocess
import sys
from collections.abc import Hashable
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tales.adapter import Ending, Inspection, Protocol, Turn
from tales.errors import UsageError
from tales.processes import python_environment
from tales.settings import engine_timeout
from tales_frotz import Layout, Machine
from tales_jericho._game import AssistedGame
from tales_jericho._reader import Reader
from tales_jericho._screen import IN_WORDS, is_win, number, squeezed
from tales_jericho._syntax import grammar_of

_SCORE = re.compile(
    rf"\bscored?(?: [a-z]+){{0,3}}:? (-?\d+)|\bscored ({IN_WORDS})"
    r"|(-?\d+) (?:points? )?(?:out of|of a possible)"
)
_FULL_SCORE = re.compile(r"\b([1-9]\d*) (?:points )?(?:out )?of (?:a possible )?\1\b")
_ENDING = re.compile(r"(would you like to|do you want to|type|\*\*\* .*) restart\b.{0,80}\brestore\b")
_WIN = re.compile(r"\*\*\* you (have won|win)")
_BOOT = """
import pathlib, sys, tales_frotz
machine = tales_frotz.Machine(pathlib.Path(sys.argv[1]))
machine.boot(1)
sys.exit(machine.lib.halted())
"""


class UnknownStory(AssistedGame):
    """Under `paper`, and in episodes of revision 0, it is read as it was when they were stored."""

    def __init__(self, story: Path, protocol: Protocol) -> None:
        if protocol == "standard":
            super().__init__(story, protocol, default_seed=0, machine=Reader(story))  # as in Jericho
        else:
            super().__init__(story, protocol)
        self._path = story

    def start(self, seed: int | None) -> Turn:
        self._score, self._moves = 0, 0
        return self._read(super().start(seed).text)

    def play(self, command: str) -> Turn:
        text = super().play(command).text
        self._moves += 1
        return self._read(text)

    def admissible_commands(self) -> list[str] | None:  # type: ignore[override]
        return super().admissible_commands() if self.fair_play else None

    def inspect(self) -> Inspection | None:  # type: ignore[override]
        return super().inspect() if self.fair_play else None

    def revert_score(self, revision: int) -> None:
        super().revert_score(revision)
        self.machine.close()
        self.machine, self._default_seed = Machine(self._path), 1

    def snapshot(self) -> object:
        return super().snapshot(), self._score, self._moves

    def restore(self, snapshot: Any) -> None:
        machine, self._score, self._moves = snapshot
        super().restore(machine)

    @cached_property
    def _grammar(self) -> str:
        return grammar_of(self.machine.story, self._story)

    def _world(self) -> Hashable:
        assert isinstance(self.machine, Reader)
        return tuple(self.facts()), self.machine.score, self.machine.ended

    def _read(self, text: str) -> Turn:
        if not isinstance(reader := self.machine, Reader):
            return self._read_as_at_first(text)
        if (score := reader.score) is not None:
            self._score = score
        turn = text, self._score, reader.max_score, self._moves
        if not (self._moves and reader.ended):
            return Turn(*turn)
        won = is_win(reader.text, 0 < reader.max_score <= self._score)
        return Ending(*turn) if won is None else Turn(*turn, won, not won)

    def _read_as_at_first(self, text: str) -> Turn:
        words = squeezed(text)
        ended = bool(self._moves and _ENDING.search(words))
        if at := Layout(self.machine.story).score_address:
            self._score = int.from_bytes(self.machine.memory[at : at + 2], signed=True)
        # While the game waits for the answer to a question it tells no score, and the last one stands.
        elif told := _SCORE.search(words.rpartition("***")[2] if ended else self._ask_for_score()):
            self._score = number(told[1] or told[2] or told[3])
        won = ended and bool(_WIN.search(words) or _FULL_SCORE.search(words))
        text = re.sub(" {20,}", "  ", text)  # the status line is padded to the width of a screen
        return Turn(text, self._score, 0, self._moves, won, ended and not won)

    def _ask_for_score(self) -> str:
        return "" if self.machine.waits_for_key else squeezed(self.machine.peek("score") or "")


@cache
def require_a_first_prompt(story: Path) -> None:
    """Frotz runs a story's opening with no guard, so the first try is made in a process that may die."""
    with TemporaryDirectory(prefix="tales-story-") as folder:
        try:
            subprocess.run(
                [sys.executable, "-c", _BOOT, story],
                input=b"",
                capture_output=True,
                check=True,
                timeout=engine_timeout(),
                cwd=folder,
                env=python_environment(TMPDIR=folder),
            )
        except subprocess.SubprocessError:
            raise UsageError("It crashes or hangs before its first prompt. Get a new copy of it.") from None
