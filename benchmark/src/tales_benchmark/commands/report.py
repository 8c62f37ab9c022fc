"""Show the scores of stored runs."""

import argparse
import json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="DIR", help="a run's folder, or a log folder of several")
    parser.add_argument("--json", action="store_true", help="print JSON, with scores from 0 to 1")
    parser.add_argument("--at-steps", type=int, metavar="N", help="score only the first N steps")


def run(args: argparse.Namespace) -> int:
    from tales.store import find_runs
    from tales_benchmark.report import table
    from tales_benchmark.report.as_json import run_json
    from tales_benchmark.results import summarize

    results = [summarize(run, args.at_steps) for run in find_runs(args.paths)]
    if args.json:
        print(json.dumps({"runs": [run_json(result) for result in results]}, indent=2))
    else:
        for result in results:
            table.print_result(result)
    return 0
