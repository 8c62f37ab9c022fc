"""Check a stored episode by playing it again on the real engine."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from tales import scoring
from tales.engines import EnginePool
from tales.episode import Episode
from tales.errors import Unavailable, UsageError
from tales.replay import Difference, compare, other_setup, reopen
from tales.store import EpisodeLog, Manifest, RunSettings
from tales.store.lines import first_edited
from tales_benchmark import tale_suite, tracking
from tales_benchmark.tale_suite.to_records import CONTRADICTION

_IMPORTS = (tale_suite.ORIGIN, tracking.ORIGIN)


@dataclass(frozen=True)
class Finding:
    message: str
    checked: bool = True
    """False if the episode could not be replayed here."""


def audit_manifest(manifest: Manifest) -> Finding | None:
    if manifest.id != manifest.settings.id:
        return Finding("its settings were edited: they are not those that its id was made from.")
    return None


def what_is_proven(manifest: Manifest, scores: Sequence[tuple[str, float]]) -> str:
    """The score of the finished episodes that verified, beside those left out: dropping one moves a mean."""
    mean, played = scoring.overall(scores), Counter(game for game, _ in scores)
    short = [game for game in manifest.games if played[game] < manifest.repeats]
    text = (
        "No score is verified."
        if mean is None
        else f"The verified score is {mean:.1%}, on {len(played)} games."
    )
    if short:
        names = ", ".join(short[:5]) + (", …" if short[5:] else "")
        text += f" Episodes of {len(short)} of the run's games are missing, unfinished or failed: {names}."
    return text


def audit(log: EpisodeLog, key: str, manifest: Manifest, engines: EnginePool) -> Finding | None:
    """What is wrong with an episode, if anything."""
    settings = manifest.settings
    assert log.path
    edit = first_edited(log.path.read_bytes())
    edited = edit and Finding(
        f"the log was edited at step {edit[1]}: line {edit[0]} is not as it was written."
    )
    header = log.header
    if (header.run, header.key, header.game_seed) != (
        manifest.id,
        key,
        settings.seed_of(header.repeat, header.variant),
    ):
        return edited or Finding("the log was edited: it is of another run, game, repeat or seed.")
    if log.opening is None:
        return edited or (Finding("the log was edited: it has no opening.") if log.steps else None)
    note = next((note for note in log.notes if note.kind == CONTRADICTION), None)
    if note and not edited and settings.origin in _IMPORTS:
        edit, edited = (0, note.step), Finding(f"the log was edited before it was imported. {note.message}")
    try:
        episode = reopen(log, settings, engines)
    except (Unavailable, UsageError) as error:
        return edited or Finding(f"it can't be replayed here. {error}", checked=False)
    with episode:
        difference = _first_difference(log, episode, settings)
        if difference is None:
            return edited or _check_end(log, episode)
        if edit:
            return edited if edit[1] < difference.step else Finding(f"the log was edited: {difference}.")
        return Finding(f"{_cause(log, episode, settings)}: {difference}.")


def _first_difference(log: EpisodeLog, episode: Episode, settings: RunSettings) -> Difference | None:
    assert log.opening
    imported = log if settings.origin in _IMPORTS else None
    if difference := compare(log.opening, episode.opening, imported, settings):
        return difference
    for stored in log.steps:
        if episode.over:
            return Difference(stored.step, "command", stored.command, "no more steps")
        if difference := compare(stored, episode.replay(stored), imported, settings):
            return difference
    return None


def _cause(log: EpisodeLog, episode: Episode, settings: RunSettings) -> str:
    assert log.opening
    if setup := other_setup(log.opening, episode.opening):
        return setup
    if settings.origin not in _IMPORTS:
        return "the engine and the game data are the same, so the log was edited"
    if log.header.framework == "scienceworld" and settings.origin == tale_suite.ORIGIN:
        return "tale-suite's ScienceWorld is not deterministic, so its logs may not replay"
    return "it was edited before it was imported, or played with another engine version or other game data"


def _check_end(log: EpisodeLog, episode: Episode) -> Finding | None:
    end = log.end
    if end is None or end.status != "finished":
        return None
    if end.summary != log.summary:
        return Finding(f"the summary says {end.summary}, and the steps give {log.summary}.")
    if not episode.over and episode.nb_steps is not None and not end.resigned:
        return Finding(f"it claims to be finished after {len(log.steps)} of {episode.nb_steps} steps.")
    return None
