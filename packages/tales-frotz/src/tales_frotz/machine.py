"""One Z-machine, which no input can crash or hang, and whose whole state can be put back."""

import mmap
import os
import weakref
from collections.abc import Sequence
from ctypes import CDLL, Array, addressof, c_char, c_long, c_void_p, create_string_buffer, memmove, string_at
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tales.errors import EngineError, Unavailable
from tales_frotz._blorb import read_story
from tales_frotz._layout import Layout
from tales_frotz._library import Shared, Survey, bind, frotz_build, guard, load_frotz, unload

_LINE_BYTES = 198
_INSTRUCTION_LIMIT = 30_000_000
_READ_KEY, _QUIT, _UNDO = 246, 0xBA, 10
_CONSTANT, _VARIABLE = 0, 2
# A game can write its first 64 KiB and read its first 512; a stray access reaches a little further.
_WRITABLE = (64 + 1) * 1024
_MEMORY = (512 + 128) * 1024
_END_OF_TEXT = b"\xff" * 4096
_SAVE_SLOT = 128 * 1024
_REGISTERS = ("PC", "SP", "FP", "FrameCount", "_opcode")


class Outcome(IntEnum):
    """How `Machine.run` ended. After anything but `OK`, the machine is broken until it loads an image."""

    OK = 0
    HALTED = 1
    """The game broke a rule of the Z-machine."""
    CRASHED = 2
    """The interpreter would have crashed or hung."""


class Image(NamedTuple):
    """The whole state of a machine, for that machine alone and until its next `boot`."""

    variables: bytes
    memory: bytes
    saved_game: bytes | None


@dataclass(frozen=True)
class PortableImage:
    """A state for any machine of the same build, booted with the same story and seed."""

    build: int
    words: dict[int, tuple[int, int]]
    """The variables that differ from the opening's: by index, a base and an offset from it."""
    memory: bytes
    saved_game: bytes | None


