"""Shows a run as it goes, on stderr: a bar at a terminal, and a line for each finished episode."""

import logging
import sys
import threading
import time
from contextlib import suppress
from typing import Self

from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from tales.scoring import out_of
from tales.store import End, Header, Note, Opening, Record, Step
from tales_benchmark._runner.budget import Budget
from tales_benchmark._runner.early_replies import EarlyReplies
from tales_benchmark._terminal import console
from tales_hosting.commandline import say

log = logging.getLogger("tales")

_HEARTBEAT_SECONDS = 30


class Display:
    def __init__(
        self, episodes: int, steps: int, budget: Budget, *, quiet: bool, live: bool, learning: bool = False
    ) -> None:
        self._learning = learning
        self._episodes, self._budget, self._quiet = episodes, budget, quiet
        self._ended = self._played = 0
        self._lock = threading.Lock()
        self._said: set[str] = set()
        self._early = EarlyReplies()
        self._last_line = time.monotonic()
        self._live = live and not quiet and sys.stderr.isatty()
        columns = BarColumn(), TextColumn("{task.description}"), TimeElapsedColumn(), TimeRemainingColumn()
        self._bar = Progress(
            *columns,
            console=console(stderr=True),
            transient=True,
            refresh_per_second=4,
            disable=not self._live,
        )
        self._task = self._bar.add_task(self._status(), total=steps)

    def __enter__(self) -> Self:
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            with suppress(OSError):  # the terminal may be gone
                self._bar.stop()

    def tell(self, message: str) -> None:
        self._last_line = time.monotonic()
        if not self._quiet:
            say(message)

    def show(self, header: Header, record: Record, steps_left: int) -> None:
        name = header.series.removesuffix(".r0") + f", attempt {header.attempt + 1}" * self._learning
        with self._lock:
            self._early.watch(header, record)
            match record:
                case Opening():
                    log.debug("%s\n%s", name, record.text)
                case Step():
                    said = record.command + " (a thought)" * (record.skipped == "thought")
                    log.info("%s step %d, score %d: %s", name, record.step, record.score, said)
                    log.debug("%s", record.next_observation)
                    self._played += 1
                    self._advance(1)
                case Note() if record.message not in self._said:
                    self._said.add(record.message)
                    log.warning("%s: %s", name, record.message)
                case End():
                    self._ended += 1
                    self.tell(f"[{self._ended}/{self._episodes}] {name}: {_outcome(record)}")
                    if record.reflection:
                        log.info("%s notes: %s", name, record.reflection)
                    self._advance(steps_left)

    def drop(self, episodes: int, steps_each: int) -> None:
        """Count out the attempts that a win or a failure leaves unplayed."""
        with self._lock:
            self._episodes -= episodes
            self._advance(episodes * steps_each)

    def _advance(self, steps: int) -> None:
        if self._live:
            self._bar.update(self._task, advance=steps, description=self._status())
        elif time.monotonic() - self._last_line > _HEARTBEAT_SECONDS:
            self.tell(self._status())

    def _status(self) -> str:
        spent = self._budget.spent
        parts = [f"{self._ended}/{self._episodes} episodes", f"{self._played:,} steps"]
        parts += [f"{spent.tokens:,} tokens"] if spent.tokens else []
        parts += [f"{'over ' * bool(spent.unpriced_tokens)}${spent.cost:.2f}"] if spent.cost else []
        return ", ".join(parts)


def _outcome(end: End) -> str:
    if end.summary is None:
        return f"failed. {end.error}"
    summary = end.summary
    share = f" ({summary.norm_score:.1%})" if summary.max_score > 0 else ""
    return f"{out_of(summary.highscore, summary.max_score, '/')}{share} in {summary.steps} steps"
