"""A suite's own table, as its papers print it: a row for each run, and a column for each group."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from statistics import fmean

from tales.suites import Suite
from tales_benchmark._report.behaviour import curve
from tales_benchmark._report.caveats import table_notes
from tales_benchmark._report.labels import suite_marks
from tales_benchmark._report.leaderboard import cost_cells, ranked
from tales_benchmark._report.published import walkthrough_scores
from tales_benchmark._report.table import Cells, Table
from tales_benchmark._report.wording import NONE, percent, span
from tales_benchmark.results import RunResult


def by_suite(results: Sequence[RunResult]) -> dict[str, list[RunResult]]:
    """By each suite's id, the runs that played it."""
    found = defaultdict(list)
    for result in results:
        if result.suite:
            found[result.suite.id].append(result)
    return found


def suite_names(results: Sequence[RunResult]) -> dict[str, str]:
    """By each suite's id, a name of its own that is safe for a file or a LaTeX label."""
    suites = (result.suite for result in results if result.suite)
    names = {suite.id: re.sub(r"[^A-Za-z0-9]+", "-", suite.name).strip("-") for suite in suites}
    uses = Counter(name.lower() for name in names.values())
    return {key: name if uses[name.lower()] == 1 else f"{name}-{key}" for key, name in names.items()}


def suite_tables(results: Sequence[RunResult]) -> Iterator[Table]:
    """One for each suite that these runs played."""
    runs, names = by_suite(results), suite_names(results)
    for suite in {result.suite.id: result.suite for result in results if result.suite}.values():
        own = ranked(played := runs[suite.id])
        rows = [
            (label + suite_marks(result), _cells(suite, result) | cost_cells(result, played))
            for label, result in own
        ]
        if not suite.groups and all(result.nb_steps in suite.milestones for _, result in own):
            for _, cells in rows:
                del cells["All"]  # it is among the milestones
        blank = dict.fromkeys(rows[0][1], NONE)
        yield Table(
            suite.name,
            rows + [(label, blank | cells) for label, cells in _walkthroughs(suite, own).items()],
            _caption(suite),
            [f"{label}: {'; '.join(_remarks(result))}." for label, result in own],
            label=f"tab:{names[suite.id]}",
        )


def _caption(suite: Suite) -> str:
    figure = {"score": "the score", "final": "the final score", "won": "the share won"}[suite.measure]
    over = f"attempts (the area under the curve) and {suite.average}" if suite.attempts else suite.average
    rule = f"Each figure is {figure} in percent, averaged over {over}."
    rule += " Calls and cost are those of the whole run." * bool(suite.milestones)
    return " ".join(filter(None, [f"Suite {suite.name}.", suite.description, rule, suite.citation]))


def _cells(suite: Suite, result: RunResult) -> Cells:
    cells = {group: percent(result.groups.get(group)) for group in suite.groups}
    cells["All"] = percent(result.overall)
    if suite.milestones:
        scores = curve(result)
        for step, column in _milestones(suite).items():
            reached = scores and step <= (result.nb_steps or step)
            cells[column] = percent(scores[min(step, len(scores) - 1)] if reached else None)
        calls = result.replies["total"]
        cells |= {"Calls": f"{calls:,}" if calls else NONE, "Cost": NONE}
    if suite.attempts:
        cells["Assists"] = ", ".join(result.settings.assists) or "none"
    if line := suite.prediction:
        error = "" if result.predicted is None else f" (mean error {percent(line.error)})"
        cells["Predicted on all games"] = percent(result.predicted) + error
    return cells


def _milestones(suite: Suite) -> dict[int, str]:
    return {step: f"Step {step:,}" for step in sorted(suite.milestones)}


def _walkthroughs(suite: Suite, runs: Sequence[tuple[str, RunResult]]) -> dict[str, Cells]:
    """A row for each set of games that a run has a score for, if all of them have a walkthrough."""
    rows: dict[str, Cells] = {}
    scores = cache(walkthrough_scores)
    for label, result in runs if suite.milestones and suite.measure == "score" else ():
        games, protocol = result.games, result.settings.protocol
        if not games or result.unfair or games.keys() - scores(None).keys():
            continue
        cells = {
            column: percent(
                fmean(scores(min(step, result.step_limit(game) or step), protocol)[game] for game in games)
                if step <= (result.nb_steps or step)
                else None
            )
            for step, column in _milestones(suite).items()
        }
        whole = games.keys() == suite.games.keys() and "Walkthroughs" not in rows
        if cells not in rows.values():
            rows["Walkthroughs" if whole else f"Walkthroughs, on the games of {label}"] = cells
    for label, result in runs:
        if result.games and result.games.keys() <= suite.known_routes.keys():
            cells = {"All": percent(fmean(suite.known_routes[game] for game in result.games))}
            whole = result.games.keys() == suite.games.keys()
            if whole or cells not in rows.values():
                rows["Known routes" if whole else f"Known routes, on the games of {label}"] = cells
    return rows


def _remarks(result: RunResult) -> list[str]:
    interval = [f"95% interval {span(result.ci95)}"] if result.ci95 else []
    return interval + table_notes(result)
