"""Keeps a run to one model after it is planned: beside its other shards, and while it plays."""

import threading
import time
from contextlib import suppress

from tales.errors import RunStopped, UsageError
from tales.store import Header, Record, RunWriter, find_runs
from tales_benchmark._observer import Observer
from tales_benchmark._runner.plan import Plan

INTERVAL = 30.0
"""Seconds between two questions to the servers."""


def require_same_server(plan: Plan, writer: RunWriter) -> None:
    """Compare with shards that have played nothing yet. Each writes before it looks, so one sees another."""
    ours, known = set(plan.identity["private"]), plan.stored.manifest.private if plan.stored else ()
    if not plan.options.shard or plan.options.same_run or ours <= set(known):
        return
    for folder in plan.options.log_dir.glob(f"{plan.settings.folder_name}.shard-*"):
        for shard in find_runs([folder], on_error=lambda _: None):
            if shard.manifest.private and not ours <= set(shard.manifest.private):
                # Or else the same command would pass the next time.
                writer.save(writer.manifest.model_copy(update={"private": known}))
                raise UsageError(
                    f"{folder} may be played by another model, as its server or a hidden value differs. If "
                    "nothing differs that affects play, add --same-run. Otherwise add --tag NAME."
                )


class SameWeights(Observer):
    """Stops the run if a server begins to serve other weights, and sets aside what those may have played."""

    def __init__(self, plan: Plan, writer: RunWriter) -> None:
        self._weights = (plan.identity["resumed_as"] or plan.settings).weights
        self._models = [model for model in plan.models if model.params["llm"] in self._weights]
        self._writer, self._asked_at, self._asking = writer, time.monotonic(), threading.Lock()
        self._unconfirmed: list[str] = []
        """The episode of each reply that has come since the servers last named the right weights."""
        self._swap: RunStopped | None = None

    def on_record(self, header: Header, record: Record) -> None:
        if self._models and record.type == "call":
            self._unconfirmed.append(header.key)

    def check(self, header: Header) -> None:
        if time.monotonic() > self._asked_at + INTERVAL and self._asking.acquire(blocking=False):
            try:
                self._ask()
            finally:
                self._asking.release()
        if self._swap:
            raise self._swap

    def on_run_end(self, stopped: BaseException | None) -> None:
        if not isinstance(stopped, KeyboardInterrupt):
            self._ask()
        if self._swap:
            self._writer.supersede(set(self._unconfirmed), restarted=True)
            raise self._swap

    def _ask(self) -> None:
        if not (replies := len(self._unconfirmed)) or self._swap:
            return
        with suppress(UsageError):  # the model has gone from `llm`'s list, and the run keeps its own copy
            answers = [model.served() for model in self._models]
            for served in answers:
                if served.weights and served.weights not in self._weights[served.name]:
                    self._swap = RunStopped(
                        f"{served.name} is now {served.weights}, and this run's is "
                        f"{self._weights[served.name]}. Serve that again and resume: the episodes that "
                        "were in play then start again."
                    )
            if not self._swap and all(served.weights for served in answers):
                del self._unconfirmed[:replies]
        self._asked_at = time.monotonic()
