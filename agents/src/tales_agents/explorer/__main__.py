"""Play a game through an MCP server."""

import argparse
import logging
import sys
from collections.abc import Sequence

from tales.errors import TalesError, UsageError
from tales.text import plain
from tales_agents.explorer import ExplorerAgent, connect


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m tales_agents.explorer", description=__doc__)
    add = parser.add_argument
    add("--server", required=True, metavar="URL_OR_COMMAND", help="such as 'tales mcp --game zork1'")
    add("--game", help="such as zork1 (default: the server's)")
    add("--game-seed", type=int, metavar="N", help="picks the game's instance")
    add("--nb-steps", type=int, default=100, metavar="N", help="how many steps to play (default: 100)")
    add("-v", "--verbose", action="store_true", help="show each step, with the raw and the parsed reply")
    ExplorerAgent.add_arguments(parser)
    args = parser.parse_args(argv)
    logger = logging.getLogger("tales")
    logger.handlers, logger.propagate = [_Handler()], False
    logger.setLevel(logging.INFO if args.verbose else logging.WARNING)
    try:
        _play(args)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    except TalesError as error:
        print(plain(f"error: {error}"), file=sys.stderr)
        return 2
    return 0


def _play(args: argparse.Namespace) -> None:
    if args.nb_steps < 1:
        raise UsageError(f"--nb-steps is {args.nb_steps}. Give 1 or more.")
    agent = ExplorerAgent(**vars(args))
    agent.check_setup()
    with connect(args.server) as game:
        explorer = agent.begin(game.start(args.game, args.game_seed))
        while game.standing["steps"] < args.nb_steps and not game.standing["over"]:
            command = explorer.decide()
            explorer.observe(command, game.play(command))
        print("Highest score: {highscore} of {max_score}, in {steps} steps.".format(**game.standing))


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(plain(self.format(record)), file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
