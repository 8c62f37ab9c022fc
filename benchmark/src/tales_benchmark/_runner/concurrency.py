"""How many episodes play at once. Left to itself, a run plays more while its model's server keeps up."""

import math
import threading
import time
from collections import Counter
from statistics import fmean

from tales.store import Call, Header, Record, Step
from tales_benchmark._observer import Observer
from tales_benchmark._runner.plan import Plan

LEVELS = (16, 48, 128)
_LONGEST_CALL = 300
"""Seconds. No call is made to wait longer than this, or than half of its time-out."""
_SLOWDOWN = 0.4
"""With n times the episodes, calls may take n to this power times as long. In a queue they take n times."""
_FULL = 0.75
"""With less of the limit in use, as while games load, a call's time says nothing about that limit."""


class Concurrency(Observer):
    """Episodes take turns here. Each keeps its turn, so that the server's cache keeps its prompt."""

    def __init__(self, levels: list[int], timeout: float = math.inf) -> None:
        self.most = levels[-1]
        """How many games may be open. They load ahead, so that they are ready when the limit rises."""
        self._levels, self._longest = levels, min(_LONGEST_CALL, timeout / 2)
        self._playing: dict[object, str] = {}  # each episode with its framework
        self._waiting: dict[object, str] = {}
        self._room = threading.Condition(threading.Lock())
        self._rest, self._next_rest = 0, 1  # in rounds of calls, before the next level is tried again
        self._replied = False
        self._move_to(0)

    @classmethod
    def of(cls, plan: Plan, episodes: int) -> "Concurrency":
        options = plan.options
        # A subclass may have added a client of its own, so `paced` is not inherited.
        paced = vars(type(plan.sample)).get("paced") and options.executor == "local"
        # Calls under way are finished and paid for, so more of them would overshoot a budget by more.
        if options.concurrency or not paced or (options.max_cost, options.max_tokens) != (None, None):
            return cls([options.concurrency or LEVELS[0]])
        timeout = plan.agent.flags.get("request_timeout") or math.inf
        return cls(sorted({min(level, episodes) for level in LEVELS}), float(timeout))

    @property
    def limit(self) -> int:
        return self._levels[self._level]

    def check(self, header: Header) -> None:
        self.enter(header.series, header.framework)

    def on_record(self, header: Header, record: Record) -> None:
        if isinstance(record, Call) and header.series in self._playing:
            self.time_call(record.seconds)
        elif isinstance(record, Step):
            self.leave(header.series, if_crowded=True)

    def on_agent_exit(self, header: Header) -> None:
        self.leave(header.series)

    def enter(self, episode: object, framework: str) -> None:
        """Wait for a turn, unless the episode has one."""
        if episode not in self._playing:
            with self._room:
                if episode not in self._playing:  # an agent may call from several threads
                    self._waiting[episode] = framework
                    self._admit()
                    self._room.wait_for(lambda: episode not in self._waiting)

    def leave(self, episode: object, *, if_crowded: bool = False) -> None:
        with self._room:
            if not if_crowded or len(self._playing) > self.limit:
                self._playing.pop(episode, None)
                self._admit()

    def _admit(self) -> None:
        """A turn goes to the framework with the fewest, or a slow engine's games would all come last."""
        while self._waiting and len(self._playing) < self.limit:
            turns = Counter(self._playing.values())
            episode = min(self._waiting, key=lambda episode: turns[self._waiting[episode]])
            self._playing[episode] = self._waiting.pop(episode)
            self._room.notify_all()

    def time_call(self, seconds: float) -> None:
        """Judge the limit by a call's time, which includes its retries and its waits under a rate limit."""
        with self._room:
            if time.monotonic() - seconds < self._round_began:
                return
            if self._level and seconds > self._longest:
                self._step_down()
            elif not (self._replied and _FULL * self.limit <= len(self._playing) <= self.limit):
                self._replied = True  # the first call goes alone, so the others have waited for it
                self._move_to(self._level, self._mean_allowed)
            else:
                self._round.append(seconds)
                if len(self._round) >= self.limit or self._keeps_up():
                    self._judge_round()

    def _keeps_up(self) -> bool:
        """Whether a level on trial passes early: as many calls as it added are back, and none was slow."""
        added = self.limit - self._levels[self._level - 1]
        return max(self._round) <= self._mean_allowed < math.inf and len(self._round) >= added

    def _judge_round(self) -> None:
        mean, above = fmean(self._round), min(self._level + 1, len(self._levels) - 1)
        growth = self._levels[above] / self.limit
        self._rest -= 1
        if mean > self._mean_allowed:
            self._step_down()
        elif growth > 1 and self._rest < 0 and max(self._round) * growth < self._longest:  # even in a queue
            self._move_to(above, mean * growth**_SLOWDOWN)
            self._admit()
        else:
            self._move_to(self._level)

    def _step_down(self) -> None:
        self._rest, self._next_rest = self._next_rest, 4 * self._next_rest
        self._move_to(self._level - 1)

    def _move_to(self, level: int, mean_allowed: float = math.inf) -> None:
        self._level, self._mean_allowed = level, mean_allowed
        self._round: list[float] = []
        self._round_began = time.monotonic()
