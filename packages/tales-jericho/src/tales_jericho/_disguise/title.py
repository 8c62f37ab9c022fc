"""Hides a game's title outside its banner: in `script` and `verbose`, in menus, in the story."""

import re

from tales_jericho._titles import TITLES

RENAMED = {"zorkmid": "ducat"}
"""Words of the story that hold a title, and that the player may have to type."""

_REWORDED = {
    "Hitchhiker's Guide to the Galaxy": "Guide",
    "Hitchhiker's Guide": "Guide",
    "Jewel of Knowledge": "Jewel",
    "Mother Loose": "Mother",
    "Zorkers": "elders",
    "ballyhooed": "trumpeted",
}
# These titles are ordinary words of their stories too, so they stay unless they are set as a title.
_ORDINARY = ("905", "enchanter", "sorcerer", "temple")
_IN_ANY_GAME = (
    r"(?<=transcript with\s)\S.*|(?<=transcript of interaction with\s)\S.*",
    r"[^\s>].*(?= is now in its [^.]*mode)",
)


class Title:
    def __init__(self, story: str) -> None:
        whole = TITLES.get(story, story.capitalize())
        short = whole.removeprefix("The ").removesuffix("!")
        forms = [f'"{short}"', *([whole] if whole != short or story not in _ORDINARY else [])]
        forms += [form.upper() for form in (whole, short) if form != form.upper()]
        forms += [] if story in _ORDINARY else [short]
        spelled = (_across_lines(form) + r"(?!\w)" for form in forms)
        self._title = re.compile("|".join((*_IN_ANY_GAME, *spelled, rf"\b{story}\.(?:z\d|rec)\b")))

    def hide(self, text: str) -> str:
        for old, new in _REWORDED.items():
            text = re.sub(_across_lines(old), new, text)
        return self._title.sub("[...]", text)


def _across_lines(phrase: str) -> str:
    return r"\s+".join(map(re.escape, phrase.split()))
