"""Keeps a step to one command.

Parsers differ in what joins two commands, so the story's own is asked. Its main loop calls it once for each
command, and the machine counts how often that call returns.
"""

import re
from collections.abc import Callable, Iterator
from itertools import cycle, islice, product
from typing import NamedTuple

from tales_frotz.machine import Image, Machine, Outcome

# What lies between two words, with any `and` and `then`.
_GAP = re.compile(r"(?<=\w)(?:\W|\b(?:then|and)\b)+(?=\w)", re.IGNORECASE)
_JOINT = re.compile(r"(?<=\w)\s*(?:(?P<stop>\.(?!\d)|\bthen\b)|[^\w\s'-]|\band\b)(?=.*\w)", re.IGNORECASE)
_ADDRESSES = re.compile(r'[,"]|\b(?:to|tell|ask|say|answer)\b', re.IGNORECASE)
_ONESELF = re.compile(r"\W*(?:tell |ask )?(?:me|myself|self)\b", re.IGNORECASE)
_SAYS = re.compile(r'(?:say|answer|reply)[ "]+', re.IGNORECASE)  # Infocom parses what is said as a command
_PHRASE = re.compile(r"(?:(?!\b(?:then|and)\b)[\w '-])+", re.IGNORECASE)
_REPEATS = re.compile(r"\W*(?:(oops|o)|again|g)\b", re.IGNORECASE)
_IMPLICIT_TAKE = "(first taking"
_PROBE = "inventory"
_TELLING_LENGTH = 12  # of its answer, as in "You are carr"; the rest may vary
_OPENING_PROMPTS = 16
_DEEPEST_CALLS = 6


class Answer(NamedTuple):
    outcome: Outcome
    text: str
    commands: int
    """How many commands the parser read."""


def opening_replies(count: int) -> Iterator[str]:
    """Answers to try, in turn, on whatever a story asks before its first command."""
    return islice(cycle(("no", "yes", "1", "")), count)


class Chains:
    """Finds the parser of a story that is at its opening. `enter` plays a line, as a step does."""

    def __init__(self, machine: Machine, enter: Callable[[str], Answer]) -> None:
        self._machine, self._enter = machine, enter
        opening = machine.image()
        for reply in opening_replies(_OPENING_PROMPTS):
            self._prompt = self._find_parser()
            """The callers at the story's usual prompt, or nothing if it was not seen to play a chain."""
            line = reply[:1] or " " if machine.waits_for_key else reply
            if self._prompt or machine.run(line) is not Outcome.OK:
                break
        machine.load(opening)

    def play_first(self, line: str, before: Image) -> tuple[Answer, str | None]:
        """Play a line's first command, or its orders to a character, from the state `before`.

        Returns:
            The answer, and the part of the line that was played. With `None`, no part is one command.
        """
        if self._prompt or not (_JOINT.search(line) or _REPEATS.match(line)):
            return self._play_first(line, before)
        # A long opening may have hidden the parser. What is found now is forgotten, as no snapshot holds it.
        self._prompt = self._find_parser()
        played = self._play_first(line if self._prompt else self._before_a_joint(line, before), before)
        self._prompt, self._machine.watched = [], 0
        return played

    def _before_a_joint(self, line: str, before: Image) -> str:
        """Where the parser can't be watched, a line ends at a full stop, or where two `look`s would join."""
        once = self._try("look", before).text
        title = _first_line(once)
        ends = (
            joint.start()
            for joint in _JOINT.finditer(line)
            if joint["stop"]
            or self._try(f"look{joint[0]} look", before).text.count(title) > once.count(title)
        )
        first = line[: next(ends, None)]
        self._machine.load(before)
        return first

    def _play_first(self, line: str, before: Image) -> tuple[Answer, str | None]:
        answer, repeats = self._enter(line), _REPEATS.match(line)
        # `oops` and `again` play an earlier line, which may be a chain that a mistake cut short.
        most = 2 if _IMPLICIT_TAKE in answer.text else 1
        if repeats and (answer.commands > most or (repeats[1] and self._is_interrupted())):
            return answer, None
        gaps = list(_GAP.finditer(line))
        if answer.commands > 1:
            first = self._first_command(line, gaps, answer.commands, before)
        elif any(gap[0].strip() for gap in gaps) and self._is_interrupted():
            # The game would play the rest of the line after its question.
            heads = (line[: gap.start()] for gap in gaps if gap[0].strip() and self._takes_commands(before))
            first = next((head for head in heads if self._try(head, before) == answer), line)
        else:
            return answer, line
        self._machine.load(before)
        return (self._enter(line), line) if first == line else self._play_first(first.ljust(2), before)

    def _first_command(self, line: str, gaps: list[re.Match[str]], commands: int, before: Image) -> str:
        """The line up to the player's second command. An order or an implicit `take` is parsed twice too."""
        first, most = line, commands - 1
        for gap in gaps:
            if (first != line and gap[0].isspace()) or _SAYS.fullmatch(line, endpos=gap.end()):
                continue
            head = self._try(line[: gap.start()], before)
            if head.commands > most:
                break
            if head.commands and self._player_is_next(gap, head, before):
                first, most = line[: gap.start()], head.commands  # it may go on, as `take lamp and key` does
        return first

    def _player_is_next(self, gap: re.Match[str], head: Answer, before: Image) -> bool:
        """Whether the player's own command follows, and not an order or the rest of a sentence.

        The machine is just after `head`. In doubt the answer is yes, so that a chain can't pass for an order.
        """
        own = _first_line(self._enter(_PROBE).text)[:_TELLING_LENGTH]
        so_far = gap.string[: gap.end()]
        probed = self._try(so_far + _PROBE, before)
        if probed.commands > head.commands:
            # A character who has left the room obeys in silence.
            answered = probed.text != head.text or head.commands > 1
            is_order = answered and _ADDRESSES.search(so_far) and not _ONESELF.match(so_far)
            return not is_order or not own or probed.text.count(own) > head.text.count(own)
        # The game may take the probe for a noun.
        phrase = _PHRASE.match(gap.string, gap.end())
        if not phrase or not gap[0].strip(' "'):
            return False
        return self._try(so_far + phrase[0], before).commands > head.commands

    def _is_interrupted(self) -> bool:
        return bool(self._prompt) and self._machine.callers() != self._prompt

    def _takes_commands(self, state: Image) -> bool:
        self._machine.load(state)
        return self._machine.waits_for_key or self._machine.watched in self._machine.callers()

    def _try(self, line: str, before: Image) -> Answer:
        self._machine.load(before)
        return self._enter(line.ljust(2))  # a lone letter would be a key

    def _find_parser(self) -> list[int]:
        """Watch the innermost call that returns once for one command, and three times for three.

        Returns:
            The callers at this prompt, or nothing if the game plays no chain here. It stays as it is.
        """
        machine = self._machine
        here, callers, found = machine.image(), machine.callers(), False
        calls = [] if machine.waits_for_key else callers[:_DEEPEST_CALLS]
        for verb, machine.watched in product((_PROBE, "look"), calls):
            three = self._try(f"{verb}. {verb}. {verb}", here)
            found = three.commands == 3 and self._try(verb, here).commands == 1
            if found or three.outcome is not Outcome.OK:
                break
        machine.load(here)
        if not found:
            machine.watched = 0
        return callers if found else []


def _first_line(text: str) -> str:
    """Not a prompt, and not the status line, which is padded with spaces."""
    lines = (line.strip("> ") for line in text.splitlines())
    return next((line for line in lines if line and "    " not in line), "")
