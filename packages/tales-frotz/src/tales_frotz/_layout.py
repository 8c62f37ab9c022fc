"""Where a story file keeps its tables (Z-Machine Standard 1.1, sections 8.2 and 11 to 13)."""

from functools import cached_property
from mmap import mmap

_GLOBALS = 240
_SHOWS_THE_TIME = 2


def word_at(memory: bytes | mmap, address: int) -> int:
    """The two bytes at an address, as a number with no sign."""
    return memory[address] << 8 | memory[address + 1]


class Layout:
    """The places and sizes of a story's variables, objects and dictionary."""

    def __init__(self, story: bytes) -> None:
        self._story, self.version = story, story[0]
        early = self.version <= 3
        self.word_length = 6 if early else 9
        """The letters of a word in the dictionary."""
        self.flags_offset = self.word_length // 3 * 2
        """From a word to the byte that gives its parts of speech."""
        self.attribute_bytes, self.holder_bytes, self.object_bytes = (4, 1, 9) if early else (6, 2, 14)
        self.static_memory = word_at(story, 0x0E)
        """The address from which a game can't write."""
        start = word_at(story, 0x0C)
        self.variables = range(start, start + 2 * _GLOBALS, 2)
        """The address of each global variable."""
        self.score_address = start + 2 if self.version == 3 and not story[1] & _SHOWS_THE_TIME else 0
        """It is 0 unless the standard says where the score is."""

    @cached_property
    def table(self) -> slice:
        """The objects' entries, which end where the first properties begin."""
        start = stop = word_at(self._story, 0x0A) + 2 * (31 if self.version <= 3 else 63)
        end = self.static_memory
        while stop + self.object_bytes <= end:
            stop += self.object_bytes
            end = min(end, word_at(self._story, stop - 2) or end)
        return slice(start, stop)

    @cached_property
    def word_addresses(self) -> range:
        """Those of the dictionary's entries. A story that has no parser may have none."""
        story, at = self._story, word_at(self._story, 0x08)
        at += 1 + story[at]
        size, count = story[at], abs(int.from_bytes(story[at + 1 : at + 3], signed=True))
        start, stop = at + 3, at + 3 + size * count
        return range(start, stop, size) if size > self.flags_offset and stop <= len(story) else range(0)
