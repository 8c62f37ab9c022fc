"""Two runs, paired on the games that both finished. Every difference is the second less the first."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean

from pydantic import JsonValue

from tales.errors import UsageError
from tales.suites import Suite
from tales_benchmark._report import wording
from tales_benchmark._report.caveats import shortfalls
from tales_benchmark._report.labels import labelled
from tales_benchmark._report.table import Cells, Table
from tales_benchmark._report.terminal import headline, print_caveats, print_line
from tales_benchmark._report.wording import percent, signed, signed_span
from tales_benchmark._results import intervals
from tales_benchmark._results.average import Average
from tales_benchmark._results.intervals import Estimate, Interval
from tales_benchmark.results import RunResult

_GAMES_SHOWN = 10


@dataclass(frozen=True)
class Difference:
    games: int
    a: float
    b: float
    difference: float
    ci95: Interval | None
    """Over games: were other games like these played."""
    ci95_repeats: Interval | None
    """Over repeats: were these games played again. Both runs need repeats."""


@dataclass(frozen=True)
class Comparison:
    overall: Difference
    frameworks: dict[str, Difference]
    games: dict[str, Difference]
    """Those that moved most come first."""
    only_a: list[str]
    only_b: list[str]
    settings: dict[str, tuple[JsonValue, JsonValue]]
    """Each one that differs, with its value in A and in B."""
    shortfalls: tuple[list[str], list[str]]
    """What the scores of A and of B lack or hide."""
    comparable: bool
    """See `comparable`."""
    suite: str | None
    """The suite by whose rule both runs are scored: A's, or else B's."""
    average: str
    """`games` or `episodes`. It is also what `ci95` is over."""
    attempts: tuple[int, int]
    """How many attempts the scores of A and of B are the mean of."""


def compare(first: RunResult, second: RunResult) -> Comparison:
    cut = _same_attempts(first, second)
    a, b = _shared(*cut), _shared(*cut[::-1])
    if not a.games:
        raise UsageError(
            f"The runs have no finished game in common: A has {wording.some(first.games) or 'none'}, "
            f"and B has {wording.some(second.games) or 'none'}. Run both with the same --envs."
        )
    suite = first.suite or second.suite
    games = {game: _difference(part, b, suite) for game, part in a.by_game.items()}
    return Comparison(
        overall=_difference(a, b, suite),
        frameworks={name: _difference(part, b, suite) for name, part in a.by_framework.items()},
        games=dict(sorted(games.items(), key=lambda pair: -abs(pair[1].difference))),
        only_a=[game for game in first.games if game not in games],
        only_b=[game for game in second.games if game not in games],
        settings=_settings(a, b),
        shortfalls=(shortfalls(first), shortfalls(second)),
        comparable=comparable(first, second),
        suite=suite.name if suite else None,
        average=suite.average if suite else "games",
        attempts=(a.attempts, b.attempts),
    )


def comparable(first: RunResult, second: RunResult) -> bool:
    """Whether a difference is the agents' own: no chain, no debugging verb, and no head start."""
    return not (first.unfair or second.unfair) and _same_start(first, second)


def _same_start(a: RunResult, b: RunResult) -> bool:
    def took_over(branch: RunResult, other: RunResult) -> bool:
        parent, episode = branch.settings.taken_over
        # One episode out of several may be the luckiest.
        return (
            parent == other.id
            and not other.settings.learning
            and not (episode and other.manifest.repeats > 1)
        )

    starts = {(run.settings.branch_of, run.settings.at_step) for run in (a, b)}
    return len(starts) == 1 or took_over(a, b) or took_over(b, a)


def overall(first: RunResult, second: RunResult) -> tuple[Difference, Estimate | None] | None:
    """The overall difference, if they share a game, and what to test: over repeats if both have them."""
    cut = _same_attempts(first, second)
    a, b = _shared(*cut), _shared(*cut[::-1])
    return _estimated(a, b, first.suite or second.suite) if a.games else None


def print_comparison(first: RunResult, second: RunResult) -> None:
    found = compare(first, second)
    print_runs("AB", (first, second))
    settings_table(found.settings, "A", "B").print(left=["A", "B"])
    moved = [(game, change) for game, change in found.games.items() if abs(change.difference) > 1e-9]
    Table(
        "Moved most", [(game, _cells(change, found.average)) for game, change in moved[:_GAMES_SHOWN]]
    ).print()
    totals = [*found.frameworks.items(), ("Overall", found.overall)]
    rows = [(name, {"Games": str(change.games), **_cells(change, found.average)}) for name, change in totals]
    Table("Framework", rows).print(bold=-1)

    better = sum(change.difference > 0 for _, change in moved)
    print_line(
        f"B - A = {signed(found.overall.difference)} points on the {wording.count(len(found.games), 'game')} "
        f"that both finished: {better} better, {len(moved) - better} worse, "
        f"{len(found.games) - len(moved)} the same.",
        "bold",
    )
    for line in on_intervals(found.average, found.overall.ci95, found.overall.ci95_repeats):
        print_line(line)
    if found.suite:
        print_line(
            f"Both are scored by the rule of the suite {found.suite}, on the instances that both finished."
        )
    if first.settings.learning or second.settings.learning:
        a, b = (wording.count(attempts, "attempt") for attempts in found.attempts)
        print_line(f"The scores are means over each agent's first {a} in A, and first {b} in B.")
    if not found.settings:
        print_line("No setting differs.")
    for letter, games in (("A", found.only_a), ("B", found.only_b)):
        if games:
            print_line(f"Left out, as only {letter} finished them: {wording.some(games)}.", "yellow")


