"""What a run has spent, and whether it may go on. All its threads share one ledger."""

import threading

from tales.errors import RunStopped
from tales.store import Usage


class BudgetSpent(RunStopped):
    """The run has reached a limit that the user set."""


class Ledger:
    def __init__(self, max_cost: float | None, max_tokens: int | None) -> None:
        self._max_cost, self._max_tokens = max_cost, max_tokens
        self._lock = threading.Lock()
        self.tokens, self.cost = 0, 0.0
        self.stopped: BaseException | None = None
        """The first reason to stop."""

    def spend(self, usage: Usage) -> None:
        with self._lock:
            self.tokens += usage.total
            self.cost += usage.cost or 0

    def stop(self, reason: BaseException) -> None:
        with self._lock:
            self.stopped = self.stopped or reason

    def check(self) -> None:
        if self._max_cost is not None and self.cost >= self._max_cost:
            self.stop(BudgetSpent(f"The run has cost ${self.cost:.4f}. A higher --max-cost resumes it."))
        if self._max_tokens is not None and self.tokens >= self._max_tokens:
            self.stop(
                BudgetSpent(f"The run has used {self.tokens:,} tokens. A higher --max-tokens resumes it.")
            )
        if self.stopped:
            raise RunStopped("The run is stopping.")
