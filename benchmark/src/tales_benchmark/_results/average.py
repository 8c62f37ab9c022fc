"""How finished episodes make a score: by the benchmark's rule, or by a suite's."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from statistics import fmean

from tales.scoring import worth
from tales.suites import Suite
from tales_benchmark._results.episode import EpisodeResult
from tales_benchmark._results.intervals import Interval, over_repeats
from tales_benchmark._results.series import whole_series


class Average:
    """A game's score is the mean of its draws, and the overall score is a weighted mean of the games'.

    A draw is one episode, or all the attempts of one agent, which are not independent of each other. Where a
    suite plays several instances of a game, it is all the repeats of one instance, so that an instance which
    was repeated more often counts no more than the others.
    """

    def __init__(
        self,
        finished: Iterable[EpisodeResult],
        suite: Suite | None,
        attempts: int = 1,
        measure: str | None = None,
    ) -> None:
        self.measure = measure or (suite.measure if suite else "score")
        self.counts_wins = self.measure == "won"
        self.over_episodes = suite is not None and suite.average == "episodes"
        scored = (e for e in finished if self.counts_wins or e.max_score > 0)  # raw points are in no mean
        series: dict[str, dict[int, list[list[EpisodeResult]]]] = defaultdict(dict)
        for played in whole_series(scored, attempts):
            series[played[0].env].setdefault(played[0].variant, []).append(played)
        self.instances = {
            game: {variant: list(chain(*repeats)) for variant, repeats in own.items()}
            for game, own in series.items()
        }
        self.draws = {
            game: list(self.instances[game].values())
            if suite and len(own) > 1
            else list(chain(*own.values()))
            for game, own in series.items()
        }
        self.weights = [len(own) if self.over_episodes else 1 for own in self.instances.values()]
        self.games = {game: fmean(map(self.score, draws)) for game, draws in self.draws.items()}

    def score(self, episodes: Iterable[EpisodeResult]) -> float:
        return fmean(
            worth(self.measure, highscore=e.highscore, final=e.final_score, max_score=e.max_score, won=e.won)
            for e in episodes
        )

    @property
    def samples(self) -> list[list[float]]:
        """For each game, independent scores whose mean is its score.

        The repeats of one instance are alike, so a game with several instances has one score for each.
        """
        return [self._sample(game) for game in self.games]

    def _sample(self, game: str) -> list[float]:
        own, draws, mean = self.instances[game].values(), self.draws[game], self.games[game]
        if len(own) in (1, len(draws)):
            return list(map(self.score, draws))
        size = fmean(map(len, own))  # an instance weighs as much as it was repeated
        return [mean + (self.score(repeats) - mean) * len(repeats) / size for repeats in own]

    @property
    def ci95(self) -> Interval | None:
        return over_repeats(self.samples, self.weights)

    @property
    def units(self) -> dict[tuple[str, int | None], float]:
        """The scores that count the same in the overall score: each game's, or each instance's."""
        if not self.over_episodes:
            return {(game, None): score for game, score in self.games.items()}
        return {
            (game, variant): self.score(repeats)
            for game, own in self.instances.items()
            for variant, repeats in own.items()
        }

    @property
    def overall(self) -> float | None:
        return fmean(self.units.values()) if self.games else None
