"""One cooking game in play. It needs only Frotz, until it is asked about its world."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tales.adapter import Game, Inspection, Protocol, Turn
from tales.errors import Unavailable
from tales_textworld._story import Story

if TYPE_CHECKING:
    from tales_textworld._shadow import Shadow
    from tales_textworld._world import World


class CookingGame(Game):
    def __init__(self, path: Path, protocol: Protocol) -> None:
        try:
            data = json.loads(path.with_suffix(".json").read_bytes())
            self._max_score = _max_score(data["quests"])
        except (OSError, ValueError, KeyError) as error:
            raise Unavailable(
                f"Can't read {path.with_suffix('.json')} ({error}). "
                f"Delete {path.parents[1]}, and it is fetched again."
            ) from error
        # Older releases of TextWorld kept it under `extras`.
        self._walkthrough = (data.get("extras", {}) | data.get("metadata", {})).get("walkthrough")
        self._path, self._protocol = path, protocol
        self._story = Story(path, protocol)
        self._commands: list[str | None] = []
        """`None` is a restart that kept a save."""
        self._shadow: Shadow | None = None
        self.name, self.data_sha256 = path.stem, self._story.frotz.data_sha256

    def start(self, seed: int | None) -> Turn:
        self._commands = []
        return self._turn(self._story.start())

    def restart(self, seed: int | None) -> Turn:
        kept = self._story.frotz.fair_play and self._story.frotz.machine.image().saved_game
        self._commands = [*self._commands, None] if kept else []
        return self._turn(self._story.start(keep_save=True))

    def revert_score(self, revision: int) -> None:
        self._story.frotz.revert_score(revision)

    def play(self, command: str) -> Turn:
        self._commands.append(command)
        return self._turn(self._story.play(command))

    def close(self) -> None:
        self._story.frotz.close()
        if self._shadow:
            self._shadow.close()

    def walkthrough(self) -> list[str] | None:
        return list(self._walkthrough) if self._walkthrough else None

    def admissible_commands(self) -> list[str]:
        return self._world().commands()

    def inspect(self) -> Inspection:
        return self._world().inspect()

    def facts(self) -> list[str]:
        return self._world().facts() + ["asked(yes or no)"] * self._is_asking()

    def plan(self) -> list[str] | None:
        plan = self._world().plan()
        return plan and ["no"] * self._is_asking() + plan

    def snapshot(self) -> object:
        return self._story.frotz.snapshot(), dict(self._story.counters), tuple(self._commands)

    def restore(self, snapshot: Any) -> None:
        machine, counters, commands = snapshot
        self._story.frotz.restore(machine)
        self._story.counters, self._commands = dict(counters), list(commands)

    def _turn(self, text: str) -> Turn:
        won, counters = "*** The End ***" in text, self._story.counters
        lost = "*** You lost! ***" in text and not won
        return Turn(text, counters["score"], self._max_score, counters["moves"], won, lost)

    def _is_asking(self) -> bool:
        return bool(self._shadow and self._shadow.asking)

    def _world(self) -> "World":
        if self._shadow is None:
            from tales_textworld._shadow import Shadow

            self._shadow = Shadow(self._path, self._protocol, self._story.frotz.fair_play)
        return self._shadow.world_after(self._commands)


def _max_score(quests: list[dict[str, Any]]) -> int:
    """As TextWorld works it out. There is none if a reward can be had again and again."""
    if any(quest.get("repeatable") and quest["reward"] > 0 for quest in quests):
        return 0
    return sum(quest["reward"] for quest in quests if quest["reward"] > 0 or not quest.get("optional"))
