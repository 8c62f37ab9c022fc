"""The benchmark's score."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

__all__ = ["by_game", "normalized", "out_of", "overall", "worth"]


def normalized(highscore: int, max_score: int) -> float:
    """An episode's score: `highscore / max_score`, kept between 0 and 1. It is 0 if `max_score` is not
    positive.
    """
    return min(max(highscore / max_score, 0.0), 1.0) if max_score > 0 else 0.0


def worth(measure: str, *, highscore: int, final: int, max_score: int, won: bool) -> float:
    """What an episode counts for, from 0 to 1, under a suite's `measure`."""
    if measure == "won":
        return float(won)
    return normalized(final if measure == "final" else highscore, max_score)


def out_of(points: int, max_score: int, separator: str = " of ") -> str:
    """Points in words: `5 of 10`, or `5 (no known maximum)` if `max_score` is not positive."""
    return f"{points}{separator}{max_score}" if max_score > 0 else f"{points} (no known maximum)"


def by_game(scores: Iterable[tuple[str, float]]) -> dict[str, float]:
    """Each game's mean, from the (game, score) of every finished episode."""
    episodes: dict[str, list[float]] = defaultdict(list)
    for game, score in scores:
        episodes[game].append(score)
    return {game: fmean(values) for game, values in episodes.items()}


def overall(scores: Iterable[tuple[str, float]]) -> float | None:
    """The benchmark's score: the mean of the games' means, so that every game counts the same.

    Args:
        scores: The (game, score) of every finished episode.

    Returns:
        The mean, or `None` if there is no score.
    """
    games = by_game(scores)
    return fmean(games.values()) if games else None
