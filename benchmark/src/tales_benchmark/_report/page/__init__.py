"""One self-contained web page: Jinja writes the overview, and scripts add the charts and the reader."""

import base64
import gzip
import hashlib
import json
from collections.abc import Mapping
from functools import partial
from importlib.resources import files
from pathlib import Path

import tales
from tales.store import EpisodeLog, Run
from tales.text import plain
from tales_benchmark._report import caveats, leaderboard, learning, nearness, published, wording
from tales_benchmark._report.behaviour import Behaviour
from tales_benchmark._report.foreknowledge import Evidence
from tales_benchmark._report.labels import distinct_ids
from tales_benchmark._report.output import text_file
from tales_benchmark._report.page import branches, calls, data, heat_map
from tales_benchmark._report.recall_gap import findings, recall_gaps
from tales_benchmark._report.suites import by_suite, suite_tables
from tales_benchmark.results import RunResult, summarize

_SCRIPTS = "common address charts overview requests branches transcript menus reader search main"


def write(
    findings_of: Mapping[tuple[Path, ...], nearness.Findings],
    path: Path,
    at_steps: int | None,
    with_published: bool,
) -> list[RunResult]:
    """Write the page, and return the results that it shows. Each run's findings are filled in on the way."""
    import jinja2

    runs = [found.run for found in findings_of.values()]
    packed: dict[str, str] = {}

    def pack(run: Run, log: EpisodeLog) -> None:
        name = f"{ids[run.folders]}/{log.header.key}"
        family.add(name, run, log)
        findings_of[run.folders].read(log)
        packed[f"log:{name}"] = _packed(data.transcript(log, run.manifest.settings.learning))
        packed[f"calls:{name}"] = _packed(calls.differences(log, run.manifest.attempts > 1))

    with text_file(path) as file:
        family = branches.Family(runs)
        ids = dict(zip((run.folders for run in runs), distinct_ids(runs), strict=True))
        results = [summarize(run, at_steps, partial(pack, run)) for run in runs]
        ranked = leaderboard.ranked(results)
        ordered = [result for _, result in ranked]
        cells = [heat_map.cells(result, ids[result.folders]) for result in ordered]
        ours = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS.split())
        scripts = [_asset("vendor/chart.umd.min.js"), ours]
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
            places={result.folders: place for place, result in enumerate(ordered)},
            suite_tables=zip(suite_tables(ordered), by_suite(ordered).values(), strict=True),
            recall_gaps=[(own, findings(gap)) for own, gap in recall_gaps(ordered)],
            games=leaderboard.games_by_framework(results),
            heat_map=heat_map,
            cells=cells,
            marks={cell.mark for own in cells for cell in own.values()},
            data=[
                data.run(ids[own.folders], label, own)
                | {"episodes": data.episodes(ids[own.folders], own, family, findings_of[own.folders])}
                for label, own in ranked
            ],
            nearness=[findings_of[result.folders].table(result) for result in ordered],
            nearness_meaning=nearness.MEANING,
            packed=packed,
            scripts=scripts,
            script_hashes=[base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts],
            evidence=list(map(Evidence.of, ordered)),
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


def _packed(content: object) -> str:
    """The browser unpacks only what is opened, so a large page starts quickly."""
    text = json.dumps(content, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def _asset(name: str) -> str:
    return (files(__name__) / name).read_text(encoding="utf-8")
