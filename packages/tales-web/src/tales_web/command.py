"""Play a game in the browser, or watch an agent play it."""

import argparse
import logging
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from tales import registry
from tales.errors import Unavailable
from tales.limits import COUNTS
from tales_hosting import serving
from tales_hosting.commandline import DISGUISE, ENGINE_OPTION, handle_stop_signals, whole_number
from tales_web._agents import WatchableAgents, add_model_flags

if TYPE_CHECKING:
    from tales_hosting.open_games import OpenGames
    from tales_web._game import Game

__all__ = ["add_arguments", "run"]

log = logging.getLogger("tales.web")

_LAST_REPLY_SECONDS = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `tales web` to `parser`."""
    add = parser.add_argument
    add("--game", help="the game that the page opens with (default: the visitor picks)")
    add("--log-dir", type=Path, metavar="DIR", help="where play is stored (default: logs)")
    add(
        "--agents",
        nargs="*",
        metavar="NAME",
        help="those that can be watched (default: all installed on loopback, and none on another --host)",
    )
    add(
        "--nb-steps",
        type=whole_number(1, COUNTS["steps"]),
        default=100,
        metavar="N",
        help="the steps that the page proposes for an agent (default: %(default)s)",
    )
    add("--protocol", choices=("standard", "paper"), default="standard", help="as for `tales run`")
    add("--engine-option", **ENGINE_OPTION)
    add("--disguise", dest="engine_option", **DISGUISE)
    serving.add_http_arguments(parser, port=7860)
    parser.set_defaults(model_flags=add_model_flags(parser))


def run(args: argparse.Namespace) -> int:
    """Serve the page until stopped, and return the exit code. Raises `TalesError` if it can't start."""
    from tales.store import RunSettings
    from tales_hosting import EnginePool, Recorder
    from tales_hosting.open_games import OpenGames
    from tales_web._addresses import Addresses
    from tales_web._game import Game, Host
    from tales_web._service import Service

    if not registry.adapters():
        raise Unavailable(next(iter((registry.broken() | registry.missing()).values())))
    game = registry.resolve(args.game) if args.game else None
    options = registry.options_by_framework(dict(args.engine_option or ()), registry.envs)
    if game:
        registry.options_of(game, options)
    settings = RunSettings(agent="", protocol=args.protocol, nb_steps=args.nb_steps, options=options)
    log.setLevel(logging.INFO)
    logging.getLogger("tales.recorder").setLevel(logging.INFO)

    with ExitStack() as stack:
        listener = stack.enter_context(serving.listen(args.host, args.port))
        # Whoever watches a model play spends the owner's key.
        names = [] if args.agents is None and not serving.is_private(listener) else args.agents
        agents = WatchableAgents(names, {flag: getattr(args, flag) for flag in args.model_flags})
        recorder = Recorder(args.log_dir)
        host = Host(stack.enter_context(EnginePool()), recorder, Addresses(recorder.log_dir))
        open_games = OpenGames[Game](args.max_games, args.idle_timeout)
        stack.callback(_close, open_games)  # before the engines, whose end would count as an agent's failure

        from tales_web._app import build_app

        service = Service(host, open_games, agents, settings, game)
        app = build_app(service, serving.trusted(args.host, *args.allow_host))
        log.info("Games are kept in %s", recorder.log_dir)
        log.info("Play at %s (Ctrl-C stops it)", serving.address(listener))
        return serving.until_stopped(lambda: serving.serve_http(app, listener))


def _close(open_games: "OpenGames[Game]") -> None:
    """A reply that is on its way has been paid for, so it is worth a wait."""
    signals: list[int] = []
    handle_stop_signals(signals.append)
    deadline = time.monotonic() + _LAST_REPLY_SECONDS
    if games := [game for game in open_games.close() if not game.released.wait(0.2)]:
        log.info("Waiting up to %d s for a model's reply. Ctrl-C gives it up.", _LAST_REPLY_SECONDS)
    for game in games:
        while not (game.released.wait(0.1) or signals or time.monotonic() > deadline):
            pass
