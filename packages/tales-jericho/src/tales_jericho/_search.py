"""Finds admissible commands: it tries candidates, and keeps one for each change that they make."""

from collections.abc import Callable, Hashable
from ctypes import create_string_buffer
from itertools import islice
from string import ascii_lowercase

import numpy as np

from tales_jericho._candidates import actions, directions
from tales_jericho._grammar import Template
from tales_jericho._trial import Trial

# Both bounds are counts, so the answer is the same on every machine.
_MOST_CANDIDATES = 2000
_MOST_INSTRUCTIONS = 15_000_000
_TAKEN = "(Taken)"
_KEYS = ("q", "", "y", "n", "1", "2", "3", "4")


def search(
    trial: Trial, grammar: tuple[Template, ...], leaves_menus: bool, world: Callable[[], Hashable] | None
) -> list[str]:
    """Sorted, and empty only when the game is over. Under `leaves_menus`, play presses q by itself."""
    if trial.machine.ended:
        return []
    if trial.machine.waits_for_key and not (leaves_menus and trial.pass_key_prompt()):
        return _keys(trial, (*_KEYS, *ascii_lowercase) if world else _KEYS)

    effects = _Effects(trial, world)
    # What would happen anyway, as time passes, counts as the effect of "wait".
    found = {effects.of("wait"): "wait"}
    for command in _worth_a_look(trial, grammar, is_known=world is None):
        effect = effects.of(command)
        # Where dropping a thing hands it to someone, "give" describes it better.
        if effect not in found or (found[effect][:5], command[:5]) == ("drop ", "give "):
            found[effect] = command
    found.pop(None, None)
    return sorted(found.values()) or _replies(trial)


def _worth_a_look(trial: Trial, grammar: tuple[Template, ...], is_known: bool) -> list[str]:
    """Of the candidates that leave the game alike, the first, and the first that gives something away."""
    firsts: dict[tuple[int, bool], str] = {}
    # In other stories a survey sees points and endings only in the text, and takes quitting for a fault.
    left, phrase = _MOST_CANDIDATES, _TAKEN if is_known else "score"
    for group in (directions(trial), actions(trial, grammar)):
        commands = list(islice(group, left))
        left -= len(commands)
        for command, digest in zip(
            commands, trial.survey(commands, phrase, _MOST_INSTRUCTIONS), strict=False
        ):
            if digest or not is_known:
                firsts.setdefault((digest, command[:5] == "give "), command)
        if trial.instructions > _MOST_INSTRUCTIONS:
            break
    return list(firsts.values())


def _keys(trial: Trial, keys: tuple[str, ...]) -> list[str]:
    """One key for each different answer."""
    return sorted({trial.answer(key): key for key in reversed(keys)}.values())


def _replies(trial: Trial) -> list[str]:
    """Nothing changes the world: perhaps the game has asked a question, or time has to pass."""
    return sorted({trial.answer(reply): reply for reply in ("no", "yes", "wait")}.values())


class _Effects:
    """Tells what a command changes: the score, the ending, objects, or memory that Jericho watches."""

    def __init__(self, trial: Trial, world: Callable[[], Hashable] | None) -> None:
        self._now = world or self._watched_by_jericho
        self._trial, self._lib = trial, trial.machine.lib
        self._watched = create_string_buffer(self._lib.get_special_ram_size())
        self._changes: dict[bytes, tuple[tuple[int, ...], ...]] = {}
        trial.rewind()
        self._entries = trial.story.entries(trial.machine.memory[trial.story.table])
        self._nothing = self._now()

    def of(self, command: str) -> Hashable:
        """`None` if it changes nothing, or breaks the interpreter."""
        if not self._trial.run(command):
            return None
        effect = self._now()
        # A failed command that picks up its object on the way is not worth listing.
        if effect == self._nothing or _TAKEN in self._trial.machine.text:
            return None
        return effect

    def _watched_by_jericho(self) -> Hashable:
        machine = self._trial.machine
        table = machine.memory[self._trial.story.table]
        if (changes := self._changes.get(table)) is None:
            changes = self._changes[table] = self._compare(table)
        self._lib.get_special_ram(self._watched)
        return changes, self._watched.raw, self._lib.get_score(), machine.ended

    def _compare(self, table: bytes) -> tuple[tuple[int, ...], ...]:
        """The objects that moved and the attributes that flipped, less those Jericho knows as noise."""
        story, lib = self._trial.story, self._lib
        entries = story.entries(table)
        parents = story.parents(entries)
        changes: list[tuple[int, ...]] = [
            (thing, int(parents[thing]))
            for thing in np.flatnonzero(parents != story.parents(self._entries)).tolist()
            if not lib.ignore_moved_obj(thing, int(parents[thing]))
        ]
        flipped = (entries ^ self._entries)[:, : story.attribute_bytes]
        for thing, byte in np.argwhere(flipped).tolist():
            for bit in range(8):
                if flipped[thing, byte] & 0x80 >> bit:
                    is_set = int(entries[thing, byte] & 0x80 >> bit)
                    is_noise = lib.ignore_attr_diff if is_set else lib.ignore_attr_clr
                    if not is_noise(thing, 8 * byte + bit):
                        changes.append((thing, 8 * byte + bit, is_set))
        return tuple(changes)
