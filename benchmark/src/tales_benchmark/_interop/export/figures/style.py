"""What all the figures share: sizes, type, each run's name and look, the legend and the files.

Lengths are in points.
"""

import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from numpy import array_split

from tales.text import plain
from tales_benchmark._report.labels import suite_marks
from tales_benchmark._report.leaderboard import ranked
from tales_benchmark._report.output import replacing
from tales_benchmark._report.page import data
from tales_benchmark._report.wording import count
from tales_benchmark.results import RunResult

INCH = 72
COLUMN, PAGE = 3.25 * INCH, 6.75 * INCH
"""The widths of one column, and of both, in a paper with two."""
SMALL = 6.5
_FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")  # the same on every machine
_SETTINGS = {
    "figure.dpi": INCH,
    "savefig.format": "pdf",  # text is measured as it will be set, and not in pixels
    "font.size": 7,
    "axes.labelsize": 8,
    "legend.fontsize": SMALL,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.hashsalt": "tales",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "grid.color": "0.9",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 4,
    "lines.markeredgewidth": 0.7,
}
# Okabe and Ito's colours for colour-blind readers, without the yellow. In grey, markers and dashes tell the
# runs apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9")
_MARKERS = "os^Dv<>PX"
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)))


class NoData(Exception):
    """Says why there is nothing to draw."""


@dataclass(frozen=True)
class Series:
    """One run in a figure."""

    place: int
    """Its rank, from 0, which gives it the same look in every figure."""
    label: str
    result: RunResult
    shown: dict[str, Any]
    """The figures that the report page plots."""

    @property
    def colour(self) -> str:
        return _COLOURS[self.place % len(_COLOURS)]

    @property
    def look(self) -> dict[str, Any]:
        hollow, marker = divmod(self.place, len(_MARKERS))
        return {
            "color": self.colour,
            "marker": _MARKERS[marker],
            "markerfacecolor": "white" if hollow % 2 else self.colour,
            "linestyle": _DASHES[self.place % len(_DASHES)],
        }


def series(results: Sequence[RunResult]) -> list[Series]:
    """A figure has no notes, so the label of a run that lacks another's games counts its own."""
    found, games = [], {game for result in results for game in result.games}
    for place, (label, result) in enumerate(ranked(results)):
        label += suite_marks(result) + f" ({count(len(result.games), 'game')})" * (
            result.games.keys() != games
        )
        found.append(Series(place, printable(label), result, data.run(result.id, label, result)))
    return found


def paper() -> AbstractContextManager[None]:
    """Our settings in place of the user's, who may have asked for TeX."""
    return matplotlib.style.context(["default", _SETTINGS])


def printable(text: str) -> str:
    """On one line. A character that the font lacks is written as its escape, which keeps names apart."""
    return "".join(
        each if ord(each) in _characters() else each.encode("unicode_escape").decode()
        for each in " ".join(plain(text).split())
    )


def width_of(text: str, size: float = SMALL) -> float:
    font = FontProperties(fname=_FONT, size=size)
    return max(text_to_path.get_text_width_height_descent(line, font, False)[0] for line in text.split("\n"))


def wrapped(text: str, width: float) -> str:
    """It is never cut short, since a label's marks are at its end."""
    lines, characters = text, len(text)
    while (needed := width_of(lines)) > width:
        characters = min(characters - 1, int(characters * width / needed) + 3)
        lines = textwrap.fill(text, characters, break_on_hyphens=False)
    return lines


def add_legend(figure: Figure, entries: Sequence[tuple[Line2D, str]], handle: float = 2.6) -> float:
    """Put it below all else, which keeps its size as the figure grows. It returns the height that it took."""
    width, height = figure.get_size_inches() * INCH
    spacing = (handle + 1.5) * SMALL
    labels = [wrapped(label, width - spacing) for _, label in entries]
    widths = [width_of(label) + spacing for label in labels]
    fitting = (n for n in range(len(labels), 1, -1) if sum(map(max, array_split(widths, n))) <= width + SMALL)
    columns = next(fitting, 1)
    legend = figure.legend(
        [line for line, _ in entries],
        labels,
        loc="lower center",
        ncols=columns,
        frameon=False,
        handlelength=handle,
        handletextpad=0.5,
        columnspacing=1,
        labelspacing=0.35,
        borderpad=0.2,
        borderaxespad=0.1,
    )
    taken = legend.get_window_extent().height * INCH / figure.dpi + 3
    figure.set_size_inches(width / INCH, (height + taken) / INCH)
    return taken


def save(figure: Figure, stem: Path) -> list[Path]:
    """With no date, so that the same runs give the same bytes."""
    paths = []
    for kind, date in (("pdf", "CreationDate"), ("svg", "Date")):
        paths.append(stem.with_suffix(f".{kind}"))
        with replacing(paths[-1]) as draft:
            figure.savefig(draft, format=kind, metadata={date: None})
    return paths


@cache
def _characters() -> frozenset[int]:
    return frozenset(FT2Font(str(_FONT)).get_charmap())
