"""A run's attempts in tables and in words."""

from collections.abc import Iterator

from tales_benchmark._report.table import Cells, Table
from tales_benchmark._report.wording import TOO_FEW, count, percent, signed, signed_span, span
from tales_benchmark.results import Learning, RunResult

_MOST_ROWS = 10


def curve_table(label: str, result: RunResult, *, whole: bool = False) -> Table | None:
    """A row for each attempt, counted from 1. Unless it is `whole`, a long curve is thinned out."""
    if not (learning := result.learning):
        return None
    last = len(learning.curve)
    stride = 1 if whole else -(-last // _MOST_ROWS)
    shown = sorted({1, *range(stride, last, stride), last})
    rows = [(str(number), _cells(learning, number - 1)) for number in shown]
    return Table("Attempt", rows, f"{label}, by attempt.", list(findings(result)))


def findings(result: RunResult) -> Iterator[str]:
    """What the curve says, in sentences."""
    if not (learning := result.learning):
        return
    carried = " A win counts for every later attempt, so luck alone makes the curve rise."
    yield (
        f"The area under the curve is {percent(learning.auc)}%: the mean over "
        f"{count(result.attempts, 'attempt')}. It is the overall score.{carried * result.settings.until_won}"
    )
    if result.attempts > 1:
        change = f"From the first attempt to the last, the score moves by {signed(learning.gain)} points"
        if learning.gain_ci95:
            yield f"{change} (95% interval {signed_span(learning.gain_ci95)})."
        else:
            yield f"{change}. {TOO_FEW}"


def reflections(result: RunResult) -> Iterator[tuple[str, str]]:
    """What the agents noted between attempts, each with a heading."""
    for episode in result.episodes if result.settings.learning else ():
        if episode.reflection:
            yield f"{episode.series}, after attempt {episode.attempt + 1}:", episode.reflection


def _cells(learning: Learning, attempt: int) -> Cells:
    cells = {
        "Score %": percent(learning.curve[attempt]),
        "95% interval": span(learning.curve_ci95[attempt]),
        "Solved so far %": percent(learning.solved[attempt]),
        "Its 95% interval": span(learning.solved_ci95[attempt]),
    }
    return {name: cell for name, cell in cells.items() if learning.auc_ci95 or "interval" not in name}
