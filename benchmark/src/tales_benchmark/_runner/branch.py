"""`--at-step`: the games that a branch plays, and the steps that each of its episodes starts with."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from tales import registry
from tales.errors import UsageError
from tales.store import EpisodeLog, Header, Run, episode_key, parse_episode_key
from tales_benchmark._results.finding import find_readable_runs
from tales_benchmark._runner.options import RunOptions

MORE_STEPS = 100
"""What a branch gets by default if its parent had no limit."""


def handed_over(past: EpisodeLog, step: int) -> EpisodeLog:
    """The game up to that step, with nothing of the agent that played it."""
    steps = past.steps[:step]
    header = past.header.model_copy(update={"inherited": len(steps)})
    return EpisodeLog(header, [*filter(None, [past.opening]), *steps])


@dataclass(frozen=True)
class Branch:
    parent: Run
    step: int
    episode: EpisodeLog | None = None
    """The one that was named, if it was not the whole run."""

    @classmethod
    def of_file(cls, path: Path, step: int) -> Self:
        runs = find_readable_runs([path.absolute().parent.parent])[0]
        if len(runs) != 1 or (episode := runs[0].episode(path.stem)) is None:
            raise UsageError(f"{path} is not an episode of a run. Give a file in a run's `episodes` folder.")
        return cls(runs[0], step, episode)

    @classmethod
    def of_run(cls, runs: Sequence[Run], name: str, step: int) -> Self:
        runs = [run for run in runs if not run.manifest.settings.at_step] or runs  # a log folder gains them
        if len(runs) > 1:
            raise UsageError(
                f"{name} names {len(runs)} runs. Give one's folder, such as {runs[0].folders[0]}."
            )
        return cls(runs[0], step)

    @cached_property
    def places(self) -> dict[str, dict[int, int]]:
        """For each game, the parent's repeats of each instance."""
        found: dict[str, dict[int, int]] = {}
        keys = [self.episode.header.key] if self.episode else self.parent.keys()
        for game, variant, repeat, _ in filter(None, map(parse_episode_key, keys)):
            found.setdefault(game, {})[variant] = repeat + 1
        return found

    def games(self, envs: Sequence[str]) -> list[str]:
        games = registry.select(envs) if envs else list(map(registry.recall, self.places))
        if not (played := [game for game in games if game in self.places]):
            raise UsageError(f"{self.parent.folders[0]} played none of these games. Leave --envs out.")
        return played

    def settings(self, options: RunOptions, given: dict[str, Any]) -> dict[str, Any]:
        """Those that the parent decides. `given` is what the flags would make of them."""
        theirs, name = self.parent.manifest.settings, self.parent.manifest.id
        kept = {
            key: getattr(theirs, key) for key in ("game_seed", "vary_games", "split", "protocol", "suite")
        }
        kept["options"] = theirs.options
        for key, value in kept.items():
            flag = "engine_options" if key == "options" else key
            ours = given.get(key, getattr(options, flag))
            if getattr(options, flag) != getattr(RunOptions(), flag) and ours != value:
                flag = flag.replace("_", "-").removesuffix("s" * (key == "options"))
                raise UsageError(f"A branch plays the same game as its parent. Leave --{flag} out.")
        if self.episode:
            header = self.episode.header
            name += f"/{header.key}"
            if theirs.vary_games:  # every repeat of the branch plays this one's instance
                kept |= {"vary_games": False, "game_seed": header.game_seed}
        steps = options.nb_steps or theirs.nb_steps or (None if theirs.suite else self.step + MORE_STEPS)
        return kept | {"nb_steps": steps, "learning": False, "branch_of": name, "at_step": self.step}

    def start(self, header: Header) -> EpisodeLog | None:
        """More repeats than the parent has go round its own again."""
        past = self.episode
        if past is None:
            repeats = self.places[header.game].get(header.variant, 1)
            past = self.parent.episode(episode_key(header.game, header.variant, header.repeat % repeats))
        if not (past and past.steps and past.header.game_seed == header.game_seed):
            return None
        if len(past.steps) < self.step and past.status != "finished":
            raise UsageError(
                f"{past.path} stops after step {len(past.steps)}, and is not finished. Finish that run, "
                "give an earlier --at-step, or leave the game out of --envs."
            )
        return handed_over(past, self.step)
