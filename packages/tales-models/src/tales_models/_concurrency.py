"""Decides when a request may go out, for all the episodes that share a model."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tales import journal
from tales.errors import RunStopped

_POLL = 0.2
"""Seconds between looks at whether the run is stopping."""
_RECOVERY = 0.2
"""What a reply adds to the limit. A busy server takes 1 off, so stray failures don't wear it down."""
LONGEST_ALONE = 30
"""Seconds. A provider that takes longer over the first call has not rejected it."""


class ConcurrencyLimit:
    """Hold it (`with limit:`) while a request is in flight."""

    def __init__(self) -> None:
        self.limit = math.inf
        self.replies = 0
        self.stopped_at: float | None = None
        self._reason = ""
        self._in_flight = self.most_in_flight = 0
        self._room = threading.Condition(threading.Lock())
        self._first_began: float | None = None
        self.first_over = threading.Event()

    @contextmanager
    def first_alone(self) -> Iterator[None]:
        """Hold it around a call. The others wait for the first, which finds what the provider rejects."""
        with self._room:
            began = self._first_began
            self._first_began = began or time.monotonic()
        while began and time.monotonic() < began + LONGEST_ALONE and not self.first_over.wait(_POLL):
            self._check()
        try:
            yield
        finally:
            self.first_over.set()

    def __enter__(self) -> None:
        while True:
            with self._room:
                if self.stopped_at is None and self._in_flight + 1 <= self.limit:
                    self._in_flight += 1
                    self.most_in_flight = max(self.most_in_flight, self._in_flight)
                    return
                if self.stopped_at is None:
                    self._room.wait(_POLL)
            self._check()

    def __exit__(self, *_: object) -> None:
        with self._room:
            self._in_flight -= 1
            self._room.notify(2)  # the limit may have grown too

    def speed_up(self) -> None:
        with self._room:
            self.replies += 1
            self.limit += _RECOVERY

    def slow_down(self) -> None:
        with self._room:
            self.limit = max(1, min(self.limit, self.most_in_flight) - 1)

    def stop(self, reason: str) -> RunStopped:
        """Let no more requests go out. Returns the error to raise."""
        with self._room:
            if self.stopped_at is None:
                self._reason, self.stopped_at = reason, time.monotonic()
            self._room.notify_all()
        return RunStopped(self._reason)

    def sleep(self, seconds: float) -> None:
        """Wait to try again, unless the run stops."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(left, _POLL))
            self._check()

    def _check(self) -> None:
        if self.stopped_at is not None:
            raise RunStopped(self._reason)
        journal.check()
