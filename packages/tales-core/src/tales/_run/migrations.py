"""All that is known of the runs that earlier releases stored. `tests/fixtures` has some of each format.

Each format only added fields, so old lines are read as they are. An old run's settings are never
rewritten, as its id is their hash. What it did not record is made up for here.
"""

import re
from collections.abc import Iterable, Mapping
from itertools import product

from tales._run.identity import SOURCE, RunSettings
from tales._run.messages import Message

Places = set[tuple[int, int]]
"""Pairs of an instance and a repeat."""

_OTHER_PROMPT = re.compile(r"The steps inherited from (\w+) had another system prompt\.")


def branched_from(warnings: Iterable[str]) -> tuple[str, ...]:
    """Before format 3, only a warning said which runs a branch came from."""
    return tuple(match[1] for match in map(_OTHER_PROMPT.fullmatch, warnings) if match)


def records_weights(format: int) -> bool:
    """Before format 3, a run recorded nothing of the weights, aliases, files and addresses behind its flags.

    Its command resumes it with whatever they are then, and it keeps to those.
    """
    return format >= 3


def without_class_hash(format: int, settings: RunSettings) -> RunSettings:
    """Before format 3, a class that was given from Python had a hash of its code. Now its tag names it."""
    params = {name: value for name, value in settings.params.items() if name != SOURCE}
    return settings if records_weights(format) else settings.model_copy(update={"params": params})


def as_asked_then(format: int, stored: list[Message], messages: list[Message]) -> list[Message]:
    """Before format 3, the opening was cut with the oldest steps. Leave it out where `stored` lacks it."""
    if format >= 3 or len(stored) != len(messages):
        return messages
    return [
        new._replace(content=old.content) if new.content.endswith(f"\n\n{old.content}") else new
        for old, new in zip(stored, messages, strict=True)
    ]


def infer_planned(
    repeats: int, planned: Mapping[str, Mapping[int, int]], stored: Mapping[str, Places]
) -> dict[str, Places]:
    """Work out what was asked of each game that has no `Manifest.planned`.

    Args:
        repeats: The most that any game was asked for.
        planned: `Manifest.repeats_of` each of the run's games.
        stored: The instance and the repeat of each stored episode, by game.

    Returns:
        Those that must have been asked for.
    """
    # Some game was asked for all the repeats. If none has got that far, it may be any.
    reached = [repeat + 1 for places in stored.values() for _, repeat in places]
    reached += [count for own in planned.values() for count in own.values()]
    least = 1 if repeats in reached else repeats
    asked: dict[str, Places] = {game: set() for game, own in planned.items() if not own}
    for game, places in asked.items():  # an episode is asked for together with all that come before it
        for variant, repeat in sorted({(0, least - 1), *stored.get(game, ())}, reverse=True):
            if (variant, repeat) not in places:
                places.update(product(range(variant + 1), range(repeat + 1)))
    return asked
