"""The games that hold an engine. Closing one loses nothing, since it is opened again by replay."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from tales.errors import EngineError, RunStopped, Unavailable
from tales_web._game import Game


@dataclass
class _Slot:
    game: Game | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)
    users: int = 0
    last_used: float = 0


class OpenGames:
    def __init__(self, max_games: int, idle_seconds: float) -> None:
        self._max_games = max_games
        self._slots: dict[str, _Slot] = {}
        self._lock = threading.Lock()
        self._room = threading.BoundedSemaphore(max_games)
        self._closed = threading.Event()
        threading.Thread(target=self._expire, args=(idle_seconds,), daemon=True).start()

    @contextmanager
    def use(self, address: str, load: Callable[[], Game]) -> Iterator[Game]:
        """An address's game, for one request at a time. `load` opens it if it is not open."""
        with self._holding(address) as slot:
            game = slot.game = slot.game or self._open(load)
            try:
                yield game
            except (RunStopped, EngineError):  # the engine may be ahead of the log, which is the truth
                self._close(slot)
                raise
            finally:
                slot.last_used = time.monotonic()

    def close(self) -> list[Game]:
        """Close all the games, and give them. No more are opened."""
        self._closed.set()
        games = []
        for address in list(self._slots):
            with self._holding(address) as slot:
                games += [slot.game] if slot.game else []
                self._close(slot)
        return games

    @contextmanager
    def _holding(self, address: str, wait: bool = True) -> Iterator[_Slot]:
        """Without `wait`, a slot that is in use comes as an empty one."""
        with self._lock:
            slot = self._slots.setdefault(address, _Slot())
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
                    del self._slots[address]

    def _open(self, load: Callable[[], Game]) -> Game:
        if self._closed.is_set():
            raise ConnectionAbortedError("The server is stopping.")
        while not self._room.acquire(blocking=False):
            if not self._close_oldest(time.monotonic()):
                raise Unavailable(
                    f"The server is full: all of its {self._max_games} games are in use. "
                    "Try again later, or start it with a higher --max-games."
                )
        try:
            return load()
        except BaseException:
            self._room.release()
            raise

    def _close(self, slot: _Slot) -> None:
        if game := slot.game:
            slot.game = None
            self._room.release()
            game.close()

    def _close_oldest(self, unused_since: float) -> bool:
        with self._lock:
            addresses = sorted(self._slots, key=lambda address: self._slots[address].last_used)
        for address in addresses:
            with self._holding(address, wait=False) as slot:
                if slot.game and not slot.game.busy and slot.last_used <= unused_since:
                    self._close(slot)
                    return True
        return False

    def _expire(self, seconds: float) -> None:
        while not self._closed.wait(min(seconds / 4, 5)):
            while self._close_oldest(time.monotonic() - seconds):
                pass
