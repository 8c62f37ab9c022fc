"""The commands that are counted beside a score: chains, debugging verbs, saves, undos and hints."""

from collections.abc import Collection
from typing import get_args

from tales import registry
from tales.adapter import Protocol, SpecialCommand
from tales.store import EpisodeLog

KINDS: tuple[SpecialCommand, ...] = get_args(SpecialCommand)
UNFAIR: tuple[SpecialCommand, ...] = ("chain", "debug")
"""Only `paper` and earlier rules play these."""
ALLOWED = tuple(kind for kind in KINDS if kind not in UNFAIR)


def kinds_by_step(log: EpisodeLog, protocol: Protocol) -> list[Collection[SpecialCommand]] | None:
    """What each step played. It is `None` if the game's adapter is not installed, or fails."""
    game, revision = log.header.game, log.opening.score_revision if log.opening else 0
    try:
        adapter = registry.adapters()[log.header.framework]
        latest = registry.spec(game).score_revision if game in registry.env2task else adapter.file_revision
        typed = [() if step.skipped else adapter.special_commands(game, step.command) for step in log.steps]
    except Exception:  # an adapter may be anybody's, and must not break a report
        return None
    refused = UNFAIR if protocol != "paper" and revision >= latest else ()
    return [[kind for kind in KINDS if kind in kinds and kind not in refused] for kinds in typed]


def special_commands(log: EpisodeLog, protocol: Protocol) -> dict[SpecialCommand, int] | None:
    """How many steps played each kind, if that can be told."""
    steps = kinds_by_step(log, protocol)
    return None if steps is None else {kind: sum(kind in kinds for kinds in steps) for kind in KINDS}
