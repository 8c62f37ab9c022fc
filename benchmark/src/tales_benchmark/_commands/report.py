"""Show the scores of stored runs, as tables, JSON or a web page."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from tales_benchmark._commands.common import add_at_steps, add_folders, add_json, report_errors
from tales_hosting.commandline import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument
    add_folders(parser)
    add_json(parser)
    flag("--html", type=Path, metavar="FILE", help="write one page with charts and every transcript")
    flag("--published", action="store_true", help="rank each run among the models of the TALES paper")
    add_at_steps(parser)
    flag(
        "--why",
        action="store_true",
        help="show deaths, rejected commands and loops for every game, all notes between attempts, "
        "all signs of foreknowledge, and how near each episode came to a win",
    )


def run(args: argparse.Namespace) -> int:
    from tales_benchmark._report import as_json, nearness, page, published, terminal
    from tales_benchmark._report.foreknowledge import print_foreknowledge
    from tales_benchmark._report.labels import labelled
    from tales_benchmark._results.finding import find_readable_runs
    from tales_benchmark.results import summarize
    from tales_hosting import EnginePool

    runs, damaged = find_readable_runs(args.paths)
    with EnginePool() as engines:
        found = {stored.folders: nearness.Findings(stored, engines) for stored in runs}
        if args.html:
            results = page.write(found, args.html, args.at_steps, args.published)
        else:
            results = [
                summarize(stored, args.at_steps, found[stored.folders].read if args.why else None)
                for stored in runs
            ]

    named = labelled(results)
    if args.json:
        described = [
            as_json.run_json(result, label)
            | ({"published": asdict(published.standing(result))} if args.published else {})
            | ({"nearness": found[result.folders].as_json()} if args.why else {})
            for label, result in named
        ]
        print(json.dumps({"runs": described}, indent=2))
    elif args.html:
        terminal.print_leaderboard(results)
    else:
        for label, result in named:
            terminal.print_result(result, label)
            terminal.print_behaviour(result, by_game=args.why)
            terminal.print_nearness(result, found[result.folders])
            print_foreknowledge(result, every_step=args.why)
            terminal.print_reflections(result, every=args.why)
            if args.published:
                terminal.print_standing(result, label)
        if len(results) > 1:
            terminal.print_leaderboard(results)
    if args.html:
        say(f"Wrote {args.html}")
    code = report_errors([problem for result in results for problem in result.unreadable])
    return 2 if damaged else code
