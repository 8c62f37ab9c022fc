"""Play a game by hand. Ctrl-D ends it, and it is stored as a run of its own."""

import argparse
import secrets
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from tales.adapter import Protocol, Split
from tales.errors import UsageError
from tales.info import Assist
from tales_benchmark.terminal import say

if TYPE_CHECKING:
    from tales.store import EpisodeFile, Record


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("game", metavar="GAME", help="such as zork1 or TWXCookingWorld")
    parser.add_argument(
        "--game-seed", type=int, metavar="N", help="picks the instance, or seeds a Jericho game"
    )
    parser.add_argument("--nb-steps", type=int, metavar="N", help="a limit on commands (default: none)")
    parser.add_argument("--split", choices=get_args(Split), default="test", help="which instances")
    parser.add_argument(
        "--protocol", choices=get_args(Protocol), default="standard", help="`paper` keeps tale-suite's ways"
    )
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
    from tales import registry
    from tales.engines import EnginePool
    from tales.play import play
    from tales.replay import reopen
    from tales.store import EpisodeLog, Header, Manifest, RunSettings, RunWriter
    from tales_benchmark.runner.agent_spec import find_agent

    if args.nb_steps is not None and args.nb_steps < 1:
        raise UsageError(f"--nb-steps is {args.nb_steps}. Use 1 or more.")
    game, human = registry.resolve(args.game), find_agent("human").klass()
    framework = registry.env2task[game]
    settings = RunSettings(
        agent="human",
        assists=tuple(sorted(set(args.assist))),
        origin=secrets.token_hex(8),
        **{name: getattr(args, name) for name in ("protocol", "nb_steps", "game_seed", "split")},
    )
    header = Header(run=settings.id, game=game, framework=framework, game_seed=args.game_seed)
    with EnginePool() as engines, reopen(EpisodeLog(header), settings, engines) as episode:
        sources = {game: episode.session.instance.source}
        manifest = Manifest(id=settings.id, settings=settings, games={game: framework}, sources=sources)
        with RunWriter(args.log_dir, manifest) as writer:
            file = writer.episode(header)
            play(human, episode, file.past, _Unlimited(file))
        summary = episode.summary
    print(f"Best score: {summary.highscore} of {summary.max_score}. Steps: {summary.steps}.")
    say(f"Stored in {writer.folder}")
    return 0


class _Unlimited:
    def __init__(self, file: "EpisodeFile") -> None:
        self._file = file

    def append(self, *records: "Record") -> None:
        self._file.append(*records)

    def check(self) -> None:
        pass
