"""A run's result in the terminal."""

from collections.abc import Sequence
from math import ceil
from statistics import fmean

from rich.text import Text

from tales.text import plain
from tales_benchmark._report import leaderboard, learning, nearness, published
from tales_benchmark._report.behaviour import Behaviour, curve
from tales_benchmark._report.caveats import caveats, qualifiers
from tales_benchmark._report.labels import labelled
from tales_benchmark._report.suites import suite_tables
from tales_benchmark._report.table import Cells, Table
from tales_benchmark._report.wording import NONE, estimated, percent, span, spending
from tales_benchmark._results.series import whole_series
from tales_benchmark._terminal import console
from tales_benchmark.results import Coverage, RunResult


def print_line(text: str = "", style: str = "") -> None:
    # Not wrapped, so that a path or a command in it can be copied.
    console().print(Text(plain(text), style), soft_wrap=True)


def print_result(result: RunResult, label: str | None = None) -> None:
    """By game, by framework and overall, then all that a reader of the score should know."""
    label = label or labelled([result])[0][0]
    print_line(f"{label} (run {result.id})", "bold")
    print_line()
    games = [
        (game, _game_cells(part) | _attempt_cells(result, game)) for game, part in result.by_game.items()
    ]
    Table("Game", games).print(left=["Not counted"])
    coverage = result.coverage_by_framework
    rows = [(name, _total_cells(part, coverage[name])) for name, part in result.by_framework.items()]
    Table("Framework", [*rows, ("Overall", _total_cells(result, result.coverage))]).print(bold=-1)
    for table in suite_tables([result]):
        table.print()
    if by_attempt := learning.curve_table(label, result):
        by_attempt.print()
        print_line("\n".join(by_attempt.notes))
    print_line(headline(result), "bold")
    print_line(spending(result.usage))
    print_caveats(result)
    print_line(f"Stored in {', '.join(map(str, result.folders))}")


def headline(result: RunResult) -> str:
    score = "No score yet" if result.overall is None else f"Overall {percent(result.overall)}%"
    interval = f" (95% interval {span(result.ci95)})" if result.ci95 else ""
    return f"{score}{interval} on {result.coverage} games; {qualifiers(result)}."


def print_caveats(result: RunResult) -> None:
    for caveat in caveats(result):
        print_line(caveat.heading, "yellow")
        for detail in caveat.details:
            print_line("  " + detail.strip().replace("\n", "\n  "))


def print_leaderboard(results: Sequence[RunResult]) -> None:
    rows = [(label, _run_cells(result)) for label, result in leaderboard.ranked(results)]
    Table("Run", rows).print(left=["Conditions"])
    for table in suite_tables(results):
        table.print()
    if leaderboard.differ_in_games(results):
        print_line(leaderboard.OTHER_GAMES, "yellow")


def print_behaviour(result: RunResult, by_game: bool) -> None:
    """Score against steps, and what went wrong, in the finished episodes."""
    if not result.finished:
        return
    games = result.by_game.items() if by_game else ()
    parts = [row for row in (*games, *result.by_framework.items(), ("Overall", result)) if row[1].games]
    last = len(curve(result)) - 1
    marks = sorted({ceil(last * share) for share in (0.1, 0.25, 0.5, 0.75, 1)})
    print_line()
    Table("Score % after step", [(name, _curve_cells(part, marks)) for name, part in parts]).print(bold=-1)
    Table("How it played", [(name, Behaviour.of(part).cells()) for name, part in parts]).print(bold=-1)


def print_nearness(result: RunResult, findings: nearness.Findings) -> None:
    table = findings.table(result)
    table.print()
    for line in [*([nearness.MEANING] if table.rows else []), *findings.lines(result), *table.notes]:
        print_line(line)


def print_reflections(result: RunResult, every: bool) -> None:
    noted = list(learning.reflections(result))
    for heading, text in noted if every else noted[-1:]:
        print_line(heading, "bold")
        print_line("  " + text.strip().replace("\n", "\n  "))
    if len(noted) > 1 and not every:
        print_line(f"That is the last of {len(noted):,} notes between attempts. --why shows them all.")


def print_standing(result: RunResult, label: str) -> None:
    place = published.standing(result)
    ranking = published.ranking(place, f"{label} (this run)")
    rows = [(str(rank), {"Model": model, "Score %": percent(score)}) for rank, model, score in ranking]
    Table("Rank", rows).print(left=["Model"], bold=(place.rank or 0) - 1)
    print_line(published.verdict(place), "bold")
    if place.differences:
        print_line("This run is not comparable with the paper:", "yellow")
        for difference in place.differences:
            print_line(f"  {difference}")
        print_line("  docs/scoring.md has the recipe that is.")
    else:
        print_line(published.COMPARABLE)
    if place.jericho:
        print_line(published.beside_walkthroughs(place.jericho))
    print_line(published.CREDIT)
    print_line()


def _score_cells(part: RunResult) -> Cells:
    return {"Score %": percent(part.overall), "95% interval": span(part.ci95)}


def _game_cells(part: RunResult) -> Cells:
    done = part.finished
    left_out = {"failed": len(part.failed), "unfinished": len(part.unfinished)}
    final = part.suite is not None and part.suite.measure == "final"
    scored = (episode for series in whole_series(done, part.attempts) for episode in series)
    reached = [episode.final_score if final else episode.highscore for episode in scored]
    points = [fmean(reached), fmean(episode.max_score for episode in done)] if done else []
    return _score_cells(part) | {
        "Points": "/".join(f"{round(value, 1):g}" for value in points[: 1 if part.raw_points else 2]) or NONE,
        "Steps": f"{fmean(episode.steps for episode in done):.0f}" if done else NONE,
        "Episodes": str(len(done))
        if part.manifest.repeats * part.manifest.instances * part.attempts > 1
        else "",
        "Tokens": f"{part.usage.total:,}{estimated(part.usage)}" if part.usage.total else NONE,
        "Not counted": ", ".join(f"{number} {state}" for state, number in left_out.items() if number),
    }


def _attempt_cells(result: RunResult, game: str) -> Cells:
    own = result.learning.games.get(game) if result.learning and result.attempts > 1 else None
    return {"First %": percent(own[0] if own else None), "Last %": percent(own[-1] if own else None)}


def _total_cells(part: RunResult, coverage: Coverage) -> Cells:
    return _score_cells(part) | {
        "Games": str(coverage),
        "Episodes": str(len(part.finished)),
        "Failed": str(len(part.failed) or ""),
        "Unfinished": str(len(part.unfinished) or ""),
    }


def _run_cells(result: RunResult) -> Cells:
    return _score_cells(result) | {
        "Games": str(result.coverage),
        "Failed": str(len(result.failed) or ""),
        "Conditions": qualifiers(result),
    }


def _curve_cells(part: RunResult, steps: Sequence[int]) -> Cells:
    scores = curve(part)
    return {str(step): percent(scores[min(step, len(scores) - 1)]) for step in steps}
