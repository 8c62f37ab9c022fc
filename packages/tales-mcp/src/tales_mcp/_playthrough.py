"""One episode on a server: played by the benchmark's rules, mapped as it goes, and stored."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tales.errors import GameOver, RunStopped
from tales.mapping import GameMap
from tales.store import End, EpisodeFile, Record, RunSettings, Sink, Step
from tales_hosting import EnginePool, Recorder, open_episode, play_step

log = logging.getLogger("tales.mcp")


class Playthrough(Sink):
    """Use it only inside `in_use`. A game in which no step is played is not stored."""

    def __init__(self, game: str, settings: RunSettings, engines: EnginePool, recorder: Recorder) -> None:
        self.episode = open_episode(game, settings, engines)
        self.finished = False
        """Its log is complete."""
        self._settings, self._recorder = settings, recorder
        self._file: EpisodeFile | None = None
        self._began = time.monotonic()
        self._lock = threading.RLock()
        self._closed = False
        self.map = GameMap(self.episode.session.adapter)
        try:
            self.inspection = self.episode.session.inspect()
            self.map.start(self.episode.opening.text, self.inspection)
        except BaseException:
            self.episode.close()
            raise

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Hold the game against other threads. Raises `GameOver` if it has been closed."""
        with self._lock:
            if self._closed:
                raise GameOver("This game has been closed. Start a new one.")
            yield

    def play(self, command: str) -> Step:
        """Play a command, and store and return its step. Raises `GameOver` if the game has ended."""
        if self.finished:
            raise GameOver("GAME OVER: this game has ended. Start a new one to play on.")
        step = play_step(self.episode, command, self)
        if self.episode.over:
            self._finish()
        return step

    def append(self, *records: Record) -> None:
        """Store records, and follow their steps on the map."""
        try:
            self._file = self._file or self._recorder.begin(self._settings, self.episode)
            self._file.append(*records)
        except RunStopped:
            self.finished = True  # playing on would leave a gap in the log
            raise
        for record in records:
            if isinstance(record, End):
                self.finished = True
            elif isinstance(record, Step) and not record.skipped:
                self._follow(record)

    def close(self) -> None:
        """Finish the game's log, and release its engine."""
        with self._lock:
            if self._closed:
                return
            self._closed = True
            try:
                self._finish()
            except RunStopped as error:
                log.warning("%s", error)
            finally:
                self.episode.close()

    def _follow(self, step: Step) -> None:
        self.inspection = self.episode.session.inspect()
        if step.restart is None:
            self.map.record(step.command, step.text, self.inspection)
        else:
            self.map.start(step.restart, self.inspection)

    def _finish(self) -> None:
        if self._file and not self.finished:
            self.append(self.episode.finish(time.monotonic() - self._began))
        self.finished = True
