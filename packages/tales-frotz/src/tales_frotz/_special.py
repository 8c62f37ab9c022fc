"""Sorts a stored command by its words alone. In play, the story's own parser decides instead."""

import re
from functools import lru_cache

from tales.adapter import SpecialCommand

_KINDS: dict[SpecialCommand, str] = {
    "save": "save( game)?$",
    "restore": "restore?( game)?$",
    "restart": "restart?$",
    "undo": "#?undo$",
    "hint": r"(hints?|clues?|allhints|walkthr(u|ou\w*)|solution)\b",
    "debug": r"(purloin|gonear|abstract|show(obj|verb|dict|me|heap)|tree|scope|trace|routines|messages"
    r"|actions|timers|daemons|changes|random|debug|goto \d+|[$#](?!undo)[a-z]+"
    r"|print_sta\w*|tw-\w+|restrict commands|(en|dis)able print)\b",
}
_VERBS = """n s e w ne nw se sw u d north south east west northeast northwest southeast southwest up down
    in out go enter exit l look x examine read search i inventory z wait g again take get pick drop put insert
    give throw open close lock unlock push pull move turn light wear remove eat drink climb kill attack ask
    tell say cook slice chop dice prepare save restore restart undo score"""
_VERB = rf"(?:{'|'.join(_VERBS.split())})\b"
_JOINT = re.compile(
    r"(?<!\bmr)(?<!\bmrs)(?<!\bms)(?<!\bdr)(?<!\bst)\.(?!\d)|\bthen\b" rf"|(?:,|\band\b)(?= *{_VERB})"
)
_ADDRESSED = re.compile(rf"(?:tell|ask) [^.]+? to |(?!{_VERB})[\w -]+,")
_SELF = re.compile(r"^(?:(?:me|myself|self) *,|(?:oops|o) )")


@lru_cache(4096)  # players repeat themselves
def special_commands(command: str) -> frozenset[SpecialCommand]:
    """The kinds that a command is of, as `Adapter.special_commands` gives them. It needs no story file."""
    line = _SELF.sub("", re.sub(r'"[^"]*"', "", " ".join(command.lower().split())))
    if _ADDRESSED.match(line) and not any(re.match(words, line.split(",")[0]) for words in _KINDS.values()):
        return frozenset()
    parts = [part for piece in _JOINT.split(line) if (part := piece.strip(" ,")) not in ("", "and")]
    kinds = {kind for kind, words in _KINDS.items() if any(re.match(words, part) for part in parts)}
    return frozenset(kinds | {"chain"} if len(parts) > 1 else kinds)
