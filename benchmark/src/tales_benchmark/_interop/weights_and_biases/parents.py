"""Turn W&B runs, tale-suite's and ours, into stored runs that `--continue-from` can take."""

import json
import logging
import re
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from tales.errors import Unavailable
from tales.settings import offline
from tales.store import Header, Run, RunSettings, find_runs
from tales_benchmark._interop.tale_suite.from_records import WANDB_NAMES
from tales_benchmark._interop.tale_suite.importer import store
from tales_benchmark._interop.tale_suite.names import Setup
from tales_benchmark._interop.tale_suite.rollout import Row, Totals, parse_rows
from tales_benchmark._interop.weights_and_biases import ORIGIN, ROLLOUT, project, require_wandb
from tales_hosting.redaction import scrub

log = logging.getLogger("tales")

T = TypeVar("T")

_TIMEOUT = 120.0
"""Seconds, for one search or one download."""
_FOLDER = "from-wandb"
_NEED_ONE_CALL = ("zero-shot", "few-shot", "reasoning", "react", "llm-walkthrough")
"""The agents that remember only the last call of a step, which is all that a table holds."""
_RUN_PATH = re.compile(r"([\w.-]+/[\w.-]+/)?[\w-]+")


def could_be_id(name: str) -> bool:
    """Whether it has the form ID or ENTITY/PROJECT/ID, and is no mistyped path."""
    return bool(_RUN_PATH.fullmatch(name)) and not Path(name.partition("/")[0]).exists()


def fetch(name: str, log_dir: Path) -> list[Run]:
    """The W&B run with this id. It is downloaded once, so resuming needs no W&B."""
    folder = log_dir / _FOLDER / name.rpartition("/")[2]
    if not any(run.keys() for run in find_runs([folder], on_error=lambda error: None)):
        path = name if "/" in name else f"{project()}/{name}"
        _query(lambda api: _download(api.run(path), log_dir))
    return find_runs([folder])


def search(
    games: Sequence[str], llm: object, fits: Callable[[RunSettings], bool], nearby: list[Run], log_dir: Path
) -> None:
    """Download, for each episode, the longest W&B run that fits, if no stored one is as long."""
    of_model = {"config.llm": llm} if llm else {}
    filters = {"state": "finished", "config.game": {"$in": list(games)}, **of_model}

    def longest(api: Any) -> dict[str, Any]:
        best: dict[str, Any] = {}
        # With `lazy`, each run's config would take a request of its own.
        for remote in api.runs(project(), filters=filters, order="-created_at", lazy=False):
            try:
                key, suitable = _key(remote.config), fits(_settings(remote.config))
            except (KeyError, ValueError):  # some other experiment in the same project
                continue
            if (
                suitable
                and not remote.config.get("attempt")
                and _steps(remote) > (_steps(best[key]) if key in best else 0)
            ):
                best[key] = remote
        return best

    require_wandb()
    try:
        found = _query(longest)
    except Unavailable as error:
        log.warning(f"Only the runs in {log_dir} were searched. {error}")
        return
    stored = [run for run in nearby if fits(run.manifest.settings)]
    for key, remote in found.items():
        if all(len(past.steps) < _steps(remote) for run in stored if (past := run.episode(key))):
            try:
                _with_timeout(partial(_download, remote, log_dir))
            except Unavailable as error:
                log.warning(f"The W&B run {remote.id} of {key} is left out. {error}")


def _download(remote: Any, log_dir: Path) -> None:
    config, summary = remote.config, remote.summary
    if not summary.get(ROLLOUT) or "game" not in config:
        raise ValueError(f"it has no {ROLLOUT} table, so its episode never ended or is not of TALES")
    if config.get("attempt"):
        raise ValueError("it is a later attempt, and only an agent's first can be continued")
    if config.get("branch"):  # its settings would be credited with all its steps
        raise ValueError("it is a branch, so continue it from its folder")
    if config.get("several_calls") and config.get("agent_type") not in _NEED_ONE_CALL:
        raise ValueError("its table lacks some of the agent's model calls, so continue it from its folder")
    with (
        tempfile.TemporaryDirectory() as folder,
        remote.file(summary[ROLLOUT]["path"]).download(root=folder, replace=True) as file,
    ):
        table = json.loads(Path(file.name).read_bytes())
    rows = parse_rows(
        (f"Row {number} of its table", dict(zip(table["columns"], cells, strict=True)))
        for number, cells in enumerate(table["data"], 1)
    )
    totals = Totals(
        status="finished" if remote.state == "finished" else "killed",
        source=config.get("game_source"),
        score_revision=config.get("score_revision", 0),
        thoughts=config.get("thoughts", ()),
        resigned=config.get("resigned", False),
        **{name: value for name, theirs in WANDB_NAMES.items() if (value := summary.get(theirs)) is not None},
    )
    place = config.get("repeat", 0), config.get("variant", 0)
    store(log_dir / _FOLDER / remote.id, _settings(config, rows), config["game"], rows, totals, *place)


def _settings(config: dict[str, Any], rows: Sequence[Row] = ()) -> RunSettings:
    if ours := config.get("tales_settings"):
        return RunSettings.model_validate_json(ours).model_copy(update={"origin": ORIGIN})
    admissible = bool(config.get("admissible_commands"))
    setup = Setup(str(config["agent"]), admissible, config.get("game_seed"), config["max_steps"])
    return setup.settings(rows)


def _key(config: dict[str, Any]) -> str:
    place = {name: config[name] for name in ("repeat", "variant") if name in config}
    return Header(run="", game=config["game"], framework="", **place).key


def _steps(remote: Any) -> int:
    return int(remote.summary.get(WANDB_NAMES["nb_steps"]) or 0)


def _query(request: Callable[[Any], T]) -> T:
    if offline():
        raise Unavailable("W&B was not asked, as TALES_OFFLINE is set.")
    require_wandb()
    import wandb

    return _with_timeout(lambda: request(wandb.Api()))


def _with_timeout(work: Callable[[], T]) -> T:
    """The client tries again for a very long time, so it works in a thread that can be left behind."""
    outcome: Future[T] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    try:
        return outcome.result(_TIMEOUT)
    except Exception as error:
        cause = scrub(str(error), {}).rstrip(".") or "no answer in time"
        raise Unavailable(
            f"W&B, in the project {project()}: {cause}. Check `wandb login`, WANDB_PROJECT and WANDB_ENTITY."
        ) from error
