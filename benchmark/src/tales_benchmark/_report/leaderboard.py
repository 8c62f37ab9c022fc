"""Several runs side by side: their order, their names, and the games that they cover."""

from collections.abc import Sequence

from tales.registry import SUITE
from tales_benchmark._report.labels import labelled
from tales_benchmark._report.table import Cells
from tales_benchmark._report.wording import NONE, dollars, estimated
from tales_benchmark.results import RunResult

OTHER_GAMES = "These runs cover different games. To compare two on the same games, use `tales compare A B`."


def ranked(results: Sequence[RunResult]) -> list[tuple[str, RunResult]]:
    """The runs with their labels, best first. Branches follow the others, as they were given points."""

    def place(run: RunResult) -> tuple[bool, bool, float]:
        return run.overall is None, bool(run.settings.at_step), -(run.overall or 0)

    return sorted(labelled(results), key=lambda pair: place(pair[1]))


def games_by_framework(results: Sequence[RunResult]) -> dict[str, list[str]]:
    """Every game that any of the runs has an episode of."""
    games: dict[str, dict[str, None]] = {name: {} for name in SUITE}
    for result in sorted(results, key=lambda result: -len(result.by_game)):
        for episode in result.episodes:
            games.setdefault(episode.framework, {})[episode.env] = None
    return {name: list(names) for name, names in games.items() if names}


def cost_cells(result: RunResult, among: Sequence[RunResult]) -> Cells:
    """What the whole run cost. A table has no such column if none of its runs spent anything."""
    cell = dollars(result.usage.cost) + estimated(result.usage) if _spent(result) else NONE
    return {"Cost": cell} if any(map(_spent, among)) else {}


def _spent(result: RunResult) -> bool:
    return bool(result.replies["total"] or result.usage.total or result.usage.cost)


def differ_in_games(results: Sequence[RunResult]) -> bool:
    """A game in one suite is not the same game as in another, or in none."""
    return len({(frozenset(r.games), r.suite and r.suite.id) for r in results if r.games}) > 1
