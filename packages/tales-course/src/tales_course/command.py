"""Start, run and grade course submissions.

A submission is a folder with an agent and an MCP server. It is code, and runs with your rights.
"""

import argparse
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from tales.errors import Unavailable
from tales_hosting.commandline import exit_code, handle_stop_signals, whole_number

__all__ = ["add_arguments", "main", "run"]

_EXTRA = ("dotenv", "fastmcp", "huggingface_hub", "llm", "packaging", "psutil", "tales_jericho")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the actions `new`, `run` and `evaluate` to `parser`, each with its flags."""
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    for name, (summary, add) in _ACTIONS.items():
        add(actions.add_parser(name, help=summary, description=summary))


def run(args: argparse.Namespace) -> int:
    """Carry out the action that `args` names.

    Returns:
        0 if it worked and every student is `graded`, or else 1.

    Raises:
        TalesError: A flag or a file is wrong, or the `submissions` extra is not installed.
    """
    if args.action == "new":
        from tales_course._scaffold import write_template

        write_template(args.folder)
        return 0
    if missing := [module for module in _EXTRA if find_spec(module) is None]:
        raise Unavailable(
            f"Running a submission needs these missing modules: {', '.join(missing)}. "
            "Install them with `uv pip install './packages/tales-course[submissions]'`."
        )
    from tales_course._grading import actions

    if args.list_games:
        return actions.list_games()
    handle_stop_signals()
    return actions.run_once(args) if args.action == "run" else actions.evaluate(args)


def main(action: str, argv: Sequence[str] | None = None) -> int:
    """Run one action as a script of its own, as the course's `run_agent.py` does.

    Args:
        action: `new`, `run` or `evaluate`.
        argv: Its flags. The default is those of the process.

    Returns:
        The exit code: that of `run`, 2 after printing an error, or 130 if interrupted.
    """
    summary, add = _ACTIONS[action]
    parser = argparse.ArgumentParser(description=summary)
    parser.set_defaults(action=action)
    add(parser)
    return exit_code(lambda: run(parser.parse_args(argv)))


def _new_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="where to write it")


def _run_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-a", "--agent", type=Path, default=Path(), metavar="DIR", help="the submission (this folder)")
    add("--list-games", action="store_true", help="list the games, and play none")
    _trial_arguments(parser, seed_help="the agent's seed (42)")


def _evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("-s", "--submission", type=Path, metavar="DIR", help="one submission")
    add("--submissions-dir", type=Path, metavar="DIR", help="a class: a folder or archive for each student")
    add("--roster", type=Path, metavar="FILE", help="a class: a CSV file with a git URL for each student")
    add("--hf-space", metavar="USER/NAME", help="one submission, as a Hugging Face Space")
    add("--list-games", action="store_true", help="list the games, and play none")
    add = parser.add_argument
    add("-t", "--trials", type=whole_number(1), default=5, metavar="N", help="trials for each student (5)")
    add("-o", "--output", type=Path, metavar="FILE", help="also write the grades here: JSON, or CSV if .csv")
    add("-j", "--concurrency", type=whole_number(1), metavar="N", help="trials at a time (one for each core)")
    add("--update", action="store_true", help="clone again, and play again what changed")
    add("-f", "--force-failed", dest="force", action="store_const", const="failed", help="redo failed trials")
    add("-ff", "--force-all", dest="force", action="store_const", const="all", help="redo every trial")
    _trial_arguments(parser, seed_help="the agent's seed in each trial is drawn from this (42)")


def _trial_arguments(parser: argparse.ArgumentParser, seed_help: str) -> None:
    add = parser.add_argument
    add("-g", "--game", default="lostpig", help="a Jericho game (lostpig)")
    add("-n", "--max-steps", type=whole_number(1), default=100, metavar="N", help="commands that count (100)")
    add("--seed", type=int, default=42, metavar="N", help=seed_help)
    add("-v", "--verbose", action="store_true", help="run the agent with verbose=True, and show its output")
    add("--log-dir", type=Path, default=Path("logs"), metavar="DIR", help="where results are kept (logs)")
    add(
        "--time-limit",
        type=whole_number(1),
        default=600,
        metavar="SECONDS",
        help="for a trial, not counting its waits for the model (600)",
    )
    add("--no-install", action="store_true", help="ignore requirements.txt")
    add("--pass-env", action="append", default=[], metavar="NAME", help="let submissions see this variable")
    add = parser.add_argument_group("model").add_argument
    add("--llm", metavar="NAME", help="the model for all submissions (the one each names, on your HF_TOKEN)")
    add("--api-base", metavar="URL", help="an OpenAI-compatible server, such as http://localhost:8000/v1")
    add("--key", help="the name of an API key in `llm keys`, or the key")
    add("--max-tokens", type=whole_number(0), metavar="N", help="the token budget, earlier runs included")
    add("--max-calls", type=whole_number(1), metavar="N", help="model calls in a trial (10 for each step)")
    add("--max-retries", type=whole_number(0), default=8, metavar="N", help="retries of a failed call (8)")


_ACTIONS = {
    "new": ("Write a working submission to start from.", _new_arguments),
    "run": ("Play a submission once.", _run_arguments),
    "evaluate": ("Grade a submission, or a whole class.", _evaluate_arguments),
}
