"""Serve games to an MCP client, over stdio or HTTP.

Play is stored as a run, for `tales report` and `tales verify`.
"""

import argparse
import logging
import os
import re
from contextlib import ExitStack
from pathlib import Path

from tales import registry
from tales.errors import UsageError
from tales.limits import COUNTS
from tales_hosting import serving
from tales_hosting.commandline import DISGUISE, ENGINE_OPTION, whole_number

__all__ = ["add_arguments", "run"]

TOOLS = (
    "play_action",
    "memory",
    "location",
    "inventory",
    "objects_here",
    "objects",
    "valid_actions",
    "get_map",
    "list_games",
    "new_game",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `tales mcp` to a parser."""
    parser.add_argument(
        "--game",
        help="such as zork1, or a file (default: the GAME variable, or else the client picks one)",
    )
    parser.add_argument("--game-seed", type=whole_number(0), metavar="N", help="picks the game's instance")
    parser.add_argument(
        "--nb-steps",
        type=whole_number(1, COUNTS["steps"]),
        metavar="N",
        help="steps per game (default: no limit)",
    )
    parser.add_argument(
        "--protocol", choices=("standard", "paper"), default="standard", help="as for `tales run`"
    )
    parser.add_argument("--engine-option", **ENGINE_OPTION)
    parser.add_argument("--disguise", dest="engine_option", **DISGUISE)
    parser.add_argument(
        "--tools", nargs="+", metavar="TOOL", help=f"the tools to offer (default: all): {', '.join(TOOLS)}"
    )
    parser.add_argument("--log-dir", type=Path, metavar="DIR", help="where the run is stored (default: logs)")
    parser.add_argument("--tag", help="a label for the run, such as the name of the client's model")
    http = parser.add_argument_group("over HTTP")
    http.add_argument("--http", action="store_true", help="serve streamable HTTP instead of stdio")
    serving.add_http_arguments(http, port=8000)


def run(args: argparse.Namespace) -> int:
    """Serve until stopped, and return the exit code."""
    from tales.store import RunSettings
    from tales_hosting import EnginePool, Recorder
    from tales_hosting.open_games import OpenGames
    from tales_hosting.served_game import ServedGame

    logging.getLogger("tales.mcp").setLevel(logging.INFO)
    logging.getLogger("tales.recorder").setLevel(logging.INFO)
    name = args.game or os.environ.get("GAME", "").strip()
    game = registry.resolve(name) if name else None
    if game:
        registry.adapter_of(game).check()
    tools = _choose_tools(args.tools, needs_new_game=args.http or game is None)
    settings = RunSettings(
        agent="mcp",
        protocol=args.protocol,
        assists=tuple(sorted(tools)),
        nb_steps=args.nb_steps,
        game_seed=args.game_seed,
        tag=args.tag,
        options=registry.options_by_framework(dict(args.engine_option or ()), registry.envs),
    )
    if game:
        registry.options_of(game, settings.options)
    recorder = Recorder(args.log_dir)
    listener = serving.listen(args.host, args.port) if args.http else None

    from tales_mcp._server import GameService, build_server  # slow, so mistakes are reported first

    with ExitStack() as stack:
        open_games = OpenGames[ServedGame](*(args.max_games, args.idle_timeout) if args.http else ())
        stack.callback(open_games.close)
        # The engines stop first, so that a hung one can't keep the games from being finished.
        engines = stack.enter_context(EnginePool())
        server = build_server(
            GameService(game, settings, open_games, engines, recorder), tools, handles=args.http
        )
        if listener is None:
            return serving.until_stopped(server.run)
        app = server.streamable_http_app(
            stateless_http=True,
            json_response=True,
            transport_security=serving.trusted(args.host, *args.allow_host),
        )
        logging.getLogger("tales.mcp").info("Serving MCP at %s/mcp", serving.address(listener))
        return serving.until_stopped(lambda: serving.serve_http(app, listener))


def _choose_tools(asked: list[str] | None, needs_new_game: bool) -> list[str]:
    """Those asked for, and those without which nothing could be played."""
    names = set(re.findall(r"[^,\s]+", " ".join(asked or TOOLS).replace("-", "_")))
    if unknown := names - set(TOOLS):
        raise UsageError(f"There is no tool {min(unknown)!r}. --tools takes: {', '.join(TOOLS)}.")
    names |= {"play_action", "new_game"} if needs_new_game else {"play_action"}
    return [name for name in TOOLS if name in names]
