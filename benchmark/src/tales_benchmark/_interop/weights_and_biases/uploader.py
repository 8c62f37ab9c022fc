"""The process that talks to W&B. It is given a run's folders, and reads episodes' keys from its input.

For each key it prints a line of JSON: `{"logged": whether it was new}`, or `{"error": why not}`.
"""

import hashlib
import json
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import tales
from tales.processes import exit_with_parent
from tales.store import EpisodeLog, Run, RunSettings, find_runs
from tales_benchmark._interop.tale_suite.from_records import thought_steps, to_rows, to_totals
from tales_benchmark._interop.tale_suite.names import uid
from tales_benchmark._interop.tale_suite.rollout import Row
from tales_benchmark._interop.weights_and_biases import ROLLOUT, project
from tales_benchmark._interop.weights_and_biases.settings import SETTINGS
from tales_hosting.redaction import scrub

_THREADS = 8
_LOGGED = "wandb/logged"
"""A run's folder with one file for each episode that W&B has."""
_starting = threading.Lock()


def upload(run: Run, key: str) -> bool:
    """Log a finished episode as one W&B run, unless that has been done."""
    log = run.episode(key)
    if log is None or log.status != "finished":
        return False
    wandb_id = _identify(log)
    if any((folder / _LOGGED / wandb_id).exists() for folder in run.folders):
        return False
    import wandb

    settings, rows = run.manifest.settings, to_rows(log)
    with _starting:
        wandb.setup()
    remote = wandb.init(
        project=project(),
        id=wandb_id,
        resume="allow",
        reinit="create_new",
        name=f"{log.header.game} - {uid(settings, log.header)}"
        + f" - attempt {log.header.attempt + 1}" * settings.learning
        + " (branch)" * run.manifest.is_branch,
        group=settings.folder_name,
        config=_config(settings, log) | ({"branch": True} if run.manifest.is_branch else {}),
        dir=os.environ.get("WANDB_DIR") or run.folders[0],
        settings=wandb.Settings(**SETTINGS),
    )
    switched_off, highscore = remote.disabled, 0

    def send(values: dict[str, Any], step: int) -> None:
        known = (name for name in values if log.summary.max_score > 0 or "normalized" not in name.lower())
        remote.log({name: values[name] for name in known}, step=step)

    with remote:
        send(dict.fromkeys(_metrics(rows[0], 0), 0) if rows else {}, step=0)
        for row in rows:
            highscore = max(highscore, row.score)
            send(_metrics(row, highscore), step=row.step)
        table = wandb.Table(
            columns=[str(field.alias) for field in Row.model_fields.values()],
            data=[list(row.model_dump().values()) for row in rows],
        )
        totals = to_totals(log, rows, "admissible-commands" in settings.assists)
        figures = {name: value for name, value in totals.items() if "/" in name and value is not None}
        send({ROLLOUT: table, **figures}, step=len(rows))
    if switched_off:
        return False
    (run.folders[0] / _LOGGED).mkdir(parents=True, exist_ok=True)
    (run.folders[0] / _LOGGED / wandb_id).write_text(f"{key}\n")
    return True


def _identify(log: EpisodeLog) -> str:
    """The same for the same log, so that an upload that was cut short goes on in the same W&B run."""
    return hashlib.sha256(f"{log.header.run} {log.header.key} {log.last_check()}".encode()).hexdigest()[:16]


def _config(settings: RunSettings, log: EpisodeLog) -> dict[str, Any]:
    header = log.header
    return {
        **settings.params,
        **({} if header.agent_seed is None else {"seed": header.agent_seed}),
        **({"continued_from_run_id": header.parent} if header.parent else {}),
        **header.model_dump(include={"game", "framework", "game_seed", "repeat", "variant"}),
        **({"attempt": header.attempt} if settings.learning else {}),
        "version": tales.__version__,
        "agent": uid(settings, header),
        "agent_type": settings.agent,
        "max_steps": settings.step_limit(header.game),
        "admissible_commands": "admissible-commands" in settings.assists,
        "protocol": settings.protocol,
        "game_source": log.opening and log.opening.source,
        **(log.opening.model_dump(include={"score_revision"}, exclude_defaults=True) if log.opening else {}),
        "resigned": bool(log.end and log.end.resigned),
        **thought_steps(log),
        **({"several_calls": True} if len({call.step for call in log.calls}) < len(log.calls) else {}),
        **({"tokens_estimated": True} if log.usage.estimated else {}),
        "tales_settings": settings.model_dump_json(),  # as text, which W&B gives back unchanged
    }


def _metrics(row: Row, highscore: int) -> dict[str, float]:
    return {
        "episode/moves": row.moves,
        "episode/score": row.score,
        "episode/highscore": highscore,
        "episode/normalized_score": row.score / row.max_score,
        "episode/normalized_highscore": highscore / row.max_score,
        "episode/token_usage": row.token_usage,
        "episode/token_usage_thinking": row.thinking_tokens,
    }


def main() -> None:
    def answer(key: str) -> None:
        try:
            outcome: dict[str, object] = {"logged": upload(run, key)}
        except Exception as error:
            outcome = {"error": scrub(f"{type(error).__name__}: {error}", {})}
        os.write(sys.stdout.fileno(), json.dumps(outcome).encode() + b"\n")

    parent, *folders = sys.argv[1:]
    exit_with_parent(int(parent))
    run = Run(find_runs(folders[:1])[0].manifest, tuple(map(Path, folders)))
    with ThreadPoolExecutor(_THREADS) as threads:
        for line in sys.stdin:
            threads.submit(answer, json.loads(line))


if __name__ == "__main__":
    main()
