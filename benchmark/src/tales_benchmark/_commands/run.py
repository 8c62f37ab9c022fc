"""Benchmark an agent.

The same command resumes a run that was stopped. `tales run NAME --help` adds the agent's own flags.
"""

import argparse
import logging
import os
from dataclasses import fields
from glob import glob
from pathlib import Path
from typing import Any, get_args

from tales.adapter import Protocol, Split
from tales.agent import Assist
from tales.errors import UsageError
from tales_benchmark._agent_files import load_agent_files
from tales_benchmark._runner.options import AUTO, Executor, RunOptions
from tales_hosting import AgentSpec, Source, agent_names, find_agent, outside_episodes
from tales_hosting.arguments import added_by, option_strings
from tales_hosting.commandline import DISGUISE, ENGINE_OPTION, handle_stop_signals, say, show_logs

# The run's flags are stored apart from the agent's, which may have the same names.
_OURS = "run."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.allow_abbrev = False
    parser.usage = "tales run [--agent FILE] NAME [options]"
    parser.add_argument(
        f"{_OURS}words", nargs="*", metavar="NAME", help=f"the agent: {', '.join(agent_names())}"
    )
    files, words = _find_agent_words(parser.get_default("argv") or [])
    with outside_episodes() as models:  # a file may build its model as it is imported
        sources = load_agent_files(files)
    name = next((word for word in words if word in agent_names()), words[0] if words else None)
    if name is not None:
        registration = find_agent(name)
        parser.epilog = f"{name}: {registration.desc}"
        own = added_by(registration.add_arguments, parser)
        parser.set_defaults(**{f"{_OURS}chosen": (name, registration.klass, own, sources.get(name, ()))})
        parser.set_defaults(**{f"{_OURS}models": models})
    _add_run_flags(parser)


def run(args: argparse.Namespace) -> int:
    from tales_benchmark._report.terminal import print_result
    from tales_benchmark._runner.budget import BudgetSpent
    from tales_benchmark._runner.dry_run import describe
    from tales_benchmark._runner.plan import make_plan
    from tales_benchmark._runner.run import execute

    ours = {name.removeprefix(_OURS): value for name, value in vars(args).items() if name.startswith(_OURS)}
    verbosity = logging.DEBUG if ours.get("very_verbose") else logging.INFO if ours.get("verbose") else None
    show_logs(verbosity or ours.get("logging_level") or logging.WARNING)
    plan = make_plan(_agent(args, ours), _options(ours), ours["models"], dry_run=bool(ours.get("dry_run")))
    if ours.get("dry_run"):
        print(describe(plan))
        return 0

    handle_stop_signals()
    outcome = execute(plan)
    print_result(outcome.result)
    if outcome.stopped and plan.options.force_all:
        say("To resume, leave out -ff: it would start again.")
    if isinstance(outcome.stopped, KeyboardInterrupt):
        say("Interrupted. The same command resumes the run.")
        return 130
    if isinstance(outcome.stopped, BudgetSpent):
        say(f"Stopped. {outcome.stopped}")
    elif outcome.stopped:
        say("The run is not complete. Fix the error below, then give the same command to resume it.")
        raise outcome.stopped
    return 1 if outcome.result.failed else 0


def _agent(args: argparse.Namespace, ours: dict[str, Any]) -> AgentSpec:
    if "chosen" not in ours:
        raise UsageError(
            f"Name an agent, as in `tales run random`. The agents are: {', '.join(agent_names())}."
        )
    name, klass, own, files = ours["chosen"]
    if stray := [word for word in ours["words"] if word != name and not word.endswith(".py")]:
        raise UsageError(f"{stray[0]!r} was not expected. Name one agent, and put games after --envs.")
    flags = {dest: getattr(args, dest) for dest in own if dest in args}
    return AgentSpec(name, klass, flags, source=Source.of_files(files))


def _options(ours: dict[str, Any]) -> RunOptions:
    given = {field.name: ours[field.name] for field in fields(RunOptions) if ours.get(field.name) is not None}
    given["envs"] = [name for word in given.get("envs", ()) for name in _split(word) if name]
    given["engine_options"] = dict(given.get("engine_options", ()))
    given["log_dir"] = given.get("log_dir", RunOptions.log_dir).expanduser()
    return RunOptions(**given)


def _split(word: str) -> list[str]:
    return [word] if glob(word) or os.path.exists(word) else word.split(",")  # a path may hold a comma


def _find_agent_words(argv: list[str]) -> tuple[list[str], list[str]]:
    """The agent's files, and the words that may be its name. Its flags depend on them."""
    scout = argparse.ArgumentParser(prog="tales run", add_help=False, allow_abbrev=False)
    _add_run_flags(scout, lenient=True)
    found, rest = scout.parse_known_args(argv)
    files = getattr(found, f"{_OURS}agent") or []
    while files and rest and rest[0].endswith(".py"):  # the shell has expanded a glob
        files.append(rest.pop(0))
    return files, [word for word in rest if not word.startswith("-")]


