"""The games that a server has open, each under a handle, with limits on their number and idle time."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from tales.errors import RunStopped, Unavailable, UsageError
from tales_mcp._playthrough import Playthrough

P = TypeVar("P", bound=Playthrough)


@dataclass
class _Slot:
    game: Playthrough | None = None
    """`None` while its first game is loading."""
    users: int = 0
    last_used: float = field(default_factory=time.monotonic)


def new_handle() -> str:
    return f"game-{secrets.token_hex(16)}"


class OpenGames:
    """A server's games, each under a handle.

    Args:
        max_games: How many may be open at once.
        idle_seconds: A game ends when it has been left alone this long. `None` is never.
    """

    def __init__(self, max_games: int = 1, idle_seconds: float | None = None) -> None:
        self.max_games, self.idle_seconds = max_games, idle_seconds
        self._slots: dict[str, _Slot] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        if idle_seconds is not None:
            threading.Thread(target=self._expire, args=(idle_seconds,), daemon=True).start()

    def __contains__(self, handle: str) -> bool:
        slot = self._slots.get(handle)
        return slot is not None and slot.game is not None

    def start(self, handle: str, load: Callable[[], P]) -> P:
        """Put a new game under a handle. The one that was there ends, once the new one has loaded."""
        self._make_room(handle)
        with self._lock:
            if handle not in self._slots and len(self._slots) >= self.max_games:
                raise Unavailable(
                    f"The server is full: it keeps {self.max_games} games open at most. "
                    "Try again later, or start it with a higher --max-games."
                )
            slot = self._slots.setdefault(handle, _Slot())
            slot.users += 1
        with self._using(handle, slot):
            game = load()
            with self._lock:
                kept = self._slots.get(handle) is slot and not self._closed.is_set()
                leaving, slot.game = (slot.game, game) if kept else (game, None)
            if leaving:
                leaving.close()
            if not kept:
                raise RunStopped("The game was closed while it was loading. Start a new one.")
            return game

    @contextmanager
    def use(self, handle: str) -> Iterator[Playthrough]:
        """A handle's game, which does not expire meanwhile."""
        with self._lock:
            slot = self._slots.get(handle)
            if slot is None or (game := slot.game) is None:
                idle = f" A game ends after {self.idle_seconds:g} idle seconds." if self.idle_seconds else ""
                raise UsageError(f"No game has that handle.{idle} Call new_game to get one.")
            slot.users += 1
        with self._using(handle, slot):
            yield game

    def end(self, handle: str) -> None:
        """End a handle's game, if it has one."""
        self._end_where(lambda name, _: name == handle)

    def close(self) -> None:
        """End every game, and start no more."""
        self._closed.set()
        self._end_where(lambda *_: True)

    @contextmanager
    def _using(self, handle: str, slot: _Slot) -> Iterator[None]:
        try:
            yield
        finally:
            with self._lock:
                slot.users -= 1
                slot.last_used = time.monotonic()
                if slot.game is None and not slot.users and self._slots.get(handle) is slot:
                    del self._slots[handle]

    def _make_room(self, handle: str) -> None:
        if handle not in self._slots and len(self._slots) >= self.max_games:
            self._end_where(lambda _, slot: not slot.users and slot.game is not None and slot.game.finished)

    def _expire(self, seconds: float) -> None:
        while not self._closed.wait(min(seconds / 4, 5)):
            self._end_where(lambda _, slot: not slot.users and time.monotonic() - slot.last_used > seconds)

    def _end_where(self, condition: Callable[[str, _Slot], bool]) -> None:
        with self._lock:
            handles = [handle for handle, slot in self._slots.items() if condition(handle, slot)]
            games = [self._slots.pop(handle).game for handle in handles]
        for game in filter(None, games):
            game.close()
