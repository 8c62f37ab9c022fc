"""The check of what an adapter says about a game, before any is opened."""

import re
from contextlib import suppress
from typing import get_args

from tales import registry
from tales.adapter import Split
from tales.errors import Unavailable
from tales_hosting._conformance.result import require


def catalogue(game: str) -> None:
    adapter, spec = registry.adapter_of(game), registry.spec(game)
    names = [other.name.lower() for other in adapter.games]
    require(names.count(game.lower()) == 1, "the adapter lists this name twice, in some letter case")
    require(not isinstance(spec.aliases, str), "`aliases` is a string, and has to be a tuple of them")
    for name in (game, *spec.aliases):
        require(
            re.fullmatch(r"\w[\w.-]*", name, re.ASCII),
            f"the name {name!r} can't be a file's name: use letters, digits, '_', '-' and '.'",
        )
    require(
        spec.splits and set(spec.splits) <= set(get_args(Split)),
        f"`splits` is {spec.splits!r}: it has to hold one or more of 'test', 'valid' and 'train'",
    )
    require(adapter.engine_version(), "`engine_version` is empty")
    for split in spec.splits:
        with suppress(Unavailable):  # a split's files may be a download of their own
            found = adapter.locate(game, split, None)
            require(
                type(found.count) is int and found.count > 0,
                f"the {split} split has {found.count!r} instances, and needs 1 or more",
            )
            again = adapter.locate(game, split, found.source)
            require(again == found, f"`locate` gave {found}, and then {again} for that source")
