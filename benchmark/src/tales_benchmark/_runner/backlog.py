"""Which of a run's episodes are still to be played."""

import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from tales.errors import StoreError
from tales.store import Header, Run, episode_key, parse_episode_key, read_episode
from tales_benchmark._runner.budget import Spending


@dataclass
class Backlog:
    todo: list[tuple[Header, int]] = field(default_factory=list)
    """Each with the steps that it already has."""
    finished: int = 0
    failed: int = 0
    """Those that are not tried again."""
    orphans: list[str] = field(default_factory=list)
    """The stored attempts that follow one which is to be played: they remember what its log no longer has."""
    spent: Spending = field(default_factory=Spending)
    """By the whole run, whichever games are chosen now."""


def read_backlog(headers: Iterable[Header], stored: Run | None, *, retry_failed: bool) -> Backlog:
    """An episode that can't be read is named, and neither played nor touched. Nor are later attempts."""
    backlog = Backlog()
    for path in stored.superseded(restarted=True) if stored else ():
        with suppress(StoreError):
            backlog.spent.add(past.calls if (past := read_episode(path)) else ())
    states: dict[str, tuple[str, int]] = {}
    last_ones: set[str] = set()
    for key in stored.keys() if stored else ():
        try:
            if stored and (past := stored.episode(key)):
                backlog.spent.add(past.calls)
                states[key] = past.status, len(past.steps)
                if stored.manifest.settings.until_won and past.status == "finished" and past.won:
                    last_ones.add(key)
        except StoreError as error:
            logging.getLogger("tales").warning(f"{error} Until then, the run and its budget leave it out.")
            states[key] = "unreadable", 0
    ended: set[str] = set()
    resumed_at: dict[str, int] = {}
    for header in headers:
        if header.series in ended:
            continue
        status, steps = states.get(header.key, ("unfinished", 0))
        if header.series in resumed_at:
            backlog.todo.append((header, 0))
        elif status == "unfinished" or (status == "failed" and retry_failed):
            resumed_at[header.series] = header.attempt
            backlog.todo.append((header, steps))
        else:
            backlog.finished += status == "finished"
            backlog.failed += status == "failed"
            if status != "finished" or header.key in last_ones:
                ended.add(header.series)
    backlog.orphans = later_attempts(states, resumed_at)
    return backlog


def later_attempts(keys: Iterable[str], attempts: Mapping[str, int]) -> list[str]:
    """Those of the keys that come after the given attempt of their series."""
    parsed = ((key, parts) for key in keys if (parts := parse_episode_key(key)))
    return [key for key, parts in parsed if parts[3] > attempts.get(episode_key(*parts[:3]), parts[3])]
