"""Play a log's commands again, and say where the game answers differently."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import get_args

from tales import registry
from tales._game.hosts import EnginePool
from tales._game.steps import Opening, Step
from tales._run.episodes import EpisodeLog
from tales._run.identity import RunSettings
from tales.agent import Assist
from tales.episode import Episode
from tales_hosting.text import shared_prefix

_SHOWN = 60
_COMPARED = (
    "skipped",
    "text",
    "score",
    "max_score",
    "moves",
    "won",
    "lost",
    "ended",
    "restart",
    "score_revision",
)

Tolerance = Callable[[Opening | Step, Opening | Step], Collection[str]]


@dataclass(frozen=True)
class Difference:
    """Where a log and its replay part. `str()` says it in words."""

    step: int
    """0 is the opening."""
    field: str
    stored: object
    replayed: object
    source: str = "the game"
    """What gave `replayed`."""

    def __str__(self) -> str:
        stored, replayed = self.stored, self.replayed
        if isinstance(stored, str) and isinstance(replayed, str):
            start = max(shared_prefix(stored, replayed) - _SHOWN // 3, 0)
            stored, replayed = stored[start : start + _SHOWN], replayed[start : start + _SHOWN]
        place = f"step {self.step}" if self.step else "the opening"
        return f"at {place}, the log has the {self.field} {stored!r}, and {self.source} gives {replayed!r}"


def open_episode(
    game: str | EpisodeLog, settings: RunSettings, engines: EnginePool | None, source: str | None = None
) -> Episode:
    """Start an episode under a run's settings.

    Args:
        game: A game's name, which is never taken for a path, or a log, to open its very instance.
        settings: The run's.
        engines: Where the game runs. `None` is this process.
        source: Where the game's data comes from, if the log does not say.

    Returns:
        The episode, at its opening. Close it when done.

    Raises:
        UsageError: There is no such game or split.
        Unavailable: The game's data or engine can't be had.
    """
    opening = None if isinstance(game, str) else game.opening
    name = registry.resolve(game, files=False) if isinstance(game, str) else registry.recall(game.header.game)
    return Episode(
        name,
        seed=settings.game_seed if isinstance(game, str) else game.header.game_seed,
        nb_steps=settings.step_limit(name),
        protocol=settings.protocol,
        assists=[assist for assist in get_args(Assist) if assist in settings.assists],
        split=settings.split,
        source=(opening and opening.source) or source,
        engines=engines,
        score_revision=opening.score_revision if opening else None,
        options=registry.options_of(name, settings.options),
        restart=settings.suite is None or settings.suite.restart,
    )


def replay(
    log: EpisodeLog,
    episode: Episode,
    before: Callable[[Step], object] = id,
    tolerate: Tolerance | None = None,
) -> Iterator[Difference]:
    """Take a log's steps again, and compare the game's answers with the stored ones.

    Args:
        log: The stored episode.
        episode: A new one, from `open_episode`.
        before: Is called with each stored step before it is taken.
        tolerate: Given a stored record and the replayed one, names the fields that may differ.

    Yields:
        Each difference, as it is met.

    Raises:
        EngineError: The engine failed.
    """

    def compare(stored: Opening | Step, replayed: Opening | Step) -> list[Difference]:
        tolerated = tolerate(stored, replayed) if tolerate else ()
        pairs = ((name, getattr(stored, name, None), getattr(replayed, name, None)) for name in _COMPARED)
        differing = (pair for pair in pairs if pair[1] != pair[2] and pair[0] not in tolerated)
        return [Difference(getattr(stored, "step", 0), *pair) for pair in differing][:1]

    if log.opening:
        yield from compare(log.opening, episode.opening)
    for stored in log.steps:
        if episode.over:
            yield Difference(stored.step, "command", stored.command, "no more steps")
            return
        before(stored)
        yield from compare(stored, episode.replay(stored))


def other_setup(log: EpisodeLog, episode: Episode) -> str | None:
    """Explain why a replay may differ.

    Args:
        log: The stored episode.
        episode: The same game, opened here.

    Returns:
        In words, how their data or engines differ. `None` if they are not known to.
    """
    for field, name in (("data_sha256", "other game data"), ("engine", "another engine version")):
        then, now = getattr(log.opening, field, None), getattr(episode.opening, field)
        if then and then != now:
            return f"it was played with {name} ({then:.24}; here {now or 'none':.24})"
    return None
