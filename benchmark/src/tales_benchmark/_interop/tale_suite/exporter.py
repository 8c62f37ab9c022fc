"""`tales export --format tale-suite`."""

import json
import re
from functools import partial
from pathlib import Path

from tales.errors import UsageError
from tales.store import EpisodeLog, Manifest, RunSettings
from tales_benchmark._interop.export import Request
from tales_benchmark._interop.tale_suite import ORIGIN
from tales_benchmark._interop.tale_suite.from_records import thought_steps, to_rows, to_totals
from tales_benchmark._interop.tale_suite.names import file_name, is_tale_suites, uid
from tales_benchmark._report.labels import distinct_ids
from tales_benchmark._report.output import text_file
from tales_benchmark._results.special_commands import special_commands
from tales_hosting.commandline import say

_NEWER_COLUMNS = {"thinking", "prompt_tokens", "response_tokens", "thinking_tokens"}


def write_logs(request: Request) -> list[Path]:
    out = request.path
    written: list[Path] = []
    owners: dict[tuple[str, str], tuple[str, int]] = {}

    def add(key: str, manifest: Manifest, log: EpisodeLog) -> None:
        settings, header = manifest.settings, log.header
        if log.opening and log.opening.max_score <= 0:
            say(f"warning: {header.key} is left out, as tale-suite's logs need a maximum score.")
            return
        agent = uid(settings, header) + "_branch" * manifest.is_branch
        name = file_name(settings, header, settings.step_limit(header.game))
        if owners.setdefault((agent, name), (key, header.repeat)) != (key, header.repeat):
            agent += f"_{key}-r{header.repeat}"  # tale-suite's names don't tell all runs and repeats apart
        path = out / _safe(f"tales_{agent}") / _safe(header.game) / f"{name}.jsonl"
        files = dict(zip((path, path.with_suffix(".json")), _render(manifest, log, name), strict=True))
        for file, content in files.items():
            if file.is_file() and file.read_bytes() != content.encode():
                raise UsageError(f"{file} holds another log, and stays as it is. Use another --out.")
        for file, content in files.items():
            with text_file(file) as stream:
                stream.write(content)
        written.append(path)

    for run in request.runs:
        if problem := _cannot_say(run.manifest.settings):
            raise UsageError(f"{run.folders[0]} {problem}. Leave it out, or use another format.")
    for key, run in zip(distinct_ids(request.runs), request.runs, strict=True):
        result = request.read(run, partial(add, key, run.manifest))
        if any(episode.diagnosis.thoughts for episode in result.episodes):
            say(
                f"warning: {run.folders[0]} has thoughts, which tale-suite would take for commands. "
                "`tales import` tells them apart by each episode's .json file."
            )
    return list(dict.fromkeys(path.parent.parent for path in written))


def _cannot_say(settings: RunSettings) -> str | None:
    logs, split = "tale-suite's logs", settings.split
    found = {
        f"played the {split} split, which {logs} would pass off as test games": split != "test",
        f"has engine options, which {logs} can't record": settings.options,
        f"has attempts, which {logs} would pass off as first tries": settings.learning,
        f"reads its commands with --extract, which {logs} can't record": settings.params.get("extract")
        and is_tale_suites(settings.agent),
        f"ends an episode at a loss, which {logs} can't say": settings.suite and not settings.suite.restart,
    }
    return next((problem for problem, applies in found.items() if applies), None)


def _render(manifest: Manifest, log: EpisodeLog, name: str) -> tuple[str, str]:
    """An episode's rollout and summary."""
    settings, rows = manifest.settings, to_rows(log)
    # An import of 11 columns has only each step's total of tokens, and no parts are made up for it.
    totals_only = settings.origin == ORIGIN and not any(
        row.response_tokens or row.thinking_tokens or row.thinking is not None for row in rows
    )
    cells = (row.model_dump(by_alias=True, exclude=_NEWER_COLUMNS if totals_only else None) for row in rows)
    summary = {
        "status": "killed" if log.status == "unfinished" else log.status,
        "env_name": log.header.game,
        "env_params": name,
        "wandb_run_id": None,
        "wandb_url": None,
        **to_totals(log, rows, "admissible-commands" in settings.assists),
        **thought_steps(log),
    }
    counts = special_commands(log, settings.protocol) or {}
    ours = {
        "resigned": log.end and log.end.resigned,
        "source": log.opening and log.opening.source == "generated" and "generated",
        "protocol": settings.protocol != "paper" and settings.protocol,
        "score_revision": log.opening and log.opening.score_revision,
        "branch": manifest.is_branch,
        "special_commands": any(counts.values()) and counts,
    }
    summary |= {key: value for key, value in ours.items() if value}
    rollout = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in cells)
    return rollout, json.dumps(summary, indent=2, sort_keys=True)


def _safe(name: str) -> str:
    return re.sub(r"[/\\\x00]|^\.", "-", name)
