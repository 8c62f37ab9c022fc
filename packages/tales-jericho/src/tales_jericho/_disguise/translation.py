"""One disguise of one game: how its text is shown, and how commands are read."""

import hashlib
import re
import tomllib
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from tales_jericho._disguise.banner import Banner
from tales_jericho._disguise.compass import Compass, inverse, way_of
from tales_jericho._disguise.names import Names
from tales_jericho._disguise.title import RENAMED, Title


class Translation:
    def __init__(self, story: str, number: int, word_length: int, hides_title: bool = True) -> None:
        table, way = tables()["games"][story], way_of(number)
        self._banner = Banner(table.get("banner", ()))
        self._to_shown = Compass(way, word_length, table.get("letters", ()))
        self._to_real = Compass(inverse(way), word_length)
        self._names = Names(shown_names(story, number) | (RENAMED if hides_title else {}), word_length)
        self._title = Title(story) if hides_title else None
        self._kept = re.compile(f"({table.get('keep', '(?!)')})", re.IGNORECASE)

    def text(self, text: str) -> str:
        """What the player reads for an answer of the game."""
        return self.phrase(self._banner.remove(text))

    def phrase(self, text: str) -> str:
        """As `text`, for the name of a room or a thing."""
        text = self._translate(text, self._to_shown.text, self._names.text)
        return self._title.hide(text) if self._title else text

    def real_command(self, command: str) -> str:
        """What the game is told when the player types this."""
        return self._translate(command, self._to_real.command, self._names.command)

    def shown_command(self, command: str) -> str:
        """What the player types to tell the game this."""
        return self._translate(command, self._to_shown.command, self._names.shown_command)

    def _translate(self, text: str, turn: Callable[[str], str], rename: Callable[[str], str]) -> str:
        parts = self._kept.split(text)
        parts[::2] = map(rename, map(turn, parts[::2]))
        return "".join(parts)


translation = lru_cache(maxsize=256)(Translation)


@cache
def tables() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("tables.toml").read_text(encoding="utf-8"))


def shown_names(story: str, number: int) -> dict[str, str]:
    """Each of a game's names with its replacement, drawn by a hash so that it is the same in any Python."""

    def draw(name: str) -> bytes:
        return hashlib.sha256(f"{number} {story} {name}".encode()).digest()

    shown: dict[str, str] = {}
    for kind, replacements in tables()["replacements"].items():
        real = tables()["games"][story].get(kind, "").lower().split()
        shown |= zip(real, sorted(replacements.lower().split(), key=draw)[: len(real)], strict=True)
    return shown
