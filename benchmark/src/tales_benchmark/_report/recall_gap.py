"""What an agent scores in the plain games, less what it scores in disguise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from pydantic import JsonValue

from tales.errors import UsageError
from tales_benchmark._report.comparison import (
    Comparison,
    Difference,
    compare,
    on_intervals,
    print_runs,
    settings_table,
)
from tales_benchmark._report.labels import distinct_ids
from tales_benchmark._report.table import Cells, Table
from tales_benchmark._report.terminal import print_line
from tales_benchmark._report.wording import count, percent, signed, signed_span, some
from tales_benchmark._results.intervals import FEWEST_DRAWS, Interval
from tales_benchmark.results import RunResult

_OPTION = "disguise"
_PAIRED = ("repeats", "instances", "attempts", "options", "origin")
"""Settings that the pairing makes up for, or that `_other_differences` reads itself."""


@dataclass(frozen=True)
class Gap:
    plain: float
    disguised: float
    gap: float
    ci95: Interval | None
    """Over games, or as `RecallGap.average` says."""
    ci95_repeats: Interval | None

    @classmethod
    def of(cls, change: Difference) -> Self:
        return cls(change.b, change.a, change.difference, change.ci95, change.ci95_repeats)


@dataclass(frozen=True)
class Disguised:
    """One disguised run against the plain one."""

    run: str
    disguise: JsonValue
    overall: Gap
    other_differences: dict[str, tuple[JsonValue, JsonValue]]
    """Each other setting that differs, with its value in the plain run and in this one."""


@dataclass(frozen=True)
class RecallGap:
    """The episodes of all the disguised runs count as repeats of one run."""

    plain: str
    disguised: list[Disguised]
    overall: Gap
    games: dict[str, Gap]
    """The widest gap comes first."""
    left_out: list[str]
    """The games that were not finished both plain and in disguise."""
    attempts: tuple[int, int]
    """How many attempts the plain scores and the disguised ones are the mean of."""
    average: str
    """`games`, or `episodes` if a suite says so."""


def disguise_of(result: RunResult) -> JsonValue:
    return next((own[_OPTION] for own in result.settings.options.values() if own.get(_OPTION)), None)


def recall_gap(results: Sequence[RunResult]) -> RecallGap | None:
    """It is `None` unless one run is plain, and all the others are disguised."""
    disguised = [result for result in results if disguise_of(result)]
    if len(disguised) != len(results) - 1:
        return None
    [plain] = (result for result in results if not disguise_of(result))
    for result in disguised:
        if not result.games.keys() & plain.games.keys():
            raise UsageError(
                f"The plain run {plain.id} and the disguised run {result.id} have no finished game in "
                "common. Run both with the same --envs."
            )
    each = [compare(result, plain) for result in disguised]
    whole = compare(_pooled(disguised), plain) if len(each) > 1 else each[0]
    ids = dict(zip((result.folders for result in results), distinct_ids(results), strict=True))
    return RecallGap(
        plain=plain.id,
        disguised=[
            Disguised(
                ids[run.folders], disguise_of(run), Gap.of(own.overall), _other_differences(plain, run, own)
            )
            for run, own in zip(disguised, each, strict=True)
        ],
        overall=Gap.of(whole.overall),
        games={
            game: Gap.of(change)
            for game, change in sorted(whole.games.items(), key=lambda pair: -pair[1].difference)
        },
        left_out=whole.only_b + whole.only_a,
        attempts=whole.attempts[::-1],
        average=whole.average,
    )


def recall_gaps(results: Sequence[RunResult]) -> Iterator[tuple[list[RunResult], RecallGap]]:
    """Among any runs, each disguised one against its agent's most similar plain one, which is listed first.

    Those that differ from it in the same way are taken together.
    """
    groups: dict[object, list[RunResult]] = {}
    for run in filter(disguise_of, results):
        pairs = [
            (plain, _other_differences(plain, run, compare(run, plain)))
            for plain in results
            if not disguise_of(plain)
            and not {"agent", "llm"} & plain.settings.differences(run.settings).keys()
            and _instances(plain) & _instances(run)
        ]
        if pairs:
            plain, differences = min(pairs, key=lambda pair: len(pair[1]))
            groups.setdefault((plain.folders, repr(sorted(differences.items()))), [plain]).append(run)
    return ((own, gap) for own in groups.values() if (gap := recall_gap(own)))


def _pooled(results: Sequence[RunResult]) -> RunResult:
    episodes = [
        replace(episode, repeat=episode.repeat * len(results) + index)
        for index, result in enumerate(results)
        for episode in result.finished
    ]
    episodes.sort(key=lambda episode: episode.variant)  # instances are paired by their order
    return replace(results[0], episodes=tuple(episodes), attempts=min(each.attempts for each in results))


def _instances(result: RunResult) -> set[tuple[str, int]]:
    return {(episode.env, episode.variant) for episode in result.finished if episode.env in result.games}


def _other_differences(
    plain: RunResult, disguised: RunResult, found: Comparison
) -> dict[str, tuple[JsonValue, JsonValue]]:
    def own(result: RunResult) -> dict[str, JsonValue]:
        settings = result.settings
        options = {name: v for each in settings.options.values() for name, v in each.items()}
        return {**options, _OPTION: None, "origin": settings.origin if settings.imported else None}

    ours, theirs = own(plain), own(disguised)
    pairs = {name: (ours.get(name), theirs.get(name)) for name in ours | theirs}
    pairs |= {name: (b, a) for name, (a, b) in found.settings.items() if name not in _PAIRED}
    return {name: (a, b) for name, (a, b) in pairs.items() if a != b}


def names_of(results: Sequence[RunResult]) -> list[str]:
    return [f"Disguise {number}" if (number := disguise_of(result)) else "Plain" for result in results]


def print_recall_gap(found: RecallGap, results: Sequence[RunResult]) -> None:
    print_runs(names_of(results), results)
    for finding in findings(found):
        if isinstance(finding, Table):
            finding.print(bold=-1 if finding.heading == "Game" else None)
        else:
            print_line(*finding)
    print_line()


def findings(found: RecallGap) -> Iterator[Table | tuple[str, str]]:
    """What the terminal and the page show: tables, and sentences with their style."""
    overall = found.overall
    rows = [*found.games.items(), ("Overall", overall)]
    yield Table("Game", [(name, _cells(gap, found.average)) for name, gap in rows])
    if len(found.disguised) > 1:
        each = [(str(own.disguise), _cells(own.overall, found.average)) for own in found.disguised]
        yield Table("Disguise", each)
    games = count(len(found.games), "game")
    yield f"Recall gap: {signed(overall.gap)} points, plain less disguised, on {games}.", "bold"
    yield from ((line, "") for line in on_intervals(found.average, overall.ci95, overall.ci95_repeats))
    if lacking := [game for game, gap in found.games.items() if not gap.ci95_repeats]:
        few = (
            f"{count(len(lacking), 'game')} with too few repeats for an interval, so a gap there may be luck"
        )
        yield f"{few}: {some(lacking)}. Each needs {FEWEST_DRAWS} episodes in each form: use --repeats.", ""
    if found.attempts != (1, 1):
        plain, disguised = (count(attempts, "attempt") for attempts in found.attempts)
        yield f"The scores are means over the first {plain} plain, and first {disguised} disguised.", ""
    if found.left_out:
        yield f"Left out, as not finished both plain and disguised: {some(found.left_out)}.", "yellow"
    for own in found.disguised:
        if own.other_differences:
            differs = f"The run {own.run} differs from the plain one in more than its disguise"
            yield f"{differs}, so the gap is not that of the disguise alone:", "yellow"
            yield settings_table(own.other_differences, "Plain", f"Disguise {own.disguise}")


def _cells(gap: Gap, average: str) -> Cells:
    return {
        "Plain %": percent(gap.plain),
        "Disguised %": percent(gap.disguised),
        "Gap": signed(gap.gap),
        f"95% over {average}": signed_span(gap.ci95),
        "95% over repeats": signed_span(gap.ci95_repeats),
    }
