"""What came of a run: the values that every report shows, and that the Python API returns."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from tales import scoring
from tales.adapter import SpecialCommand
from tales.errors import StoreError
from tales.registry import SUITE, env2task, own_folder, spec
from tales.store import Manifest, Run, RunSettings, Usage, parse_episode_key, read_episode
from tales.suites import Suite
from tales_benchmark._results.average import Average
from tales_benchmark._results.completion import Completion
from tales_benchmark._results.episode import EpisodeResult
from tales_benchmark._results.intervals import Interval
from tales_benchmark._results.learning import Learning
from tales_benchmark._results.series import counted
from tales_benchmark._results.special_commands import KINDS, UNFAIR


@dataclass(frozen=True)
class Coverage:
    """How many games have a score, out of the suite's, or else the benchmark's and any others asked for."""

    scored: int
    total: int

    def __str__(self) -> str:
        return f"{self.scored} of {self.total}"


@dataclass(frozen=True)
class Superseded:
    """The episodes that were set aside, to be played again. They are in no other figure."""

    episodes: int = 0
    usage: Usage = field(default_factory=Usage)
    overall: float | None = None
    """The score of those that had finished."""

    @classmethod
    def of(cls, run: Run) -> Self:
        paths, usages, finished = run.superseded(), [], []
        for path in paths:
            with suppress(StoreError):  # damage is one reason to start again
                if log := read_episode(path):
                    usages.append(log.usage)
                    if log.status == "finished":
                        finished.append(EpisodeResult.of(log))
        return cls(len(paths), Usage.sum(usages), Average(finished, run.manifest.settings.suite).overall)


@dataclass(frozen=True, repr=False)
class RunResult:
    """One run. Scores go from 0 to 1, and are means of its finished episodes, by its suite's rule if any."""

    manifest: Manifest
    """The run's settings, and what it was asked to play."""
    folders: tuple[Path, ...]
    episodes: tuple[EpisodeResult, ...]
    """Every episode that has been started."""
    at_steps: int | None = None
    """The step after which its episodes were cut, if they were."""
    unreadable: tuple[str, ...] = ()
    """What is wrong with each episode file that could not be read."""
    completion: Completion = field(default_factory=lambda: Completion({}, [], []))
    """What became of each episode that the run was asked to play. Narrowing a result leaves it whole."""
    superseded: Superseded = field(default_factory=Superseded)
    """The episodes that were set aside to be played again. They count in no other figure."""
    attempts: int = 1
    """How many of each agent's attempts are scored: as many as all of them have finished."""

    def __repr__(self) -> str:
        label = self.settings.label + " (branch)" * self.manifest.is_branch
        return f"<RunResult {self.id} {label}: overall {self.overall}, {self.coverage} games>"

    @property
    def id(self) -> str:
        """The run's id, which follows from its settings."""
        return self.manifest.id

    @property
    def settings(self) -> RunSettings:
        """The agent and the settings that it played with."""
        return self.manifest.settings

    @property
    def nb_steps(self) -> int | None:
        """The limit on steps that the scores stand for. If a suite has several, it is the highest."""
        return self.step_limit()

    def step_limit(self, game: str | None = None) -> int | None:
        """Work out the limit on steps that a game's score stands for.

        Args:
            game: Its exact name. `None` asks for the highest of any game.

        Returns:
            The limit, or `None` if there is none.
        """
        return min(filter(None, [self.settings.step_limit(game), self.at_steps]), default=None)

    @property
    def suite(self) -> Suite | None:
        """The suite that it played, if any."""
        return self.settings.suite

    @property
    def narrowed(self) -> int:
        """How many of its suite's episodes it was not asked to play."""
        games, asked = self.suite.games if self.suite else {}, self.manifest.repeats_of
        return sum(len(set(own.instances).difference(asked(game))) for game, own in games.items())

    @property
    def altered(self) -> list[str]:
        """What is not as its suite has it: its `step limit`, `attempts`, `engine options` or `game files`."""
        if self.suite is None:
            return []
        found = {
            "step limit": any(own.steps != self.step_limit(game) for game, own in self.suite.games.items()),
            "attempts": self.attempts != (self.suite.attempts or 1),
            "engine options": self.settings.options != self.suite.options,
            "game files": (self.generated and self.suite.split == "test")
            or self.partial,  # no other is published
        }
        return [name for name, differs in found.items() if differs]

    @property
    def predicted(self) -> float | None:
        """The score on all the benchmark's games, if its suite predicts it and was played whole, as it is."""
        line = self.suite.prediction if self.suite else None
        if (
            line is None
            or self.overall is None
            or self.narrowed
            or self.altered
            or self.completion.gaps
            or self.unfair
        ):
            return None
        return min(max(line.slope * self.overall + line.intercept, 0.0), 1.0)

    @cached_property
    def finished(self) -> tuple[EpisodeResult, ...]:
        """The episodes that count toward the scores."""
        return tuple(counted(self.episodes, self.attempts, self.settings.until_won))

    @property
    def failed(self) -> tuple[EpisodeResult, ...]:
        """The episodes that ended in an error."""
        return tuple(episode for episode in self.episodes if episode.status == "failed")

    @property
    def unfinished(self) -> tuple[EpisodeResult, ...]:
        """The episodes that were started and have not ended."""
        return tuple(episode for episode in self.episodes if episode.status == "unfinished")

    @cached_property
    def games(self) -> dict[str, float]:
        """The mean score of each game that has a finished episode."""
        return self._average.games

    @cached_property
    def raw_points(self) -> dict[str, float]:
        """The mean points of each game that has no known maximum, and so is in no other score."""
        unscored = (e for e in self.finished if e.max_score <= 0 and not self._average.counts_wins)
        return scoring.by_game((episode.env, episode.highscore) for episode in unscored)

    @cached_property
    def frameworks(self) -> dict[str, float]:
        """For each framework that has a score, that score."""
        scores = {name: part.overall for name, part in self.by_framework.items()}
        return {name: score for name, score in scores.items() if score is not None}

    @cached_property
    def groups(self) -> dict[str, float]:
        """For each column of the suite's table that has a score, that score."""
        games = self.suite.games if self.suite else {}
        parts = self._split(lambda episode: (episode.env in games and games[episode.env].group) or "")
        return {name: part.overall for name, part in parts.items() if name and part.overall is not None}

    @cached_property
    def overall(self) -> float | None:
        """The mean of the games' scores, or the suite's own average. `None` until an episode has finished.

        With attempts it is the mean over them, which is the area under the learning curve.
        """
        return self._average.overall

    @cached_property
    def ci95(self) -> Interval | None:
        """How far `overall` might move if the same games were played again. `None` with too few repeats."""
        return self._average.ci95

    @cached_property
    def learning(self) -> Learning | None:
        """The scores by attempt. `None` in a run without attempts, and until there is a score."""
        return Learning.of(self.finished, self.suite, self.attempts) if self.settings.learning else None

    @cached_property
    def usage(self) -> Usage:
        """All that was spent, on failed and unfinished episodes too."""
        return Usage.sum(episode.usage for episode in self.episodes)

    @property
    def replies(self) -> dict[str, int]:
        """How many model replies there are in all (`total`), and how many were `refused` or `cut_off`."""
        return {
            "total": sum(episode.replies for episode in self.episodes),
            "refused": sum(episode.refused for episode in self.episodes),
            "cut_off": sum(episode.cut_off for episode in self.episodes),
        }

    @cached_property
    def special_commands(self) -> dict[SpecialCommand, int]:
        """How many steps of the episodes that count played a chain, a debugging verb, a save and so on."""
        counts = [episode.special_commands for episode in self.finished if episode.special_commands]
        return {kind: sum(own[kind] for own in counts) for kind in KINDS}

    @property
    def unfair(self) -> bool:
        """Whether chains or debugging verbs were played, so that it can't be compared with other runs."""
        return any(self.special_commands[kind] for kind in UNFAIR)

    @cached_property
    def coverage_by_framework(self) -> dict[str, Coverage]:
        """How many of each framework's games have a score."""
        least = {} if self.suite else {name: framework.games for name, framework in SUITE.items()}
        games: dict[str, set[str]] = {name: set() for name in least}
        known = {game: env2task.get(game, "") for game in (self.suite.games if self.suite else ())}
        for game, framework in (
            known | self.manifest.games | {e.env: e.framework for e in self.episodes}
        ).items():
            games.setdefault(framework, set()).add(game)
            if framework in least and own_folder(game):  # a file is none of the benchmark's games
                least[framework] += 1
        return {
            name: Coverage(len(asked & self.games.keys()), max(len(asked), least.get(name, 0)))
            for name, asked in games.items()
        }

    @property
    def coverage(self) -> Coverage:
        """How many games have a score, out of how many."""
        return Coverage(len(self.games), sum(part.total for part in self.coverage_by_framework.values()))

    @property
    def unavailable(self) -> dict[str, str]:
        """The games that could not be played on this machine, each with the reason and what to do."""
        return {game: why for game, why in self.manifest.unavailable.items() if game not in self.by_game}

    @property
    def not_started(self) -> list[str]:
        """The games that were asked for and have no episode yet."""
        damaged = filter(None, map(parse_episode_key, self.completion.episodes.get("unreadable", ())))
        known = {*self.by_game, *self.manifest.unavailable, *(game for game, *_ in damaged)}
        return [game for game in self.manifest.games if game not in known]

    @property
    def generated(self) -> list[str]:
        """The games that were generated here, and so are not the published ones."""
        return list(dict.fromkeys(episode.env for episode in self.episodes if episode.source == "generated"))

    @property
    def partial(self) -> list[str]:
        """The games that were played from a folder with only part of the published split."""
        return list(dict.fromkeys(e.env for e in self.episodes if (e.source or "").startswith("partial:")))

    @property
    def old_scores(self) -> list[str]:
        """The episodes whose score was read in a way that has since been corrected."""
        known = (
            e for e in self.episodes if e.steps and e.env in env2task and self.settings.protocol != "paper"
        )
        return [e.key for e in known if e.score_revision < spec(e.env).misread_before]

    @cached_property
    def by_game(self) -> dict[str, Self]:
        """This result, narrowed to each game in turn."""
        return self._split(lambda episode: episode.env)

    @cached_property
    def by_framework(self) -> dict[str, Self]:
        """This result, narrowed to each framework in turn."""
        return self._split(lambda episode: episode.framework)

    @cached_property
    def _average(self) -> Average:
        return Average(self.finished, self.suite, self.attempts)

    def _split(self, name_of: Callable[[EpisodeResult], str]) -> dict[str, Self]:
        parts: dict[str, list[EpisodeResult]] = defaultdict(list)
        for episode in self.episodes:
            parts[name_of(episode)].append(episode)
        return {name: replace(self, episodes=tuple(part)) for name, part in parts.items()}
