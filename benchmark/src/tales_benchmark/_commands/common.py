"""The flags that several commands take, and their way to report errors."""

from argparse import ArgumentParser
from collections.abc import Sequence

from tales_hosting.commandline import say


def add_folders(parser: ArgumentParser) -> None:
    about = "a run's folder, or a log folder that holds several"
    parser.add_argument("paths", nargs="+", metavar="DIR", help=about)


def add_at_steps(parser: ArgumentParser) -> None:
    about = "treat each episode as if it had stopped after N steps"
    parser.add_argument("--at-steps", type=int, metavar="N", help=about)


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, with scores from 0 to 1")


def report_errors(errors: Sequence[object]) -> int:
    """Print them, and return the exit code."""
    for error in errors:
        say(f"error: {error}")
    return 2 if errors else 0
