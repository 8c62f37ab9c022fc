"""Monsters of Murdac, which keeps its score in no variable, and works it out when it is asked."""

import re
from dataclasses import replace
from pathlib import Path

from tales.adapter import Turn
from tales_jericho._disguise.game import DisguisableGame

_SCORE = re.compile(r"scored\s+(-?\d+)\s+points?\s+out\s+of")


class MurdacGame(DisguisableGame):
    """Under `standard`, its score is asked for: the variable that Jericho reads has other uses too."""

    def __init__(self, story: Path, misread_before: int) -> None:
        super().__init__(story, "standard")
        self._misread_before, self._reads_as_jericho, self._score = misread_before, False, 0

    def start(self, seed: int | None) -> Turn:
        return self._with_own_score(super().start(seed))

    def play(self, command: str) -> Turn:
        return self._with_own_score(super().play(command))

    def revert_score(self, revision: int) -> None:
        super().revert_score(revision)
        self._reads_as_jericho = revision < self._misread_before

    def snapshot(self) -> None:
        """The machine does not hold the last score, so TALES restores this game by replay."""

    def _with_own_score(self, turn: Turn) -> Turn:
        if self._reads_as_jericho:
            return turn
        # While the game waits for the answer to a question it tells no score, and the last one stands.
        if told := _SCORE.findall(turn.text)[-1:] if turn.done else _SCORE.findall(self._ask_for_score()):
            self._score = int(told[0])
        return replace(turn, score=self._score)

    def _ask_for_score(self) -> str:
        answer = self.machine.peek("score") or ""
        return answer if answer.lstrip().startswith("If you quit now") else ""
