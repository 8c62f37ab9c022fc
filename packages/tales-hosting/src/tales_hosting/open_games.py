"""The games that a server has open, with limits on their number and their idle time."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from tales.errors import TalesError, Unavailable
from tales_hosting.served_game import ServedGame

__all__ = ["OpenGames"]

G = TypeVar("G", bound=ServedGame)


@dataclass
class _Slot(Generic[G]):
    game: G | None = None
    lock: threading.RLock = field(default_factory=threading.RLock)
    users: int = 0
    last_used: float = 0


class OpenGames(Generic[G]):
    """A server's games, each under a key.

    Args:
        max_games: How many may be open at once. At the limit, the `spare` one that was used longest ago
            is closed.
        idle_seconds: A game that is not `busy` is closed when it has been left alone this long. `None` is
            never.
    """

    def __init__(self, max_games: int = 1, idle_seconds: float | None = None) -> None:
        self.max_games, self.idle_seconds = max_games, idle_seconds
        self._slots: dict[str, _Slot[G]] = {}
        self._lock = threading.Lock()
        self._room = threading.BoundedSemaphore(max_games)
        self._closed = threading.Event()
        if idle_seconds is not None:
            threading.Thread(target=self._expire, args=(idle_seconds,), daemon=True).start()

    def __contains__(self, key: str) -> bool:
        slot = self._slots.get(key)
        return slot is not None and slot.game is not None

    @contextmanager
    def use(self, key: str, load: Callable[[], G], *, replace: bool = False) -> Iterator[G]:
        """Hold a game for one request. Others for the same key wait their turn.

        Args:
            key: Names the game.
            load: Opens the game, if none is open under the key.
            replace: Call `load` in any case. The game that was there is closed once the new one has opened.

        Yields:
            The game. An error that is raised meanwhile does not name a disguised one.

        Raises:
            Unavailable: The server is full.
            ConnectionAbortedError: The server is stopping.
        """
        with self._holding(key) as slot:
            if (old := slot.game) and replace:
                slot.game = load()
                old.close()
            game = slot.game = slot.game or self._open(load)
            try:
                yield game
            except TalesError as error:
                error.args = (game.without_names(str(error)),)
                raise
            finally:
                slot.last_used = time.monotonic()

    def end(self, key: str) -> G | None:
        """Close and return the game under a key, if there is one. This may be done inside `use`."""
        with self._holding(key) as slot:
            if game := slot.game:
                slot.game = None
                self._room.release()
                game.close()
            return game

    def close(self) -> list[G]:
        """Close and return all the games. No more are opened."""
        self._closed.set()
        return [game for key in list(self._slots) if (game := self.end(key))]

    @contextmanager
    def _holding(self, key: str, wait: bool = True) -> Iterator[_Slot[G]]:
        """Without `wait`, a slot that is in use comes as an empty one."""
        with self._lock:
            slot = self._slots.setdefault(key, _Slot())
            slot.users += 1
        held = slot.lock.acquire(blocking=wait)
        try:
            yield slot if held else _Slot()
        finally:
            if held:
                slot.lock.release()
            with self._lock:
                slot.users -= 1
                if slot.game is None and not slot.users:
                    del self._slots[key]

    def _open(self, load: Callable[[], G]) -> G:
        if self._closed.is_set():
            raise ConnectionAbortedError("The server is stopping.")
        while not self._room.acquire(blocking=False):
            if not self._close_oldest(lambda game, _: game.spare):
                raise Unavailable(
                    f"The server is full: all of its {self.max_games} games are in use. "
                    "Try again later, or start it with a higher --max-games."
                )
        try:
            return load()
        except BaseException:
            self._room.release()
            raise

    def _close_oldest(self, allowed: Callable[[G, float], bool]) -> bool:
        """`allowed` gets a game, and the seconds for which it has been idle."""
        with self._lock:
            keys = sorted(self._slots, key=lambda key: self._slots[key].last_used)
        for key in keys:
            with self._holding(key, wait=False) as slot:
                if (game := slot.game) and not game.busy and allowed(game, time.monotonic() - slot.last_used):
                    self.end(key)
                    return True
        return False

    def _expire(self, seconds: float) -> None:
        while not self._closed.wait(min(seconds / 4, 5)):
            while self._close_oldest(lambda _, idle: idle >= seconds):
                pass
