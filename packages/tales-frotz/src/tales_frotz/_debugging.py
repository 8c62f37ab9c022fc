"""Finds a story's debugging verbs in its dictionary (Z-Machine Standard 1.1, sections 3 and 13).

The parser rejects a verb that has lost its flags or its grammar, however it is spelled, cut or repeated.
"""

from string import ascii_lowercase

import numpy as np

from tales_frotz._layout import Layout, word_at

_PUNCTUATION = " \n0123456789.,!?_#'\"/\\-:()"
_VERB, _OUT_OF_WORLD, _INFOCOM_VERB = 0x01, 0x02, 0x40
_ONLY_FOR_TESTS = "purloin gonear showobj showverb showdict showme showheap"
_INFORM = f"""{_ONLY_FOR_TESTS} abstract actions changes daemons goto messages random relations routines rules
    scenes scope test timers trace tree"""
_SOLUTIONS = "walkthrough walkthru walk-through walk-thru solution spoiler spoilers"
_TEXTWORLD = "tw-extra-infos tw-trace-actions tw-print print_state restrict enable disable"


def debugging_verbs(story: bytes) -> list[int]:
    """The addresses of the bytes to clear, so that no verb debugs the story or prints its solution."""
    layout = Layout(story)
    length, places = layout.word_length, _dictionary(story, layout)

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
    # The table of the verbs' patterns opens the static memory, and each verb's begin with their number.
    return cleared + [word_at(story, layout.static_memory + 2 * (255 - story[at + 1])) for at in verbs]


def _dictionary(story: bytes, layout: Layout) -> dict[bytes, int]:
    """Each word's five-bit codes, with the address of its flags."""
    entries, length = layout.word_addresses, layout.word_length
    words = np.ndarray((len(entries), length // 3, 1), ">u2", story, entries.start, (entries.step, 2, 0))
    codes = (words >> np.array([10, 5, 0]) & 31).astype(np.uint8).tobytes()
    return {codes[i * length : (i + 1) * length]: at + layout.flags_offset for i, at in enumerate(entries)}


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
