"""Runs that another tool's loop plays, such as Inspect's. The tool calls the model, and we keep the score."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count, zip_longest
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from tales import registry
from tales._batch.asynchronous import AsyncEpisode
from tales._game.hosts import EnginePool
from tales._game.session import whole_number
from tales._game.steps import RESTARTING, End, Step
from tales._run.episodes import EpisodeFile
from tales._run.identity import RunSettings, new_origin
from tales._run.manifest import Manifest
from tales._run.records import Header, episode_key
from tales._run.runs import RunWriter
from tales.adapter import Split
from tales.episode import Episode
from tales.errors import GameOver, RunStopped, UsageError
from tales.limits import COUNTS, require_within
from tales.scoring import worth
from tales.suites import load_suite
from tales_hosting._agent.play import play_step
from tales_hosting._choosing import games_in, instances_of
from tales_hosting._recorder import Recorder
from tales_hosting._replay import open_episode

__all__ = ["OutsideGame", "OutsideRun"]


class OutsideRun:
    """The episodes that a tool is to play, and the runs in which they are stored: one for each player.

    Args:
        tool: Its name, which reports show as the agent's.
        suite: A suite's name or file. It decides the games, the split, the steps and the score.
        games: Names, frameworks, globs or files, as `--envs` takes them. With a suite, the part to play.
        split: By default `test`.
        instances: How many of each game to play, or `all`. By default 1, or all in the train split.
        nb_steps: An episode's limit on steps. By default 100.
        admissible_commands: Show the player the commands that do something now.
        options: Engine options, such as `{"simplifications": "easy"}`.
        log_dir: Where to store the runs. By default `logs`.

    Raises:
        UsageError: A setting is wrong, or is one that the suite decides.
        Unavailable: A game's package, its files or Java is missing.
    """

    def __init__(
        self,
        tool: str,
        suite: str | PathLike[str] | None = None,
        games: str | Sequence[str] | None = None,
        *,
        split: Split | None = None,
        instances: int | Literal["all"] | None = None,
        nb_steps: int | None = None,
        admissible_commands: bool = False,
        options: Mapping[str, object] | None = None,
        log_dir: str | PathLike[str] | None = None,
    ) -> None:
        envs = [games] if isinstance(games, str) else games or ()
        rules: dict[str, Any]
        if suite is not None:
            if options or (split, instances, nb_steps) != (None, None, None):
                raise UsageError("A suite has its own split, instances, steps and options. Leave those out.")
            loaded = load_suite(suite)
            names = games_in(loaded, envs)
            rules = {"suite": loaded, "split": loaded.split, "nb_steps": None, "options": loaded.options}
            rules["learning"] = bool(loaded.attempts)
        elif names := registry.select(envs, split=split or "test"):
            steps = whole_number("nb_steps", 100 if nb_steps is None else nb_steps, 1)
            require_within("steps", steps, "nb_steps")
            rules = {"nb_steps": steps, "options": registry.options_by_framework(options or {}, names)}
            rules["split"] = split or "test"
            if instances == "all" or (instances is None and split == "train"):
                instances = COUNTS["instances"]
        else:
            raise UsageError("Give a suite, such as tales-mini, or games, such as zork1 or alfworld.")
        most = None if instances is None else whole_number("instances", instances, 1)
        self._instances: dict[str, Sequence[int]] = {}
        for game in names:
            registry.options_of(game, rules["options"])
            there = registry.locate(game, rules["split"]).count
            self._instances[game] = instances_of(game, rules.get("suite"), most, there, suite)
        assists = ("admissible-commands",) if admissible_commands else ()
        self.settings = RunSettings(agent=tool, assists=assists, origin=new_origin(), **rules)
        """What all its runs have in common."""
        self.log_dir = Recorder(None if log_dir is None else Path(log_dir)).log_dir
        """The folder that holds the runs."""
        self._attempts = (self.settings.suite and self.settings.suite.attempts) or 1
        self._taken: defaultdict[str, set[str]] = defaultdict(set)
        self._lock = threading.Lock()

    def instances(self) -> Iterator[tuple[str, int]]:
        """Each game and instance to play. Every game comes once before any comes again."""
        for row in zip_longest(*self._instances.values()):
            yield from ((game, n) for game, n in zip(self._instances, row, strict=True) if n is not None)

    def game(
        self, game: str, instance: int, *, repeat: int | None = None, origin: str | None = None, **params: str
    ) -> "OutsideGame":
        """Make an episode, to play in an `async with` block.

        Args:
            game: From `instances`.
            instance: From `instances`.
            repeat: What is stored under this number is set aside. By default it is the first that is free,
                or that failed.
            origin: The tool's own id for the evaluation. A later process that gives it adds to the same run.
            **params: Who plays. `llm` names the model.

        Raises:
            UsageError: The run has no such game and instance.
        """
        if instance not in self._instances.get(game, ()):
            raise UsageError(f"Instance {instance} of {game} is not among those to play.")
        if sum(map(len, self._taken.values())) * self._attempts >= COUNTS["repeats"]:
            self.settings = self.settings.model_copy(update={"origin": new_origin()})  # training goes on
            self._taken.clear()
        settings = self.settings.model_copy(
            update={"params": params, "origin": origin or self.settings.origin}
        )
        taken = self._taken[settings.id]
        if repeat is None:
            repeat = next(n for n in count() if episode_key(game, instance, n) not in taken)
        header = Header(
            run=settings.id,
            game=game,
            framework=registry.env2task[game],
            variant=instance,
            repeat=repeat,
            game_seed=settings.seed_of(repeat, instance),
        )
        taken.add(header.series)
        return OutsideGame(self, settings, header)

    def _begin(self, settings: RunSettings, header: Header, episode: Episode) -> EpisodeFile:
        game, variant, repeat = header.game, header.variant, header.repeat
        manifest = Manifest(
            id=settings.id,
            settings=settings,
            games={game: header.framework},
            sources={game: episode.session.instance.source},
            repeats=repeat + 1,
            instances=variant + 1,
            attempts=self._attempts,
            planned={game: {variant: repeat + 1}},
            warnings=(
                f"The player ran in {settings.agent}, whose own log has its model calls and their cost. "
                "TALES checks its steps, but can't see what else it used.",
            ),
        )
        with self._lock, RunWriter(self.log_dir, manifest) as writer:
            writer.supersede(
                episode_key(game, variant, repeat, n) for n in range(header.attempt, self._attempts)
            )
            return writer.episode(header, [episode.opening])


class OutsideGame(AsyncEpisode):
    """An episode that is stored as it goes. Where a suite has attempts, they follow each other in it.

    Get one from `OutsideRun.game`. Left before it is over and without `finish`, it is stored as failed.
    """

    def __init__(self, run: OutsideRun, settings: RunSettings, header: Header) -> None:
        super().__init__(header.game)
        self._owner, self._rules, self._header = run, settings, header
        self._file: EpisodeFile | None = None
        self._ending = ""
        self._scores: list[float] = []

    @property
    def observation(self) -> str:
        """What the player sees now. A new attempt begins with the last one's ending."""
        return ("" if self._episode.steps else self._ending) + self._episode.observation

    @property
    def over(self) -> bool:
        """Whether it has been stored to its end."""
        return len(self._scores) == self._owner._attempts

    async def step(self, command: str) -> Step:
        """Play and store one command, as `Episode.step` does. Raises `RunStopped` if it can't be stored."""
        return await self._run(lambda: self._step(command))

    async def finish(self) -> float | None:
        """End the episode. With steps left, the player counts as resigned.

        Returns:
            Its score from 0 to 1, by the suite's measure and averaged over the attempts. `None` if the game
            has no known maximum.

        Raises:
            RunStopped: It can't be stored.
        """
        while not self.over:
            await self._run(self._end_attempt)
        scored = self.summary.max_score > 0 or self._measure == "won"
        return sum(self._scores) / len(self._scores) if scored else None

    @property
    def _measure(self) -> str:
        return self._rules.suite.measure if self._rules.suite else "score"

    def _open(self, engines: EnginePool) -> None:
        self._engines, self._began = engines, time.monotonic()
        header = self._header.model_copy(update={"attempt": len(self._scores)})
        seeded = self._rules.model_copy(update={"game_seed": header.game_seed})
        self._opened = episode = open_episode(header.game, seeded, engines)
        episode._play.recorded = True
        self._file = self._owner._begin(self._rules, header, episode)

    def _step(self, command: str) -> Step:
        if self._file is None:
            raise GameOver("GAME OVER: this game has ended.")
        step = play_step(self._episode, command, self._file)
        if self._episode.over:
            self._end_attempt()
        return step

    def _end_attempt(self) -> None:
        if self._file is None:
            raise GameOver("The episode has failed, so it has no score.")
        episode, steps = self._episode, self._episode.steps
        self._file.append(episode.finish(time.monotonic() - self._began))
        self._file, won = None, any(step.won for step in steps)
        final, most = steps[-1].score if steps else 0, episode.opening.max_score
        score = worth(self._measure, highscore=episode.highscore, final=final, max_score=most, won=won)
        left = self._owner._attempts - len(self._scores)
        self._scores += [score] * (left if won and self._rules.until_won else 1)
        if not self.over:
            self._ending = episode.observation + RESTARTING
            episode.close()
            self._open(self._engines)

    def _close(self) -> None:
        super()._close()
        if not self.over:
            self._owner._taken[self._header.run].discard(self._header.series)
        if self._file:
            error = f"{self._rules.agent} stopped the episode before its end. Its own log says why."
            with suppress(RunStopped):
                self._file.append(End(status="failed", error=error))
