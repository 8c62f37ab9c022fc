"""Show how run B differs from run A, on the games that both finished, or the recall gap of a disguise."""

import argparse
import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from tales.errors import UsageError
from tales_benchmark._commands.common import add_at_steps, add_json, report_errors

if TYPE_CHECKING:
    from tales.store import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument
    flag("a", metavar="A", help="the folder of the run to compare against")
    flag("b", metavar="B", help="the folder of the other run")
    flag(
        "more",
        nargs="*",
        default=[],
        metavar="MORE",
        help="more disguised runs, if one run is plain and all others are disguised",
    )
    add_json(parser)
    add_at_steps(parser)


def run(args: argparse.Namespace) -> int:
    from tales.store import find_runs
    from tales_benchmark._report.as_json import identity_json
    from tales_benchmark._report.comparison import compare, print_comparison
    from tales_benchmark._report.foreknowledge import evidence_json, print_foreknowledge
    from tales_benchmark._report.labels import distinct_ids, labelled
    from tales_benchmark._report.recall_gap import TOO_MANY, names_of, print_recall_gap, recall_gap
    from tales_benchmark.results import summarize

    paths = [args.a, args.b, *args.more]
    results = [summarize(_one_run(path), args.at_steps) for path in paths]
    if args.more and len(find_runs(paths)) < len(paths):
        raise UsageError(TOO_MANY)
    (a, b, *more), gap = results, recall_gap(results)
    if args.json:
        ids = distinct_ids(results)
        described: dict[str, Any] = {} if more else {"a": ids[0], "b": ids[1], **asdict(compare(a, b))}
        described |= {"recall_gap": gap and asdict(gap), "foreknowledge": {}, "runs": {}}
        for key, (label, result) in zip(ids, labelled(results), strict=True):
            described["foreknowledge"][key] = evidence_json(result)
            described["runs"][key] = identity_json(result, label)
        print(json.dumps(described, indent=2))
    else:
        if gap:
            print_recall_gap(gap, results)
        else:
            print_comparison(a, b)
        for name, result in zip(names_of(results) if gap else "AB", results, strict=True):
            print_foreknowledge(result, name=name)
    return report_errors([problem for result in results for problem in result.unreadable])


def _one_run(path: str) -> "Run":
    from tales.store import find_runs

    runs = find_runs([path])
    if len(runs) > 1:
        folders = "".join(f"\n  {stored.folders[0]}" for stored in runs)
        raise UsageError(f"{path} holds {len(runs)} runs. Name one:{folders}")
    return runs[0]
