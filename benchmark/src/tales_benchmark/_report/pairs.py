"""Which of many runs differ: a test of every pair, with Holm's correction for making so many."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from tales_benchmark._report.comparison import Difference, comparable, overall, print_runs
from tales_benchmark._report.labels import distinct_ids
from tales_benchmark._report.leaderboard import differ_in_games, ranked
from tales_benchmark._report.table import Cells, Table
from tales_benchmark._report.terminal import print_line
from tales_benchmark._report.wording import NONE, TOO_FEW, count, percent, signed, signed_span, span
from tales_benchmark._results.intervals import MISS, holm
from tales_benchmark.results import RunResult


@dataclass
class Pair:
    a: str
    b: str
    overall: Difference | None
    """B less A, on the games that both finished, if there are any."""
    comparable: bool
    """If they are not, the pair is not tested."""
    over: str | None = None
    """What the test is over: `repeats` if both runs have them, or else `games` or a suite's `episodes`."""
    p: float | None = None
    p_holm: float | None = None
    differ: bool | None = None


def pairs(results: Sequence[RunResult]) -> list[Pair]:
    found, p_values = [], []
    for (a, first), (b, second) in combinations(zip(distinct_ids(results), results, strict=True), 2):
        change, estimate = overall(first, second) or (None, None)
        found.append(pair := Pair(a, b, change, comparable(first, second)))
        if change and estimate and pair.comparable:
            suite = first.suite or second.suite
            pair.over = "repeats" if change.ci95_repeats else suite.average if suite else "games"
            pair.p = estimate.p
            p_values.append(pair.p)
    for pair, p in zip((pair for pair in found if pair.over), holm(p_values), strict=True):
        pair.p_holm, pair.differ = p, p < MISS
    return found


def print_pairs(results: Sequence[RunResult]) -> None:
    """The runs are numbered from the best, as on the report page."""
    runs = ranked(results)
    ordered = [result for _, result in runs]
    numbers = {key: str(number) for number, key in enumerate(distinct_ids(ordered), 1)}
    found = pairs(ordered)
    print_runs(list(numbers.values()), ordered)
    rows = [(numbers[pair.a], {"B": numbers[pair.b], **_cells(pair)}) for pair in found]
    Table("A", rows).print(left=["B", "Over", "Verdict"])

    beaten: dict[str, list[str]] = {key: [] for key in numbers}
    for pair in found:
        if pair.differ and pair.overall:
            better, worse = (pair.b, pair.a) if pair.overall.difference > 0 else (pair.a, pair.b)
            beaten[better].append(numbers[worse])
    rows = [
        (
            f"{numbers[key]}: {label}",
            {
                "Score %": percent(result.overall),
                "95% interval": span(result.ci95),
                "Better than": ", ".join(beaten[key]) or "none",
            },
        )
        for key, (label, result) in zip(numbers, runs, strict=True)
    ]
    Table("Run", rows).print(left=["Better than"])

    if tested := [pair for pair in found if pair.over]:
        differing = sum(bool(pair.differ) for pair in tested)
        print_line(
            f"A difference is shown in {differing} of {count(len(tested), 'pair')} tested, "
            "at the 5% level with Holm's correction.",
            "bold",
        )
        print_line("The intervals are each pair's own, so one may exclude 0 where no difference is shown.")
    if any(pair.overall and pair.comparable and not pair.over for pair in found):
        print_line(f"Some pairs have too little play to tell a difference from luck. {TOO_FEW}", "yellow")
    if differ_in_games(results):
        print_line("The runs cover different games. Each pair is compared on those it shares.", "yellow")


def _cells(pair: Pair) -> Cells:
    change, p = pair.overall, pair.p_holm
    if not change:
        verdict = "no game in common"
    elif not pair.comparable:
        verdict = "not comparable"
    else:
        verdict = {True: "differ", False: "may be luck", None: "too little play"}[pair.differ]
    return {
        "Games": str(change.games if change else 0),
        "B - A": signed(change.difference) if change else NONE,
        "95% interval": signed_span((change.ci95_repeats or change.ci95) if change else None),
        "Over": pair.over or NONE,
        "p (Holm)": NONE if p is None else "<0.001" if p < 0.001 else f"{p:.3f}",
        "Verdict": verdict,
    }
