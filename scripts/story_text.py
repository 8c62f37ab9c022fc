"""Show what to read in a story before labelling it in `story_labels.csv`: its banner and flagged passages.

Usage: python scripts/story_text.py FILE...
"""

import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from tales_frotz import word_at
from tales_jericho._unknown import UnknownStory

FLAGGED = re.compile(
    r"\b(?:sex|sexual\w*|sexy|erotic\w*|porn\w*|nude|nudi\w+|naked|orgasm\w*|orgy|masturbat\w+|penis|vagina|"
    r"genital\w*|nipples?|breasts|boobs?|tits|cleavage|erection|aroused|horny|condoms?|dildo|vibrator|"
    r"panties|lingerie|stripper|prostitut\w+|hookers?|brothel|whores?|sluts?|wench\w*|rape[ds]?|rapist|"
    r"molest\w*|fondl\w+|incest\w*|p(?:a?e)dophil\w+|make love|making love|fuck\w*|cunt|wank\w*|bitch\w*|"
    r"nigg\w+|negro\w*|fag|fagg\w+|dyke|homo|queer|retard|retarded|chinks?|gooks?|kikes?|spics?|japs?|"
    r"raghead\w*|redskins?|injuns?|squaw|savages|gyps(?:y|ies)|nazis?|hitler|jews?)\b"
)
"""Words that send a reader to a passage. Many are innocent where they stand."""
_LETTERS = bytes.maketrans(bytes([0, *range(6, 33)]), b" abcdefghijklmnopqrstuvwxyz\n")
_SIGNS = b"        0123456789.,!?_#'\"/\\-:()\n"
_PASSAGES, _AROUND = 4, 45


def text_of(story: bytes) -> str:
    """All of a story's strings, its dictionary too, in lower case and amid the noise of its code."""

    def codes(data: bytes) -> bytes:
        words = np.frombuffer(data, ">u2", len(data) // 2)
        columns = words >> 10 & 31, words >> 5 & 31, words & 31, 33 - (words >> 15)
        return np.stack(columns, 1).astype(np.uint8).tobytes().replace(b"\x21", b"")

    starts = (2 * word_at(story, word_at(story, 0x18) + 2 * number) for number in range(96))
    short = [codes(story[at : at + 80]).partition(b" ")[0].rstrip(b"\5") for at in starts]
    text = codes(story) + codes(story[1:])  # a string in a routine may begin at an odd address
    text = re.sub(rb"[\1-\3][\0-\x1f]", lambda code: short[32 * code[0][0] - 32 + code[0][1]], text)
    parts = re.split(rb"\x05+([\0- ])", text.replace(b"\4", b""))
    parts[::2] = [part.translate(_LETTERS) for part in parts[::2]]
    parts[1::2] = [_SIGNS[part[0] : part[0] + 1] for part in parts[1::2]]
    return b"".join(parts).decode("latin-1")


def flagged(story: bytes) -> dict[str, list[str]]:
    """The passages of each flagged word. One that stands alone is in the dictionary, or is noise."""
    text, found = text_of(story), dict[str, list[str]]()
    for word in FLAGGED.finditer(text):
        before, after = text[max(word.start() - _AROUND, 0) : word.start()], text[word.end() :][:_AROUND]
        found.setdefault(word[0], []).append(before.split("\n")[-1] + word[0] + after.split("\n")[0])
    return found


def main() -> None:
    for path in map(Path, sys.argv[1:]):
        game, found = UnknownStory(path, "standard"), flagged(path.read_bytes())
        print(f"== {path.name}", game.start(None).text, game.play("version").text, sep="\n")
        print(dict(Counter({word: len(passages) for word, passages in found.items()}).most_common()))
        for passages in found.values():
            print(*passages[:_PASSAGES], sep="\n")
        game.close()


if __name__ == "__main__":
    main()
