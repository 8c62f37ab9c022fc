"""A suite's own table, as its papers print it: a row for each run, and a column for each group."""

import re
from collections.abc import Iterator, Sequence

from tales.suites import Suite
from tales_benchmark._report.caveats import table_notes
from tales_benchmark._report.labels import suite_marks
from tales_benchmark._report.leaderboard import ranked
from tales_benchmark._report.table import Cells, Table
from tales_benchmark._report.wording import percent, span
from tales_benchmark.results import RunResult


def suite_tables(results: Sequence[RunResult]) -> Iterator[Table]:
    """One for each suite that these runs played."""
    suites = {result.suite.id: result.suite for result in results if result.suite}
    names = [re.sub(r"[^A-Za-z0-9]+", "-", suite.name).strip("-") for suite in suites.values()]
    for name, suite in zip(names, suites.values(), strict=True):
        own = ranked([result for result in results if result.suite and result.suite.id == suite.id])
        yield Table(
            suite.name,
            [(label + suite_marks(result), _cells(suite, result)) for label, result in own],
            _caption(suite),
            [f"{label}: {'; '.join(_remarks(result))}." for label, result in own],
            label=f"tab:{name}" if names.count(name) == 1 else f"tab:{name}-{suite.id}",
        )


def _caption(suite: Suite) -> str:
    figure = {"score": "the score", "final": "the final score", "won": "the share won"}[suite.measure]
    over = f"attempts (the area under the curve) and {suite.average}" if suite.attempts else suite.average
    rule = f"Each figure is {figure} in percent, averaged over {over}."
    return " ".join(filter(None, [f"Suite {suite.name}.", suite.description, rule, suite.citation]))


def _cells(suite: Suite, result: RunResult) -> Cells:
    cells = {group: percent(result.groups.get(group)) for group in suite.groups}
    cells["All"] = percent(result.overall)
    if suite.attempts:
        cells["Assists"] = ", ".join(result.settings.assists) or "none"
    if line := suite.prediction:
        error = "" if result.predicted is None else f" (mean error {percent(line.error)})"
        cells["Predicted on all games"] = percent(result.predicted) + error
    return cells


def _remarks(result: RunResult) -> list[str]:
    interval = [f"95% interval {span(result.ci95)}"] if result.ci95 else []
    return interval + table_notes(result)
