"""Finds a story's debugging verbs in its dictionary (Z-Machine Standard 1.1, sections 3 and 13).

The parser rejects a verb that has lost its flags or its grammar, however it is spelled, cut or repeated.
"""

from string import ascii_lowercase

import numpy as np

_PUNCTUATION = " \n0123456789.,!?_#'\"/\\-:()"
_VERB, _OUT_OF_WORLD, _INFOCOM_VERB = 0x01, 0x02, 0x40
_ONLY_FOR_TESTS = "purloin gonear showobj showverb showdict showme showheap"
_INFORM = f"""{_ONLY_FOR_TESTS} abstract actions changes daemons goto messages random relations routines rules
    scenes scope test timers trace tree"""
_SOLUTIONS = "walkthrough walkthru walk-through walk-thru solution spoiler spoilers"
_TEXTWORLD = "tw-extra-infos tw-trace-actions tw-print print_state restrict enable disable"


def debugging_verbs(story: bytes) -> list[int]:
    """The addresses of the bytes to clear, so that no verb debugs the story or prints its solution."""
    length = 6 if story[0] <= 3 else 9
    places = _dictionary(story, length)

    def find(words: str, flags: int) -> list[int]:
        found = (places.get(_encode(word).ljust(length, b"\5")[:length]) for word in words.split())
        return [at for at in found if at and story[at] & flags == flags]

    verbs = find("debug", _VERB | _OUT_OF_WORLD)
    if find(_ONLY_FOR_TESTS, _VERB | _OUT_OF_WORLD):
        verbs += find(_INFORM, _VERB | _OUT_OF_WORLD)
    if find("tw-extra-infos", _VERB):
        verbs += find(_TEXTWORLD, _VERB)
    # Infocom's begin with a sign, as `$verify` and `#random` do. `#undo` is the Phoenix games' `undo`.
    signs = tuple(_encode(sign + letter) for sign in "$#" for letter in ascii_lowercase)
    undo = find("#undo", 0)
    cleared = [at for word, at in places.items() if word.startswith(signs) and at not in undo]
    cleared += find(_SOLUTIONS, _VERB) + find("cheat solve", _VERB | _OUT_OF_WORLD)
    if not find("restart", _VERB | _OUT_OF_WORLD):  # it is not Inform's
        cleared += find("debug", _INFOCOM_VERB)
    # Inform may take a bare noun for a direction, so a word such as `tree` stays a verb, with no grammar.
    return cleared + [_grammar(story, at) for at in verbs]


def _grammar(story: bytes, flags: int) -> int:
    """Where Inform keeps the number of a verb's patterns. Their table opens the static memory."""
    at = int.from_bytes(story[0x0E:0x10]) + 2 * (255 - story[flags + 1])
    return int.from_bytes(story[at : at + 2])


def _dictionary(story: bytes, length: int) -> dict[bytes, int]:
    """Each word's five-bit codes, with the address of its flags."""
    at = int.from_bytes(story[0x08:0x0A])
    at += 1 + story[at]
    size, count = story[at], abs(int.from_bytes(story[at + 1 : at + 3], signed=True))
    start, flags = at + 3, length // 3 * 2
    if size <= flags or start + size * count > len(story):  # a story that has no parser may have none
        return {}
    words = np.ndarray((count, length // 3, 1), ">u2", story, start, (size, 2, 0))
    codes = (words >> np.array([10, 5, 0]) & 31).astype(np.uint8).tobytes()
    return {codes[i * length : (i + 1) * length]: start + i * size + flags for i in range(count)}


def _encode(word: str) -> bytes:
    codes: list[int] = []
    for letter in word:
        if letter in ascii_lowercase:
            codes.append(6 + ascii_lowercase.index(letter))
        elif letter in _PUNCTUATION:
            codes += 5, 6 + _PUNCTUATION.index(letter)
        else:
            codes += 5, 6, *divmod(ord(letter), 32)
    return bytes(codes)
