"""What a game's answer says of the last command, and asks of the next."""

import re

_UNKNOWN_VERB = re.compile(r"not a verb|(?:know|understand) the word [\"']?(\w+)", re.IGNORECASE)
_ACKNOWLEDGED = re.compile(r"\s*(?:taken|dropped|opened|closed|done|ok|okay|time passes)\b", re.IGNORECASE)
_DENIED = re.compile(
    r"\s*(?:\([^)]*\)\s*)?(?:(?:you|i) (?:can't|cannot|aren't able|are unable|find nothing)"
    r"|nothing (?:obvious )?happens|what do you want"
    r"|(?:that|it)(?:'s| is) (?:not|hardly|already|locked|fixed in place)|that (?:can't|doesn't))\b",
    re.IGNORECASE,
)
_NO_EFFECT = re.compile(
    r"[^.\n]*(?:no effect|no reaction|accomplishes nothing|useless"
    r"|(?:doesn't|isn't) (?:seem|work|do|notably))"
)
_TAKEN = re.compile(r"\btaken\b|\bremoved\b|^\s*(?:ok|got it|you (?:take|pick up))\b", re.IGNORECASE)
_MAKING_ROOM = re.compile(r"\s*\([^)]*\b(?:putting|dropping|you drop)\b")
_BANNER = re.compile(r"serial n(?:umber|o)|standard interpreter", re.IGNORECASE)
_IN_THE_WAY = re.compile(
    r"\bthe (?:[a-z-]+ ){0,2}?([a-z]+)(?: is| are| seems to be)(?: \w+)? (?:closed|shut|in the way)"
    r"|open the (?:[a-z-]+ ){0,2}?([a-z]+) first"
)
_SEATED = re.compile(
    r"\b(?:get (?:out of|off|up)|stand(?:ing)? up|getting (?:out|off|up))\b[^.]*\bfirst"
    r"|until you (?:get|stand)"
    r"|have to (?:get (?:out|off|up)|stand)|(?:while|you're|you are) (?:still )?(?:lying|sitting|seated)"
)
_YES_OR_NO = re.compile(r"\byes or no\b|\by/n\b|\byes/no\b|\by or n\b")
_MENU_ITEM = re.compile(r"^\s*[\[(]?(\d)[\]):] ", re.MULTILINE)
_MENU_EXIT = re.compile(r"\b(?:select|choose|type|enter)\b[^\n]*\b0 to [^\n]*\s*\Z")
_ANY_KEY = re.compile(r"\b(?:press|hit) (?:any key|return|enter|space)[^\n]*\s*\Z")
_SCORE = re.compile(r"\b(?:scored|score is|score was) (\d{1,9})\b")
_HOSTILE = re.compile(
    r"\bthe (?:[a-z-]+ )?([a-z]+) "
    r"(?:blocks|attacks|swings|lunges|fends|stabs|slashes|charges|parries|dodges)\b"
)


def denies(text: str) -> bool:
    """Whether it understood the command, and says that nothing came of it."""
    return bool(_DENIED.match(text) or _NO_EFFECT.match(text.lstrip()))


def acknowledges(text: str) -> bool:
    """Whether it is a stock answer such as "Taken", which many successful commands get in a row."""
    return _ACKNOWLEDGED.match(text) is not None


def lacks_verb(text: str, verb: str) -> bool:
    unknown = _UNKNOWN_VERB.search(text)
    return bool(unknown and (not unknown[1] or unknown[1].lower() == verb))


def confirms_taking(text: str) -> bool:
    return _TAKEN.search(text) is not None


def shows_full_hands(text: str) -> bool:
    """Whether the player had to let one thing go to handle another."""
    return _MAKING_ROOM.match(text) is not None


def things_taken(text: str, command: str) -> list[str]:
    listed = re.findall(r"^(.+?): (?:taken|removed)", text.lower(), re.MULTILINE)
    return listed or [re.sub(r"^(?:pick up|\w+) | from .*", "", command)]


def shows_banner(text: str) -> bool:
    """Whether it has the lines with which a story file opens."""
    return _BANNER.search(text) is not None


def shows_again(text: str, opening: str) -> bool:
    """Whether it has most of the words with which the opening ends."""
    words = set(opening.split()[-40:])
    return 2 * len(words.intersection(text.split())) > len(words)


def final_score(text: str) -> int | None:
    """The score that the text of an ending gives."""
    return int(scores[-1]) if (scores := _SCORE.findall(text)) else None


def enemy_in(text: str) -> str | None:
    return found[1] if (found := _HOSTILE.search(text.lower())) else None


def asked_for(answer: str, *, failed: bool) -> list[str]:
    """The commands that an answer asks for: a key press, a menu item, yes or no, a door to open."""
    answer = answer.lower()
    if _ANY_KEY.search(answer):
        return [""]
    items = _MENU_ITEM.findall(answer)
    if (leave := _MENU_EXIT.search(answer)) or items[:2] == ["1", "2"]:
        return items + ["0"] * bool(leave)
    if _YES_OR_NO.search(answer[-200:]):
        return ["yes", "no"]
    if failed and len(answer) < 200 and _SEATED.search(answer):
        return ["stand up", "exit"]
    if len(answer) < 200 and (barrier := _IN_THE_WAY.search(answer)):
        return [f"open {barrier[1] or barrier[2]}"]
    return []
