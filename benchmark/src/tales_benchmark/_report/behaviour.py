"""The diagnoses of a run's finished episodes, taken together."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from statistics import fmean, median
from typing import Self

from tales.scoring import normalized
from tales.store import Usage
from tales_benchmark._report.wording import NONE, dollars, percent
from tales_benchmark._results.average import Average
from tales_benchmark._results.intervals import Interval
from tales_benchmark.results import EpisodeResult, RunResult


@dataclass(frozen=True)
class Behaviour:
    steps: int
    deaths: int
    restarts: int
    rejected_share: float | None
    """Of the commands that were played. Unknown if it is so for any game."""
    no_command: int
    multiline: int
    thoughts: int
    loops: int
    looping_share: float | None
    last_progress: float | None
    """The median over episodes."""
    tokens_per_point: float | None
    """A point is one of the game's own, counted at the episode's high score."""
    cost_per_point: float | None
    estimated: bool
    """Whether those two rest on estimated tokens."""

    @classmethod
    def of(cls, result: RunResult) -> Self:
        found = [episode.diagnosis for episode in result.finished]
        steps = sum(episode.steps - episode.inherited for episode in result.finished)
        points = sum(episode.highscore - episode.inherited_score for episode in result.finished)
        usage = Usage.sum(episode.usage for episode in result.finished)
        played = steps - sum(one.no_command + one.thoughts + one.incidents for one in found)
        rejected = [one.rejected for one in found]
        return cls(
            steps=steps,
            deaths=sum(one.deaths for one in found),
            restarts=sum(one.restarts for one in found),
            rejected_share=None if None in rejected else _ratio(sum(filter(None, rejected)), played),
            no_command=sum(one.no_command for one in found),
            multiline=sum(one.multiline for one in found),
            thoughts=sum(one.thoughts for one in found),
            loops=sum(one.loops for one in found),
            looping_share=_ratio(sum(one.looping for one in found), steps),
            last_progress=median(one.last_progress for one in found) if found else None,
            tokens_per_point=_ratio(usage.total or None, points),
            cost_per_point=_ratio(usage.cost, points),
            estimated=usage.estimated,
        )

    def cells(self) -> dict[str, str]:
        """As a table's row."""
        tokens, cost, mark = self.tokens_per_point, self.cost_per_point, " (estimated)" * self.estimated
        return {
            "Deaths": f"{self.deaths:,}",
            "Restarts": f"{self.restarts:,}",
            "Rejected %": percent(self.rejected_share),
            "No command": f"{self.no_command:,}",
            "Loops": f"{self.loops:,}",
            "Looping %": percent(self.looping_share),
            "Last progress": NONE if self.last_progress is None else f"{self.last_progress:.0f}",
            "Tokens/point": NONE if tokens is None else f"{tokens:,.0f}{mark}",
            "Cost/point": NONE if cost is None else dollars(cost) + mark,
        }


def curve(result: RunResult) -> list[float]:
    """The overall score after 0, 1, 2... steps, up to the longest finished episode."""
    if not result.finished:
        return []
    gains = [0.0] * (1 + max(episode.steps for episode in result.finished))
    average = Average(result.finished, result.suite, result.attempts)
    total = sum(average.weights)
    for draws, weight in zip(average.draws.values(), average.weights, strict=True):
        for draw in draws:
            for episode in draw:
                for (_, reached), (step, score) in pairwise(_scores(episode, average)):
                    gains[step] += (score - reached) * (weight / (total * len(draws) * len(draw)))
    return list(accumulate(gains))


def curve_ci95(result: RunResult, steps: Iterable[int]) -> dict[int, Interval]:
    """The curve's interval after each of these steps, unless the run has too few repeats for one."""
    average = Average(result.finished, result.suite, result.attempts)
    changes = {episode.key: _scores(episode, average) for episode in result.finished}

    class AtStep(Average):
        def score(self, episodes: Iterable[EpisodeResult]) -> float:
            own = (changes[episode.key] for episode in episodes)
            return fmean(each[bisect_right(each, step, key=lambda change: change[0]) - 1][1] for each in own)

    found = {}
    for step in steps if result.ci95 else ():
        if interval := AtStep(result.finished, result.suite, result.attempts).ci95:
            found[step] = interval
    return found


def _scores(episode: EpisodeResult, average: Average) -> list[tuple[int, float]]:
    """Each step at which what the episode counts for changed, with its new score."""
    points = episode.score_changes if average.measure == "final" else episode.diagnosis.progress
    if points and points[0][0] == 1:  # the first move did not earn what the game starts with
        points = ((0, min(episode.opening_score, points[0][1])), *points)
    scores = [(step, normalized(score, episode.max_score)) for step, score in points]
    if average.counts_wins:
        scores = [(episode.won_at, 1.0)] if episode.won_at else []
    return [(0, 0.0), *scores]


def _ratio(amount: float | None, divisor: int) -> float | None:
    return amount / divisor if amount is not None and divisor else None
