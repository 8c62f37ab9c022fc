"""The benchmark as a Python function."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from tales.text import require_known
from tales_benchmark._observer import Observer
from tales_benchmark._runner.budget import BudgetSpent
from tales_benchmark._runner.options import AUTO, RunOptions
from tales_benchmark._runner.plan import make_plan
from tales_benchmark._runner.run import execute
from tales_benchmark.results import RunResult
from tales_hosting import AgentSpec


def run(
    agent: object,
    games: str | Iterable[str] = (),
    *,
    agent_args: Mapping[str, Any] | None = None,
    log_dir: str | os.PathLike[str] = "logs",
    quiet: bool = False,
    observers: Iterable[Observer] = (),
    **options: Any,
) -> RunResult:
    """Do what `tales run` does, and return the results. It also works inside a running event loop.

    Calling it again with the same settings resumes the stored run. A class, a function or an instance of
    your own is resumed only under a `tag`, since nothing else says that its weights are the same.

    Example:
        result = tales_benchmark.run("random", "twx", nb_steps=20)
        print(result.overall, result.games)

    Args:
        agent: An agent's name, its class, a function that builds it, or an instance to copy for each episode.
        games: Names of games or frameworks, or globs, as for `--envs`. The default is every installed game,
            or every game of the suite.
        agent_args: The agent's flags, by name.
        log_dir: The folder that runs are stored in.
        quiet: Show no progress.
        observers: They watch the run, and may stop it.
        **options: The other flags of `tales run`, such as `suite="tales-mini"` or `assists=["inspect"]`.

    Returns:
        The run's results. If its budget ran out, they hold what was played until then.

    Raises:
        UsageError: An agent, a game or an option does not exist, or a value is wrong.
        RunStopped: The run had to stop for another reason than its budget. It can be resumed.
    """
    require_known(options, {field.name for field in fields(RunOptions)} - {"envs"}, "an option of a run")
    if options.get("continue_from"):
        options["continue_from"] = AUTO if options["continue_from"] is True else str(options["continue_from"])
    envs = [games] if isinstance(games, str) else list(games)
    chosen = RunOptions(envs=envs, log_dir=Path(log_dir).expanduser(), **options)
    outcome = execute(
        make_plan(AgentSpec.of(agent, agent_args or {}), chosen), quiet=quiet, observers=list(observers)
    )
    if outcome.stopped and not isinstance(outcome.stopped, BudgetSpent):
        raise outcome.stopped
    return outcome.result
