"""Exchanges a game's names of people and places for others."""

import re
from collections.abc import Mapping

from tales_jericho._disguise.words import in_case_of, replacer

# No word of a game begins like this. The parser rejects the word, and the mark is taken off its answer.
_UNKNOWN = "xqz"


class Names:
    """`shown` gives each real name its replacement, both in lower case."""

    def __init__(self, shown: Mapping[str, str], word_length: int) -> None:
        self._shown, self._length = shown, word_length
        self._real = {new: old for old, new in shown.items()}
        self._rename = replacer(rf"(?:{'|'.join(shown) or '(?!)'})s?\b(?:'(?= [a-z]))?", self._in_text)

    def text(self, text: str) -> str:
        return self._rename(text).replace(_UNKNOWN, "")

    def command(self, command: str) -> str:
        """What to tell the game: the real name for a shown one, and an unknown word for a real one."""

        def translate(match: re.Match[str]) -> str:
            word = match[0]
            if real := self._look_up(word, self._real):
                return real
            return _UNKNOWN + word if self._look_up(word, self._shown) else word

        return re.sub(r"\b[A-Za-z]+\b", translate, command)

    def shown_command(self, command: str) -> str:
        """What the player types for a command of the plain game."""
        return re.sub(r"\b[A-Za-z]+\b", lambda match: self._to_shown(match[0]), command)

    def _in_text(self, found: str) -> str:
        name, apostrophe, _ = found.partition("'")
        owner = apostrophe and name.lower().endswith("s") and name.lower() in self._shown  # "Charles' hat"
        return self._to_shown(name) + ("'s" if owner else apostrophe)

    def _to_shown(self, word: str) -> str:
        return self._look_up(word, self._shown) or word

    def _look_up(self, word: str, names: Mapping[str, str]) -> str | None:
        """The counterpart of a name, of its plural, or of a word that the parser can't tell from it."""
        lower = word.lower()
        found = names.get(lower)
        if not found and lower[-1] == "s" and lower[:-1] in names:
            found = names[lower[:-1]] + "s"
        if not found and len(lower) >= self._length:
            found = next((new for old, new in names.items() if old.startswith(lower[: self._length])), None)
        return found and in_case_of(word, found)
