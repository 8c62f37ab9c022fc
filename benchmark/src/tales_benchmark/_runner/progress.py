"""Shows a run as it goes, on stderr: a bar at a terminal, and a line for each finished episode."""

import logging
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from tales.scoring import out_of
from tales.store import End, Header, Note, Opening, Record, Run, Step
from tales_benchmark._observer import Observer
from tales_benchmark._runner.backlog import Backlog
from tales_benchmark._runner.plan import Plan
from tales_benchmark._terminal import console
from tales_hosting.commandline import say

log = logging.getLogger("tales")

_HEARTBEAT_SECONDS = 30


class Display(Observer):
    def __init__(self, plan: Plan, backlog: Backlog, *, quiet: bool, live: bool) -> None:
        self._plan, self._spent, self._quiet = plan, backlog.spent, quiet
        self._left = {header.key: plan.steps(header) - steps for header, steps in backlog.todo}
        """The steps that each episode may still take, until it ends."""
        self._ended = self._played = 0
        self._won: set[str] = set()
        self._said: set[str] = set()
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
        self._task = self._bar.add_task(self._status(), total=sum(self._left.values()))

    def on_run_start(self, run: Run, todo: Sequence[Header]) -> None:
        if self._live and todo:
            self._bar.start()

    def on_run_end(self, stopped: BaseException | None) -> None:
        if self._live:
            with suppress(OSError):  # the terminal may be gone
                self._bar.stop()

    def on_record(self, header: Header, record: Record) -> None:
        plan = self._plan
        name = header.series.removesuffix(".r0") + f", attempt {header.attempt + 1}" * plan.settings.learning
        match record:
            case Opening():
                log.debug("%s\n%s", name, record.text)
                self._won.discard(header.key)
                self._set_left(header.key, plan.steps(header))
            case Step():
                said = record.command + " (a thought)" * (record.skipped == "thought")
                log.info("%s step %d, score %d: %s", name, record.step, record.score, said)
                log.debug("%s", record.next_observation)
                self._played += 1
                if record.won:
                    self._won.add(header.key)
                self._set_left(header.key, plan.steps(header) - record.step)
            case Note() if record.message not in self._said and record.kind != "harness-output":
                self._said.add(record.message)
                log.warning("%s: %s", name, record.message)
            case End():
                self._ended += 1
                is_last = record.status == "failed" or (plan.settings.until_won and header.key in self._won)
                for attempt in range(header.attempt, plan.attempts if is_last else header.attempt + 1):
                    self._set_left(header.model_copy(update={"attempt": attempt}).key, None)
                self._say(f"[{self._count()}] {name}: {_outcome(record)}")
                if record.reflection:
                    log.info("%s notes: %s", name, record.reflection)

    def _set_left(self, key: str, steps: int | None) -> None:
        advance = self._left.pop(key, 0) - (steps or 0)
        if steps is not None:
            self._left[key] = steps
        if self._live:
            self._bar.update(self._task, advance=advance, description=self._status())
        elif steps and time.monotonic() - self._last_line > _HEARTBEAT_SECONDS:
            self._say(self._status())

    def _say(self, message: str) -> None:
        self._last_line = time.monotonic()
        if not self._quiet:
            say(message)

    def _count(self) -> str:
        return f"{self._ended}/{self._ended + len(self._left)}"

    def _status(self) -> str:
        spent = self._spent
        parts = [f"{self._count()} episodes", f"{self._played:,} steps"]
        parts += [f"{spent.tokens:,} tokens{' (estimated)' * spent.estimated}"] if spent.tokens else []
        parts += [f"{'over ' * bool(spent.unpriced)}${spent.cost:.2f}"] if spent.cost else []
        return ", ".join(parts)


def _outcome(end: End) -> str:
    if end.summary is None:
        return f"failed. {end.error}"
    summary = end.summary
    share = f" ({summary.norm_score:.1%})" if summary.max_score > 0 else ""
    return f"{out_of(summary.highscore, summary.max_score, '/')}{share} in {summary.steps} steps"
