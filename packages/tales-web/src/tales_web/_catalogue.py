"""The games on offer, under the titles that people know them by."""

import re
from collections.abc import Mapping
from contextlib import suppress

from tales import registry
from tales.adapter import OptionValue
from tales.errors import UsageError

_NEW_WORD = re.compile(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[0-9])(?=[A-Z])")


def title(game: str) -> str:
    known = registry.SUITE.get(registry.env2task[game])
    name = game.removeprefix(known.prefix) if known else game
    return registry.spec(game).title or _NEW_WORD.sub(" ", name)


def framework_title(game: str) -> str:
    framework = registry.env2task[game]
    return registry.SUITE[framework].title if framework in registry.SUITE else framework


def _listed() -> list[str]:
    games = (game for framework in registry.adapters() for game in registry.envs_per_task[framework])
    return [game for game in games if "test" in registry.spec(game).splits]


def offered(options: Mapping[str, Mapping[str, OptionValue]], first: str | None) -> list[str]:
    """Those that can be played with these engine options. `first` may be a file, which no adapter lists."""
    games = []
    for game in dict.fromkeys(filter(None, [*_listed(), first])):
        with suppress(UsageError):
            registry.options_of(game, options)
            games.append(game)
    return games


def describe(game: str) -> dict[str, object]:
    listed = not registry.own_folder(game)  # the alias of a file is its path
    aliases = registry.spec(game).aliases if listed else ()
    return {"name": game, "title": title(game), "framework": framework_title(game), "aliases": aliases}
