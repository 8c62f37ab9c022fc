"""Read tale-suite's logs as runs, which can then be reported, verified and continued.

It needs no engine and changes no file that exists. If a log can't be read it is named, the rest are
imported, and the exit code is 1.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument
    flag("paths", nargs="+", type=Path, metavar="PATH", help="a log folder, an agent's folder, or one log")
    flag("--log-dir", type=Path, default="logs", metavar="DIR", help="where to store them (default: logs)")


def run(args: argparse.Namespace) -> int:
    from tales.errors import StoreError
    from tales.text import plain
    from tales_benchmark._interop.tale_suite.importer import Importer, find_logs
    from tales_hosting.commandline import say

    importer, bad = Importer(args.log_dir.expanduser()), 0
    runs: dict[Path, Counter[bool]] = defaultdict(Counter)
    for path in dict.fromkeys(log for given in args.paths for log in find_logs(given.expanduser())):
        try:
            imported = importer.add(path)
        except StoreError as error:
            say(f"Not imported: {error}")
            bad += 1
            continue
        runs[imported.folder][imported.new] += 1
        for note in imported.log.notes:
            say(f"warning: {path} contradicts itself, and will not verify. {note.message}")
    for folder, is_new in runs.items():
        print(plain(f"{folder}: {is_new[True]} imported, {is_new[False]} already there."))
    return 0 if not bad else 1 if runs else 2
