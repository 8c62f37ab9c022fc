"""The runs that a command was given. One that is damaged never hides the others."""

from collections.abc import Iterable
from pathlib import Path

from tales.errors import StoreError
from tales.store import Run, find_runs
from tales_hosting.commandline import say


def find_readable_runs(paths: Iterable[str | Path]) -> tuple[list[Run], bool]:
    """The runs, and whether any was left out. Those are named on stderr, or raised if no run is left."""
    damaged: list[StoreError] = []
    runs = find_runs(paths, damaged.append)
    if not runs:
        raise StoreError("\n".join(map(str, damaged)))
    for error in damaged:
        say(f"error: {error}")
    return runs, bool(damaged)
