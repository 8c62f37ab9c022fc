"""Play a game by hand. Ctrl-D ends it, and it is stored as a run of its own."""

import argparse
from pathlib import Path
from typing import get_args

from tales import registry
from tales.adapter import Protocol, Split
from tales.agent import Assist
from tales.errors import UsageError
from tales.limits import require_within
from tales.scoring import out_of
from tales_hosting.commandline import DISGUISE, ENGINE_OPTION, handle_stop_signals, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("game", metavar="GAME", help="a name such as zork1, or the path of a game's file")
    parser.add_argument(
        "--game-seed", type=int, metavar="N", help="picks the instance, or seeds a Jericho game"
    )
    parser.add_argument("--nb-steps", type=int, metavar="N", help="a limit on commands (default: none)")
    parser.add_argument("--split", choices=get_args(Split), default="test", help="which instances")
    parser.add_argument(
        "--protocol", choices=get_args(Protocol), default="standard", help="`paper` keeps tale-suite's ways"
    )
    parser.add_argument("--engine-option", **ENGINE_OPTION)
    parser.add_argument("--disguise", dest="engine_option", **DISGUISE)
    parser.add_argument(
        "--assist",
        nargs="+",
        action="extend",
        default=[],
        choices=get_args(Assist),
        help="what to show beside the game's text",
    )
    parser.add_argument(
        "--admissible-commands",
        dest="assist",
        action="append_const",
        const="admissible-commands",
        help="the same as --assist admissible-commands",
    )
    parser.add_argument(
        "--log-dir",
        type=Path,
        default=Path("logs"),
        metavar="DIR",
        help="where the run is stored (default: logs)",
    )


def run(args: argparse.Namespace) -> int:
    from functools import partial

    from tales_hosting import AgentSpec, EnginePool, Recorder, open_episode, play

    if args.nb_steps is not None and args.nb_steps < 1:
        raise UsageError(f"--nb-steps is {args.nb_steps}. Use 1 or more.")
    require_within("steps", args.nb_steps, "--nb-steps")
    handle_stop_signals()
    human, recorder = AgentSpec.of("human", {}), Recorder(args.log_dir)
    run = {name: getattr(args, name) for name in ("protocol", "nb_steps", "game_seed", "split")}
    game = registry.resolve(args.game)
    options = registry.options_by_framework(dict(args.engine_option or ()), [game])
    _, settings = human.prepare(assists=args.assist, options=options, **run)
    with EnginePool() as engines, open_episode(game, settings, engines) as episode:
        file = recorder.begin(settings, episode)
        play(partial(human.build, settings), episode, file.past, file)
    summary = episode.summary
    print(f"Best score: {out_of(summary.highscore, summary.max_score)}. Steps: {summary.steps}.")
    say(f"Stored in {file.path.parents[1]}")
    return 0
