"""What a run has spent, and whether it may go on."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

from tales.errors import RunStopped
from tales.store import Call, Header, Record
from tales_benchmark._observer import Observer


class BudgetSpent(RunStopped):
    """The run has reached a limit that the user set."""


@dataclass
class Spending:
    tokens: int = 0
    cost: float = 0
    """Of the calls whose price is known."""
    unpriced_tokens: int = 0

    def add(self, records: Iterable[Record]) -> None:
        for usage in (record.reply.usage for record in records if isinstance(record, Call)):
            self.tokens += usage.total
            self.cost += usage.cost or 0
            self.unpriced_tokens += usage.total if usage.cost is None else 0


class Budget(Observer):
    def __init__(self, max_cost: float | None, max_tokens: int | None, spent: Spending) -> None:
        self._max_cost, self._max_tokens, self._spent = max_cost, max_tokens, spent
        self._playing: set[str] = set()
        if max_cost is not None and spent.unpriced_tokens:
            logging.getLogger("tales").warning(
                f"Calls of {spent.unpriced_tokens:,} tokens have no price, so --max-cost counts only the "
                "others. --max-tokens counts them all."
            )

    def on_record(self, header: Header, record: Record) -> None:
        unpriced = self._spent.unpriced_tokens
        self._spent.add([record])
        only_cost = self._max_cost is not None and self._max_tokens is None
        # A parent's calls come before the episode's first check, and nothing is paid for them now.
        if only_cost and self._spent.unpriced_tokens > unpriced and header.key in self._playing:
            raise RunStopped(
                "A model call has no known price, so --max-cost can't limit this run. Give the prices of "
                "all its models, or add --max-tokens."
            )

    def check(self, header: Header) -> None:
        self._playing.add(header.key)
        tokens, cost = self._spent.tokens, self._spent.cost
        if self._max_cost is not None and cost >= self._max_cost:
            raise BudgetSpent(f"The run has cost ${cost:.4f}. A higher --max-cost resumes it.")
        if self._max_tokens is not None and tokens >= self._max_tokens:
            raise BudgetSpent(f"The run has used {tokens:,} tokens. A higher --max-tokens resumes it.")
