"""Audit runs by replaying every episode on the real engine.

It checks text, scores and summaries, and runs TALES's own agents again on the stored replies. It needs
no model, and exits with 1 if anything differs.
"""

import argparse

from tales_benchmark._commands.common import add_folders

_THREADS = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folders(parser)
    parser.add_argument(
        "--envs",
        nargs="+",
        default=[],
        metavar="FILE",
        help="the files of the runs' own games; a Python game is run only if it is named here",
    )


def run(args: argparse.Namespace) -> int:
    from concurrent.futures import ThreadPoolExecutor
    from functools import partial

    from rich.progress import track

    from tales import registry
    from tales.text import plain
    from tales_benchmark._audit import Audit, audit, audit_manifest
    from tales_benchmark._audit.agents import why_unchecked
    from tales_benchmark._audit.verdict import verdict
    from tales_benchmark._results.finding import find_readable_runs
    from tales_benchmark._results.reading import result_of
    from tales_benchmark._results.series import grouped_keys
    from tales_benchmark._terminal import console
    from tales_hosting import EnginePool

    registry.select(args.envs)
    kinds: set[str] = set()
    (runs, damaged), stderr = find_readable_runs(args.paths), console(stderr=True)
    progress = partial(track, console=stderr, transient=True, disable=not stderr.is_terminal)
    with ThreadPoolExecutor(_THREADS) as threads, EnginePool() as engines:
        for stored in runs:
            series, found = grouped_keys(stored.keys()), Audit()
            unchecked = why_unchecked(stored.manifest.settings)
            parts = threads.map(partial(audit, stored, engines=engines, rerun=not unchecked), series)
            for part in progress(parts, "Replaying", len(series)):
                found.add(part)
            result, findings = result_of(stored, found.episodes, found.unreadable), found.findings
            if finding := audit_manifest(result):
                findings["run.json"] = finding
            print(plain("\n".join(verdict(result, findings, unchecked))))
            kinds |= {finding.kind for finding in findings.values()}
    return 1 if "MISMATCH" in kinds else 2 if damaged or "NOT CHECKED" in kinds else 0
