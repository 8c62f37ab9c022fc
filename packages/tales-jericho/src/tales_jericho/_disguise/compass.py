"""Turns or mirrors the compass, in a game's text and in commands."""

import re
from collections.abc import Sequence

from tales_jericho._disguise.words import in_case_of, replacer

WAYS = ("eswn", "swne", "wnes", "enws", "wsen")
"""What north, east, south and west are shown as: three turns, then two mirrors."""

_POINTS = {"n": "north", "e": "east", "s": "south", "w": "west"}
_DIAGONALS = ("northeast", "northwest", "southeast", "southwest")
_ENDINGS = ("ern", "erly", "ward", "wards", "most", "ernmost", "side", "bound", "land", "lands", "wardly")
_ENDING = f"(?:{'|'.join(_ENDINGS)})?"
_SHORT = r"(?<!\w['\u2019-])(?:(?<!\bper )[ns][ew]|(?<!\babout )[nsew])(?!\w|['\u2019-]\w)"
_PAIR = r"(?<![\w-])(?:n[/-]s|s[/-]n|e[/-]w|w[/-]e)(?![\w-])"
_IN_COMMAND = rf"(?:(?:north|south)-?(?:east|west)|north|south|east|west){_ENDING}\b|{_PAIR}|{_SHORT}"

_WORD = rf"(?:(?:north|south)(?:-\n?| )?(?:east|west)|north|south|east|west){_ENDING}\b|(?=[ns][ew]){_SHORT}"
# In text, a lone letter is an initial or a label, unless it stands among directions or a parser quotes it.
_LISTED = rf"(?:{_WORD}|{_SHORT}(?!\.\w|\. (?-i:[A-Z])))"
_WITH_LETTERS = (
    rf"{_LISTED}(?:(?:, | or | is | - | ?\(){_LISTED})+",
    _PAIR,
    r'(?<=")[nsew](?=")',
    r"(?<=\bany )[nsew](?= |$)",
)
_IN_TEXT = re.compile(rf"\b(?:{_WORD}|(?<!')[nsew]\b)", re.IGNORECASE)
_PARTS = re.compile(r"(north|south|east|west|[nsew])(?:(\W*)(east|west|[ew]))?(.*)", re.IGNORECASE)


class Compass:
    """One of the `WAYS`, or its inverse. `letters` match more passages whose lone letters are directions."""

    def __init__(self, way: str, word_length: int, letters: Sequence[str] = ()) -> None:
        self._to = dict(zip("nesw", way, strict=True))
        self._length = word_length
        # A parser reads only the first letters of a word, so to some of them "northe" is northeast.
        forms = [point + ending for point in _POINTS.values() for ending in _ENDINGS]
        self._cut = {form[:word_length]: form for form in (*reversed(forms), *_DIAGONALS)}
        self.text = replacer("|".join((*letters, *_WITH_LETTERS, _WORD)), self._turn_all)

    def command(self, command: str) -> str:
        return re.sub(
            rf"\b(?:({_IN_COMMAND})|[a-z]{{{self._length},}}\b)",
            lambda match: self._turn_all(match[0]) if match[1] else self._turn_cut(match[0]),
            command,
            flags=re.IGNORECASE,
        )

    def _turn_cut(self, word: str) -> str:
        whole = self._cut.get(word[: self._length].lower())
        return self._turn(in_case_of(word, whole)) if whole else word

    def _turn_all(self, passage: str) -> str:
        return _IN_TEXT.sub(lambda match: self._turn(match[0]), passage)

    def _turn(self, direction: str) -> str:
        parts = _PARTS.fullmatch(direction)
        assert parts
        first, joint, second, ending = parts.groups("")
        if len(first) > len(second) == 1:  # the e of "northern", or the w of "northward"
            second, ending = "", second + ending
        old = [part for part in (first, second) if part]
        new = sorted((self._to[part[0].casefold()] for part in old), key="nsew".index)
        spelled = [letter if len(first) == 1 else _POINTS[letter] for letter in new]
        return joint.join(map(in_case_of, old, spelled)) + ending


def way_of(disguise: int) -> str:
    return WAYS[(disguise - 1) % len(WAYS)]


def inverse(way: str) -> str:
    return "".join("nesw"[way.index(point)] for point in "nesw")
