"""The cells of the heat map, which has a row for each game and a column for each run."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from tales.registry import SUITE
from tales.store import parse_episode_key
from tales_benchmark._report.caveats import GAPS
from tales_benchmark._report.leaderboard import games_by_framework
from tales_benchmark._report.wording import count, percent
from tales_benchmark._results.completion import State
from tales_benchmark.results import RunResult

MARKS = {
    "failed": ("!", "An episode failed, and the cell opens it."),
    "unreadable": ("?", "An episode's file is damaged."),
    "unfinished": ("…", "An episode is unfinished, and the cell opens it."),
    "missing": ("-", "An episode is missing."),
}
"""Each one's sign and meaning. A cell has the first that applies."""


class Cell(NamedTuple):
    figure: str
    score: float
    """Its shade, from 0 to 1."""
    mark: str
    """One of `MARKS`, or nothing."""
    words: str
    link: dict[str, str | int]
    """The fields of the address that it opens, if it has an episode to read."""


def rows(runs: Sequence[RunResult]) -> dict[str, list[str]]:
    """By framework, every game that any of the runs played or was asked to play."""
    games = {name: dict.fromkeys(own) for name, own in games_by_framework(runs).items()}
    for run in runs:
        for game, framework in run.manifest.games.items():
            games.setdefault(framework, {})[game] = None
    return {name: list(own) for name, own in games.items()}


def cells(run: RunResult, key: str) -> dict[str, Cell]:
    states: dict[str, Counter[State]] = defaultdict(Counter)
    for state, keys in run.completion.episodes.items():
        for game, *_ in filter(None, map(parse_episode_key, keys)):
            states[game][state] += 1
    return {game: _cell(run, key, game, states[game]) for game in {*states, *run.by_game}}


def _cell(run: RunResult, key: str, game: str, states: Counter[State]) -> Cell:
    """A marked cell opens an episode that earned the mark, and a failed one opens at its error."""
    gaps = [state for state in GAPS if states[state]]
    uneven = game in run.completion.uncertain
    mark = next((state for state in MARKS if state in gaps), "missing" if gaps or uneven else "")
    link: dict[str, str | int] = {}
    if part := run.by_game.get(game):
        first = (part.failed or part.unfinished or part.episodes)[0]
        link = {"run": key, "episode": first.key}
        if part.failed:
            link["step"] = first.steps + 1
    if (score := run.games.get(game)) is not None:
        figure, words = _whole(100 * score, 100), [f"{percent(score)}%", *_mean_of(run, game)]
    elif (points := run.raw_points.get(game)) is not None:
        figure, words = f"{_whole(points)}p", [f"{round(points, 1):g} points with no known maximum"]
    else:
        figure, words = MARKS[mark or "unfinished"][0], ["no score"]
    words += [f"{states[state]:,} of {count(states.total(), 'episode')} {GAPS[state]}" for state in gaps]
    words += ["fewer episodes than other games"] * uneven
    return Cell(figure, score or 0, mark, ", ".join(words), link)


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
