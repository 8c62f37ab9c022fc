"""Where a run stands among the models of the TALES paper."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from statistics import fmean

from tales import scoring
from tales_benchmark._report.caveats import shortfalls
from tales_benchmark._report.wording import count, step_limit
from tales_benchmark._results.average import Average
from tales_benchmark._results.sampling import as_sent
from tales_benchmark.results import RunResult

CREDIT = "Published scores: Cui et al., TALES: Text Adventure Learning Environment Suite, arXiv 2504.14128."
COMPARABLE = "This run is comparable with the paper."
PAPER_PROMPT_SHA256 = "a8b8efca2579d2e868f3ebbb8528dbc4e4ab1755f7abc0f120b1095a49a39d90"
_PAPER_STEPS = 100
_PAPER_AGENTS = ("zero-shot", "reasoning")
_ROUNDING = 0.0005 + 1e-9
"""The paper gives tenths of a percent, so scores this close are tied."""


@dataclass(frozen=True)
class Ceiling:
    """The run and the walkthroughs, on the Jericho games that the run covers and with as many steps."""

    games: int
    steps: int | None
    """The highest limit, if a suite gives these games several."""
    run: float
    walkthrough: float


@dataclass(frozen=True)
class Standing:
    games: int
    """How many of the paper's games the run has a score for. Every figure here is on those alone."""
    overall: float | None
    rank: int | None
    """One more than the number of models that beat it. A branch has none."""
    models: dict[str, float]
    """Best first."""
    comparable: bool
    differences: list[str]
    """How the run departs from the paper's set-up."""
    jericho: Ceiling | None
    tied: int
    """How many models have the run's score."""
    shortfalls: list[str]
    """What that score lacks or hides."""


def standing(result: RunResult) -> Standing:
    published = published_scores()
    # By the paper's measure, even if the run's suite counts wins, and with the paper's one attempt.
    scores = Average((e for e in result.finished if not e.attempt), result.suite, measure="score").games
    games = [game for game in scores if game in published]
    overall = scoring.overall((game, scores[game]) for game in games)
    names = published[games[0]] if games else {}
    models = {name: fmean(published[game][name] for game in games) for name in names}
    departures = differences(result)
    return Standing(
        games=len(games),
        overall=overall,
        rank=None if overall is None or result.settings.at_step else _rank(overall, models.values()),
        models=dict(sorted(models.items(), key=lambda pair: -pair[1])),
        comparable=not departures,
        differences=departures,
        jericho=_ceiling(result, scores),
        tied=sum(abs(score - (overall or 0)) <= _ROUNDING for score in models.values()),
        shortfalls=shortfalls(result),
    )


def differences(result: RunResult) -> list[str]:
    settings, prompt = result.settings, result.settings.params.get("system_prompt_sha256")
    suite, temperature = result.suite, as_sent(settings).get("act_temp")
    rescorable = (settings.step_limit() or _PAPER_STEPS) >= _PAPER_STEPS
    # Without its unavailable games, a run is on a subset like any other: the agent had no part in that.
    lacking = sum(len(keys) for state, keys in result.completion.gaps.items() if state != "unavailable")
    found = {
        f"It is incomplete: its score leaves out {count(lacking, 'episode')}.": lacking,
        f"It has {step_limit(result.nb_steps)}, and the paper {_PAPER_STEPS}."
        + (f" --at-steps {_PAPER_STEPS} rescores it." if rescorable else ""): result.nb_steps != _PAPER_STEPS,
        "Its suite has other rules: its steps, its restarts or what it measures.": suite
        and (
            not suite.restart
            or suite.measure != "score"
            or len(set(map(settings.step_limit, suite.games))) > 1
        ),
        "It played chains of commands or debugging verbs, which can lift a score at will.": result.unfair,
        "It is a branch: some of its steps were played under other settings.": result.manifest.is_branch,
        f"Its temperature is {temperature}, and the paper's 0.": temperature,
        f"It has assists ({', '.join(settings.assists)}), and the paper none.": settings.assists,
        "It has several attempts, and the paper one. Only the first is ranked.": result.manifest.attempts > 1,
        "It sets engine options, and the paper none.": settings.options,
        f"It uses the {settings.protocol} protocol, not --protocol paper.": settings.protocol != "paper",
        f"Its agent is {settings.agent}, not zero-shot or reasoning.": settings.agent not in _PAPER_AGENTS,
        "Its system prompt is not the paper's.": prompt and prompt != PAPER_PROMPT_SHA256,
        "It records no system prompt, so it can't be shown to have the paper's.": not prompt,
        "Its history was cut by --context-limit.": settings.params.get("context_limit") is not None,
        "It reads its commands with --extract.": settings.params.get("extract"),
        "It plays from a partial folder, not the published split.": result.partial,
        "Its cooking games were generated, and are not the published ones.": result.generated,
        f"It plays the {settings.split} split, not the test games.": settings.split != "test",
        "It plays other instances or game seeds than the default.": (
            settings.game_seed is not None
            or any(settings.seed_of(episode.repeat, episode.variant) for episode in result.finished)
        ),
    }
    return [sentence for sentence, applies in found.items() if applies]