def print_runs(names: Sequence[str], results: Sequence[RunResult]) -> None:
    for name, (label, result) in zip(names, labelled(results), strict=True):
        print_line(f"{name}: {label} (run {result.id})", "bold")
        print_line(headline(result))
        print_caveats(result)
        print_line()
    if any(result.unfair for result in results):
        print_line("The runs are not comparable, as chains or debugging verbs were played.", "yellow")
    if not all(_same_start(*pair) for pair in combinations(results, 2)):
        print_line(
            "A branch holds points that it inherited, so it is comparable only with the play that it took "
            "over, and with branches from the same step of that.",
            "yellow",
        )


def settings_table(settings: Mapping[str, tuple[JsonValue, JsonValue]], first: str, second: str) -> Table:
    rows = [(name, {first: _shown(a), second: _shown(b)}) for name, (a, b) in settings.items()]
    return Table("Setting that differs", rows)


def on_intervals(average: str, ci95: Interval | None, ci95_repeats: Interval | None) -> Iterator[str]:
    if not (ci95 or ci95_repeats):
        yield f"There is too little play to tell this from luck. {wording.TOO_FEW}"
    for over, interval in ((average, ci95), ("repeats", ci95_repeats)):
        if interval:
            zero = "includes" if interval[0] - 1e-9 <= 0 <= interval[1] + 1e-9 else "excludes"
            yield f"The 95% interval over {over}, {signed_span(interval)}, {zero} 0."


def _same_attempts(first: RunResult, second: RunResult) -> tuple[RunResult, RunResult]:
    """Two curves are cut to the shorter. A run without attempts is a control for a whole curve."""
    if not (first.settings.learning and second.settings.learning):
        return first, second
    attempts = min(first.attempts, second.attempts)
    return replace(first, attempts=attempts), replace(second, attempts=attempts)


def _shared(result: RunResult, other: RunResult) -> RunResult:
    """The finished episodes of the instances that the other run finished too."""
    scored = result.games.keys() & other.games.keys()
    theirs = {(episode.env, episode.variant) for episode in other.finished if episode.env in scored}
    return replace(result, episodes=tuple(e for e in result.finished if (e.env, e.variant) in theirs))


def _difference(a: RunResult, b: RunResult, suite: Suite | None) -> Difference:
    return _estimated(a, b, suite)[0]


def _estimated(a: RunResult, b: RunResult, suite: Suite | None) -> tuple[Difference, Estimate | None]:
    """On the games of `a`."""
    first = Average(a.finished, suite, a.attempts)
    second = Average((episode for game in a.games for episode in b.by_game[game].finished), suite, b.attempts)
    before, after = first.units, second.units
    changes = [after[unit] - before[unit] for unit in before]
    paired = [len(instances) > 1 for instances in first.instances.values()]
    over_games = intervals.difference_over_games(changes)
    over_repeats = intervals.difference_over_repeats(first.samples, second.samples, first.weights, paired)
    found = Difference(
        games=len(first.games),
        a=fmean(before.values()),
        b=fmean(after.values()),
        difference=fmean(changes),
        ci95=over_games.interval() if over_games else None,
        ci95_repeats=over_repeats.interval() if over_repeats else None,
    )
    return found, over_repeats or over_games


def _settings(a: RunResult, b: RunResult) -> dict[str, tuple[JsonValue, JsonValue]]:
    def outside_identity(result: RunResult) -> dict[str, JsonValue]:
        described: dict[str, JsonValue] = {
            "repeats": result.manifest.repeats,
            "attempts": result.manifest.attempts,
            "instances": result.manifest.instances,
            "tales_version": result.manifest.tales_version,
        }
        for name, part in result.by_framework.items():
            described[f"{name} data"] = ", ".join(sorted({e.source or "unknown" for e in part.episodes}))
            described[f"{name} engine"] = ", ".join(sorted({e.engine or "unknown" for e in part.episodes}))
        return described

    ours, theirs = outside_identity(a), outside_identity(b)
    others = {name: (value, theirs.get(name)) for name, value in ours.items() if value != theirs.get(name)}
    return a.settings.differences(b.settings) | others


def _cells(change: Difference, average: str) -> Cells:
    return {
        "A %": percent(change.a),
        "B %": percent(change.b),
        "B - A": signed(change.difference),
        f"95% over {average}": signed_span(change.ci95),
        "95% over repeats": signed_span(change.ci95_repeats),
    }


def _shown(value: JsonValue) -> str:
    return value if isinstance(value, str) else "not set" if value is None else json.dumps(value)
