"""Builds the instances that a batch will play next, while it plays others."""

import threading
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from tales._game.session import Session
from tales.adapter import Adapter
from tales.settings import cores


class Preparer:
    """Calls `Adapter.prepare` from threads that live only while there is work, and start none at exit."""

    def __init__(self, games: Iterable[Session]) -> None:
        self._needed = any(
            game.instance.split != "test" and type(game.adapter).prepare is not Adapter.prepare
            for game in games
        )
        self._queue: deque[tuple[Session, int | None]] = deque()
        self._threads: list[threading.Thread] = []

    def expect(self, instances: Iterable[tuple[Session, int | None]]) -> None:
        """Prepare these games and seeds in order, in place of any that have not been begun."""
        if not self._needed:
            return
        self._queue = deque(dict.fromkeys(instances))
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        # With one more than there are cores, a builder that has finished finds its next job waiting.
        for _ in range(min(len(self._queue), cores() + 1 - len(self._threads))):
            (thread := threading.Thread(target=self._work, name="tales-prepare")).start()
            self._threads.append(thread)

    def close(self) -> None:
        """Wait for those that have been begun, so that no process or half-built game is left."""
        self._queue.clear()
        for thread in self._threads:
            thread.join()

    def _work(self) -> None:
        while self._queue and threading.main_thread().is_alive():
            with suppress(Exception):  # the reset that needs the instance tries again, and raises
                game, seed = self._queue.popleft()
                game.adapter.prepare(replace(game.instance, index=(seed or 0) % game.instances.count))
