"""A series is the attempts of one agent at one instance. This says which of them are in a run's score."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from tales.store import episode_key, parse_episode_key
from tales_benchmark._results.episode import EpisodeResult

Series = list[EpisodeResult]


def grouped_keys(keys: Iterable[str]) -> list[list[str]]:
    """A run's keys, with a list for each series."""
    found: dict[object, list[str]] = defaultdict(list)
    for key in keys:
        found[parts[:3] if (parts := parse_episode_key(key)) else key].append(key)
    return list(found.values())


def finished_series(episodes: Iterable[EpisodeResult], until_won: bool) -> list[Series]:
    """Each agent's finished attempts, up to the first that is not finished. `episodes` are in order."""
    found: dict[str, Series] = defaultdict(list)
    for episode in episodes:
        own = found[episode.series]
        ended = until_won and own and own[-1].won
        if episode.status == "finished" and episode.attempt == len(own) and not ended:
            own.append(episode)
    return [own for own in found.values() if own]


def scored_attempts(
    episodes: Iterable[EpisodeResult], asked: int, until_won: bool, broken: Collection[str]
) -> int:
    """How many attempts all the agents have finished. Every point of a curve must be of the same agents.

    An agent whose next attempt is among the `broken` keys, as it failed or can't be read, holds up no other.
    """
    going, stuck = [], []
    for own in finished_series(episodes, until_won):
        last = own[-1]
        if until_won and last.won:
            going.append(asked)
        elif episode_key(last.env, last.variant, last.repeat, len(own)) in broken:
            stuck.append(len(own))
        else:
            going.append(len(own))
    return min(asked, *(going or stuck or [asked]))


def counted(episodes: Iterable[EpisodeResult], attempts: int, until_won: bool) -> Series:
    """The first `attempts` of each agent that has finished as many, or whose win has ended them."""
    series = finished_series(episodes, until_won)
    whole = (own for own in series if len(own) >= attempts or (until_won and own[-1].won))
    return [episode for own in whole for episode in own[:attempts]]


def whole_series(finished: Iterable[EpisodeResult], attempts: int) -> list[Series]:
    """Group the counted episodes. A win that ended an agent's attempts stands for all the later ones."""
    if attempts == 1:
        return [[episode] for episode in finished]
    return [own + own[-1:] * (attempts - len(own)) for own in finished_series(finished, until_won=False)]
