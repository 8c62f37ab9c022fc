"""The report page's charts as PDF and SVG files for a paper. Each suite has its own, as it has its table."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tales.errors import UsageError
from tales_benchmark._extras import require_extra
from tales_benchmark._interop.export import Request
from tales_benchmark._report.suites import by_suite, suite_names
from tales_benchmark.results import RunResult
from tales_hosting.commandline import say


def write_figures(request: Request) -> Iterator[Path]:
    require_extra("figures", "--format figures", "`tales report --html` draws charts with nothing more.")
    from tales_benchmark._interop.export.figures import charts, heat_map, style

    out = request.path
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is a file. Give --out a folder.")
    drawers = {
        "steps": charts.steps,
        "cost": charts.cost,
        "tokens": charts.tokens,
        "heat-map": heat_map.draw,
        "learning": charts.learning,
        "solved": charts.solved,
    }
    for prefix, results in _groups([request.read(run) for run in request.runs]).items():
        runs = style.series(results)
        for kind, draw in drawers.items():
            with style.paper():
                try:
                    paths = style.save(draw(runs), out / f"{prefix}{kind}")
                except style.NoData as reason:
                    old = " The one in the folder is from an earlier export."
                    say(f"No {prefix}{kind} figure: {reason}.{old * (out / f'{prefix}{kind}.pdf').exists()}")
                    continue
            yield from paths


def _groups(results: Sequence[RunResult]) -> dict[str, list[RunResult]]:
    """The runs that can share an axis, by what their files' names start with."""
    names = suite_names(results)
    groups = {f"{names[key]}-": own for key, own in by_suite(results).items()}
    if others := [result for result in results if not result.suite]:
        groups[""] = others
    return groups if len(groups) > 1 else {"": list(results)}
