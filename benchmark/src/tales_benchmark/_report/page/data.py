"""What the page's scripts are given: each run's figures, and each episode's transcript."""

from typing import Any

from tales.scoring import out_of
from tales.store import EpisodeLog, Usage
from tales.text import plain
from tales_benchmark._report import wording
from tales_benchmark._report.behaviour import curve
from tales_benchmark._report.recall_gap import disguise_of
from tales_benchmark._report.transcript import entries
from tales_benchmark._results.episode import reflection_of
from tales_benchmark._results.special_commands import KINDS
from tales_benchmark.results import EpisodeResult, RunResult


def run(key: str, label: str, result: RunResult) -> dict[str, Any]:
    spent = Usage.sum(episode.usage for episode in result.finished)
    finished = len(result.finished) or 1
    parts = {"": result, **result.by_framework}
    scored = {episode.key for episode in result.finished}
    plotted = ("curve", "curve_ci95", "solved", "solved_ci95")
    return {
        "id": key,
        "label": plain(label),
        "overall": result.overall,
        "limit": result.nb_steps,
        "cost": None if spent.cost is None else spent.cost / finished,
        "tokens": spent.total / finished or None,
        "curves": {name: [round(100 * score, 2) for score in curve(part)] for name, part in parts.items()},
        "hasAttempts": result.settings.learning,
        "learning": result.learning and {name: getattr(result.learning, name) for name in plotted},
        "disguised": bool(disguise_of(result)),
        "episodes": [_episode(episode, result, episode.key in scored) for episode in result.episodes],
    }


def _episode(episode: EpisodeResult, result: RunResult, scored: bool) -> dict[str, Any]:
    found, points = episode.diagnosis, out_of(episode.highscore, episode.max_score, "/")
    signs = episode.foreknowledge.signs if episode.foreknowledge else ()
    facts = [
        f"{wording.percent(episode.norm_score)}%"
        if scored and episode.max_score > 0
        else f"{episode.status}, not in the score",
        episode.won and "won",
        f"{points} points",
        wording.count(episode.steps, "step"),
        wording.count(found.deaths, "death"),
        found.rejected is not None and f"{found.rejected:,} rejected",
        found.no_command and f"{found.no_command:,} with no command",
        episode.special_commands and wording.commands(episode.special_commands, KINDS),
        episode.tokens and wording.count(episode.tokens, "token"),
    ]
    return {
        "key": episode.key,
        "game": episode.env,
        "framework": wording.title(episode.framework),
        "variant": episode.variant,
        "repeat": episode.repeat,
        "attempt": episode.attempt,
        "status": episode.status,
        "points": points,
        "facts": [fact for fact in facts if fact],
        "disguise": result.settings.options.get(episode.framework, {}).get("disguise"),
        "signs": [{"step": sign.step, "reason": plain(sign.reason)} for sign in signs],
    }


def transcript(log: EpisodeLog) -> list[dict[str, Any]]:
    """The opening, each step, and how it ended. A field that is empty, zero or false is left out."""
    steps: list[dict[str, Any]] = [{"text": log.opening.text if log.opening else ""}]
    for entry in entries(log):
        step = entry.step
        steps.append(
            {
                **step.model_dump(include={"command", "text", "score", "won", "lost", "skipped", "restart"}),
                "change": entry.change,
                "thinking": entry.thinking,
                "reply": entry.reply if (entry.reply or "").strip() != step.command.strip() else None,
                "rejected": entry.rejected,
                "no_command": entry.no_command,
                "looping": entry.looping,
            }
        )
    steps.append(
        {
            "end": "resigned" if log.end and log.end.resigned else log.status,
            "error": log.end and log.end.error,
            "reflection": reflection_of(log),
        }
    )
    for note in log.notes:
        noted = steps[max(0, min(note.step, len(steps) - 1))]
        noted["note"] = f"{noted.get('note', '')}\n{note.message}"
    return [
        {name: _tidy(value) if isinstance(value, str) else value for name, value in step.items() if value}
        for step in steps
    ]


def _tidy(text: str) -> str:
    return plain(text).lstrip("\n").rstrip()
