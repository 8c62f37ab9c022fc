"""The score of each run in each game. Runs are columns, and a long list of games is folded into blocks."""

from collections.abc import Sequence
from math import ceil
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from tales_benchmark._interop.export.figures import style
from tales_benchmark._interop.export.figures.style import COLUMN, INCH, PAGE, NoData, Series
from tales_benchmark._report.page.heat_map import Cell, cells, name_parts, rows
from tales_benchmark._report.wording import NONE, title

_ROW, _GAP, _TYPE = 8.2, 6, 5.5
_NARROWEST, _WIDEST = 9, 30
"""The bounds on a cell's width."""
_LONGEST_NAME = 120
"""A longer one is set in smaller type."""
_ROWS, _MOST_ROWS = 36, 70
"""More rows are folded as far as the page's width allows, and more than a page holds are folded anyway."""

Row = tuple[str, str | None]
"""A name, with its game. A framework's heading has none."""


def draw(runs: Sequence[Series]) -> Figure:
    if not any(run.result.games or run.result.raw_points for run in runs):
        raise NoData("no run has a score")
    lines: list[Row] = []
    for framework, games in rows([run.result for run in runs]).items():
        lines += [(style.printable(title(framework)), None)]
        lines += [(style.printable("".join(name_parts(game, framework))), game) for game in games]
    fewest = ceil(len(lines) / _MOST_ROWS)
    folds = (_folded(lines, number) for number in range(ceil(len(lines) / _ROWS), fewest, -1))
    blocks = next((fold for fold in folds if _least_width(fold, len(runs)) <= PAGE), _folded(lines, fewest))
    least = _least_width(blocks, len(runs))
    width = COLUMN if len(blocks) == 1 and least <= COLUMN else max(PAGE, least)
    cell = min(_WIDEST, _NARROWEST + (width - least) / len(blocks) / len(runs))
    height = _ROW * max(map(len, blocks)) + 4

    columns = [cells(run.result, run.result.id) for run in runs]
    key = [f"{run.place + 1}: {run.label}" for run in runs]
    figure = Figure((width / INCH, height / INCH))
    below = style.add_legend(figure, [(Line2D([], [], linestyle=""), text) for text in key], handle=0)
    note = style.wrapped(_note(columns), width - 4)
    extra = _ROW * (note.count("\n") + 1) + 2
    whole = height + extra + below
    figure.set_size_inches(width / INCH, whole / INCH)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(whole, 0))
    axes.set_axis_off()
    axes.text(width / 2, height, note, size=style.SMALL, ha="center", va="top")
    left = (width - _least_width(blocks, 0) - cell * len(runs) * len(blocks)) / 2 - 1
    for block in blocks:
        left += _least_width([block], 0)
        _block(axes, block, columns, left, cell)
        left += cell * len(runs)
    return figure


def _least_width(blocks: list[list[Row]], runs: int) -> float:
    names = (min(_LONGEST_NAME, max(map(_name_width, block))) for block in blocks)
    return sum(own + _GAP + _NARROWEST * runs for own in names)


def _name_width(line: Row) -> float:
    name, game = line
    return style.width_of(name, _TYPE) * (1 if game else 1.15)  # a heading is bold


def _folded(lines: list[Row], blocks: int) -> list[list[Row]]:
    """Each block starts with a heading, and neither a heading nor a framework's last game is left alone."""
    most = ceil((len(lines) + 2 * (blocks - 1)) / blocks)
    found: list[list[Row]] = [[]]
    heading = lines[0]
    for line, (_, following) in zip(lines, [*lines[1:], heading], strict=True):
        heading = heading if line[1] else line
        if following and len(found[-1]) + (line is heading) >= most:
            found.append([] if line is heading else [heading])
        found[-1].append(line)
    return found


def _block(axes: Axes, lines: list[Row], columns: list[dict[str, Cell]], left: float, width: float) -> None:
    def write(x: float, text: str, size: float, across: str = "center", **more: Any) -> None:
        axes.text(x, top + _ROW / 2 + 0.36 * size, text, size=size, ha=across, **more)

    boxes = []
    for row, (name, game) in enumerate(lines):
        top = 1 + row * _ROW
        size = _TYPE * min(1, _LONGEST_NAME / max(1, _name_width((name, game))))
        write(left - 2, name, size, "right", weight="normal" if game else "bold")
        for place, own in enumerate(columns):
            x = left + place * width
            if game is None:
                write(x + width / 2, str(place + 1), _TYPE, weight="bold")
                continue
            cell = own.get(game) or Cell(NONE, 0, "", "", {})
            scored = cell.figure[-1].isdigit()
            shade = colormaps["Blues"](0.04 + 0.9 * cell.score) if scored else "white"
            edge = "black" if cell.mark else "none"
            boxes.append(Rectangle((x + 0.3, top + 0.3), width - 0.6, _ROW - 0.6, fc=shade, ec=edge, lw=0.5))
            text = cell.figure if scored or cell.figure.endswith("p") else NONE
            size = min(_TYPE, (width - 1) / (0.64 * len(text)))
            write(x + width / 2, text, size, color="white" if cell.score > 0.62 else "black")
    axes.add_collection(PatchCollection(boxes, match_original=True), autolim=False)


def _note(columns: list[dict[str, Cell]]) -> str:
    found = [cell for own in columns for cell in own.values()]
    return (
        "Scores in percent."
        + " A framed cell lacks episodes." * any(cell.mark for cell in found)
        + " p: points, with no known maximum." * any(cell.figure.endswith("p") for cell in found)
    )
