"""A TextWorld story file, which reports its score and moves between tags in its text."""

import re
from pathlib import Path

from tales.adapter import Protocol
from tales_frotz import FrotzGame

_COUNTER = re.compile(r"<(score|moves)>\n(.*?)</\1>", re.DOTALL)
_REPORT = ("tw-extra-infos moves", "tw-extra-infos score")
_RESTORED = re.compile(r"^Ok\.$", re.MULTILINE)


class Story:
    """`set_up` are more debugging commands to begin with, which the player does not see."""

    def __init__(self, path: Path, protocol: Protocol, *set_up: str) -> None:
        self.frotz = FrotzGame(path, protocol)
        self._set_up = (*set_up, *_REPORT)
        self.opening = ""
        self.counters: dict[str, int] = {}
        """The last `score` and `moves` reported. A command that takes no turn reports neither."""

    def start(self, *, keep_save: bool = False) -> str:
        turn = self.frotz.restart(None) if keep_save else self.frotz.start(None)
        self.opening, self.counters = turn.text, {"score": turn.score, "moves": turn.moves}
        self.send(*self._set_up)
        return self.opening

    def play(self, command: str) -> str:
        text = self._read(self.frotz.play(command).text)
        if self.frotz.fair_play and self.has_restarted(text):
            self.send(*self._set_up)
        elif self.frotz.fair_play and _RESTORED.search(text):
            now = self.frotz.snapshot()
            self.send(*_REPORT)
            self.frotz.restore(now)
        return text

    def send(self, *commands: str) -> None:
        for command in commands:
            self._read(self.frotz.play_unchecked(command).text)

    def has_restarted(self, text: str) -> bool:
        """Whether this answers the game's own `restart`, which undoes the set-up."""
        return self.opening.strip() in text

    def _read(self, text: str) -> str:
        for name, report in _COUNTER.findall(text):
            if number := re.search(r"-?\d+", report):
                self.counters[name] = int(number[0])
        return _COUNTER.sub("", text)
