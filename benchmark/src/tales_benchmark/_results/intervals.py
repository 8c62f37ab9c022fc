"""95% intervals by a seeded, stratified bootstrap. `docs/scoring.md` says what they cover."""

from collections.abc import Sequence
from math import sqrt
from statistics import fmean
from typing import Any, NamedTuple

Interval = tuple[float, float]
Games = Sequence[Sequence[float]]
"""For each game, the scores of its episodes."""

_RESAMPLES = 2000
_SEED = 0


class _Stratum(NamedTuple):
    """Draws whose mean, times `weight`, is one term of the estimate."""

    draws: Sequence[float]
    weight: float

    @property
    def variance(self) -> float:
        """That of its term."""
        mean, size = fmean(self.draws), len(self.draws)
        return self.weight**2 * sum((draw - mean) ** 2 for draw in self.draws) / (size - 1) / size


def over_repeats(games: Games, weights: Sequence[int] = ()) -> Interval | None:
    """For the mean over these games, were they played again. By default they weigh the same."""
    if not _repeated(games):
        return None
    return _bootstrap(_strata(games, weights), lowest=0.0)


def difference_over_repeats(first: Games, second: Games, weights: Sequence[int] = ()) -> Interval | None:
    """For the second run's mean less the first's, were both played again on the same games."""
    if not (_repeated(first) and _repeated(second)):
        return None
    return _bootstrap(_strata(first, weights, -1) + _strata(second, weights), lowest=-1.0)


def change_over_repeats(games: Games, weights: Sequence[int] = ()) -> Interval | None:
    """For a mean of changes, each within one repeat, were these games played again."""
    return _bootstrap(_strata(games, weights), lowest=-1.0) if _repeated(games) else None


def difference_over_games(differences: Sequence[float]) -> Interval | None:
    """For the mean of per-game differences, were other games like these played."""
    return _bootstrap([_Stratum(differences, 1)], lowest=-1.0) if len(differences) > 1 else None


def _strata(games: Games, weights: Sequence[int], sign: int = 1) -> list[_Stratum]:
    weights = weights or [1] * len(games)
    total = sum(weights)
    return [_Stratum(scores, sign * weight / total) for scores, weight in zip(games, weights, strict=True)]


def _repeated(games: Games) -> bool:
    return bool(games) and 2 * sum(len(scores) > 1 for scores in games) >= len(games)


def _bootstrap(strata: Sequence[_Stratum], lowest: float) -> Interval:
    estimate = sum(stratum.weight * fmean(stratum.draws) for stratum in strata)
    varying = [stratum for stratum in strata if len(set(stratum.draws)) > 1]
    if not varying:
        return estimate, estimate

    import numpy as np
    from scipy import stats

    # Resampling n draws shows only (n - 1) / n of their variance, so their spread is stretched to match.
    deviations = [
        (np.sort(draws) - fmean(draws)) * weight * sqrt(len(draws) / (len(draws) - 1))
        for draws, weight in varying
    ]

    def shift(*samples: Any, axis: int) -> Any:
        return sum(sample.mean(axis=axis) for sample in samples)

    low, high = stats.bootstrap(
        deviations, shift, n_resamples=_RESAMPLES, method="percentile", rng=np.random.default_rng(_SEED)
    ).confidence_interval
    # That variance is itself an estimate: widen by Student's t, with Satterthwaite's degrees of freedom.
    terms = [(stratum.variance, len(stratum.draws) - 1) for stratum in varying]
    variance = sum(term for term, _ in terms)
    # The 2s remove the bias of a squared variance, which is threefold with two repeats.
    freedom = variance**2 / sum(term**2 / (degrees + 2) for term, degrees in terms) - 2
    widening = stats.t.ppf(0.975, freedom) / stats.norm.ppf(0.975)
    # A game with one episode shows no spread, and is taken to vary as the others do.
    repeated = sum(stratum.weight**2 / len(stratum.draws) for stratum in strata if len(stratum.draws) > 1)
    widening *= sqrt(sum(stratum.weight**2 / len(stratum.draws) for stratum in strata) / repeated)
    return max(lowest, float(estimate + low * widening)), min(1.0, float(estimate + high * widening))
