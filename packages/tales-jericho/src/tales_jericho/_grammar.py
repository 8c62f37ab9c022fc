"""Turns Jericho's list of a game's commands into a template for each action, with its chance of working."""

import json
import math
from collections import Counter
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import product

from jericho.defines import BINDINGS_DICT, ILLEGAL_ACTIONS

ANY, HELD, PERSON = "X", "H", "P"

# Actions, likeliest first. `|` separates an action's spellings, and the first that a game knows is tried.
_USUAL = """
    take X|get X|pick up X|pick X up|take up X, drop H|put down H|put H down, open X|open up X,
    examine X|look at X, enter X|go in X|get in X, search X, close X|close up X,
    turn on X|turn X on|switch on X, push X|push on X, unlock X with H|open X with H,
    give H to P|give P H|give over H to P, talk to P, listen, read X,
    put H in X|insert H in X|drop H in X|throw H in X, wear X|put on X|put X on, pull X|pull on X,
    look under X, show H to P|show P H, climb X|climb up X, turn off X|turn X off|switch off X,
    take off H|take H off, eat X, hit X, put H on X, drink X, light X, turn X, move X, unlock X, look in X,
    look behind X, knock on X|knock at X, hit X with H|kill X with H, throw H at X, tie H to X,
    ask P about X, ask P for X, touch X, cut X, dig X, clean X, fill X, remove X, smell X, taste X, wave H,
    listen to X|listen X, empty X|empty out X|empty X out, blow X, buy X, play X, shake X, lift X, untie X,
    extinguish X, wake P|wake up P|wake P up, stand on X, sit on X|sit on top of X, cut X with H,
    light X with H, dig X with H, break X with H, put H under X, tell P about X, take X from X|get X from X
"""
_POINTLESS = """
    look, inventory, take inventory, inventory tall, inventory wide, pronouns, superbrief, diagnose, time,
    go, sorry, bother, bother X, damn, damn X, peel off X, take X off X, push X X, say X to X, hint, hints,
    allhints, help, about, info, credits, review, walkthrough, walkthru, solution, undo, oops, unscript,
    transcript
"""
_NOT_VERBS = frozenset(ILLEGAL_ACTIONS)
_OWN_VERB_GAMES = 25
_RARE_WEIGHT = -3.0


@dataclass(frozen=True)
class Template:
    pattern: str
    """With `{}` for each object."""
    slots: tuple[str, ...]
    """What fits each: `ANY`, `HELD` or `PERSON`."""
    weight: float
    """Roughly the logarithm of the chance that it does something."""


@cache
def templates(grammar: str, word_length: int) -> tuple[Template, ...]:
    """Read a list such as `get/take OBJ from OBJ;…`."""
    lines = [_choices(line, word_length) for line in grammar.split(";") if line.strip()]
    spellings = [{" ".join(words) for words in product(*line)} for line in lines]
    known = set().union(*spellings)
    found = []
    for rank, action in enumerate(_USUAL.split(",")):
        fitting = [phrase for phrase in action.split("|") if _as_listed(phrase) in known]
        found += [_template(phrase.split(), -rank / 30) for phrase in fitting[:1]]

    tabled = {*usual_phrases(), *map(_as_listed, _POINTLESS.split(","))}
    others = [
        line
        for line, phrases in zip(lines, spellings, strict=True)
        if tabled.isdisjoint(phrases) and _NOT_VERBS.isdisjoint(line[0]) and line.count(["OBJ"]) <= 2
    ]
    # An author adds a verb because a puzzle needs it, unless the game has a great many.
    own = [line for line in others if all(_games_with()[verb[:6]] <= _OWN_VERB_GAMES for verb in line[0])]
    for line in others:
        weight = -math.log(1 + len(own) / 10) if line in own else _RARE_WEIGHT
        found.append(_template(_spelled(line), weight))
    return tuple({template.pattern: template for template in reversed(found)}.values())


def usual_phrases() -> list[str]:
    """The spellings of the usual actions, as Jericho lists them."""
    return [_as_listed(phrase) for phrase in _USUAL.replace("|", ",").split(",")]


def _choices(line: str, word_length: int) -> list[list[str]]:
    whole = _whole_words(word_length)
    return [[whole.get(word, word) for word in part.split("/")] for part in line.split()]


def _as_listed(phrase: str) -> str:
    return " ".join("OBJ" if word in (ANY, HELD, PERSON) else word for word in phrase.split())


def _spelled(line: list[list[str]]) -> list[str]:
    """A line's commonest spelling. Of two objects, the one after `with` is held, or else the first."""
    words = [max(choice, key=lambda word: (len(word) > 1, _usage().get(word, 0))) for choice in line]
    if "look" in line[0] and words[1:2] != ["OBJ"]:
        words[0] = "look"  # not "examine in"
    slots = iter([ANY] if words.count("OBJ") < 2 else [ANY, HELD] if "with" in words else [HELD, ANY])
    return [next(slots) if word == "OBJ" else word for word in words]


def _template(words: list[str], weight: float) -> Template:
    slots = tuple(word for word in words if word in (ANY, HELD, PERSON))
    escaped = ("{}" if word in slots else word.replace("{", "{{").replace("}", "}}") for word in words)
    return Template(" ".join(escaped), slots, weight)


@cache
def _usage() -> dict[str, int]:
    """How often players began a command with each word, in Jericho's count of ClubFloyd transcripts."""
    counts: dict[str, int] = json.loads((files("jericho") / "clubfloyd_verb_counts.json").read_text())
    return counts


@cache
def _whole_words(word_length: int) -> dict[str, str]:
    """The dictionary has only the start of a long word."""
    return {word[:word_length]: word for word in sorted(_usage(), key=_usage().__getitem__) if word.isalpha()}


@cache
def _games_with() -> Counter[str]:
    """How many of Jericho's games know each verb, by its first six letters."""
    games: Counter[str] = Counter()
    for facts in BINDINGS_DICT.values():
        heads = (line.strip().partition(" ")[0] for line in facts["grammar"].split(";"))
        games.update({verb[:6] for head in heads for verb in head.split("/")})
    return games
