"""Write stored runs as data, as tables or figures for a paper, or as conversations for fine-tuning."""

import argparse
from pathlib import Path

from tales.errors import UsageError
from tales_benchmark._commands.common import add_at_steps, add_folders
from tales_benchmark._interop.export import FORMATS, Request
from tales_hosting.commandline import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument
    formats = "; ".join(f"{name}: {entry.help}" for name, entry in FORMATS.items())
    add_folders(parser)
    flag("--format", required=True, choices=list(FORMATS), help=formats)
    flag("--out", type=Path, metavar="PATH", help="a file (default: stdout), or a folder for several files")
    add_at_steps(parser)
    flag(
        "--min-score",
        type=float,
        metavar="S",
        help="chat, chat-calls: keep episodes that score S or more, from 0 to 1",
    )
    flag("--system-prompt", type=Path, metavar="FILE", help="chat: use this in place of the recorded one")
    flag(
        "--drop",
        action="append",
        choices=("rejected", "no-command"),
        help="chat-calls: leave out the calls of such steps; give it twice for both",
    )


def run(args: argparse.Namespace) -> int:
    from tales_benchmark._results.finding import find_readable_runs

    chosen = FORMATS[args.format]
    options = {name: getattr(args, name) for name in ("at_steps", "min_score", "system_prompt", "drop")}
    for name, value in options.items():
        if value is not None and name not in chosen.options:
            raise UsageError(
                f"--format {args.format} has no use for --{name.replace('_', '-')}. Leave it out."
            )
    out = None if args.out == Path("-") else args.out
    runs, damaged = find_readable_runs(args.paths)
    for path in chosen.write(Request(runs, out, **options)):
        say(f"Wrote {path}")
    return 2 if damaged else 0
