"""What a run has spent, and whether it may go on."""

import math
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tales.errors import RunStopped, UsageError
from tales.store import Call, Header, Record, Usage
from tales_benchmark._observer import Observer
from tales_benchmark._runner.plan import Plan

_LEDGER = "spent.txt"
_READ_EVERY = 0.1
"""Seconds."""


class BudgetSpent(RunStopped):
    """The run has reached a limit that the user set."""


@dataclass
class Spending:
    tokens: int = 0
    cost: float = 0
    """Of the calls whose price is known."""
    unpriced: list[Usage] = field(default_factory=list)
    estimated: bool = False

    def add(self, records: Iterable[Record]) -> None:
        for usage in (record.reply.usage for record in records if isinstance(record, Call)):
            self.tokens += usage.total
            self.cost += usage.cost or 0
            self.estimated |= usage.estimated
            if usage.total and usage.cost is None:
                self.unpriced.append(usage)


class Ledgers:
    """Each shard lists what its calls cost in a file, which the others follow. Logs are too slow to reread.

    Make it before the logs of the `stored` folders are read, so that no call is missed in between.
    """

    def __init__(self, own: Path, shards: int, stored: Sequence[Path]) -> None:
        self._own, self._shards, self._read_at = own, shards, -math.inf
        self._pattern = f"{own.name.rpartition('.shard-')[0]}.shard-*-of-{shards}"
        self._read = {folder.name: len(_lines(folder, 0)) for folder in stored if shards > 1}
        self.share = 1.0
        """Of the budget. A shard with no folder here may be playing on another disk, and keeps its part."""

    def write(self, usage: Usage) -> None:
        if self._shards > 1:
            try:
                with (self._own / _LEDGER).open("ab") as file:
                    file.write(f"{usage.total} {usage.cost or 0} {usage.estimated:d}\n".encode())
            except OSError as error:
                raise RunStopped(
                    f"Can't write in {self._own}: {error.strerror}. Fix that, and resume."
                ) from error

    def follow(self, spent: Spending) -> None:
        """Add what the other shards have spent since the last look."""
        if self._shards == 1 or time.monotonic() < self._read_at + _READ_EVERY:
            return
        others = [folder for folder in self._own.parent.glob(self._pattern) if folder != self._own]
        self.share = min((len(others) + 1) / self._shards, 1)
        for folder in others:
            new = _lines(folder, start := self._read.get(folder.name, 0))
            self._read[folder.name] = start + len(new)
            for line in new.splitlines():
                with suppress(ValueError):  # a line that a crash cut short
                    tokens, cost, estimated = map(float, line.split())
                    spent.tokens += int(tokens)
                    spent.cost += cost
                    spent.estimated |= bool(estimated)
        self._read_at = time.monotonic()


def _lines(folder: Path, start: int) -> bytes:
    """The whole lines of a shard's ledger, from this byte on."""
    with suppress(OSError), (folder / _LEDGER).open("rb") as file:
        file.seek(start)
        return b"".join(file.read().rpartition(b"\n")[:2])
    return b""


def require_prices(plan: Plan) -> None:
    if plan.options.max_cost is None:
        return
    own = plan.sample.estimate(1) if hasattr(plan.sample, "estimate") else None
    if (own is None or own.cost is None) and _cost_now(plan, [Usage(prompt=1)]) is None:
        raise UsageError(
            "--max-cost can't be used, as the model's prices are unknown. "
            f"Give them (see `tales run {plan.agent.name} --help`), or use --max-tokens."
        )


def _cost_now(plan: Plan, usages: Sequence[Usage]) -> float | None:
    """What these calls would cost with the dearest of the agent's models, and no cache."""
    calls = [(usage.prompt, usage.total - usage.prompt) for usage in usages]
    costs = [model.estimate(calls).cost for model in plan.models]
    return None if None in costs else max(costs, default=None)


class Budget(Observer):
    def __init__(self, plan: Plan, spent: Spending, ledgers: Ledgers) -> None:
        self._max_cost, self._max_tokens = plan.options.max_cost, plan.options.max_tokens
        self._spent, self._ledgers, self._lock = spent, ledgers, threading.Lock()
        self._playing: set[str] = set()
        self._only_cost = self._max_cost is not None and self._max_tokens is None
        if self._max_cost is not None and spent.unpriced:
            if (cost := _cost_now(plan, spent.unpriced)) is not None:
                spent.cost, spent.unpriced, spent.estimated = spent.cost + cost, [], True
            elif self._only_cost:
                raise UsageError(
                    f"Stored calls of {Usage.sum(spent.unpriced).total:,} tokens have no price, so "
                    "--max-cost can't limit this run. Add --max-tokens."
                )

    def on_record(self, header: Header, record: Record) -> None:
        if not isinstance(record, Call):
            return
        with self._lock:
            self._spent.add([record])
        self._ledgers.write(usage := record.reply.usage)
        # A parent's calls come before the episode's first check, and nothing is paid for them now.
        if self._only_cost and usage.total and usage.cost is None and header.key in self._playing:
            raise RunStopped(
                "A model call has no known price, so --max-cost can't limit this run. Give the prices of "
                "all its models, or add --max-tokens."
            )

    def check(self, header: Header) -> None:
        if self._max_cost is None and self._max_tokens is None:
            return
        self._playing.add(header.key)
        with self._lock:
            self._ledgers.follow(spent := self._spent)
        share, about = self._ledgers.share, "an estimated " * spent.estimated
        rest = f" Of the budget, {1 - share:.0%} is kept for shards that have no folder here yet." * (
            share < 1
        )
        if self._max_cost is not None and spent.cost >= self._max_cost * share:
            raise BudgetSpent(
                f"The run has cost {about}${spent.cost:.4f}.{rest} A higher --max-cost resumes it."
            )
        if self._max_tokens is not None and spent.tokens >= self._max_tokens * share:
            raise BudgetSpent(
                f"The run has used {about}{spent.tokens:,} tokens.{rest} A higher --max-tokens resumes it."
            )
