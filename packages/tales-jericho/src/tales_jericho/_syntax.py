"""Lists a story's commands from its own tables, in the form of Jericho's lists: `get/take OBJ;…`.

Inform's two layouts are in section 8.6 of the Inform Technical Manual.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from tales_frotz import word_at
from tales_jericho._grammar import usual_phrases
from tales_jericho._zcode import Story

_VERB, _OUT_OF_WORLD, _PREPOSITION, _INFOCOM_VERB = 0x01, 0x02, 0x08, 0x40
_END, _IS_PREPOSITION, _IS_ALTERNATIVE, _NUMBER = 15, 2, 0x10, (1, 8)
_FIRST_PREPOSITION = 180


def grammar_of(data: bytes, story: Story) -> str:
    words = {at: word for at, word in story.words.items() if re.fullmatch(r"[a-z][a-z'-]*", word)}
    lines: list[str] = []
    if not story.is_infocom:
        try:
            lines = list(_inform_lines(data, words, story))
        except LookupError:  # another compiler's
            lines = []
    if not any("OBJ" in line for line in lines):
        lines = [line for line in usual_phrases() if all(map(story.knows, re.findall("[a-z]+", line)))]
        verbs = [word for word in words.values() if story.dictionary[word] & _INFOCOM_VERB]
        lines += [verb + slot for verb in verbs for slot in ("", " OBJ")]
    return ";".join(dict.fromkeys(lines))


def _inform_lines(data: bytes, words: dict[int, str], story: Story) -> Iterator[str]:
    verbs, flags = defaultdict(list), story.flags_offset
    for at, word in words.items():
        if data[at + flags] & (_VERB | _OUT_OF_WORLD) == _VERB:
            verbs[255 - data[at + flags + 1]].append(word)
    prepositions = {
        data[at + flags + 2]: word for at, word in words.items() if data[at + flags] & _PREPOSITION
    }
    starts = [word_at(data, story.static_memory + 2 * verb) for verb in range(max(verbs, default=0) + 1)]
    is_first_layout = all(b - a == 1 + 8 * data[a] for a, b in pairwise(starts))
    for verb, names in verbs.items():
        at = starts[verb] + 1
        for _ in range(data[at - 1]):
            if is_first_layout:
                parts, at = _first_layout(data[at : at + 8], prepositions), at + 8
            else:
                parts, at = _second_layout(data, at + 2, words)
            if all(parts):
                yield " ".join(("/".join(names), *parts))


def _first_layout(line: bytes, prepositions: dict[int, str]) -> list[str]:
    parts: list[str] = []
    for token in line[1:7]:
        if token >= _FIRST_PREPOSITION:
            parts.append(prepositions.get(token, ""))
        elif parts.count("OBJ") < line[0]:
            parts.append("OBJ")
    return parts


def _second_layout(data: bytes, at: int, words: dict[int, str]) -> tuple[list[str], int]:
    """A line's parts, of which one that can't be typed is empty, and the address of the next line."""
    parts: list[str] = []
    while (kind := data[at]) != _END:
        value, at = word_at(data, at + 1), at + 3
        if kind & 15 != _IS_PREPOSITION:
            parts.append("" if (kind & 15, value) == _NUMBER else "OBJ")
        elif kind & _IS_ALTERNATIVE:
            parts[-1] = f"{parts[-1]}/{words.get(value, '')}".strip("/")
        else:
            parts.append(words.get(value, ""))
    return parts, at + 1
