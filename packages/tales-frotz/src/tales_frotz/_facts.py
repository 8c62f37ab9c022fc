"""A story's world as facts, read from its object table.

Global variables and properties are left out, as they hold counts of moves, timers and the parser's last
words. What else tells only of the route is found by trying the story, so any story will do.
"""

from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tales_frotz._layout import Layout
from tales_frotz.machine import Machine, Outcome

# Past an opening's pauses and questions, and through a few rooms.
_WALK = "no no no stand n e s w u d ne se sw nw out in s s w w n n e e"
_WAITS, _PLACES_OF_A_WANDERER = 12, 4

Rows = NDArray[np.uint64]
"""Each object's attributes and then its holder, as one number. The order of siblings is left out."""


class ObjectFacts:
    """How the objects differ from the story file's. They go by number, which lifts no disguise."""

    def __init__(self, path: Path, story: bytes) -> None:
        layout = Layout(story)
        self._table, self._size = layout.table, layout.object_bytes
        self._attribute_bytes, self._holder_bits = layout.attribute_bytes, 8 * layout.holder_bytes
        self._holder = (1 << self._holder_bits) - 1
        self._describe = cache(self._facts_of)
        with closing(Machine(path)) as machine:
            machine.boot(1)
            self._first = self._rows(story[self._table])
            self._wanderers = self._find_wanderers(machine)
            self._player, self._ignored = self._walk(machine)

    def read(self, machine: Machine) -> list[str]:
        rows = self._now(machine)
        flipped = (rows ^ self._first) & ~self._ignored
        for index in self._wanderers:  # out of sight, their places only count the moves
            if (int(rows[index]) ^ int(rows[self._player])) & self._holder:
                flipped[index] = int(flipped[index]) & ~self._holder
        changed = np.flatnonzero(flipped)
        pairs = zip(changed.tolist(), flipped[changed].tolist(), strict=True)
        return [fact for pair in pairs for fact in self._describe(*pair)]

    def _facts_of(self, index: int, flipped: int) -> list[str]:
        row = int(self._first[index]) ^ flipped
        bits = enumerate(reversed(range(self._holder_bits, self._holder_bits + 8 * self._attribute_bytes)))
        facts = [
            f"{'has' if row >> at & 1 else 'lacks'} attribute {n}" for n, at in bits if flipped >> at & 1
        ]
        if flipped & self._holder:
            facts.append(f"is in {row & self._holder}")
        return [f"{index + 1} {fact}" for fact in facts]

    def _rows(self, table: bytes) -> Rows:
        rows = np.ndarray(len(table) // self._size, ">u8", table, strides=self._size)
        return rows.astype(np.uint64) >> np.uint64(64 - 8 * self._attribute_bytes - self._holder_bits)

    def _now(self, machine: Machine) -> Rows:
        return self._rows(machine.memory[self._table])

    def _find_wanderers(self, machine: Machine) -> list[int]:
        """The objects that go from place to place while the player waits."""
        holders = [self._now(machine) & self._holder for _ in range(_WAITS) if _played(machine, "wait")]
        machine.boot(1)
        places = (len(set(column)) for column in np.transpose(holders).tolist())
        return [index for index, count in enumerate(places) if count >= _PLACES_OF_A_WANDERER]

    def _walk(self, machine: Machine) -> tuple[int, Rows]:
        """The player, who moves when the room changes, and the bits that mere describing changes."""
        moves, ignored = np.zeros(len(self._first), int), np.zeros_like(self._first)
        set_by_room: dict[str, int] = {}
        last_room, last_rows = "", self._now(machine)
        for command in _WALK.split():
            if not _played(machine, command):
                break
            room, rows = (machine.peek("look") or "").lstrip("> \n")[:20], self._now(machine)
            moves += ((rows ^ last_rows) & self._holder > 0) * (1 if room != last_room else -1)
            last_room, last_rows = room, rows
            if room not in set_by_room:
                ignored |= self._flipped_by(machine, rows, "take me")  # Infocom's parser marks the player
                # Marks for what was listed get cleared. Marks for what was visited get set.
                all_marked = rows | ~np.bitwise_or.reduce(rows)
                ignored |= np.bitwise_or.reduce(self._flipped_by(machine, all_marked, "look", "inventory"))
                set_by_room[room] = int(np.bitwise_or.reduce(self._flipped_by(machine, self._first, "look")))
        marks = [bits for bits in set_by_room.values() if bits]
        for bit in (1 << at for at in range(64)):
            if 2 * sum(bool(bits & bit) for bits in marks) > len(marks):  # not one room's own flag
                ignored |= np.uint64(bit)
        return int(moves.argmax()) if len(moves) else 0, ignored

    def _flipped_by(self, machine: Machine, attributes: Rows, *commands: str) -> Rows:
        """With the objects' attributes set to these: those that the commands flip, and waiting does not."""
        start, size = machine.image(), self._attribute_bytes
        for index, row in enumerate((attributes >> np.uint64(self._holder_bits)).tolist()):
            at = self._table.start + index * self._size
            machine.memory[at : at + size] = row.to_bytes(8)[-size:]
        changed, rows, flips = machine.image(), self._now(machine), []
        for command in ("wait", *commands):
            ran = machine.run(command) is Outcome.OK
            flips.append((self._now(machine) if ran else rows) ^ rows)
            machine.load(changed)
        machine.load(start)
        flipped: Rows = np.bitwise_or.reduce(flips[1:]) & ~flips[0] & ~np.uint64(self._holder)
        return flipped


def _played(machine: Machine, command: str) -> bool:
    """Whether the game goes on after it. If not, the machine stays as it was."""
    before = machine.image()
    if machine.run(" " if machine.waits_for_key else command) is Outcome.OK and not machine.ended:
        return True
    machine.load(before)
    return False
