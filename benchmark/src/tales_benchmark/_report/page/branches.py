"""What the page needs to put a branch beside its parent, and to offer the command for another."""

import os
import shlex
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from tales.store import EpisodeLog, Run


class Family:
    """A parent is known by its steps too, since two runs may have one id."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._named = {run.manifest.settings.taken_over[0] for run in runs}
        self._parents: dict[tuple[object, ...], list[tuple[str, list[str]]]] = defaultdict(list)
        self._branches: dict[str, tuple[tuple[object, ...], str, list[str]]] = {}

    def add(self, name: str, run: Run, log: EpisodeLog) -> None:
        header, commands = log.header, [step.command for step in log.steps]
        if header.run in self._named:
            self._parents[header.run, header.game, header.game_seed].append((name, commands))
        if header.inherited:
            parent, key = run.manifest.settings.taken_over
            place = parent, header.game, header.game_seed
            self._branches[name] = place, key or header.key, commands[: header.inherited]

    def parent_of(self, name: str) -> str | None:
        if name not in self._branches:
            return None
        place, key, start = self._branches[name]
        alike = (other for other, commands in self._parents[place] if commands[: len(start)] == start)
        return max(alike, key=lambda other: other.endswith(f"/{key}"), default=None)


def quoted(path: Path) -> str:
    """For a shell in the working folder. A page is passed on, so it does not say where that is."""
    text = os.path.relpath(path)
    return shlex.quote(f"./{text}" if text.startswith("-") else text)
