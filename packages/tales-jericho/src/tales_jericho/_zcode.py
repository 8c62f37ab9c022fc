"""Reads a story's dictionary and object tree, as the Z-Machine Standard 1.1 lays them out."""

import re
from collections.abc import Iterator
from itertools import accumulate
from mmap import mmap

import numpy as np
from numpy.typing import NDArray

from tales_frotz import Layout, word_at

_ALPHABETS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ \n0123456789.,!?_#'\"/\\-:()"

Memory = bytes | mmap


def _readable(name: str) -> str:
    """Inform names some objects after their identifiers, as `(gnomeRoom)` or `Brick_1`."""
    if not re.fullmatch(r"\(.*\)|\w+_\d+", name):
        return name
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)).lower()


class Story(Layout):
    """What never changes in a story. Objects are numbered from 1, and 0 is nothing."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.is_infocom = data[0x12:0x13] == b"8"  # the serial number is a date: Infocom's are 198x
        self._alphabets = _ALPHABETS
        if self.version > 3 and (table := word_at(data, 0x34)):
            self._alphabets = data[table : table + 78].decode("latin-1")
        self._raw_names = ("", *self._read_names())
        self.names = tuple(map(_readable, self._raw_names))
        self.all_names = tuple(sorted({name for name in self._shown_names() if name}))
        self.has_names = 2 * sum(map(bool, self.names)) > len(self.names)
        """Inform 7 leaves the names out of the object table."""
        self.words = {at: self._text(at, self.word_length // 3) for at in self.word_addresses}
        """The dictionary's words, by address."""
        self.dictionary = {word: data[at + self.flags_offset] for at, word in self.words.items()}
        """Each word, cut to `word_length`, with the flags that give its parts of speech."""

    def knows(self, word: str) -> bool:
        return self.flags(word) is not None

    def flags(self, word: str) -> int | None:
        # A word that is not all letters is cut shorter still.
        cost = accumulate(1 if letter.isalpha() else 2 for letter in word)
        return self.dictionary.get(word[: sum(total <= self.word_length for total in cost)])

    def is_internal(self, thing: int) -> bool:
        """Whether an object has only its name in the source code, and prints another in play."""
        return self.names[thing] != self._raw_names[thing]

    def entries(self, table: bytes) -> NDArray[np.uint8]:
        """The object table, one row an object, under a blank row 0."""
        return np.frombuffer(bytes(self.object_bytes) + table, np.uint8).reshape(-1, self.object_bytes)

    def parents(self, entries: NDArray[np.uint8]) -> NDArray[np.intp]:
        first = entries[:, self.attribute_bytes].astype(np.intp)
        return first if self.version <= 3 else first << 8 | entries[:, self.attribute_bytes + 1]

    def first_global(self, memory: Memory) -> int:
        """By convention, the room that the status line names."""
        return word_at(memory, self.variables[0])

    def globals(self, memory: Memory) -> NDArray[np.uint16]:
        return np.frombuffer(memory[self.variables.start : self.variables.stop], ">u2")

    def _shown_names(self) -> tuple[str, ...]:
        """Inform's first four objects are its own classes."""
        return self.names[5:] if self.names[1:2] == ("Class",) else self.names

    def _read_names(self) -> Iterator[str]:
        for entry in range(self.table.start, self.table.stop, self.object_bytes):
            properties = word_at(self._story, entry + self.object_bytes - 2)
            yield self._text(properties + 1, self._story[properties]).strip()

    def _text(self, address: int, most_words: int) -> str:
        codes: list[int] = []
        for at in range(address, address + 2 * most_words, 2):
            word = word_at(self._story, at)
            codes += word >> 10 & 31, word >> 5 & 31, word & 31
            if word & 0x8000:
                break
        text, alphabet, rest = "", 0, iter(codes)
        for code in rest:
            if code in (4, 5):
                alphabet = code - 3
                continue
            if code == 0:
                text += " "
            elif code <= 3:
                abbreviation = word_at(self._story, 0x18) + 2 * (32 * (code - 1) + next(rest, 0))
                text += self._text(2 * word_at(self._story, abbreviation), 64)
            elif (alphabet, code) == (2, 6):
                character = next(rest, 0) << 5 | next(rest, 0)
                text += chr(character) if 32 <= character < 127 else ""
            else:
                text += self._alphabets[26 * alphabet + code - 6]
            alphabet = 0
        return text