def ranking(place: Standing, label: str) -> list[tuple[int, str, float]]:
    """The rank, name and score of the run and of each model. Equal scores share a rank."""
    if place.rank is None or place.overall is None:
        return []
    entries = list(place.models.items())
    entries.insert(place.rank - 1, (label, place.overall))
    return [(_rank(score, [other for _, other in entries]), name, score) for name, score in entries]


def verdict(place: Standing) -> str:
    if place.rank is None:
        why = (
            "It inherited some of its steps"
            if place.games
            else "It has a score for none of the paper's games"
        )
        return f"{why}, so it has no rank."
    beside = "; ".join(([f"tied with {count(place.tied, 'model')}"] if place.tied else []) + place.shortfalls)
    return (
        f"Rank {place.rank} of {len(place.models) + 1}{f' ({beside})' if beside else ''} with the paper's "
        f"{len(place.models)} models, all scored on the {count(place.games, 'game')} that this run covers."
    )


def beside_walkthroughs(ceiling: Ceiling) -> str:
    steps = f"in {count(ceiling.steps, 'step')}" if ceiling.steps else "with no step limit"
    return (
        f"Jericho, {count(ceiling.games, 'game')}: this run scores {ceiling.run:.1%}. "
        f"The walkthroughs, the practical ceiling, reach {ceiling.walkthrough:.1%} {steps}."
    )


@cache
def published_scores() -> dict[str, dict[str, float]]:
    """By game, then by model, from 0 to 1."""
    rows = {row.pop("game"): row for row in _read("published_scores.csv")}
    return {game: {model: float(score) / 100 for model, score in row.items()} for game, row in rows.items()}


def walkthrough_scores(steps: int | None, protocol: str = "paper") -> dict[str, float]:
    """What each Jericho game's walkthrough scores within this many steps."""
    scores = {}
    for row in _read("walkthrough_progress.csv"):
        progress = (map(int, pair.split(":")) for pair in (row.get(protocol) or row["progress"]).split())
        best = max((score for step, score in progress if steps is None or step <= steps), default=0)
        scores[row["game"]] = scoring.normalized(best, int(row["max_score"]))
    return scores


def _rank(score: float, others: Iterable[float]) -> int:
    return 1 + sum(other > score + _ROUNDING for other in others)


def _ceiling(result: RunResult, scores: dict[str, float]) -> Ceiling | None:
    settings, walkthroughs = result.settings, cache(walkthrough_scores)
    limits = {game: result.step_limit(game) for game in scores if game in walkthroughs(None)}
    if not limits or result.unfair:  # the walkthroughs are no ceiling for such play
        return None
    ours = fmean(scores[game] for game in limits)
    theirs = fmean(walkthroughs(steps, settings.protocol)[game] for game, steps in limits.items())
    return Ceiling(len(limits), max(filter(None, limits.values()), default=None), ours, theirs)


def _read(name: str) -> list[dict[str, str]]:
    text = (files(__package__) / "data" / name).read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))
