"""Tables of scores for a README or a paper: each suite's own, those of the runs with no suite, and curves."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from tales_benchmark._interop.export import Request
from tales_benchmark._report import leaderboard
from tales_benchmark._report.caveats import table_notes
from tales_benchmark._report.learning import curve_table
from tales_benchmark._report.output import text_file
from tales_benchmark._report.suites import suite_tables
from tales_benchmark._report.table import Cells, Table
from tales_benchmark._report.wording import percent, span, title
from tales_benchmark.results import RunResult


def write_markdown(request: Request) -> list[Path]:
    return _write(request, Table.markdown)


def write_latex(request: Request) -> list[Path]:
    return _write(request, Table.latex, "% Needs \\usepackage{booktabs}.\n")


def _write(request: Request, render: Callable[[Table], Iterator[str]], first_line: str = "") -> list[Path]:
    results = [request.read(run) for run in request.runs]
    tables = [*suite_tables(results)]
    if others := [result for result in results if not result.suite]:
        tables += _tables(others)
    tables += filter(None, (curve_table(*named, whole=True) for named in leaderboard.ranked(results)))
    with text_file(request.out) as file:
        file.write(first_line + "\n".join("\n".join(render(table)) + "\n" for table in tables))
    return [request.out] if request.out else []


def _tables(results: Sequence[RunResult]) -> Iterator[Table]:
    runs, games = leaderboard.ranked(results), leaderboard.games_by_framework(results)
    caption = "TALES scores in percent. Overall is the mean over games"
    caption += ", with its 95% interval over repeats." if any(result.ci95 for result in results) else "."
    notes = [f"{label}: {'; '.join(table_notes(result))}." for label, result in runs]
    if leaderboard.differ_in_games(results):
        notes.append("The runs cover different games, so their overall scores are not comparable.")
    totals = [(label, _run_cells(run, games) | leaderboard.cost_cells(run, results)) for label, run in runs]
    yield Table("Run", totals, caption + " Cost is that of the whole run." * ("Cost" in totals[0][1]), notes)
    for framework, names in games.items():
        rows = [(game, {label: percent(result.games.get(game)) for label, result in runs}) for game in names]
        yield Table("Game", rows, f"{title(framework)}, by game.")


def _run_cells(result: RunResult, frameworks: Iterable[str]) -> Cells:
    return {
        **{title(name): percent(result.frameworks.get(name)) for name in frameworks},
        "Overall": percent(result.overall) + (f" ({span(result.ci95)})" if result.ci95 else ""),
        "Games": str(result.coverage),
        "Failed": str(len(result.failed)),
    }
