"""The cells of the heat map, which has a row for each game and a column for each run."""

import re
from typing import NamedTuple

from tales.registry import SUITE
from tales_benchmark._report.wording import count, percent
from tales_benchmark.results import RunResult


class Cell(NamedTuple):
    figure: str
    score: float
    """Its shade, from 0 to 1."""
    mark: str
    """`failed`, `unfinished` or nothing."""
    words: str
    link: dict[str, str | int]
    """The fields of the address that it opens."""


def cell(run: RunResult, key: str, game: str) -> Cell | None:
    """A marked cell opens an episode that earned the mark, and a failed one opens at its error."""
    if not (part := run.by_game.get(game)):
        return None
    marked = part.failed or part.unfinished
    first = (marked or part.episodes)[0]
    link: dict[str, str | int] = {"run": key, "episode": first.key}
    if part.failed:
        link["step"] = first.steps + 1
    if part.overall is not None:
        figure, words = _whole(100 * part.overall, 100), [f"{percent(part.overall)}%", *_mean_of(run, game)]
    elif (points := part.raw_points.get(game)) is not None:
        figure, words = f"{_whole(points)}p", [f"{round(points, 1):g} points with no known maximum"]
    else:
        figure, words = "!" if part.failed else "…", ["no score"]
    for state, episodes in (("failed", part.failed), ("unfinished", part.unfinished)):
        if episodes:
            words.append(f"{len(episodes):,} of {count(len(part.episodes), 'episode')} {state}")
    return Cell(figure, part.overall or 0, first.status if marked else "", ", ".join(words), link)


def name_parts(game: str, framework: str) -> list[str]:
    """A game's name without its framework's prefix, split where a line may break."""
    name = game.removeprefix(SUITE[framework].prefix) if framework in SUITE else game
    return re.split(r"(?<=[a-z0-9])(?=[A-Z])", name or game)


def _whole(value: float, most: int | None = None) -> str:
    """Rounded, but never up to the most or down to nothing."""
    if 0 < value < 1:
        return "<1"
    return f">{most - 1}" if most and most - 1 < value < most else f"{value:z.0f}"


def _mean_of(run: RunResult, game: str) -> list[str]:
    finished = run.by_game[game].finished
    sizes = {
        "instance": len({episode.variant for episode in finished}),
        "repeat": len({episode.repeat for episode in finished}),
        "attempt": run.attempts,
    }
    several = " and ".join(count(size, noun) for noun, size in sizes.items() if size > 1)
    words = [f"the mean over {several}"] if several else []
    if run.learning and run.attempts > 1:
        curve = run.learning.games[game]
        words.append(f"from {percent(curve[0])}% at the first attempt to {percent(curve[-1])}% at the last")
    return words
