"""A story of the library in play."""

from dataclasses import replace

from tales.adapter import Turn
from tales_jericho._library.catalogue import Entry
from tales_jericho._unknown import UnknownStory


class LibraryStory(UnknownStory):
    """Its score and its maximum are the points above those that the story starts with."""

    def __init__(self, entry: Entry) -> None:
        super().__init__(entry.download.fetch(), "standard")
        self._entry = entry

    def start(self, seed: int | None) -> Turn:
        return self._above_the_start(super().start(seed))

    def play(self, command: str) -> Turn:
        return self._above_the_start(super().play(command))

    def walkthrough(self) -> list[str]:
        return self._entry.route.split("/")

    def _above_the_start(self, turn: Turn) -> Turn:
        start = self._entry.start
        return replace(turn, score=max(turn.score - start, 0), max_score=self._entry.maximum - start)