def _add_run_flags(parser: argparse.ArgumentParser, lenient: bool = False) -> None:
    group: Any = None
    agents_own = option_strings(parser)

    def flag(*names: str, dest: str | None = None, **how: Any) -> None:
        dest = dest or next(name for name in names if name.startswith("--"))[2:].replace("-", "_")
        if lenient:
            how = {key: value for key, value in how.items() if key not in ("type", "choices")}
            how |= {} if "action" in how or "nargs" in how else {"nargs": "?"}
        if default := getattr(RunOptions, dest, None):
            how["help"] += f" (default: {default})"
        if free := [name for name in names if name not in agents_own]:
            group.add_argument(*free, dest=_OURS + dest, **how)

    group = parser.add_argument_group("what to play")
    flag("--agent", action="append", metavar="FILE", help="a Python file that registers agents, or a glob")
    flag(
        "--envs",
        "--env",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="games, frameworks, game files or globs (default: all)",
    )
    flag(
        "--suite",
        metavar="NAME|FILE",
        help="a suite from `tales list --suites`, or a TOML file; --envs narrows it",
    )
    flag("--nb-steps", type=int, metavar="N", help="replies in an episode (default: 100, or the suite's)")
    flag("--game-seed", type=int, metavar="N", help="picks the instance, or seeds a Jericho game")
    flag("--repeats", type=int, metavar="N", help="episodes of each game, with agent seeds seed + i")
    flag(
        "--attempts",
        type=int,
        metavar="N",
        help="let one agent play each instance N times in a row, and learn (default: none, or the suite's)",
    )
    flag("--vary-games", action="store_true", help="add i to the game seed of repeat i too")
    flag("--split", choices=get_args(Split), help="which instances (default: test, or the suite's)")
    flag(
        "--instances",
        type=int,
        metavar="N",
        help="play this many instances of each game (default: 1, or the suite's)",
    )
    flag("--protocol", choices=get_args(Protocol), help="`paper` keeps tale-suite's ways (default: standard)")
    flag("--engine-option", dest="engine_options", **ENGINE_OPTION)
    flag("--disguise", dest="engine_options", **DISGUISE)
    flag(
        "--assist",
        dest="assists",
        nargs="+",
        action="extend",
        choices=get_args(Assist),
        help="grant the agent help",
    )
    flag(
        "--admissible-commands",
        dest="assists",
        action="append_const",
        const="admissible-commands",
        help="the same as --assist admissible-commands",
    )

    group = parser.add_argument_group("storing and resuming")
    flag("--log-dir", type=Path, metavar="DIR", help="where runs are stored")
    flag("--tag", metavar="LABEL", help="sets a run apart from one with the same settings")
    flag(
        "--continue-from",
        nargs="?",
        const=AUTO,
        metavar="RUN",
        help="reuse the steps of a run: its folder or id, or a W&B id (alone: the longest match)",
    )
    flag(
        "--at-step",
        type=int,
        metavar="N",
        help="take over after step N of that run, or of an episode's file, whichever agent played it",
    )
    flag("--same-run", action="store_true", help="resume though the model's address has changed")
    flag("-f", "--force-failed", action="store_true", help="go on with the episodes that failed")
    flag("-ff", "--force-all", action="store_true", help="start again, and keep the earlier logs aside")
    flag("--wandb", action="store_true", help="also log each episode to Weights & Biases")

    group = parser.add_argument_group("spending and speed")
    flag("--max-cost", type=float, metavar="USD", help="stop when the run has cost this much")
    flag("--max-tokens", type=int, metavar="N", help="stop when the run has used this many tokens")
    flag("--max-calls", type=int, metavar="N", help="end each episode after this many model calls")
    flag(
        "--dry-run",
        action="store_true",
        help="build the agent, show the games, calls and rough cost, and play nothing",
    )
    flag("--concurrency", type=int, metavar="N", help="episodes at once (default: 16 to 128, as calls allow)")
    flag("--shard", metavar="I/N", help="play one of N parts; count from 0 or from 1")
    flag("--executor", choices=get_args(Executor), help="where episodes run")
    flag("--ray-address", metavar="ADDRESS", help="the Ray cluster (default: a new, local one)")

    group = parser.add_argument_group("output")
    flag("-v", "--verbose", action="store_true", help="show each step")
    flag("-vv", "--very-verbose", action="store_true", help="show the games' text too")
    flag(
        "--logging-level",
        type=str.upper,
        choices=("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"),
        help="how much to show",
    )
    flag(
        "--debug",
        action="store_true",
        help="play in the main thread, and stop at the first error with its traceback",
    )
