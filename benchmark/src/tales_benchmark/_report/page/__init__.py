"""One self-contained web page: Jinja writes the overview, and scripts add the charts and the reader."""

import base64
import gzip
import hashlib
import json
from collections.abc import Sequence
from functools import partial
from importlib.resources import files
from pathlib import Path

import tales
from tales.store import EpisodeLog, Run
from tales.text import plain
from tales_benchmark._report import caveats, leaderboard, learning, published, wording
from tales_benchmark._report.behaviour import Behaviour
from tales_benchmark._report.foreknowledge import Evidence
from tales_benchmark._report.labels import distinct_ids
from tales_benchmark._report.output import text_file
from tales_benchmark._report.page import data, heat_map
from tales_benchmark._report.suites import suite_tables
from tales_benchmark.results import RunResult, summarize

_SCRIPTS = ("common", "address", "charts", "overview", "transcript", "menus", "reader", "search", "main")


def write(
    runs: Sequence[Run], path: Path, *, at_steps: int | None = None, with_published: bool = False
) -> list[RunResult]:
    """Write the page, and return the results that it shows."""
    import jinja2

    transcripts: dict[str, str] = {}

    def pack(run: str, log: EpisodeLog) -> None:
        # The browser unpacks only the transcripts that are opened, so a large page starts quickly.
        content = json.dumps(data.transcript(log), separators=(",", ":")).encode()
        transcripts[f"{run}/{log.header.key}"] = base64.b64encode(gzip.compress(content, 6, mtime=0)).decode()

    with text_file(path) as file:
        ids = dict(zip((run.folders for run in runs), distinct_ids(runs), strict=True))
        results = [summarize(run, at_steps, partial(pack, ids[run.folders])) for run in runs]
        ranked = leaderboard.ranked(results)
        scripts = [_asset("vendor/chart.umd.min.js"), "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)]
        environment = jinja2.Environment(
            loader=jinja2.FunctionLoader(_asset),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        pieces = environment.get_template("page.html").generate(
            runs=ranked,
            results=results,
            suite_tables=suite_tables(results),
            games=leaderboard.games_by_framework(results),
            heat_map=heat_map,
            data=[data.run(ids[result.folders], label, result) for label, result in ranked],
            transcripts=transcripts,
            scripts=scripts,
            script_hashes=[base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts],
            evidence=[Evidence.of(result) for _, result in ranked],
            behaviour=Behaviour.of,
            published=published if with_published else None,
            wording=wording,
            caveats=caveats,
            learning=learning,
            leaderboard=leaderboard,
            version=tales.__version__,
        )
        file.writelines(map(plain, pieces))
    return results


def _asset(name: str) -> str:
    return (files(__name__) / name).read_text(encoding="utf-8")
