"""What a player could know of a game from its walkthrough, and not from its text so far."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from tales.adapter import Spoilers
from tales.mapping import COMPASS
from tales_jericho._disguise.compass import Compass, way_of
from tales_jericho._disguise.translation import shown_names


def spoilers(story: str, disguise: int) -> Spoilers:
    names, magic_words = (_tables()[kind].get(story, "").split() for kind in ("names", "magic_words"))
    shown = shown_names(story, disguise)
    if not disguise:
        return Spoilers([*names, *shown], magic_words)
    return Spoilers([*names, *shown.values()], magic_words, list(shown), _directions(way_of(disguise)))


@cache
def _tables() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("spoilers.toml").read_text(encoding="utf-8"))


@cache
def _directions(way: str) -> dict[str, str]:
    compass = Compass(way, word_length=len("northeast"))
    return {direction: compass.command(direction) for direction in COMPASS}
