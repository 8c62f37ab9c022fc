"""Serve games to trainers that use OpenEnv.

Each WebSocket connection is a session with a game of its own.
"""

import argparse
import os

from tales import registry
from tales.limits import COUNTS
from tales_hosting import serving
from tales_hosting.commandline import DISGUISE, ENGINE_OPTION, say, whole_number

__all__ = ["add_arguments", "run"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `tales openenv` to a parser."""
    add = parser.add_argument
    add("--game", help="the game or file to play when a reset names none")
    add(
        "--split",
        choices=("test", "valid", "train"),
        default="test",
        help="the instances to play when a reset names no split (default: %(default)s)",
    )
    add(
        "--nb-steps",
        type=whole_number(1, COUNTS["steps"]),
        default=100,
        metavar="N",
        help="a game is truncated after this many steps (default: %(default)s)",
    )
    add("--admissible-commands", action="store_true", help="list the commands that work in each observation")
    add("--engine-option", **ENGINE_OPTION)
    add("--disguise", dest="engine_option", **DISGUISE)
    serving.add_http_arguments(parser, port=8000)


def run(args: argparse.Namespace) -> int:
    """Serve until stopped, and return the exit code. Raises `TalesError` if it can't start."""
    from tales_hosting import EnginePool

    game = registry.resolve(args.game) if args.game else None
    if game:
        registry.locate(game, args.split)
    options = registry.options_by_framework(dict(args.engine_option or ()), registry.envs)
    if game:
        registry.options_of(game, options)
    # A command that hangs is tried twice while the other games of its process wait,
    # and OpenEnv's client gives up after 60 seconds.
    os.environ.setdefault("TALES_ENGINE_TIMEOUT", "15")
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"  # OpenEnv imports Gradio

    with serving.listen(args.host, args.port) as listener, EnginePool() as engines:
        from tales_openenv._app import build_app  # slow, so mistakes are reported first
        from tales_openenv._environment import Settings

        settings = Settings(game, args.split, args.nb_steps, args.admissible_commands, options)
        trusted = serving.trusted(args.host, *args.allow_host)
        app = build_app(settings, engines, trusted, args.max_games, args.idle_timeout)
        say(f"Serving OpenEnv at {serving.address(listener)} (Ctrl-C stops it)")
        return serving.until_stopped(lambda: serving.serve_http(app, listener))
