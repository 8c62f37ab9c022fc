"""Which game and which evaluation a running sample has. Inspect's own state can only hold JSON."""

from functools import cache

from inspect_ai.hooks import Hooks, SampleAttemptEnd, SampleAttemptStart, TaskEnd, TaskStart, hooks
from inspect_ai.util import store

from tales.errors import UsageError
from tales_hosting.outside import OutsideGame

KEY = "tales:sample"

games: dict[str, OutsideGame] = {}
players: dict[str, TaskStart] = {}


def current_game() -> OutsideGame:
    if (game := games.get(store().get(KEY, ""))) is None:
        raise UsageError("No game is in play. Use this in a running sample of the task tales_inspect/tales.")
    return game


@cache
def watch_evaluations() -> None:
    """Not on import, or every use of Inspect would announce the hook."""
    hooks(name="runs", description="Stores each evaluation of a TALES task as a run.")(_Evaluations)


class _Evaluations(Hooks):
    """One task may be evaluated with several models and solvers, and only a hook is told which."""

    def __init__(self) -> None:
        self._running: dict[str, TaskStart] = {}

    async def on_task_start(self, data: TaskStart) -> None:
        self._running[data.eval_id] = data

    async def on_sample_attempt_start(self, data: SampleAttemptStart) -> None:
        if data.eval_id in self._running:
            players[data.sample_id] = self._running[data.eval_id]

    async def on_sample_attempt_end(self, data: SampleAttemptEnd) -> None:
        players.pop(data.sample_id, None)

    async def on_task_end(self, data: TaskEnd) -> None:
        self._running.pop(data.eval_id, None)
