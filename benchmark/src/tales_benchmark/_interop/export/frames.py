"""A table of episodes and a table of steps, for pandas and spreadsheets."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from tales.adapter import Protocol
from tales.errors import UsageError
from tales.store import EpisodeLog, Usage
from tales_benchmark._extras import require_extra
from tales_benchmark._interop.export import Request
from tales_benchmark._report.labels import distinct_ids, labels
from tales_benchmark._report.output import replacing, text_file
from tales_benchmark._report.transcript import entries
from tales_benchmark._results.special_commands import KINDS, kinds_by_step
from tales_benchmark.results import EpisodeResult, RunResult
from tales_hosting.text import write_sheet

Row = dict[str, Any]
Columns = dict[str, type]
Append = Callable[[list[Row]], object]

_KEY: Columns = {"run": str, "label": str, "env": str, "framework": str, "repeat": int, "variant": int}
_TOKENS = ("tokens", "prompt_tokens", "cached_tokens", "reply_tokens", "thinking_tokens")
_USAGE: Columns = {**dict.fromkeys(_TOKENS, int), "cost": float, "tokens_estimated": bool}
_DIAGNOSIS = ("deaths", "restarts", "rejected", "multiline", "incidents", "loops", "looping", "last_progress")
EPISODES: Columns = {
    **_KEY,
    "status": str,
    "steps": int,
    "highscore": int,
    "max_score": int,
    "norm_score": float,
    **dict.fromkeys(_DIAGNOSIS, int),
    **_USAGE,
    "agent": str,
    "protocol": str,
    "assists": str,
    "nb_steps": int,
    "split": str,
    "instance": str,
    "source": str,
    "error": str,
    **dict.fromkeys(("replies", "refused", "cut_off", "unknown_tokens"), int),
    "no_command": int,
    "thoughts": int,
    "suite": str,
    "group": str,
    "won": bool,
    "attempt": int,
    "final_score": int,
    "reflection": str,
    **{f"{kind}_commands": int for kind in KINDS},
    "branch": bool,
    "folder": str,
    "inherited": int,
}
STEPS: Columns = {
    **_KEY,
    "step": int,
    "observation": str,
    "command": str,
    "feedback": str,
    "thinking": str,
    "reply": str,
    "score": int,
    "score_change": int,
    "moves": int,
    "won": bool,
    "lost": bool,
    "restarted": bool,
    "rejected": bool,
    "looping": bool,
    "skipped": str,
    **_USAGE,
    "unknown_tokens": int,
    "no_command": bool,
    "attempt": int,
    "special_commands": str,
    "branch": bool,
    "inherited": bool,
}
_ROW_GROUP = 20_000


def write_csv(request: Request) -> list[Path]:
    return _write(request, ".csv", _csv)


def write_parquet(request: Request) -> list[Path]:
    require_extra("parquet", "--format parquet", "--format csv needs nothing more.")
    return _write(request, ".parquet", _parquet)


def _write(
    request: Request, suffix: str, opened: Callable[[Path, Columns], AbstractContextManager[Append]]
) -> list[Path]:
    out = request.path
    if out.suffix.lower() == suffix and not out.is_dir():
        paths = [out, out.with_suffix(f".steps{suffix}")]
    elif out.exists() and not out.is_dir():
        raise UsageError(f"{out} is a file. Give --out a folder, or a name that ends in {suffix}.")
    else:
        paths = [out / f"episodes{suffix}", out / f"steps{suffix}"]
    with opened(paths[0], EPISODES) as add_episodes, opened(paths[1], STEPS) as add_steps:
        for run, key, label in zip(
            request.runs, distinct_ids(request.runs), labels(request.runs), strict=True
        ):
            names = {
                "run": key,
                "label": label,
                "branch": run.manifest.is_branch,
                "folder": str(run.folders[0]),
            }
            result = request.read(run, partial(_add_steps, add_steps, names, run.manifest.settings.protocol))
            add_episodes([names | _episode_row(result, episode) for episode in result.episodes])
    return paths


def _episode_row(result: RunResult, episode: EpisodeResult) -> Row:
    settings, suite = result.settings, result.suite
    return {
        **vars(episode),
        **vars(episode.diagnosis),
        **_usage_cells(episode.usage),
        # Left empty, so that a mean over the column can't take in an episode that was not played out.
        "norm_score": episode.norm_score if episode.status == "finished" and episode.max_score > 0 else None,
        "agent": settings.agent,
        "protocol": settings.protocol,
        "assists": " ".join(settings.assists),
        "nb_steps": result.step_limit(episode.env),
        "suite": suite and suite.name,
        "group": suite.games[episode.env].group if suite and episode.env in suite.games else None,
        "won": episode.won if episode.status == "finished" else None,
        "final_score": episode.final_score,
        "split": settings.split,
        **{f"{kind}_commands": (episode.special_commands or {}).get(kind) for kind in KINDS},
    }


def _add_steps(add: Append, names: Row, protocol: Protocol, log: EpisodeLog) -> None:
    key = {**vars(log.header), **names, "env": log.header.game}
    special = kinds_by_step(log, protocol)
    rows = [
        {
            **key,
            **vars(entry),
            **vars(entry.step),
            **_usage_cells(entry.usage),
            "feedback": entry.step.text,
            "score_change": entry.change,
            "inherited": entry.step.step <= log.header.inherited,
            "restarted": entry.step.restart is not None,
            "special_commands": " ".join(special[entry.step.step - 1]) if special else None,
        }
        for entry in entries(log)
    ]
    add(rows)


def _usage_cells(usage: Usage) -> Row:
    figures = (
        usage.total,
        usage.prompt,
        usage.cached,
        usage.reply,
        usage.thinking,
        usage.cost,
        usage.estimated,
    )
    return dict(zip(_USAGE, figures, strict=True), unknown_tokens=usage.unknown)


@contextmanager
def _csv(path: Path, columns: Columns) -> Iterator[Append]:
    with text_file(path) as file:
        write_sheet(file, [columns])
        yield lambda rows: write_sheet(file, ([row[name] for name in columns] for row in rows))


@contextmanager
def _parquet(path: Path, columns: Columns) -> Iterator[Append]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
    schema = pa.schema([(name, types[kind]) for name, kind in columns.items()])
    waiting: list[Row] = []

    def add(rows: list[Row], at_least: int = _ROW_GROUP) -> None:
        waiting.extend(rows)
        if len(waiting) >= at_least:
            writer.write_table(pa.Table.from_pylist(waiting, schema))
            waiting.clear()

    with replacing(path) as draft, pq.ParquetWriter(draft, schema) as writer:
        yield add
        add([], at_least=1)
