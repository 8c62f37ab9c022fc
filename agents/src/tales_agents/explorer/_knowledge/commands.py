"""Sorts commands into kinds by their wording."""

import re
from enum import IntEnum
from functools import lru_cache

from tales.mapping import movement
from tales_agents.explorer._knowledge.nouns import KEY, LAMP, WEAPON, has_valuable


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
    WASTEFUL = 12
    """It wastes something, risks death or only lets time pass: throwing, jumping, waiting."""
    UNDO = 13
    """It closes, turns off, takes off, eats, leaps or risks the lamp, or does nothing in the story."""
    DROP = 14


_GIVING_UP = r"(?:throw|toss|put|push|insert|give|hit|cut|empty) (?:\w+ )?"
_PATTERNS = {
    Kind.DROP: r"(?:drop|put down)\b|put .* down$",
    Kind.UNDO: r"(?:close|shut|lock|extinguish|douse|remove|disconnect|deactivate|put out|blow out|take on"
    r"|get undressed|undress|off|eat|jump)\b|(?:turn|switch|take) (?:.* )?off\b"
    r"|(?:look|(?:take )?inventory|hints?|help|about|credits)$"
    rf"|(?!push \w+$){_GIVING_UP}{LAMP}",
    Kind.WASTEFUL: r"(?:throw|toss|empty|pour|spill|burn|sit|lie|drink)\b|(?:wait|sleep|yes|no)$"
    r"|(?:hit|attack|kick|kiss|break) (?!.* with )"
    rf"|light (?!.*{LAMP} with ).* with "
    rf"|{_GIVING_UP}(?:{KEY}|{WEAPON}) (?:in|on|to) ",
    Kind.TAKE: r"(?:take|get|pick up|grab) (?!(?:up|down)\b)",
    Kind.OPEN: r"open\b",
    Kind.UNLOCK: r"unlock\b",
    Kind.READ: r"read\b",
    Kind.LIGHT: r"(?:light|activate|turn on|switch on)\b|(?:(?:turn|switch) .* )?on$",
    Kind.PUSH: r"(?:push|press|move) (?!.* to )",
    Kind.PULL: r"pull\b",
    Kind.GIVE: r"(?:give|offer|show|feed)\b",
    Kind.PUT: r"(?:put|insert|place|move|push)\b",
}
_KINDS = {kind: re.compile(pattern) for kind, pattern in _PATTERNS.items()}
_ATTACK = re.compile(rf"(?:hit|attack|kill|stab|fight|shoot) .* with .*{WEAPON}$")
_TALKING = ("ask", "tell", "say", "answer", "show", "wake")
# These act on the session and not in the story: they lose the score, or wait for a file's name.
_OUT_OF_GAME = re.compile(
    r"(?:quit|q|restart|restore|save|undo|script|unscript|transcript|reset task)(?: game| on| off)?$"
)
_SYNONYMS = {
    **dict.fromkeys(("check", "inspect", "investigate", "observe", "study", "view"), "examine"),
    **dict.fromkeys(("grab", "collect", "acquire", "obtain", "retrieve"), "take"),
    **dict.fromkeys(("proceed", "travel", "head"), "go"),
    "discard": "drop",
}


@lru_cache(maxsize=8192)
def normalize(command: str) -> str:
    """One spelling for all the spellings of a command."""
    return movement(command) or " ".join(word for word in command.lower().split() if word != "the")


@lru_cache(maxsize=8192)
def kind_of(command: str) -> Kind:
    if movement(command):
        return Kind.MOVE
    command = normalize(command)
    kind = next((kind for kind, pattern in _KINDS.items() if pattern.match(command)), Kind.OTHER)
    if kind is Kind.TAKE and (command in ("take all", "get all") or has_valuable(command)):
        return Kind.TREASURE
    return kind


def target_of(command: str) -> str:
    """Its last word, which is empty in a bare key press."""
    return normalize(command).rpartition(" ")[2]


def verb_of(command: str) -> str:
    return command.lower().strip().partition(" ")[0]


@lru_cache(maxsize=8192)
def verb_group(command: str) -> str:
    """Its verb, with one name for all ways of putting, of talking and of getting into things."""
    verb, kind = verb_of(command), kind_of(command)
    if kind is Kind.MOVE and verb in ("get", "climb") and " " in normalize(command):
        return "enter"
    return "put" if kind is Kind.PUT else "ask" if verb in _TALKING else verb


def is_attack(command: str) -> bool:
    """Whether it strikes with a real weapon."""
    return _ATTACK.match(normalize(command)) is not None


def is_fighting(command: str) -> bool:
    """Whether it strikes with a weapon, named or not."""
    return is_attack(command) or verb_of(command) in ("kill", "stab", "fight", "shoot")


def is_looking(command: str) -> bool:
    return verb_of(command) in ("examine", "search", "look", "listen", "read")


def is_out_of_game(command: str) -> bool:
    return _OUT_OF_GAME.match(normalize(command)) is not None


def with_known_verb(command: str) -> str:
    """Swap a verb that few parsers know for the one that nearly all do."""
    verb, _, rest = command.strip().partition(" ")
    return f"{_SYNONYMS[verb.lower()]} {rest}" if rest and verb.lower() in _SYNONYMS else command
