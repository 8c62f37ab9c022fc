"""A game that a visitor plays."""

import logging
import time
from collections import Counter
from typing import Any

from tales.errors import GameOver, RunStopped, UsageError
from tales.text import plain
from tales_hosting import play_step
from tales_web._addresses import Entry
from tales_web._game import Game, Host

log = logging.getLogger("tales.web")

SHOWN_COMMANDS = 300


class OutOfStep(UsageError):
    pass


class OwnGame(Game):
    def __init__(self, host: Host, address: str, entry: Entry) -> None:
        super().__init__(host, address, entry)
        self._opened = time.monotonic()

    def play(self, number: int, command: str) -> None:
        """Play a command as step `number`. If it is that step already, this is a retry and does nothing."""
        if number <= len(self._steps) and self._steps[number - 1].command == command:
            return
        if number != len(self._steps) + 1:
            raise OutOfStep("This game has moved on in another tab.")
        if self._episode.over:
            raise GameOver("This game is over.")
        play_step(self._episode, command, self)
        if self._episode.over:
            self._finish()

    def valid_commands(self) -> dict[str, Any]:
        valid = self._episode.session.admissible_commands()
        if len(valid) > SHOWN_COMMANDS:  # leave out some of the verbs that take every pair of objects
            uses = Counter(command.partition(" ")[0] for command in valid)
            valid = sorted(valid, key=lambda command: uses[command.partition(" ")[0]])
        return {"commands": list(map(plain, valid[:SHOWN_COMMANDS])), "total": len(valid)}

    def close(self) -> None:
        """End the log, so that reports count the game. If the visitor comes back, more steps follow."""
        try:
            self._finish()
        except RunStopped as error:
            log.warning("%s", error)
        finally:
            super().close()

    def _state(self) -> dict[str, Any]:
        return {"state": "over" if self._episode.over else "playing"}

    def _finish(self) -> None:
        # A step that was played but not stored must not be counted.
        if self._steps and not self._end and len(self._steps) == len(self._episode.steps):
            self.append(self._episode.finish(time.monotonic() - self._opened))
