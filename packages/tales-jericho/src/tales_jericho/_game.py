"""One Jericho game in play."""

import hashlib
from abc import abstractmethod
from collections.abc import Callable, Hashable
from functools import cached_property
from pathlib import Path
from typing import Any

from jericho.defines import BINDINGS_DICT

from tales.adapter import Inspection, Protocol
from tales.errors import UsageError
from tales_frotz import FrotzGame, Image
from tales_jericho._grammar import templates
from tales_jericho._inspection import inspect
from tales_jericho._search import search
from tales_jericho._trial import Trial
from tales_jericho._zcode import Story

_REMEMBERED_SEARCHES = 256
# In the walkthroughs of Enchanter, Tryst of Fate and Zork II.
_CHAINS = {
    "SHOW EGG TO ADVENTURER THEN EAST": ("SHOW EGG TO ADVENTURER", "EAST"),
    "open box then get cube": ("open box", "get cube"),
    "REMOVE OPENER AND DROP IT": ("REMOVE OPENER", "DROP IT"),
}


def facts_of(story: Path) -> Any:
    """What Jericho knows of this very release of a story, or `None`."""
    return BINDINGS_DICT.get(hashlib.md5(story.read_bytes(), usedforsecurity=False).hexdigest())


class AssistedGame(FrotzGame):
    """A story with admissible commands and inspection, both found by trying commands."""

    _world: Callable[[], Hashable] | None = None
    """What a command has to change. By default it is what Jericho watches in a story that it knows."""

    @property
    @abstractmethod
    def _grammar(self) -> str:
        """Its commands, in the form of Jericho's lists."""

    def admissible_commands(self) -> list[str]:
        # Rollouts come back to the same states: the opening, or a snapshot.
        state = _digest(self.machine.image())
        if state not in self._searches:
            if len(self._searches) == _REMEMBERED_SEARCHES:
                del self._searches[next(iter(self._searches))]
            grammar = templates(self._grammar, self._story.word_length)
            with Trial(self.machine, self._story) as trial:
                self._searches[state] = search(trial, grammar, self.protocol == "standard", self._world)
        return self._searches[state][:]

    def inspect(self) -> Inspection:
        with Trial(self.machine, self._story) as trial:
            return inspect(trial)

    @cached_property
    def _story(self) -> Story:
        return Story(self.machine.story)

    @cached_property
    def _searches(self) -> dict[bytes, list[str]]:
        return {}


class JerichoGame(AssistedGame):
    def __init__(self, story: Path, protocol: Protocol) -> None:
        if (facts := facts_of(story)) is None:
            raise UsageError(f"Jericho does not know {story}. Use a file from tales_jericho.fetch_story.")
        super().__init__(story, protocol, default_seed=facts.get("seed", 0))
        self._walkthrough: str = facts.get("walkthrough", "")
        self._listed: str = facts["grammar"]

    @property
    def _grammar(self) -> str:
        return self._listed

    def walkthrough(self) -> list[str]:
        commands = self._walkthrough.split("/")
        if not self.fair_play:
            return commands
        return [part for command in commands for part in _CHAINS.get(command, (command,))]


def _digest(image: Image) -> bytes:
    return hashlib.blake2b(
        image.variables + image.memory + (image.saved_game or b""), digest_size=16
    ).digest()
