"""How a run's score moves from one attempt to the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from operator import sub
from statistics import fmean
from typing import Self

from tales.suites import Suite
from tales_benchmark._results.average import Average
from tales_benchmark._results.episode import EpisodeResult
from tales_benchmark._results.intervals import Interval, over_repeats
from tales_benchmark._results.series import whole_series


@dataclass(frozen=True)
class Learning:
    """A run's scores by attempt, from 0 to 1. An interval is over repeats, and `None` with too few."""

    curve: list[float]
    """The score at each attempt, averaged as the run's overall score is."""
    curve_ci95: list[Interval | None]
    auc: float
    """The area under the curve, which is its mean. It is the run's overall score."""
    auc_ci95: Interval | None
    solved: list[float]
    """At each attempt, the share of the agents that have won by then."""
    solved_ci95: list[Interval | None]
    gain: float
    """The last attempt's score less the first's."""
    gain_ci95: Interval | None
    games: dict[str, list[float]]
    """Each game's own curve."""

    @classmethod
    def of(cls, finished: Sequence[EpisodeResult], suite: Suite | None, attempts: int) -> Self | None:
        """Work it out from the episodes that count. It is `None` if none of them has a score."""
        area = Average(finished, suite, attempts)
        if area.overall is None:
            return None
        series = whole_series((episode for episode in finished if episode.env in area.games), attempts)
        best = (accumulate(own, _first_win) for own in series)
        scores = [Average(each, suite) for each in zip(*series, strict=True)]
        wins = [Average(each, suite, measure="won") for each in zip(*best, strict=True)]
        curve = [fmean(each.units.values()) for each in scores]
        changes = [list(map(sub, *pair)) for pair in zip(scores[-1].samples, scores[0].samples, strict=True)]
        return cls(
            curve=curve,
            curve_ci95=[each.ci95 for each in scores],
            auc=area.overall,
            auc_ci95=area.ci95,
            solved=[fmean(each.units.values()) for each in wins],
            solved_ci95=[each.ci95 for each in wins],
            gain=curve[-1] - curve[0],
            gain_ci95=over_repeats(changes, area.weights, lowest=-1.0) if attempts > 1 else None,
            games={game: [each.games[game] for each in scores] for game in area.games},
        )


def _first_win(earlier: EpisodeResult, later: EpisodeResult) -> EpisodeResult:
    return earlier if earlier.won else later
