"""Where the player is, and what is in sight.

The object tree knows where things are, but each game has its own flags for what is closed, hidden
or dark. So a thing counts as seen only if the game's own description and parser both admit to it.
"""

import re
from collections.abc import Iterator

from tales.adapter import Inspection
from tales_jericho._carried import listed
from tales_jericho._trial import Trial, is_out_of_sight, words_of

_DARKNESS = re.compile(
    r"\A(Darkness|Dark)\n|\A.{0,40}(pitch[ -](black|dark)|too dark to see|can't see (anything|a thing))",
    re.IGNORECASE,
)
_POSTURE = re.compile(r" \((in|on|inside|as|sitting|lying|standing) .*\)$|, (in|on|standing|sitting) .*$")
_FILLERS = frozenset(("a", "an", "the", "of", "and", "your", "my", "some", "pair", "with", "in", "on", "to"))


def inspect(trial: Trial) -> Inspection:
    look = trial.answer("look") if trial.pass_key_prompt() else ""
    if trial.whereabouts()[1] != trial.room:
        look = ""  # the player is being carried along, so the text may be of the next room
    names = trial.story.names
    name = names[trial.room]
    heading = _heading(look, "" if trial.story.is_internal(trial.room) else name)
    dark = _DARKNESS.search(look) is not None and (not heading or heading.lower() != name.lower())
    room = "Darkness" if dark else heading or ("" if trial.story.is_internal(trial.room) else name) or None
    room_id = str(trial.room) if trial.room else None
    own_list = listed(trial.answer("inventory"))
    if not trial.story.has_names:
        return Inspection(room, room_id, inventory_text=own_list)

    here = () if dark else tuple(_seen(trial, trial.room, look))
    # A game that waits for yes or no describes nothing.
    answers = bool(heading or dark or here or look.startswith("You are"))
    carried = tuple(_seen(trial, trial.player, trial.answer("inventory")))
    if not carried and not answers:
        carried = tuple(names[thing] for thing in trial.contents(trial.player) if names[thing])
    return Inspection(room, room_id, carried, here if answers else None, trial.story.all_names, own_list)


def _heading(look: str, name: str) -> str:
    """The title above a room's description, if the text has one."""
    lines = [line.strip(" <>") for line in look.split("\n")]
    for line in lines:
        if name and line.lower().lstrip("(").startswith(name.lower()) and len(line) < len(name) + 40:
            title = line.lstrip("(")[: len(name)]
            if not line.endswith((".", "!", '"')) or title == line:
                return title
    first = _POSTURE.sub("", lines[0])
    is_title = len(lines) > 1 and re.fullmatch(r"[A-Z][^.!?]{1,50}[\w)]", first)
    return first if is_title else ""


def _seen(trial: Trial, holder: int, text: str) -> Iterator[str]:
    """The names of what a holder contains, at any depth, as far as the text shows it."""
    mentioned = set(words_of(text))
    for thing in trial.all_contents(holder):
        name = trial.story.names[thing]
        words = [word for word in words_of(name) if word not in _FILLERS]
        if not mentioned.intersection(words):
            continue
        on_top, in_full = trial.parents[thing] == holder, mentioned.issuperset(words)
        if on_top and in_full and holder == trial.player:
            yield name  # even in the dark, where the parser finds nothing
        elif on_top or words[-1] in mentioned:
            known = " ".join(word for word in words if trial.story.knows(word))
            if not is_out_of_sight(trial.answer(f"examine {known}")) if known else in_full and on_top:
                yield name
