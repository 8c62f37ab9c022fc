"""Play a game through an MCP server."""

import argparse
import logging
import sys
from collections.abc import Sequence

from tales_agents.explorer import ExplorerAgent, connect
from tales_hosting import AgentSpec
from tales_hosting.commandline import exit_code, show_logs, whole_number

_CLIENT_FLAGS = ("server", "game", "game_seed", "nb_steps", "verbose")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m tales_agents.explorer", description=__doc__)
    add = parser.add_argument
    add("--server", required=True, metavar="URL_OR_COMMAND", help="such as 'tales mcp --game zork1'")
    add("--game", help="such as zork1 (default: the server's)")
    add("--game-seed", type=int, metavar="N", help="picks the game's instance")
    add("--nb-steps", type=whole_number(1), default=100, metavar="N", help="steps to play (default: 100)")
    add("-v", "--verbose", action="store_true", help="show each step, with the raw and the parsed reply")
    ExplorerAgent.add_arguments(parser)
    args = parser.parse_args(argv)
    show_logs(logging.INFO if args.verbose else logging.WARNING)
    return exit_code(lambda: _play(args))


def _play(args: argparse.Namespace) -> int:
    own = {name: value for name, value in vars(args).items() if name not in _CLIENT_FLAGS}
    spec = AgentSpec("explorer", ExplorerAgent, own)
    agent, _ = spec.prepare(nb_steps=args.nb_steps, game_seed=args.game_seed)
    spec.check_setup(agent)
    with connect(args.server) as game:
        explorer = agent.begin(game.start(args.game, args.game_seed))
        while game.standing["steps"] < args.nb_steps and not game.standing["over"]:
            command = explorer.decide()
            explorer.observe(command, game.play(command))
        print("Highest score: {highscore} of {max_score}, in {steps} steps.".format(**game.standing))
    return 0


if __name__ == "__main__":
    sys.exit(main())