class Machine:
    """Runs one story file, which may be in a Blorb.

    Raises:
        Unavailable: The file is not a story file, or Frotz is not installed.
    """

    stops_at_quit = False
    """Whether `run` stops when the story quits. Jericho runs on, into whatever code comes next."""

    def __init__(self, story: Path) -> None:
        self.story = read_story(story)
        if not (story.suffix and is_story(story)):  # Frotz ends the process when it can't load a story
            raise Unavailable(
                f"{story} is damaged, or is not a Z-machine story file. Delete it, and fetch it again."
            )
        self._path = os.fsencode(story.absolute())
        self._closed = False
        self._seed: int | None = None
        self._saved_game: bytes | None = None

        # Private, or a forked process would play in its parent's memory.
        self.memory = mmap.mmap(-1, _MEMORY + _SAVE_SLOT, flags=mmap.MAP_PRIVATE)
        self.memory[_MEMORY - len(_END_OF_TEXT) : _MEMORY] = _END_OF_TEXT
        self._address = addressof(c_char.from_buffer(self.memory))

        self._lib = load_frotz()
        self._record = create_string_buffer(guard().guard_size())
        bind(self._record, self._lib)
        self._shared = Shared.from_buffer(self._record)
        self._shared.save_slot = self._address + _MEMORY
        self._variables, self._size = self._shared.variables, self._shared.variables_size
        self._unused = string_at(self._variables, self._size)
        self._set_up = create_string_buffer(self._unused, self._size)
        self._release = weakref.finalize(self, _release, self._lib, self._variables, self._set_up)
        self._release.atexit = False  # another thread may still be playing

    @property
    def lib(self) -> CDLL:
        """This machine's own copy of libfrotz. Raises `EngineError` once the machine is closed."""
        self._check_open()
        return self._lib

    def boot(self, seed: int) -> None:
        """Go to the story's first prompt."""
        # Only 31 bits reach the game's random numbers, and all 32 set would mean the clock.
        seed &= 0x7FFFFFFF
        if seed != self._seed:
            _shut_down(self.lib, self._variables, self._set_up)
            memmove(self._variables, self._unused, self._size)
            self.lib.setup(self._path, seed, self.story, len(self.story))
            memmove(self._set_up, self._variables, self._size)
            self.memory[:_WRITABLE] = bytes(_WRITABLE)
            guard().guard_adopt(self._record, self._address)
            if self.stops_at_quit:  # the guard leaves at `undo`, and so it does at `quit`
                plain, extended = ((c_void_p * 16).in_dll(self.lib, f"{x}_opcodes") for x in ("op0", "ext"))
                plain[_QUIT & 15] = extended[_UNDO]
            self._seed, self._opening = seed, self.image()._replace(saved_game=None)
        self.load(self._opening)

    def run(self, line: str, limit: int = _INSTRUCTION_LIMIT) -> Outcome:
        """Type a line, and run to the next prompt.

        Args:
            line: Text with no backslash or control character. It is cut at 198 bytes.
            limit: The number of instructions after which the game counts as hung.
        """
        if self.has_quit:
            return Outcome.HALTED
        outcome = self._run(_typed(line), limit, None)
        if outcome is not Outcome.CRASHED or not self.has_quit:
            return outcome
        self.lib.flush_buffer()
        self.lib.set_narrative_text(self.lib.dumb_get_screen())
        return Outcome.OK

    def peek(self, line: str) -> str | None:
        """What the game would answer to a line, or `None` after a fault. The machine stays as it is."""
        before = self.image()
        answer = self.text if self.run(line) is Outcome.OK else None
        self.load(before)
        return answer

    def survey(
        self, lines: Sequence[str], watched: slice, phrase: str, limit: int, budget: int
    ) -> tuple[list[int], int]:
        """Try each line from the present state, far faster than `run` and `load` could, and stay in it.

        Args:
            lines: Each as for `run`.
            watched: The part of the game's memory that matters.
            phrase: ASCII text whose presence in an answer matters.
            limit: As for `run`.
            budget: It stops after the line that takes the instructions of all past this number.

        Returns:
            A digest for each line tried, and the instructions that all took. A digest is 0 after a fault.
            Two are equal if the lines agree in `watched`, `phrase`, the score, `ended`, and the memory
            that Jericho watches.
        """
        start, digests = self.image(), np.zeros(len(lines), np.uint64)
        typed = b"\0".join(map(_typed, lines)) + b"\0"
        # Only what the game may write is put back between lines, unless it is caught writing elsewhere.
        for size in (Layout(self.story).static_memory, _WRITABLE):
            places = size, watched.start, watched.stop - watched.start
            survey = Survey(typed, start.variables, start.memory, phrase.encode(), *places, budget)
            survey.digests, strayed = digests.ctypes.data, False
            while not strayed and survey.tried < len(lines) and (survey.budget >= 0 or not survey.tried):
                self._run(None, limit, addressof(survey))
                strayed = self.memory[size:_WRITABLE] != start.memory[size:]
                self.load(start)
            if not strayed:
                break
        return digests[: survey.tried].tolist(), budget - survey.budget

    @property
    def instructions(self) -> int:
        """How many instructions the last `run` took."""
        return int(self._shared.instructions)

    @property
    def watched(self) -> int:
        """The address at which `returns` counts, such as one of `callers`. Set it to choose another."""
        return int(self._shared.watched)

    @watched.setter
    def watched(self, address: int) -> None:
        self._shared.watched = address

    @property
    def returns(self) -> int:
        """How often a routine returned to the address `watched` in the last `run`."""
        return int(self._shared.returns)

    def callers(self) -> list[int]:
        """The address to which each routine that is under way will return, the innermost first."""
        stack, frame = self._stack(), self.lib.getFP()
        addresses: list[int] = []
        while frame + 4 <= len(stack) and len(addresses) < self.lib.getFrameCount():
            addresses.append(stack[frame + 3] << 9 | stack[frame + 2])
            frame = stack[frame + 1] + 1
        return addresses

    def fit(self, line: str) -> str:
        """Cut a line to the game's buffer. Frotz would write the rest over whatever lies after it."""
        if self.waits_for_key:
            return line
        memory, at = self.memory, self.lib.getPC()
        kind, buffer = memory[at] >> 6, memory[at + 1]  # the first operand of the `read` that waits
        if kind == _CONSTANT:
            buffer = int.from_bytes(memory[at + 1 : at + 3])
        elif kind == _VARIABLE and buffer < 16:
            buffer = self._stack()[self.lib.getFP() - buffer if buffer else self.lib.getSP()]
        elif kind == _VARIABLE:
            at = int.from_bytes(memory[0x0C:0x0E]) + 2 * (buffer - 16)
            buffer = int.from_bytes(memory[at : at + 2])
        return line.encode()[: max(memory[buffer] - 1, 1)].decode(errors="ignore")

    @property
    def text(self) -> str:
        """What the game printed in the last `run`, or its opening after `boot`."""
        return bytes(self.lib.get_narrative_text()).decode("cp1252", errors="replace")

    @property
    def waits_for_key(self) -> bool:
        """Whether the game waits for a single key, as in a menu."""
        return bool(self.lib.get_opcode() == _READ_KEY) and not self.has_quit

    @property
    def has_quit(self) -> bool:
        """Whether the story has stopped for good. It is never true without `stops_at_quit`."""
        return self.stops_at_quit and self.memory[(self.lib.getPC() - 1) % _MEMORY] == _QUIT

    @property
    def ended(self) -> bool:
        """Whether the game has been won or lost."""
        return bool(self.lib.victory() or self.lib.game_over())

    def image(self) -> Image:
        """Copy the machine's state, for `load`."""
        self._check_open()
        return Image(string_at(self._variables, self._size), self.memory[:_WRITABLE], self._saved_game)

    def load(self, image: Image) -> None:
        """Return to a state that this machine's `image` gave."""
        self._check_open()
        memmove(self._variables, image.variables, self._size)
        self.memory[:_WRITABLE] = image.memory
        self._shared.has_save = image.saved_game is not None
        if image.saved_game is not None and image.saved_game is not self._saved_game:
            self.memory[_MEMORY:] = image.saved_game.ljust(_SAVE_SLOT, b"\0")
        self._saved_game = image.saved_game

    def get_state(self) -> tuple[Any, ...]:
        """What Jericho's `get_state` gives, without its last item, the text. Unread keys are not in it."""
        lib = self.lib
        memory, stack = create_string_buffer(lib.getRAMSize()), create_string_buffer(lib.getStackSize())
        lib.getRAM(memory)
        lib.getStack(stack)
        random = lib.getRngA(), lib.getRngInterval(), lib.getRngCounter()
        return memory.raw, stack.raw, *(getattr(lib, f"get{name}")() for name in _REGISTERS), random

    def set_state(self, state: Sequence[Any]) -> None:
        """Load a `state` from `get_state`, or one from Jericho without its text."""
        memory, stack, *registers, (seed, interval, counter) = state
        self.lib.setRAM(bytes(memory))
        self.lib.setStack(bytes(stack))
        self.lib.setRng(c_long(int(seed)), interval, counter)
        for name, value in zip(_REGISTERS, registers, strict=True):
            getattr(self.lib, f"set{name}")(value)

    def export(self) -> PortableImage:
        """Copy the state in a form that another machine can load with `load_exported`, in any process."""
        image = self.image()
        now, before = _words(image.variables), _words(self._opening.variables)
        words = {int(index): self._relative(int(now[index])) for index in np.flatnonzero(now != before)}
        return PortableImage(frotz_build(), words, image.memory, image.saved_game)

    def load_exported(self, portable: PortableImage) -> bool:
        """Load an exported state. Returns false, and loads nothing, if another build of libfrotz exported
        it.
        """
        if portable.build != frotz_build():
            return False
        variables = bytearray(self._opening.variables)
        words, bases = _words(variables), (0, self._variables, self._address)
        for index, (base, offset) in portable.words.items():
            words[index] = bases[base] + offset
        self.load(Image(bytes(variables), portable.memory, portable.saved_game))
        return True

    def close(self) -> None:
        """Free the machine's copy of libfrotz."""
        self._closed = True
        self._release()

    def _run(self, typed: bytes | None, limit: int, survey: int | None) -> Outcome:
        self._check_open()
        outcome = Outcome(guard().guard_run(self._record, typed, limit, survey))
        if self._shared.wrote_save:
            self._saved_game = self.memory[_MEMORY:].rstrip(b"\0")
        return outcome

    def _stack(self) -> Sequence[int]:
        stack = create_string_buffer(self.lib.getStackSize())
        self.lib.getStack(stack)
        return memoryview(stack.raw).cast("H")

    def _check_open(self) -> None:
        if self._closed:
            raise EngineError("The game has been closed.")

    def _relative(self, word: int) -> tuple[int, int]:
        """Frotz's registers are pointers, into its own variables or the game's memory."""
        if 0 <= word - self._variables <= self._size:
            return 1, word - self._variables
        if 0 <= word - self._address <= _MEMORY:
            return 2, word - self._address
        return 0, word


