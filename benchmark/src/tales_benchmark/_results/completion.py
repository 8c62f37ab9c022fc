"""Which episodes a run was asked to play, and what has become of each."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Self, get_args

from tales.limits import COUNTS
from tales.store import Manifest, Run, episode_key, parse_episode_key
from tales_hosting import infer_planned

State = Literal["finished", "failed", "unfinished", "unreadable", "not_started", "unavailable", "other_shard"]

INTERACTIVE_AGENTS = ("mcp", "human")
"""A person or an MCP client, who chooses which episodes to play."""
OUTSIDE_AGENTS = ("harness", "inspect", "verifiers")
"""Other programs, of which TALES sees only the commands."""


@dataclass(frozen=True)
class Completion:
    """A run's episodes, against those that it was asked to play."""

    episodes: dict[State, list[str]]
    """The keys of those in each state."""
    unasked: list[str]
    """Those that are stored, though the manifest does not ask for them."""
    uncertain: list[str]
    """The games that have fewer episodes than others, where the manifest can't say if that was meant."""

    @property
    def total(self) -> int:
        return sum(map(len, self.episodes.values()))

    @property
    def gaps(self) -> dict[State, list[str]]:
        """The episodes that have no score, by their state."""
        return {state: keys for state, keys in self.episodes.items() if keys and state != "finished"}

    @classmethod
    def of(cls, run: Run, states: Mapping[str, State], wins: Mapping[str, int]) -> Self:
        """`states` has that of each episode that was read, and `wins` the attempt that ended a series."""
        manifest, stored = run.manifest, set(Run(run.manifest, run.folders).keys())
        places: dict[str, set[tuple[int, int]]] = defaultdict(set)
        for game, variant, repeat, _ in filter(None, map(parse_episode_key, stored)):
            possible = (variant + 1) * (repeat + 1) <= COUNTS["episodes"]
            if possible and variant < manifest.instances and repeat < manifest.repeats:
                places[game].add((variant, repeat))
        asked = _asked(manifest, places)
        games = {
            episode_key(game, *place, attempt): game
            for game in asked
            for place in sorted(asked[game])
            for attempt in range(manifest.attempts)
            if attempt <= wins.get(episode_key(game, *place), attempt)
        }

        episodes: dict[State, list[str]] = {state: [] for state in get_args(State)}
        for key in {**games, **states}:
            if key in states:
                episodes[states[key]].append(key)
            elif key in stored and run.only is not None:
                episodes["other_shard"].append(key)
            else:
                episodes["unavailable" if games[key] in manifest.unavailable else "not_started"].append(key)
        uncertain = [
            game
            for game in asked
            if game not in manifest.planned
            and game not in manifest.unavailable
            and len(asked[game]) < manifest.instances * manifest.repeats
            and manifest.settings.agent not in INTERACTIVE_AGENTS
        ]
        return cls(episodes, [key for key in states if key not in games], uncertain)


def _asked(manifest: Manifest, stored: Mapping[str, set[tuple[int, int]]]) -> dict[str, set[tuple[int, int]]]:
    """Each game's (instance, repeat) pairs."""
    planned = {game: manifest.repeats_of(game) for game in {**manifest.games, **manifest.planned}}
    asked = infer_planned(manifest.repeats, planned, stored)
    if manifest.settings.imported:  # one episode at a time, in any order
        asked = {game: stored.get(game) or {(0, 0)} for game in asked}
    return {
        game: asked.get(game) or {(variant, r) for variant, repeats in own.items() for r in range(repeats)}
        for game, own in planned.items()
    }
