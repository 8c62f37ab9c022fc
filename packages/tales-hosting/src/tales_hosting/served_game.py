"""An episode on a server, which is stored and mapped as it goes."""

import logging
import threading
import time
from collections.abc import Callable

from tales.adapter import Inspection
from tales.episode import Episode
from tales.errors import GameOver, RunStopped
from tales.mapping import GameMap
from tales.store import End, Record, Sink, Step
from tales_hosting._agent.play import play_step

__all__ = ["ServedGame"]

log = logging.getLogger("tales.serving")


class ServedGame(Sink):
    """An episode that a client plays or watches. Its `steps`, `end` and `map` follow what has been stored.

    What the server asks of the engine is not counted as an assist, so the run's settings have to list what
    the client can be shown. One thread uses it at a time, but another may `append` meanwhile.

    Args:
        episode: A new episode, which is closed with the game.
        begin_log: Gives the sink for its records when there is a first one, as `Recorder.begin` does.
        reopen: Opens the same episode anew. With it, steps are not inspected until the map is first needed,
            which is then made by replay. Without it, `map` and `inspection` never ask the engine.
    """

    def __init__(
        self, episode: Episode, begin_log: Callable[[], Sink], reopen: Callable[[], Episode] | None = None
    ) -> None:
        self.episode, self._begin_log, self._open_copy = episode, begin_log, reopen
        self.sink: Sink | None = None
        self._inspection: Inspection | None = None
        self.changed = threading.Condition()
        """Is held while `steps`, `end`, `map` and `inspection` change."""
        self._opened = time.monotonic()
        try:
            self.follow_opening()
        except BaseException:
            episode.close()
            raise

    @property
    def busy(self) -> bool:
        """Whether closing it now would cut something short, so that it stays open however long it is idle."""
        return False

    @property
    def spare(self) -> bool:
        """Whether it may be closed to make room for another game."""
        return self.episode.over or not self._all_stored

    @property
    def inspection(self) -> Inspection:
        """What the engine knows of the player's situation."""
        self._inspection = self._inspection or self.episode.session.inspect()
        return self._inspection

    @property
    def map(self) -> GameMap:
        """The rooms and exits found so far."""
        if self._open_copy and self.steps:
            with self._open_copy() as again:
                mapped = ServedGame(again, self._begin_log)
                for step in self.steps:
                    mapped.follow(again.replay(step))
            self._map, self._open_copy = mapped.map, None
        return self._map

    def play(self, command: str) -> Step:
        """Play a command, and store and return its step.

        Raises:
            GameOver: The episode is over, or an earlier step could not be stored.
            RunStopped: This step can't be stored.
        """
        if self.episode.over or not self._all_stored:
            raise GameOver("GAME OVER: this game has ended. Start a new one to play on.")
        step = play_step(self.episode, command, self)
        if self.episode.over:
            self.finish()
        return step

    def admissible_commands(self) -> list[str]:
        """The commands that do something now."""
        return self.episode.session.admissible_commands()

    def without_names(self, message: str) -> str:
        """A message for the client. Under a disguise, the names of the game and its file are taken out."""
        return self.episode.session.without_names(message)

    def append(self, *records: Record) -> None:
        """Store records and follow them, as `Sink.append` says."""
        self.sink = self.sink or self._begin_log()
        self.sink.append(*records)
        for record in records:
            self.follow(record)

    def follow_opening(self) -> None:
        """Forget the steps and the map. The episode has to be at its opening."""
        self.steps: list[Step] = []
        self.end: End | None = None
        self._inspection = None
        self._map = GameMap(self.episode.session.adapter)
        self._map.start(self.episode.opening.text, self.inspection)

    def follow(self, record: Record) -> None:
        """Take in a stored record. A step has to be the episode's latest, as the map asks the engine."""
        inspection = self._inspection
        if isinstance(record, Step) and not record.skipped:
            inspection = None if self._open_copy else self.episode.session.inspect()
        with self.changed:
            self._inspection, self.end = inspection, record if isinstance(record, End) else None
            if isinstance(record, Step):
                self.steps.append(record)
                if self._open_copy or record.skipped:
                    return
                if record.restart is None:
                    self._map.record(record.command, record.text, inspection)
                else:
                    self._map.start(record.restart, inspection)

    def finish(self) -> None:
        """End the log, so that reports count the score so far. Raises `RunStopped` if it can't be written."""
        if self.steps and not self.end and self._all_stored:
            self.append(self.episode.finish(time.monotonic() - self._opened))

    def close(self) -> None:
        """Finish the log, and release the engine."""
        try:
            self.finish()
        except RunStopped as error:
            log.warning("%s", error)
        finally:
            self.episode.close()

    @property
    def _all_stored(self) -> bool:
        return len(self.steps) == len(self.episode.steps)
