"""A story that Jericho does not know. Its score and its endings are read as a player reads them."""

import re
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tales.adapter import Protocol, Turn
from tales.errors import UsageError
from tales.processes import python_environment
from tales.settings import engine_timeout
from tales_frotz import FrotzGame

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = dict(zip(f"{_SMALL} {_TENS}".split(), (*range(20), *range(20, 100, 10)), strict=True))
_IN_WORDS = rf"(?:(?:{'|'.join(_WORDS)}|hundred)\b(?:-| and | )?)+"
_SCORE = re.compile(
    rf"\bscored?(?: [a-z]+){{0,3}}:? (-?\d+)|\bscored ({_IN_WORDS})"
    r"|(-?\d+) (?:points? )?(?:out of|of a possible)"
)
_FULL_SCORE = re.compile(r"\b([1-9]\d*) (?:points )?(?:out )?of (?:a possible )?\1\b")
_ENDING = re.compile(r"(would you like to|do you want to|type|\*\*\* .*) restart\b.{0,80}\brestore\b")
_WIN = re.compile(r"\*\*\* you (have won|win)")
_SHOWS_THE_TIME = 2
_BOOT = """
import pathlib, sys, tales_frotz
machine = tales_frotz.Machine(pathlib.Path(sys.argv[1]))
machine.boot(1)
sys.exit(machine.lib.halted())
"""


class UnknownStory(FrotzGame):
    def __init__(self, story: Path, protocol: Protocol) -> None:
        _require_a_first_prompt(story)
        super().__init__(story, protocol)

    def start(self, seed: int | None) -> Turn:
        self._score, self._moves = 0, 0
        return self._read(super().start(seed).text)

    def play(self, command: str) -> Turn:
        text = super().play(command).text
        self._moves += 1
        return self._read(text)

    def snapshot(self) -> object:
        return super().snapshot(), self._score, self._moves

    def restore(self, snapshot: Any) -> None:
        machine, self._score, self._moves = snapshot
        super().restore(machine)

    def _read(self, text: str) -> Turn:
        words = _words(text)
        ended = bool(self._moves and _ENDING.search(words))
        memory = self.machine.memory
        if memory[0] == 3 and not memory[1] & _SHOWS_THE_TIME:  # the standard says where such a score is
            at = int.from_bytes(memory[0x0C:0x0E]) + 2
            self._score = int.from_bytes(memory[at : at + 2], signed=True)
        # While the game waits for the answer to a question it tells no score, and the last one stands.
        elif told := _SCORE.search(words.rpartition("***")[2] if ended else self._ask_for_score()):
            self._score = _number(told[1] or told[2] or told[3])
        won = ended and bool(_WIN.search(words) or _FULL_SCORE.search(words))
        text = re.sub(" {20,}", "  ", text)  # the status line is padded to the width of a screen
        return Turn(text, self._score, 0, self._moves, won, ended and not won)

    def _ask_for_score(self) -> str:
        return "" if self.machine.waits_for_key else _words(self.machine.peek("score") or "")


def _words(text: str) -> str:
    return " ".join(text.lower().split())


def _number(text: str) -> int:
    """From digits, or from words such as `one hundred and forty-two`."""
    if text[-1].isdigit():
        return int(text)
    number = 0
    for word in re.findall(r"\w+", text):
        number = number * 100 if word == "hundred" else number + _WORDS.get(word, 0)
    return number


@cache
def _require_a_first_prompt(story: Path) -> None:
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
