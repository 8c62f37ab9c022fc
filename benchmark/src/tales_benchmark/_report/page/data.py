"""What the page's scripts are given: each run's figures, and each episode's transcript."""

from dataclasses import asdict
from typing import Any

from tales.scoring import out_of
from tales.store import EpisodeLog, Usage
from tales.text import plain
from tales_benchmark._report import wording
from tales_benchmark._report.behaviour import curve
from tales_benchmark._report.nearness import Findings, Nearness
from tales_benchmark._report.page import calls
from tales_benchmark._report.page.branches import Family, quoted
from tales_benchmark._report.recall_gap import disguise_of
from tales_benchmark._report.transcript import entries
from tales_benchmark._results.average import Average
from tales_benchmark._results.episode import reflection_of
from tales_benchmark._results.special_commands import KINDS
from tales_benchmark.results import EpisodeResult, RunResult

_STEP_FIELDS = {"command", "text", "score", "won", "lost", "ended", "skipped", "restart"}
_MEASURES = {
    "score": "",
    "final": ", as the suite counts the final score",
    "won": ", as the suite counts wins",
}


def run(key: str, label: str, result: RunResult) -> dict[str, Any]:
    spent = Usage.sum(episode.usage for episode in result.finished)
    finished = len(result.finished) or 1
    parts = {"": result, **result.by_framework}
    plotted = ("curve", "curve_ci95", "solved", "solved_ci95")
    return {
        "id": key,
        "label": plain(label),
        "overall": result.overall,
        "limit": result.nb_steps,
        # A branch has paid for only a part of its score, so the charts of cost leave it out.
        "cost": None if spent.cost is None or result.settings.at_step else spent.cost / finished,
        "tokens": None if result.settings.at_step else spent.total / finished or None,
        "estimated": spent.estimated,
        "curves": {name: [round(100 * score, 2) for score in curve(part)] for name, part in parts.items()},
        "hasAttempts": result.settings.learning,
        "learning": result.learning and {name: getattr(result.learning, name) for name in plotted},
        "disguised": bool(disguise_of(result)),
    }


def episodes(key: str, result: RunResult, family: Family, findings: Findings) -> list[dict[str, Any]]:
    scored = {episode.key for episode in result.finished}
    return [
        _episode(episode, result, episode.key in scored, findings.episodes.get(episode.key))
        | {"parent": family.parent_of(f"{key}/{episode.key}")}
        for episode in result.episodes
    ]


def _episode(
    episode: EpisodeResult, result: RunResult, scored: bool, near: Nearness | None
) -> dict[str, Any]:
    found, average = episode.diagnosis, Average([episode], result.suite)
    reached = episode.final_score if average.measure == "final" else episode.highscore
    points, mean = out_of(reached, episode.max_score, "/"), result.games.get(episode.env)
    score = wording.percent(average.overall)
    signs = episode.foreknowledge.signs if episode.foreknowledge else ()
    facts = [
        f"{score}%{_MEASURES[average.measure]}"
        if scored and average.games
        else f"{episode.status}, not in the score",
        mean is not None and wording.percent(mean) != score and f"the game's mean: {wording.percent(mean)}%",
        episode.won and "won",
        f"{points} points",
        reached != episode.highscore and f"{episode.highscore:,} at its highest",
        wording.count(episode.steps, "step"),
        episode.inherited and f"the first {episode.inherited:,} inherited",
        episode.inherited and f"{wording.count(episode.highscore - episode.inherited_score, 'point')} gained",
        near
        and near.nearest
        and f"{wording.percent(near.progress)}% of the way to a win, which is in no score",
        wording.count(found.deaths, "death"),
        found.rejected is not None and f"{found.rejected:,} rejected",
        found.no_command and f"{found.no_command:,} with no command",
        episode.special_commands and wording.commands(episode.special_commands, KINDS),
        episode.tokens and wording.count(episode.tokens, "token") + wording.estimated(episode.usage),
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
        "replies": episode.replies,
        "inherited": episode.inherited,
        "limit": result.settings.step_limit(episode.env),
        "quotedPath": episode.path and quoted(episode.path),
        "nearness": near and asdict(near) | {"words": near.words()},
        "facts": [fact for fact in facts if fact],
        "disguise": result.settings.options.get(episode.framework, {}).get("disguise"),
        "signs": [{"step": sign.step, "reason": plain(sign.reason)} for sign in signs],
    }


def transcript(log: EpisodeLog, learning: bool) -> list[dict[str, Any]]:
    """The opening, each step, and how it ended. A field that is empty, zero or false is left out."""
    opening = log.opening.model_dump(include={"text", "score"}) if log.opening else {}
    steps: list[dict[str, Any]] = [opening]
    for entry in entries(log):
        steps.append(
            {
                **entry.step.model_dump(include=_STEP_FIELDS),
                "change": entry.change,
                "rejected": entry.rejected,
                "no_command": entry.no_command,
                "looping": entry.looping,
            }
        )
    steps.append(
        {
            "end": "resigned" if log.end and log.end.resigned else log.status,
            "error": log.end and log.end.error,
            "reflection": learning and reflection_of(log),
        }
    )
    for call, shown in calls.shown(log):
        step = steps[call.step]
        if call.reply.text.strip() == (step.get("command") or step.get("reflection") or "").strip():
            shown.pop("text", None)
        step.setdefault("calls", []).append(shown)
    for note in log.notes:
        field, number = ("output", -1) if note.kind == "harness-output" else ("note", max(0, note.step))
        noted = steps[min(number, len(steps) - 1)]
        noted[field] = f"{noted.get(field, '')}\n{note.message}"
    return list(map(_tidy, steps))


def _tidy(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _tidy(field) for name, field in value.items() if field}
    if isinstance(value, list):
        return list(map(_tidy, value))
    return plain(value).lstrip("\n").rstrip() if isinstance(value, str) else value
