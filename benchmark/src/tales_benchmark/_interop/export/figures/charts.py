"""Score against steps, cost and attempts, each one column wide."""

from collections.abc import Callable, Mapping, Sequence
from math import floor, log10
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from tales_benchmark._interop.export.figures.style import COLUMN, INCH, NoData, Series, add_legend
from tales_benchmark._report.behaviour import curve_ci95
from tales_benchmark._report.wording import estimated, some
from tales_benchmark._results.intervals import Interval
from tales_hosting.commandline import say

_HEIGHT, _MARGIN = 155, 32
_MOST_BANDS = 4
"""More would hide each other, so each interval is then a bar at a marker."""
_MEASURES = {"final": "Final score (%)", "won": "Won (%)"}


def steps(runs: Sequence[Series]) -> Figure:
    runs = _having(runs, lambda run: run.result.overall is not None, "a score")
    longest = max(1, *(len(run.shown["curves"][""]) - 1 for run in runs))
    figure, axes = _chart(runs, "Steps", _measure(runs))
    for order, run in enumerate(runs):
        scores, last = run.shown["curves"][""], min(run.shown["limit"] or longest, longest)
        # A run whose episodes all ended early keeps its score up to its limit.
        points = {step: scores[min(step, len(scores) - 1)] for step in range(last + 1)}
        marked = _marked(list(points), order)
        banded = sorted({*range(0, last, -(-longest // 100)), last})
        intervals = curve_ci95(run.result, banded if len(runs) <= _MOST_BANDS else marked)
        _line(axes, run, points, marked, intervals, len(runs))
    axes.set_xlim(0, longest)
    return _finished(figure, axes)


def cost(runs: Sequence[Series]) -> Figure:
    return _against(runs, "cost", "US dollars per episode", "a known cost")


def tokens(runs: Sequence[Series]) -> Figure:
    return _against(runs, "tokens", "Tokens per episode", "a count of tokens")


def learning(runs: Sequence[Series]) -> Figure:
    return _by_attempt(runs, "curve", _measure(runs))


def solved(runs: Sequence[Series]) -> Figure:
    if not any(run.result.learning and any(run.result.learning.solved) for run in runs):
        raise NoData("no run with attempts won a game")
    return _by_attempt(runs, "solved", "Solved so far (%)")


def _against(runs: Sequence[Series], unit: str, title: str, needed: str) -> Figure:
    if not any(run.shown[unit] for run in runs):
        raise NoData(f"no run has {needed}")
    runs = _having(
        runs, lambda run: None not in (run.shown[unit], run.result.overall), f"a score and {needed}"
    )
    amounts = [run.shown[unit] for run in runs]
    least = min(filter(None, amounts), default=1)
    wide = max(amounts) > 30 * least
    figure, axes = _chart(runs, title + " (log scale)" * wide, _measure(runs), costs=True)
    for run, amount in zip(runs, amounts, strict=True):
        axes.plot(amount, 100 * run.shown["overall"], **run.look, markersize=5, clip_on=False, zorder=3)
        _bars(axes, run, {amount: run.result.ci95} if run.result.ci95 else {})
    if wide:
        start = 10 ** floor(log10(least))
        if all(amounts):
            axes.set_xscale("log")
        else:  # it has a place for a run that cost nothing
            axes.set_xscale("symlog", linthresh=start, linscale=0.5)
        axes.set_xlim(start * all(amounts), 1.5 * max(amounts))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.set_xlim(0, 1.08 * max(*amounts, least))
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(_compact)
    return _finished(figure, axes)


def _by_attempt(runs: Sequence[Series], field: str, title: str) -> Figure:
    runs = _having(
        runs, lambda run: bool(run.result.learning) and run.result.attempts > 1, "several attempts"
    )
    figure, axes = _chart(runs, "Attempt", title)
    for order, run in enumerate(runs):
        scores, spans = run.shown["learning"][field], run.shown["learning"][f"{field}_ci95"]
        points = {attempt: 100 * score for attempt, score in enumerate(scores, 1)}
        intervals = {attempt: span for attempt, span in enumerate(spans, 1) if span}
        _line(axes, run, points, _marked(list(points), order), intervals, len(runs))
    return _finished(figure, axes)


def _having(runs: Sequence[Series], test: Callable[[Series], bool], needed: str) -> list[Series]:
    if not (drawn := list(filter(test, runs))):
        raise NoData(f"no run has {needed}")
    if others := [run.label for run in runs if not test(run)]:
        say(f"Not in the next figure, which needs {needed}: {some(others, len(others))}.")
    return drawn


def _measure(runs: Sequence[Series]) -> str:
    suite = runs[0].result.suite
    return _MEASURES.get(suite.measure if suite else "", "Score (%)")


def _chart(runs: Sequence[Series], across: str, up: str, *, costs: bool = False) -> tuple[Figure, Axes]:
    """The plot is the same size whatever the legend holds."""
    height = _HEIGHT + 25 * (len(runs) > 8)
    figure = Figure((COLUMN / INCH, height / INCH))
    dashes: dict[str, Any] = {"linestyle": ""} if costs else {}
    entries = [
        (Line2D([], [], **run.look | dashes), run.label + estimated(run.result.usage) * costs) for run in runs
    ]
    below = add_legend(figure, entries, handle=1 if costs else 2.6)
    whole, bottom = height + below, below + _MARGIN - 3
    axes = figure.add_axes(
        (_MARGIN / COLUMN, bottom / whole, 1 - (_MARGIN + 12) / COLUMN, 1 - (bottom + 5) / whole)
    )
    axes.set(xlabel=across, ylabel=up)
    axes.grid(axis="y")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    return figure, axes


def _finished(figure: Figure, axes: Axes) -> Figure:
    axes.set_ylim(0, min(100, max(1, 1.05 * axes.dataLim.y1)))
    return figure


def _marked(places: list[int], order: int) -> list[int]:
    """About five of them, and other ones for each run, so that the markers don't hide each other."""
    if len(places) <= 10:
        return places
    stride = len(places) // 5
    return places[stride - 1 - int(order * 0.382 % 1 * stride) :: stride]  # the golden section spreads them


def _line(
    axes: Axes,
    run: Series,
    points: Mapping[int, float],
    marked: list[int],
    intervals: Mapping[int, Interval],
    runs: int,
) -> None:
    places = list(points)
    every = [places.index(place) for place in marked]
    axes.plot(places, list(points.values()), **run.look, markevery=every, clip_on=False, zorder=3)
    if runs > _MOST_BANDS:
        _bars(axes, run, {place: intervals[place] for place in marked if place in intervals})
    elif intervals:
        low, high = ([100 * span[end] for span in intervals.values()] for end in (0, 1))
        axes.fill_between(list(intervals), low, high, color=run.colour, alpha=0.16, linewidth=0)


def _bars(axes: Axes, run: Series, intervals: Mapping[int, Interval]) -> None:
    for place, (low, high) in intervals.items():
        axes.plot(
            [place] * 2,
            [100 * low, 100 * high],
            "_-",
            color=run.colour,
            linewidth=0.6,
            markersize=2.5,
            clip_on=False,
        )


def _compact(amount: float, _: object) -> str:
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if amount >= size:
            return f"{amount / size:g}{letter}"
    return f"{amount:.10f}".rstrip("0").rstrip(".")
