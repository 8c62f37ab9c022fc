"""Removes the lines that give a game's title, author or release."""

import re
from collections.abc import Sequence

_IN_ANY_GAME = (
    r"(?i:serial n(?:umber|o)\b.{0,3}\d{6}|^standard interpreter \d|^interpreter \d+ version)",
    r"(?i:\bcopyright,? (?:\(c\)|\d{4})|\(c\) ?\d{4}|\btrademarks? of\b)",
    r"^ *(?:An? |an )?(?:Infocom )?[Ii]nteractive\b(?!.{60})",
    r"(?:https?://|www\.)\S+|\b[\w.]{1,40}@[\w-]+\.[\w.]+",
    r"^Identification number: //|^.{,60} version \d[\d/.]* by ",  # Inform 7's extensions
)
_LONGEST_LINE = 110


class Banner:
    """`patterns` match more such lines, anywhere in the line."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._marks = re.compile("|".join((*_IN_ANY_GAME, *patterns)), re.ASCII)

    def remove(self, text: str) -> str:
        return "".join(map(self._without_marks, text.splitlines(keepends=True)))

    def _without_marks(self, line: str) -> str:
        rest, marks = self._marks.subn("[...]", line)
        # A longer line is a paragraph, which may hold instructions too.
        return "" if marks and len(" ".join(rest.split())) <= _LONGEST_LINE else rest
