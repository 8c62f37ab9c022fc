"""Which games and instances a run plays, whoever runs it."""

from collections.abc import Sequence

from tales import registry
from tales.errors import UsageError
from tales.suites import Suite


def games_in(suite: Suite, envs: Sequence[str]) -> list[str]:
    """Choose among a suite's games.

    Args:
        suite: The suite.
        envs: Names, frameworks or globs, as `--envs` takes them. With none, all its games are chosen.

    Returns:
        Their exact names, in the suite's order.

    Raises:
        UsageError: One of `envs` matches none of its games.
    """
    for pattern in envs:
        if not suite.games.keys() & registry.select([pattern]):
            raise UsageError(
                f"{pattern} is not in the suite {suite.name}, which has: {', '.join(suite.games)}."
            )
    chosen = set(registry.select(envs) if envs else map(registry.resolve, suite.games))
    return [game for game in suite.games if game in chosen]


def instances_of(
    game: str, suite: Suite | None, most: int | None, count: int | None, source: object
) -> Sequence[int]:
    """Choose among a game's instances.

    Args:
        game: Its exact name.
        suite: The run's suite, if it has one.
        most: How many to play. By default all of the suite's, or else one.
        count: How many the game has here, if that is known.
        source: The suite's name or file, as the user gave it.

    Returns:
        Their places in the split.

    Raises:
        UsageError: The suite asks for one that is not here.
    """
    if suite is None:
        return range(min(most or 1, count or most or 1))
    chosen = suite.games[game].instances[:most]
    if count is not None and chosen[-1] >= count:
        raise UsageError(
            f"The suite {source} asks for instance {chosen[-1]} of {game}, whose {suite.split} split "
            f"here has the instances 0 to {count - 1}. Correct the suite's `instances`, or see `tales data` "
            "if games are missing."
        )
    return chosen
