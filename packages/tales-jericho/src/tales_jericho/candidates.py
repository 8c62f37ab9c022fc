"""The commands worth trying now, likeliest first: the game's grammar, filled with what is at hand."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import permutations

from jericho.defines import ILLEGAL_ACTIONS

from tales_jericho.trial import Trial, is_ambiguous, is_refusal, words_of

_COMPASS = ("north", "south", "east", "west", "up", "down")
_DIAGONALS = {"northeast": "ne", "northwest": "nw", "southeast": "se", "southwest": "sw"}
_OTHER_WAYS = ("enter", "exit", "in", "out", "port", "starboard", "fore", "aft")
_REPLIES = ("yes", "no", "1", "2", "3", "4", "take all", "drop all")
_NOT_THINGS = frozenset(
    (*_COMPASS, *_DIAGONALS, *_DIAGONALS.values(), *words_of("a an the of and to in on at it its you your"))
) | frozenset(
    words_of(
        "yourself me my myself all is are there here that this them him her one each every other with from by"
    )
)
_OUT_OF_GAME = frozenset((*ILLEGAL_ACTIONS, "undo", "oops", "hints", "allhints", "unscript", "transcript"))
_NOUN_OR_ADJECTIVE = 0x80 | 0x20
_MOST_THINGS = 30


@dataclass(frozen=True)
class Template:
    pattern: str
    """With `{}` for each object."""
    objects: int
    weight: float


@dataclass(frozen=True)
class _Thing:
    name: str
    held: bool
    weight: float


@cache
def _usage() -> dict[str, int]:
    """How often players began a command with each word, in Jericho's count of ClubFloyd transcripts."""
    counts: dict[str, int] = json.loads((files("jericho") / "clubfloyd_verb_counts.json").read_text())
    return counts


@cache
def templates(grammar: str, word_length: int) -> tuple[Template, ...]:
    """Read Jericho's list of a game's commands, such as `get/take OBJ from OBJ;…`."""
    # The dictionary has only the start of a long word.
    whole = {
        word[:word_length]: word for word in sorted(_usage(), key=_usage().__getitem__) if word.isalpha()
    }
    found: dict[str, Template] = {}
    for line in filter(str.strip, grammar.split(";")):
        choices = [[whole.get(word, word) for word in part.split("/")] for part in line.split()]
        words = [max(choice, key=lambda word: (len(word) > 1, _usage().get(word, 0))) for choice in choices]
        if "look" in choices[0] and words[1:2] != ["OBJ"]:
            words[0] = "look"  # not "examine in"
        if words in (["look"], ["inventory"]):
            continue
        if _OUT_OF_GAME.isdisjoint((words[0], words[0][:word_length])) and words.count("OBJ") <= 2:
            pattern = " ".join(words).replace("{", "{{").replace("}", "}}").replace("OBJ", "{}")
            weight = math.log(1 + min(_usage().get(words[0], 0), 3000)) - 1.5 * (len(words) - 1)
            found.setdefault(pattern, Template(pattern, words.count("OBJ"), weight))
    return tuple(found.values())


def candidates(trial: Trial, grammar: tuple[Template, ...]) -> Iterator[str]:
    knows = trial.story.knows
    yield from _COMPASS
    yield from (word if knows(word) else short for word, short in _DIAGONALS.items())
    yield from filter(knows, _OTHER_WAYS)

    things = _things(trial)
    pairs = [(a, b) for a, b in permutations(things, 2) if a.held or b.held]
    fillings = (
        [((), 0.0)],
        [((thing.name,), thing.weight) for thing in things],
        [((a.name, b.name), a.weight + b.weight - 1 - (a.held and b.held)) for a, b in pairs],
    )
    ranked = [(-3.0, reply, ()) for reply in _REPLIES] + [
        (-template.weight - weight, template.pattern, names)
        for template in grammar
        for names, weight in fillings[template.objects]
    ]
    yield from (pattern.format(*names) for _, pattern, names in sorted(ranked))


def _things(trial: Trial) -> list[_Thing]:
    """One name for each thing that the parser accepts here. Two names of one thing get one answer."""
    story = trial.story
    things: dict[str, _Thing] = {}
    answers: set[str] = set()

    def add(words: list[str], held: bool, weight: float, distinct: bool = False) -> None:
        for length in range(1, len(words) + 1):
            name = " ".join(words[-length:])
            answer = trial.answer(f"examine {name}")
            if not is_ambiguous(answer):
                if distinct or (answer not in answers and not is_refusal(answer)):
                    things.setdefault(name, _Thing(name, held, weight))
                    answers.add(answer)
                return

    look, inventory = trial.answer("look"), trial.answer("inventory")
    for holder, text in ((trial.player, inventory), (trial.room, look)):
        for thing in trial.all_contents(holder):
            words = [word for word in trial.known_words(story.names[thing]) if word not in _NOT_THINGS]
            # What is held can be used in the dark, where nothing can be examined.
            listed = holder == trial.player == trial.parents[thing] and set(words) <= set(words_of(text))
            if words and (listed or not is_refusal(trial.answer(f"examine {words[-1]}"))):
                add(words, holder == trial.player, 0.0, distinct=True)

    scenery = -1.5 if story.has_names else 0.0
    for text, held, weight in ((inventory, True, scenery), (look, False, scenery), (trial.text, False, -1.5)):
        words = words_of(text)
        # Backwards, to meet a noun before its adjectives.
        for index in reversed(range(len(words))):
            if words[index] not in _NOT_THINGS and (story.flags(words[index]) or 0) & _NOUN_OR_ADJECTIVE:
                add(
                    [word for word in words[max(index - 1, 0) : index + 1] if word not in _NOT_THINGS],
                    held,
                    weight,
                )
    return list(things.values())[:_MOST_THINGS]
