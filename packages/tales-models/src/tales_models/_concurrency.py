"""Decides when a request may go out, for all the episodes that share a model.

All of it runs on the one loop, so it needs no lock.
"""

import asyncio
import math
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from tales import journal
from tales.errors import RunStopped

_POLL = 0.2
"""Seconds between looks at whether the run is stopping."""
_RECOVERY = 0.2
"""What a reply adds to the limit. A busy server takes 1 off, so stray failures don't wear it down."""
LONGEST_ALONE = 30
"""Seconds. A provider that takes longer over the first call has not rejected it."""


class ConcurrencyLimit:
    """Hold it (`async with limit:`) while a request is in flight."""

    def __init__(self) -> None:
        self.limit = math.inf
        self.replies = 0
        self.stopped_at: float | None = None
        self._reason = ""
        self._in_flight = self.most_in_flight = self._entered = 0
        self._queue, self._room = asyncio.Lock(), asyncio.Event()
        self._first_began: float | None = None
        self.first_over = asyncio.Event()

    @asynccontextmanager
    async def first_alone(self) -> AsyncIterator[None]:
        """Hold it around a call. The others wait for the first, which finds what the provider rejects."""
        began = self._first_began
        self._first_began = began or time.monotonic()
        while began and not self.first_over.is_set() and time.monotonic() < began + LONGEST_ALONE:
            await self._wait(self.first_over)
        try:
            yield
        finally:
            self.first_over.set()

    async def __aenter__(self) -> Callable[[], bool]:
        """Gives what tells whether the request has been the only one in flight since."""
        if self._full or self._queue.locked():
            async with self._queue:  # first come, first served
                await self._check()
                while self._full:
                    self._room.clear()
                    await self._wait(self._room)
        if self.stopped_at is not None:
            raise RunStopped(self._reason)
        self._in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self._in_flight)
        self._entered = number = self._entered + 1
        began_alone = self._in_flight == 1
        return lambda: began_alone and self._entered == number

    async def __aexit__(self, *_: object) -> None:
        self._in_flight -= 1
        self._room.set()

    @property
    def _full(self) -> bool:
        return self._in_flight + 1 > self.limit

    def speed_up(self) -> None:
        self.replies += 1
        self.limit += _RECOVERY

    def slow_down(self) -> None:
        self.limit = max(1, min(self.limit, self.most_in_flight) - 1)

    def stop(self, reason: str) -> RunStopped:
        """Let no more requests go out. Returns the error to raise."""
        if self.stopped_at is None:
            self._reason, self.stopped_at = reason, time.monotonic()
        return RunStopped(self._reason)

    async def sleep(self, seconds: float, cancelled: threading.Event | None) -> None:
        """Wait to try again, unless the run stops or the request is cancelled."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0 and not (cancelled and cancelled.is_set()):
            await asyncio.sleep(min(left, _POLL))
            await self._check()

    async def _wait(self, event: asyncio.Event) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(event.wait(), _POLL)
        await self._check()

    async def _check(self) -> None:
        if self.stopped_at is not None:
            raise RunStopped(self._reason)
        await asyncio.to_thread(journal.check)  # it may block
