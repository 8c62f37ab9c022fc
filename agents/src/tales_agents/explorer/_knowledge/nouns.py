"""Word lists for the things in a game, and the commands that those things suggest.

They were tuned on the Jericho games, and many words are from Zork I. A change to a list changes what the
explorer plays, so that its unfinished runs can no longer be resumed.
"""

import re
from collections.abc import Callable, Iterable


def _matcher(pattern: str) -> Callable[[str], bool]:
    """A function that says whether a text in lower case has the pattern."""
    search = re.compile(pattern).search
    return lambda text: search(text) is not None


LAMP = r"\b(?:lamp|lantern|torch|flashlight|candles?|light)\b"
WEAPON = r"\b(?:sword|knife|dagger|axe|spear|club|mace|gun|pistol)\b"
KEY = r"\bkeys?\b"
_CONTAINERS = ("box", "bag", "sack", "pack", "basket", "crate", "drawer", "cabinet", "pocket", "wallet")

lamps_in = re.compile(LAMP).findall
weapons_in = re.compile(WEAPON).findall
has_key = _matcher(KEY)
has_tool = _matcher(rf"(?:{KEY}|{WEAPON})$|{LAMP}")
has_valuable = _matcher(
    r"\b(?:treasure|gold|silver|platinum|jewel|gem|diamond|emerald|ruby|rubies|sapphire|pearl|jade|ivory"
    r"|crystal|coin|crown|chalice|scept|necklace|bracelet|amulet|ring\b|painting|statuette|money)"
)
# A device is made to receive one particular thing.
has_device = _matcher(
    r"\b(?:slot|socket|keyhole|hole|machine|generator|reactor|panel|receptacle|altar|pedestal)s?\b"
)
has_control = _matcher(r"\b(?:button|switch|lever)s?\b")
has_lock = _matcher(
    r"\b(?:(?:trap)?door|gate|grate|grating|hatch|(?:pad)?lock|locked|chest|safe|trunk|cabinet)s?\b"
)
ends_in_furniture = _matcher(
    r"\b(?:chair|stool|bench|sofa|couch|throne|bed|cot|bunk|table|desk|counter|shelf|shelves|bath|tub"
    r"|toilet)s?$"
)
has_person = _matcher(
    r"\b(?:\w*man|people|boy|girl|lady|guard|he|she|dog|cat|(?:stands|sits|standing|sitting|waiting) here)\b"
)
# A hazard may drown the player, or ruin what is carried.
has_hazard = _matcher(
    r"\b(?:water|lake|river|stream|sea|ocean|pool|pond|pit|chasm|abyss|fire|lava|quicksand|bog)\b|^swim"
)
has_way_up = _matcher(r"\bup|stair|step|ladder|rope|tree|climb|above|exit")
is_open_country = _matcher(r"\b(?:desert|sands|dunes|plains?|forest|fog|mist|ocean|sea|wilderness|maze)\b")

_ARTICLE = re.compile(r"\b(an?|the|some|your) (?=((?:[a-z][a-z'-]* )*[a-z][a-z-]+(?: \d+)?))")
_AFTER_NOUN = re.compile(
    r"(?:^| )(?:of|in|on|at|to|is|are|was|were|has|have|had|and|or|that|which|who|where|with|here|there"
    r"|you|from|for|by|as|a|an|the|into|onto|near|under|behind|above|below|beside|over|up|down|out|off"
    r"|through|along|around|about|against|across|among|like|can|will|but|it|its|called|set|made|nearby"
    r"|(?:lie|lead|stand|sit|hang|rest|seem|look|appear|run|rise|open|continue|block|cover|wind)s)\b.*"
    r"|(?: [a-z]{3,}(?:ed|ly)| (?:ly|sitt|stand|lead|hang|rest|contain)ing)+$"
)
_NOT_A_THING = re.compile(
    r"(?:north|south)?(?:east|west)?|room|floor|ground|walls?|ceiling|way|path|air|sky|side|end|corner"
    r"|middle|cent(?:er|re)|edge|top|bottom|distance|area|place|exits?|score|game|time|task|agent|part"
)
_LISTED = re.compile(
    r"\bhere\b|\byou (?:can )?(?:also )?see\b|\bthere (?:is|are)\b|\breveal|\bcontain|^\s|\bon the"
)
_NOUNS_BY_VERB = {
    "open": r"door|doors|gate|window|box|chest|case|bag|sack|trunk|cabinet|cupboard|closet|drawer|dresser"
    r"|desk|locker|safe|hatch|grate|grating|fridge|refrigerator|envelope|wardrobe|crate|coffin|wallet",
    "read": r"book|note|paper|letter|leaflet|sign|scroll|map|diary|journal|card|inscription|plaque|recipe",
    "push": r"button|switch",
    "pull": r"lever|rope|cord|chain|handle",
    "move": r"rug|carpet|mat|painting|leaves|pile",
    "search": r"bed|desk|body|corpse|pile|heap|bush|bushes|rubble|debris|shelf|shelves|furniture",
    "wear": r"coat|cloak|hat|mask|ring|amulet|gloves|boots|suit|jacket|helmet|armou?r",
    "climb": r"tree|ladder|rope",
    "enter": r"house|building|hut|cave|tent|window|hole|boat|car|portal",
}


def ends_in_container(text: str) -> bool:
    """Whether it ends with something that holds just anything."""
    return ends_in_furniture(text) or text.endswith(_CONTAINERS)


def nouns_after_of(text: str) -> list[str]:
    """The "keys" of "a bunch of iron keys", in a text in lower case."""
    phrases = (_AFTER_NOUN.sub("", phrase).split() for phrase in re.findall(r"\bof (?=([a-z -]+))", text))
    return [words[-1] for words in phrases if 0 < len(words) <= 3]


def commands_for(text: str, objects: Iterable[str] = ()) -> list[str]:
    """What might be done with the things that a text mentions, and with these objects."""
    things = dict.fromkeys((name.lower() for name in objects), True)
    for sentence in re.split(r"(?<=[.!?]) +|\n", text.lower()):
        for article, phrase in _ARTICLE.findall(sentence):
            words = _AFTER_NOUN.sub("", _AFTER_NOUN.sub("", phrase)).split()
            if 0 < len(words) <= 4:
                name = " ".join(words[-2:] if words[-1].isdigit() else words[-1:])
                takeable = bool(_LISTED.search(sentence)) and article not in ("the", "your")
                things[name] = things.get(name, False) or takeable
    commands = []
    for name, takeable in things.items():
        if _NOT_A_THING.fullmatch(name):
            continue
        words = name.split()
        verbs = [
            verb for verb, nouns in _NOUNS_BY_VERB.items() if any(re.fullmatch(nouns, word) for word in words)
        ]
        commands += [f"{verb} {name}" for verb in ["take"] * takeable + verbs + ["examine"]]
        if takeable and lamps_in(name):
            commands.append(f"turn on {name}")
    return commands
