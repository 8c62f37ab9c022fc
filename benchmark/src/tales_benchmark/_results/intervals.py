"""95% intervals for a weighted mean of bounded scores. `docs/scoring.md` says what they cover.

Each side has two parts, which add as independent errors do: the spread that the draws show, and the outcomes
that so few draws may not have shown. The second keeps draws that agree by chance from looking certain, and
fades as draws are added.
"""

from collections.abc import Sequence
from itertools import accumulate
from math import hypot, pow, sqrt
from statistics import NormalDist, fmean
from typing import NamedTuple

Interval = tuple[float, float]
Games = Sequence[Sequence[float]]
"""For each game, the scores of its independent draws."""

FEWEST_DRAWS = 5
"""With fewer, any honest interval spans over half of the scale."""
MISS = 0.05
_LEAST_P = 1e-12


class _Term(NamedTuple):
    """Draws from `lowest` to 1. Their mean, times `weight`, is one term of an estimate."""

    draws: Sequence[float]
    weight: float
    lowest: float = 0.0


class Estimate:
    """A sum of terms, with its interval at any level."""

    def __init__(self, terms: Sequence[_Term], lowest: float) -> None:
        self.value = sum(term.weight * fmean(term.draws) for term in terms)
        self._lowest, self._error = lowest, sqrt(_variance(terms))
        self._unseen = [_unseen(terms, side) for side in (-1, 1)]

    def interval(self, miss: float = MISS) -> Interval:
        """One that misses the truth with this chance."""
        seen = NormalDist().inv_cdf(1 - miss / 2) * self._error
        below, above = (hypot(seen, room * (1 - pow(miss, share))) for room, share in self._unseen)
        return max(self._lowest, self.value - below), min(1.0, self.value + above)

    @property
    def p(self) -> float:
        """The p-value: the least chance of a miss at which the interval excludes 0."""
        includes, excludes = _LEAST_P, 1.0
        for _ in range(30):
            miss = sqrt(includes * excludes)
            low, high = self.interval(miss)
            includes, excludes = (miss, excludes) if low - 1e-9 <= 0 <= high + 1e-9 else (includes, miss)
        return excludes


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) adjusted p-values, in the order given."""
    ordered = sorted(p_values)
    adjusted = accumulate((min(1.0, p * (len(ordered) - rank)) for rank, p in enumerate(ordered)), max)
    return list(map(dict(zip(ordered, adjusted, strict=True)).__getitem__, p_values))


def over_repeats(games: Games, weights: Sequence[int] = (), lowest: float = 0.0) -> Interval | None:
    """For the mean over these games, were they played again. By default they weigh the same."""
    return Estimate(_terms(games, weights, lowest), lowest).interval() if _enough(games) else None


def difference_over_repeats(
    first: Games, second: Games, weights: Sequence[int] = (), paired: Sequence[bool] = ()
) -> Estimate | None:
    """For the second run's mean less the first's. A game is `paired` if its draws are the same instances."""
    if not (_enough(first) and _enough(second)):
        return None
    terms = []
    pairs = zip(_terms(first, weights), _terms(second, weights), paired or [False] * len(first), strict=True)
    for a, b, same in pairs:
        if same:
            terms.append(_Term([y - x for x, y in zip(a.draws, b.draws, strict=True)], b.weight, -1.0))
        else:
            terms += [_Term(a.draws, -a.weight), b]
    return Estimate(terms, lowest=-1.0)


def difference_over_games(differences: Sequence[float]) -> Estimate | None:
    """For the mean of per-game differences, were other games like these played."""
    return Estimate([_Term(differences, 1.0, -1.0)], lowest=-1.0) if _enough([differences]) else None


def _terms(games: Games, weights: Sequence[int], lowest: float = 0.0) -> list[_Term]:
    weights = weights or [1] * len(games)
    total = sum(weights)
    return [_Term(draws, weight / total, lowest) for draws, weight in zip(games, weights, strict=True)]


def _enough(games: Games) -> bool:
    """It looks at counts alone: to choose by the scores would bias the intervals that are printed."""
    return sum(map(len, games)) >= FEWEST_DRAWS and 2 * sum(len(draws) > 1 for draws in games) >= len(games)


def _variance(terms: Sequence[_Term]) -> float:
    """That of the estimate. A game with one draw shows no spread, and is taken to vary as the others do."""
    shown = repeated = whole = 0.0
    for draws, weight, _ in terms:
        share, mean = weight**2 / len(draws), fmean(draws)
        whole += share
        if len(draws) > 1:
            repeated += share
            shown += share * sum((draw - mean) ** 2 for draw in draws) / (len(draws) - 1)
    return shown * whole / repeated


def _unseen(terms: Sequence[_Term], side: int) -> tuple[float, float]:
    """How far outcomes at the end of the scale could move the estimate, and one draw's share of that room.

    Those that are in no draw with the chance `miss` move it by `room * (1 - miss ** share)`.
    For one game that was never won, this is the exact binomial bound, about 3/n.
    """
    jumps: list[float] = []  # how far each draw would move the estimate, were it at that end
    for draws, weight, lowest in terms:
        end = 1.0 if weight * side > 0 else lowest
        jumps += [abs(weight * (end - fmean(draws))) / len(draws)] * len(draws)
    if (room := sum(jumps)) < 1e-12:
        return 0.0, 1.0
    typical = sum(jump**3 for jump in jumps) / sum(jump**2 for jump in jumps)  # large jumps count the most
    return room, typical / room
