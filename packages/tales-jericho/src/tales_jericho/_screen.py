"""What a story's text says, by the habits of Inform, Infocom and their followers."""

import re

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = dict(zip(f"{_SMALL} {_TENS}".split(), (*range(20), *range(20, 100, 10)), strict=True))
IN_WORDS = rf"(?:(?:{'|'.join(_WORDS)}|hundred)\b(?:-| and | )?)+"
_NUMBER = rf"(-?\d+(?:,\d\d\d)*|\bno\b|\b{IN_WORDS})"
_OUT_OF = re.compile(
    rf"{_NUMBER}%? ?(?:[a-z]+ ){{0,2}}?[(,]? ?(?:out of|of|from|total of|/) ?"
    rf"(?:(?:an?|the|possible|total|maximum|max|score|of|potential|available|perfect),? )*{_NUMBER}"
)
_SCORE = re.compile(rf"\bscored?(?: [a-z]+){{0,3}}:? (-?\d+)|\bscored ({IN_WORDS})|(-?\d+) points?\b")
_OF_POINTS = re.compile(r"\bscor|\bpoints?\b|\bpossible\b|\d out of \d")

# Frotz prints the status line where the story draws it, padded to the width of the screen.
_EARLY_STATUS = re.compile(
    r"(?:^|(?<=[>.!?])) [^\n>]{0,60}?(?<! ) {9,}+(?:Score: -?\d+ +Moves: -?\d+|Time: +\d+:\d+ [ap]m) *",
    re.MULTILINE,
)
_PROMPT = re.compile(
    r"(?:^(?:\[[^]\n]*\] ?)?>(?: {60,}+(?s:.{0,900}+)|.*+)|>++ *+|>?(?<! ) {60,}+.*+)\Z", re.MULTILINE
)

_LAST_QUESTION = re.compile(
    r"\brestart\b.{0,120}\b(restore|quit)\b|\b(restore|quit)\b.{0,120}\brestart\b"
    r"|\b(play again|another game)\b.{0,20}\?|one of the answers above"
)
_BANNER = re.compile(r"\*\*+ +([^*]+?) +\*\*+")
_WIN = re.compile(r"\byou(?: have|'ve)? (?:won|win)\b(?!')|\b(?:i|we) have won\b(?!')|\bvictor(?:y|ious)\b")
_LOSS = re.compile(r"\b(?:died|dead|killed|lost|lose|failed|perished|drowned)\b")
_DEATH = re.compile(r"\byou(?: have|'ve| are|'re) (?:died|dead|been killed)\b")

_SOLUTION = re.compile(r"(?i:walk-?thr)|^.{0,20}(?:Solution|SOLUTION)|^\W*(?:Full|Complete) solution")
_MOVE = re.compile(r"(?:go )?(?:[nsewud]|[ns][ew]|(?:north|south)(?:east|west)?|east|west|up|down)")
_ACTION = re.compile(r"(?:take|get|drop|open|unlock|put|give|push|pull|wear|x|examine|read|search) .{1,30}")
_LEGS_OF_A_ROUTE = 5


def squeezed(text: str) -> str:
    return " ".join(text.lower().split())


def without_prompt(text: str, waits_for_line: bool) -> str:
    """The story's words, with no prompt and no status line."""
    text = _EARLY_STATUS.sub("", text).removeprefix(">")
    if waits_for_line:
        text = _PROMPT.sub("", text, count=1)
    return re.sub(r"\n{4,}", "\n\n\n", re.sub(" {20,}", "\n", text))


def told_score(text: str) -> tuple[int, int] | None:
    """The score and the maximum in an answer to `score`. The maximum is 0 if none is stated."""
    words = squeezed(text)
    for sentence in re.split(r"[.!?] ", words):
        if _OF_POINTS.search(sentence) and (told := _OUT_OF.search(sentence)):
            is_huge = sentence[told.end() :].lstrip().startswith(("thousand", "million"))
            return number(told[1]), 0 if is_huge else max(number(told[2]), 0)
    told = _SCORE.search(words)
    return told and (number(told[1] or told[2] or told[3]), 0)


def number(text: str) -> int:
    """From digits, or from words such as `one hundred and forty-two`."""
    if text[-1].isdigit():
        return int(text.replace(",", ""))
    total = 0
    for word in re.findall(r"\w+", text):
        total = total * 100 if word == "hundred" else total + _WORDS.get(word, 0)
    return total


def offers_a_restart(text: str) -> bool:
    return _LAST_QUESTION.search(squeezed(text[-500:])) is not None


def is_win(ending: str, has_full_score: bool) -> bool | None:
    """Whether an ending is a win or a loss, or `None` if it does not say."""
    words = squeezed(ending)
    banner = " ".join(_BANNER.findall(words))
    if _WIN.search(banner) or re.search(r"restart.*for amusing", words):  # Inform offers that to winners
        return True
    if _DEATH.search(banner or words) or (_LOSS.search(banner) and not has_full_score):
        return False
    return has_full_score or None


def is_headed_solution(page: str) -> bool:
    """A menu that only lists such an entry has its keys above it."""
    return _SOLUTION.search(" ".join(page.split())[:50].partition("=")[0]) is not None


def lists_a_route(text: str) -> bool:
    """Whether bare moves and actions alternate, as in a walkthrough and not in a list of verbs."""
    parts = (part.strip() for part in re.split(r"[\n.,;>/]", text.lower()))
    kinds = "".join(
        "m" if _MOVE.fullmatch(part) else "a" if _ACTION.fullmatch(part) else "" for part in parts
    )
    return kinds.count("ma") >= _LEGS_OF_A_ROUTE
