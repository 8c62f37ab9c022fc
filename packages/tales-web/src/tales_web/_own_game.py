"""A game that a visitor plays."""

from typing import Any

from tales.errors import UsageError
from tales.text import plain
from tales_web._game import Game


class OutOfStep(UsageError):
    pass


class OwnGame(Game):
    """Closing it ends its log, so that reports count it. If the visitor comes back, more steps follow."""

    def play_as(self, number: int, command: str) -> None:
        """Play a command as step `number`. If it is that step already, this is a retry and does nothing."""
        if number <= len(self.steps) and self.steps[number - 1].command == command:
            return
        if number != len(self.steps) + 1:
            raise OutOfStep("This game has moved on in another tab.")
        self.play(command)

    def valid_commands(self) -> dict[str, Any]:
        return {"commands": [plain(command) for command in self.admissible_commands() if command]}

    def _state(self) -> dict[str, Any]:
        return {"state": "over" if self.episode.over else "playing"}
