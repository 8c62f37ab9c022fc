"""The games that a server has open, each under a handle, with limits on their number and idle time."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from tales.errors import RunStopped, Unavailable, UsageError
from tales_mcp.playthrough import Playthrough

P = TypeVar("P", bound=Playthrough)


@dataclass
class _Seat:
    game: Playthrough | None = None
    """`None` while its first game is loading."""
    users: int = 0
    last_used: float = field(default_factory=time.monotonic)


def new_handle() -> str:
    return f"game-{secrets.token_hex(16)}"


class Lobby:
    def __init__(self, max_games: int = 1, idle_seconds: float | None = None) -> None:
        self.max_games, self.idle_seconds = max_games, idle_seconds
        self._seats: dict[str, _Seat] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        if idle_seconds is not None:
            threading.Thread(target=self._expire, args=(idle_seconds,), daemon=True).start()

    def __contains__(self, handle: str) -> bool:
        seat = self._seats.get(handle)
        return seat is not None and seat.game is not None

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._seats))

    def start(self, handle: str, load: Callable[[], P]) -> P:
        """Put a new game under a handle. The one that was there ends, once the new one has loaded."""
        self._make_room(handle)
        with self._lock:
            if handle not in self._seats and len(self._seats) >= self.max_games:
                raise Unavailable(
                    f"The server is full: it keeps {self.max_games} games open at most. "
                    "Try again later, or start it with a higher --max-games."
                )
            seat = self._seats.setdefault(handle, _Seat())
            seat.users += 1
        with self._using(handle, seat):
            game = load()
            with self._lock:
                seated = self._seats.get(handle) is seat and not self._closed.is_set()
                leaving, seat.game = (seat.game, game) if seated else (game, None)
            if leaving:
                leaving.close()
            if not seated:
                raise RunStopped("The game was closed while it was loading. Start a new one.")
            return game

    @contextmanager
    def visit(self, handle: str) -> Iterator[Playthrough]:
        """A handle's game, which does not expire meanwhile."""
        with self._lock:
            seat = self._seats.get(handle)
            if seat is None or (game := seat.game) is None:
                idle = f" A game ends after {self.idle_seconds:g} idle seconds." if self.idle_seconds else ""
                raise UsageError(f"No game has that handle.{idle} Call new_game to get one.")
            seat.users += 1
        with self._using(handle, seat):
            yield game

    def end(self, handle: str) -> None:
        self._end_where(lambda name, _: name == handle)

    def close(self) -> None:
        self._closed.set()
        self._end_where(lambda *_: True)

    @contextmanager
    def _using(self, handle: str, seat: _Seat) -> Iterator[None]:
        try:
            yield
        finally:
            with self._lock:
                seat.users -= 1
                seat.last_used = time.monotonic()
                if seat.game is None and not seat.users and self._seats.get(handle) is seat:
                    del self._seats[handle]

    def _make_room(self, handle: str) -> None:
        if handle not in self._seats and len(self._seats) >= self.max_games:
            self._end_where(lambda _, seat: not seat.users and seat.game is not None and seat.game.finished)

    def _expire(self, seconds: float) -> None:
        while not self._closed.wait(min(seconds / 4, 5)):
            self._end_where(lambda _, seat: not seat.users and time.monotonic() - seat.last_used > seconds)

    def _end_where(self, condition: Callable[[str, _Seat], bool]) -> None:
        with self._lock:
            handles = [handle for handle, seat in self._seats.items() if condition(handle, seat)]
            games = [self._seats.pop(handle).game for handle in handles]
        for game in filter(None, games):
            game.close()