def _typed(line: str) -> bytes:
    typed = line.encode()
    if len(typed) > _LINE_BYTES:
        typed = typed[:_LINE_BYTES].decode(errors="ignore").encode()
    return typed + b"\n"


def _words(variables: bytes | bytearray) -> "np.ndarray[tuple[int], np.dtype[np.uintp]]":
    return np.frombuffer(variables, np.uintp, len(variables) // np.dtype(np.uintp).itemsize)


def is_story(path: Path) -> bool:
    """Whether a file or a Blorb holds a whole Z-machine story of version 3, 4, 5 or 8. Raises `OSError`."""
    with path.open("rb") as file:
        header, size = file.read(64), path.stat().st_size
    if header.startswith(b"FORM"):
        story = read_story(path)
        header, size = story[:64], len(story)
    unit = {3: 2, 4: 4, 5: 4, 8: 8}.get(header[0], 0) if len(header) == 64 else 0
    return 0 < int.from_bytes(header[0x1A:0x1C]) * unit <= size


def _shut_down(lib: CDLL, variables: int, set_up: Array[c_char]) -> None:
    """Free what Frotz allocated, through the pointers that it had before the game could touch them."""
    memmove(variables, set_up, len(set_up))
    lib.shutdown()


def _release(lib: CDLL, variables: int, set_up: Array[c_char]) -> None:
    _shut_down(lib, variables, set_up)
    unload(lib)
