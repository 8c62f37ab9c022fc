"""Tries commands on a game, and takes them back."""

import re
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tales.text import first_paragraph
from tales_frotz import Machine, Outcome
from tales_jericho._reader import Reader
from tales_jericho._zcode import Story

# The longest command of any walkthrough takes 1.3 million instructions.
_INSTRUCTION_LIMIT = 3_000_000
_KEY_PRESSES = 5
_OUT_OF_SIGHT = re.compile(
    r"(can't|cannot|n't|not) (\w+ )?(see|know|understand|need to|something you need|recogni|here|important)"
    r"|no such thing|don't have (the|that|any)|used the word|noun missing|missing noun|vocabulary"
    r"|what do you want|only understood|too dark to see",
    re.IGNORECASE,
)
_PLAYER = re.compile(
    r"self object|selfobj|yourself|you|me|player|protagonist|cretin|adventurer", re.IGNORECASE
)
_AMBIGUITY = re.compile(r"\b(which|who)\b.*\bmean\b", re.IGNORECASE | re.DOTALL)


def words_of(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+(?:['-][a-z0-9]+)*", text.lower())


def is_ambiguous(answer: str) -> bool:
    return _AMBIGUITY.search(answer[:120]) is not None


def is_out_of_sight(answer: str) -> bool:
    """Whether the answer to `examine` shows no such thing. Unlike a refusal, darkness and silence count."""
    first_line = first_paragraph(answer)
    return not first_line or (len(first_line) < 110 and _OUT_OF_SIGHT.search(first_line) is not None)


class Trial:
    """Within `with`, every command starts from the same moment. Afterwards the game is as it was."""

    def __init__(self, machine: Machine, story: Story) -> None:
        self.machine, self.story = machine, story
        self.text = machine.text
        self.instructions = 0
        """How many instructions all the commands have taken."""
        self._entry = self._start = machine.image()
        self._answers: dict[str, str] = {}
        self.player = (
            self._find_player() if isinstance(machine, Reader) else int(machine.lib.get_self_object_num())
        )
        self.parents, self.room = self.whereabouts()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.machine.load(self._entry)

    def rewind(self) -> None:
        self.machine.load(self._start)

    def pass_key_prompt(self) -> bool:
        """Leave any menu or pause before trying commands, and say whether the game now takes commands."""
        for _ in range(_KEY_PRESSES):
            self.rewind()
            if not self.machine.waits_for_key:
                return True
            if not self.run("q") or self.machine.ended:
                break
            self._start, self.text = self.machine.image(), self.machine.text
            self.parents, self.room = self.whereabouts()
        return False

    def run(self, command: str) -> bool:
        """Leave the machine just after the command, and say whether the command ran without a fault."""
        self.rewind()
        outcome = self.machine.run(command, _INSTRUCTION_LIMIT)
        self.instructions += self.machine.instructions
        return outcome is Outcome.OK

    def survey(self, commands: list[str], phrase: str, budget: int) -> list[int]:
        """`Machine.survey` of the object table, until all of this trial's commands have passed `budget`."""
        self.rewind()
        digests, instructions = self.machine.survey(
            commands, self.story.table, phrase, _INSTRUCTION_LIMIT, budget - self.instructions
        )
        self.instructions += instructions
        return digests

    def answer(self, command: str) -> str:
        if command not in self._answers:
            self._answers[command] = self.machine.text.lstrip("> \n") if self.run(command) else ""
        return self._answers[command]

    def known_words(self, text: str) -> list[str]:
        return [word for word in words_of(text) if self.story.knows(word)]

    def contents(self, holder: int) -> list[int]:
        """What is directly in or on an object, apart from the player."""
        things = np.flatnonzero(self.parents == holder).tolist() if holder else []
        return [thing for thing in things if thing not in (self.player, holder)]

    def all_contents(self, holder: int) -> list[int]:
        things = self.contents(holder)
        for thing in things:
            # A bug can put two things inside each other.
            things += [inner for inner in self.contents(thing) if inner != holder]
        return things

    def whereabouts(self) -> tuple[NDArray[np.intp], int]:
        """Each object's holder, and the player's room, as the machine now has them."""
        parents = self.story.parents(self.story.entries(self.machine.memory[self.story.table]))
        return parents, self._find_room(parents)

    def _find_player(self) -> int:
        """The object that most looks like it: by its name, place and load, and the variables that hold it."""
        story, memory = self.story, self.machine.memory
        parents, room = story.parents(story.entries(memory[story.table])), story.first_global(memory)
        held = []
        for command in ("inventory", "examine me"):
            self.run(command)
            held.append(np.bincount(story.globals(memory), minlength=len(parents))[: len(parents)])
        self.rewind()
        listed = set(words_of(self.answer("inventory")))
        self.rewind()
        carried = [thing for thing, name in enumerate(story.names) if name and {*words_of(name)} <= listed]
        is_named = np.array([bool(_PLAYER.fullmatch(name)) for name in story.names])
        signs = np.minimum(held[0], 3) + 3 * (held[1] > held[0]) + 3 * is_named + 4 * (parents == room)
        signs += 4 * np.isin(np.arange(len(parents)), parents[carried])
        return int(np.argmax(signs * (parents > 0) * (held[0] > 0)))

    def _find_room(self, parents: NDArray[np.intp]) -> int:
        if self.story.version <= 3:
            room = self.story.first_global(self.machine.memory)
            return room if room < len(parents) else 0
        holders = [self.player]
        while 0 < (holder := int(parents[holders[-1]])) < len(parents) and holder not in holders:
            holders.append(holder)
        # Infocom keeps its rooms in one object, and Inform keeps them in none.
        if self.story.is_infocom and len(holders) > 2:
            holders.pop()
        return holders[-1] if len(holders) > 1 else 0
