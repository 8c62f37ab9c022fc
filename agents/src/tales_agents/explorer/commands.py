"""What any player of text adventures knows about commands, before seeing a game."""

import re
from enum import IntEnum
from functools import lru_cache

from tales.mapping import movement


class Kind(IntEnum):
    """In the order in which they are worth trying."""

    TREASURE = 0
    TAKE = 1
    OPEN = 2
    UNLOCK = 3
    READ = 4
    LIGHT = 5
    PUSH = 6
    PULL = 7
    GIVE = 8
    PUT = 9
    OTHER = 10
    MOVE = 11
    RASH = 12
    """It undoes something, courts death or only lets time pass: closing, jumping, waiting."""
    DROP = 13


_VALUABLE = re.compile(
    r"\b(?:treasure|gold|silver|platinum|jewel|gem|diamond|emerald|ruby|rubies|sapphire|pearl|jade|ivory"
    r"|crystal|coin|crown|chalice|scept|necklace|bracelet|amulet|ring\b|painting|statuette|money)"
)
_PATTERNS = {
    Kind.DROP: r"(?:drop|put down)\b|put .* down$",
    Kind.RASH: r"(?:close|shut|lock|throw|toss|empty|pour|spill|extinguish|douse|remove|disconnect|deactivate"
    r"|burn|sit|lie|jump|put out|blow out|take on|get undressed|undress)\b"
    r"|(?:turn|switch|take) (?:.* )?off\b|(?:wait|look|(?:take )?inventory|sleep|yes|no)$"
    r"|(?:hit|attack|kick|kiss|break) (?!.* with )",
    Kind.TAKE: r"(?:take|get|pick up|grab) (?!(?:up|down)\b)",
    Kind.OPEN: r"open\b",
    Kind.UNLOCK: r"unlock\b",
    Kind.READ: r"read\b",
    Kind.LIGHT: r"(?:light|activate|turn on|switch on)\b|(?:turn|switch) .* on$",
    Kind.PUSH: r"(?:push|press|move) (?!.* to )",
    Kind.PULL: r"pull\b",
    Kind.GIVE: r"(?:give|offer|show|feed)\b",
    Kind.PUT: r"(?:put|insert|place|move|push)\b",
}
_KINDS = {kind: re.compile(pattern) for kind, pattern in _PATTERNS.items()}
_LAMP = re.compile(r"\b(?:lamp|lantern|torch|flashlight|candles?|light)\b")
# These act on the session and not in the story: they lose the score, or wait for a file's name.
_OUT_OF_GAME = re.compile(
    r"(?:quit|q|restart|restore|save|undo|script|unscript|transcript|reset task)(?: game| on| off)?$"
)
_SYNONYMS = {
    "check": "examine",
    "inspect": "examine",
    "investigate": "examine",
    "observe": "examine",
    "study": "examine",
    "view": "examine",
    "grab": "take",
    "collect": "take",
    "acquire": "take",
    "obtain": "take",
    "retrieve": "take",
    "discard": "drop",
    "proceed": "go",
    "travel": "go",
    "head": "go",
}


@lru_cache(maxsize=8192)
def key(command: str) -> str:
    """One spelling for all the spellings of a command."""
    return movement(command) or " ".join(word for word in command.lower().split() if word != "the")


@lru_cache(maxsize=8192)
def kind_of(command: str) -> Kind:
    if movement(command):
        return Kind.MOVE
    command = key(command)
    kind = next((kind for kind, pattern in _KINDS.items() if pattern.match(command)), Kind.OTHER)
    if kind is Kind.TAKE and (command in ("take all", "get all") or _VALUABLE.search(command)):
        return Kind.TREASURE
    return kind


def verb_of(command: str) -> str:
    return command.lower().strip().partition(" ")[0]


def is_looking(command: str) -> bool:
    return verb_of(command) in ("examine", "search", "look", "listen", "read")


def lamps_in(text: str) -> list[str]:
    """The words in a text that name a source of light."""
    return _LAMP.findall(text.lower())


def is_out_of_game(command: str) -> bool:
    return _OUT_OF_GAME.match(key(command)) is not None


def with_known_verb(command: str) -> str:
    """Swap a verb that few parsers know for the one that nearly all do."""
    verb, _, rest = command.strip().partition(" ")
    return f"{_SYNONYMS[verb.lower()]} {rest}" if rest and verb.lower() in _SYNONYMS else command
