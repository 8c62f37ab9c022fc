"""Play a game by hand. Ctrl-D ends it, and it is stored as a run of its own."""

import argparse
from pathlib import Path
from typing import get_args

from tales import registry
from tales.adapter import Protocol, Split
from tales.agent import Assist
from tales.errors import TalesError, UsageError
from tales.limits import require_within
from tales.scoring import out_of
from tales_hosting.commandline import DISGUISE, ENGINE_OPTION, handle_stop_signals, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "game", nargs="?", metavar="GAME", help="a name such as zork1, or the path of a game's file"
    )
    parser.add_argument("--continue-from", metavar="RUN", help="a run's folder or id, or an episode's file")
    parser.add_argument("--at-step", type=int, metavar="N", help="take over from it after this step")
    parser.add_argument(
        "--game-seed", type=int, metavar="N", help="picks the instance, or seeds a Jericho game"
    )
    parser.add_argument(
        "--nb-steps", type=int, metavar="N", help="a limit on commands (default: none, or that run's)"
    )
    parser.add_argument("--split", choices=get_args(Split), help="which instances (default: test)")
    parser.add_argument("--protocol", choices=get_args(Protocol), help="`paper` keeps tale-suite's ways")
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
    if args.continue_from or args.at_step is not None:
        return _take_over(args)
    if args.game is None:
        raise UsageError("Name a game, as in `tales play zork1`. `tales list` shows them.")
    human, recorder = AgentSpec.of("human", {}), Recorder(args.log_dir)
    run = {name: getattr(args, name) for name in ("nb_steps", "game_seed")}
    run |= {"protocol": args.protocol or "standard", "split": args.split or "test"}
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


def _take_over(args: argparse.Namespace) -> int:
    from tales_benchmark._runner.options import RunOptions
    from tales_benchmark._runner.plan import make_plan
    from tales_benchmark._runner.run import execute
    from tales_hosting import AgentSpec

    if args.at_step is None:
        raise UsageError("Add --at-step N, the step after which you take over.")
    names = "continue_from", "at_step", "nb_steps", "game_seed", "split", "protocol", "log_dir"
    options = RunOptions(
        envs=[args.game] if args.game else [],
        instances=1,
        assists=args.assist,
        engine_options=dict(args.engine_option or ()),
        **{name: getattr(args, name) for name in names},
    )
    plan = make_plan(AgentSpec.of("human", {}), options)
    if len(plan.games) > 1:
        raise UsageError(
            f"That run has {len(plan.games)} games. Name one, as in `tales play {plan.games[0]}`."
        )
    outcome = execute(plan, quiet=True)
    if outcome.stopped:
        raise outcome.stopped
    for episode in outcome.result.episodes:
        if episode.error:
            raise TalesError(episode.error)
        print(
            f"Best score: {out_of(episode.highscore, episode.max_score)}, of which "
            f"{episode.inherited_score} inherited. Steps: {episode.steps}."
        )
    say(f"Stored in {outcome.result.folders[0]}")
    return 0
