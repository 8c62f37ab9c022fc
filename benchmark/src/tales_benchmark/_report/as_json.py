"""A run's result as plain data. `docs/reports.md` lists the keys."""

from dataclasses import asdict
from typing import Any

from tales_benchmark._report.behaviour import Behaviour, curve
from tales_benchmark._report.caveats import gained
from tales_benchmark._report.foreknowledge import evidence_json
from tales_benchmark.results import EpisodeResult, RunResult


def identity_json(result: RunResult, label: str) -> dict[str, Any]:
    return {
        "id": result.id,
        "agent": result.settings.agent,
        "label": label,
        "branch": result.manifest.is_branch,
        "special_commands": result.special_commands,
        "unfair": result.unfair,
        "folders": [str(folder) for folder in result.folders],
    }


def run_json(result: RunResult, label: str) -> dict[str, Any]:
    return {
        **identity_json(result, label),
        "overall": result.overall,
        "ci95": result.ci95,
        "gained": gained(result),
        "learning": result.learning and asdict(result.learning),
        "suite": result.suite and result.suite.name,
        "groups": result.groups,
        "narrowed": result.narrowed,
        "altered": result.altered,
        "predicted": result.predicted,
        "frameworks": result.frameworks,
        "frameworks_ci95": {name: result.by_framework[name].ci95 for name in result.frameworks},
        "games": result.games,
        "games_ci95": {name: result.by_game[name].ci95 for name in result.games},
        "coverage": asdict(result.coverage),
        "complete": not result.completion.gaps,
        "completion": {
            "total": result.completion.total,
            **{state: len(keys) for state, keys in result.completion.episodes.items()},
            "missing": result.completion.gaps,
            "unasked": result.completion.unasked,
            "uncertain": result.completion.uncertain,
        },
        "superseded": {**vars(result.superseded), "usage": result.superseded.usage.model_dump()},
        "replies": result.replies,
        "failed": len(result.failed),
        "unfinished": len(result.unfinished),
        "not_started": result.not_started,
        "unavailable": result.unavailable,
        "unreadable": result.unreadable,
        "generated": result.generated,
        "raw_points": result.raw_points,
        "partial": result.partial,
        "old_scores": result.old_scores,
        "warnings": result.manifest.warnings,
        "nb_steps": result.nb_steps,
        "protocol": result.settings.protocol,
        "assists": result.settings.assists,
        "settings": result.settings.model_dump(mode="json"),
        "tokens": result.usage.total,
        "usage": result.usage.model_dump(),
        "behaviour": asdict(Behaviour.of(result)),
        "foreknowledge": evidence_json(result),
        "curve": curve(result),
        "episodes": [episode_json(episode) for episode in result.episodes],
    }


def episode_json(episode: EpisodeResult) -> dict[str, Any]:
    return {
        "env": episode.env,
        "framework": episode.framework,
        "repeat": episode.repeat,
        "variant": episode.variant,
        "attempt": episode.attempt,
        "status": episode.status,
        "steps": episode.steps,
        "inherited": episode.inherited,
        "inherited_score": episode.inherited_score,
        "highscore": episode.highscore,
        "final_score": episode.final_score,
        "max_score": episode.max_score,
        "norm_score": episode.norm_score if episode.max_score > 0 else None,
        "won": episode.won,
        "tokens": episode.tokens,
        "usage": episode.usage.model_dump(),
        "replies": {"total": episode.replies, "refused": episode.refused, "cut_off": episode.cut_off},
        "instance": episode.instance,
        "source": episode.source,
        "resigned": episode.resigned,
        "error": episode.error,
        "reflection": episode.reflection,
        "foreknowledge": episode.foreknowledge and asdict(episode.foreknowledge),
        "special_commands": episode.special_commands,
        "notes": [note.model_dump(exclude={"type"}) for note in episode.notes],
        **vars(episode.diagnosis),
    }
