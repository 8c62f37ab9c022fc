"""A second copy of a game, which follows the first with Inform's action tracing on.

The trace tells what a command did, however it was worded or chained. Tracing changes the text, so the
copy that the player reads never has it.
"""

import re
from pathlib import Path

from tales.adapter import Protocol
from tales_textworld._story import Story
from tales_textworld._world import World

_TRACE_ON = "tw-trace-actions"
# Such as `[taking the knife]`, then `[taking the knife - succeeded]`. A nested action has a number: `(1)`.
_EVENT = re.compile(r"\[(?:\(\d+\) )?([^][]+?)( - succeeded| - failed[^][]*)?\]")
_YES_OR_NO = re.compile(r"Are you sure you want to \w+\?|Please answer yes or no")


class Shadow:
    def __init__(self, path: Path, protocol: Protocol, fair_play: bool) -> None:
        self._story = Story(path, protocol, _TRACE_ON)
        self._story.frotz.fair_play = fair_play
        self._first = World.load(path.with_suffix(".json"))
        self._start()

    def world_after(self, commands: list[str | None]) -> World:
        if commands[: len(self._played)] != self._played:
            self._start()
        for command in commands[len(self._played) :]:
            self._follow(command)
        return self._world

    def close(self) -> None:
        self._story.frotz.close()

    def _start(self) -> None:
        self._story.start()
        self._world = self._saved = self._first
        self.asking = False
        """After `quit` or `restart`, the game takes nothing but a yes or a no."""
        self._played: list[str | None] = []

    def _follow(self, command: str | None) -> None:
        self._played.append(command)
        text = self._story.start(keep_save=True) if command is None else self._story.play(command)
        self.asking = bool(_YES_OR_NO.search(text))
        if self._story.has_restarted(text):
            self._world = self._first
            self._story.send(_TRACE_ON)
            return
        restoring = False
        for event, outcome in _EVENT.findall(text):
            if event == "restoring the game":
                restoring = not outcome
            elif outcome != " - succeeded":
                continue
            elif event != "saving the game":
                self._world = self._world.after(event)
            elif restoring:  # a restored game goes on from the middle of its `save`
                self._world, restoring = self._saved, False
            else:
                self._saved = self._world
