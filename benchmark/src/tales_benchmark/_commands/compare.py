"""Show how run B differs from run A, which of many runs differ, or the recall gap of a disguise."""

import argparse
import json
from dataclasses import asdict
from typing import Any

from tales.errors import UsageError
from tales_benchmark._commands.common import add_at_steps, add_folders, add_json, report_errors


def add_arguments(parser: argparse.ArgumentParser) -> None:

    add_folders(parser)
    add_json(parser)
    add_at_steps(parser)


def run(args: argparse.Namespace) -> int:
    from tales_benchmark._report.as_json import identity_json
    from tales_benchmark._report.comparison import compare, print_comparison
    from tales_benchmark._report.foreknowledge import evidence_json, print_foreknowledge
    from tales_benchmark._report.labels import distinct_ids, labelled
    from tales_benchmark._report.pairs import pairs, print_pairs
    from tales_benchmark._report.recall_gap import names_of, print_recall_gap, recall_gap
    from tales_benchmark._results.finding import find_readable_runs
    from tales_benchmark.results import summarize

    runs, damaged = find_readable_runs(args.paths)
    if len(runs) == 1 and len(args.paths) == 2 and not damaged:  # two copies or shards of one run
        runs = [find_readable_runs([path])[0][0] for path in args.paths]
    if len(runs) == 1:
        raise UsageError(f"There is only one run to compare, in {runs[0].folders[0]}. Name another too.")
    results = [summarize(stored, args.at_steps) for stored in runs]
    (a, b, *more), gap = results, recall_gap(results)
    if args.json:
        ids = distinct_ids(results)
        described: dict[str, Any] = {} if more else {"a": ids[0], "b": ids[1], **asdict(compare(a, b))}
        if more and not gap:
            described["pairs"] = list(map(asdict, pairs(results)))
        described |= {"recall_gap": gap and asdict(gap), "foreknowledge": {}, "runs": {}}
        for key, (label, result) in zip(ids, labelled(results), strict=True):
            described["foreknowledge"][key] = evidence_json(result)
            described["runs"][key] = identity_json(result, label)
        print(json.dumps(described, indent=2))
    else:
        if gap:
            print_recall_gap(gap, results)
            names = names_of(results)
        elif more:
            print_pairs(results)
            names = [label for label, _ in labelled(results)]
        else:
            print_comparison(a, b)
            names = ["A", "B"]
        for name, result in zip(names, results, strict=True):
            print_foreknowledge(result, name=name)
    code = report_errors([problem for result in results for problem in result.unreadable])
    return 2 if damaged else code
