"""`--continue-from`: which stored runs a new one takes its first steps from."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import JsonValue

from tales.errors import Unavailable, UsageError
from tales.store import EpisodeLog, Header, Run, RunSettings, find_runs
from tales_benchmark._interop import tale_suite
from tales_benchmark._interop.weights_and_biases import parents as wandb_parents
from tales_benchmark._results.finding import find_readable_runs
from tales_benchmark._runner.options import RunOptions
from tales_hosting import Source

log = logging.getLogger("tales")

AUTO = "auto"
_PROMPT = "system_prompt_sha256"
_MAY_DIFFER = ("nb_steps", "origin", "learning", _PROMPT)

Differences = dict[str, tuple[JsonValue, JsonValue]]


@dataclass(frozen=True)
class Lineage:
    settings: RunSettings
    """The new run's, with what it inherits."""
    parents: Sequence[Run] = ()
    games: Sequence[str] = ()
    """Those of a parent that was named."""

    def parent_episode(self, header: Header) -> tuple[Run, EpisodeLog] | None:
        """The longest of the parents' episodes; one with the same prompt comes first."""
        if header.attempt:  # the parent's had another memory
            return None
        found = [(run, past) for run in self.parents if (past := run.episode(header.key)) and past.steps]
        return max(found, key=lambda pair: (not self.other_prompt(pair[0]), len(pair[1].steps)), default=None)

    def other_prompt(self, parent: Run) -> bool:
        return _PROMPT in self.settings.differences(parent.manifest.settings)

    def source(self, game: str) -> str | None:
        return next(filter(None, (run.manifest.sources.get(game) for run in self.parents)), None)


def find_lineage(
    settings: RunSettings, games: Sequence[str], options: RunOptions, nearby: list[Run], source: Source | None
) -> Lineage:
    if options.continue_from is None:
        settings = _as_stored(settings, nearby, source)
        _suggest_continuing(settings, nearby)
        # A continued run keeps its parents when it is resumed without the flag.
        parents = [name for run in nearby if run.manifest.id == settings.id for name in run.manifest.parents]
        return Lineage(
            settings, [run for run in nearby if run.manifest.id in parents and not options.force_all]
        )
    if settings.learning:
        log.warning("--continue-from gives steps only to each agent's first attempt.")
    if options.continue_from == AUTO:
        return _best_match(settings, games, options, nearby)
    named = _find_named(options.continue_from, nearby, options.log_dir)
    return _named(settings, games, options, [_vouched_for(run, settings, source) for run in named])


def _as_stored(settings: RunSettings, nearby: list[Run], source: Source | None) -> RunSettings:
    """The settings of this same run, if it is stored under an id that was made by an earlier rule."""
    for run in () if any(run.manifest.id == settings.id for run in nearby) else nearby:
        theirs = run.manifest.settings
        if settings.model_copy(update={"params": theirs.params}) == theirs:
            if (unknown := settings.unrecorded(theirs, source)) == []:
                return theirs
            if unknown:
                log.warning(
                    f"{run.folders[0]} may be this same run, but it did not record the agent's "
                    f"{', '.join(unknown)}. So a new run starts. If nothing has changed, stop it and add "
                    f"--continue-from {run.manifest.id} to reuse the stored replies."
                )
    return settings


def _vouched_for(run: Run, settings: RunSettings, source: Source | None) -> Run:
    """By naming a run, the user says that what it did not record is as it is now."""
    if settings.unrecorded(run.manifest.settings, source) is None:
        return run
    theirs = run.manifest.settings.model_copy(update={"params": settings.params})
    return replace(run, manifest=run.manifest.model_copy(update={"settings": theirs}))


def _suggest_continuing(settings: RunSettings, nearby: list[Run]) -> None:
    differences = [set(settings.differences(run.manifest.settings)) for run in nearby]
    if set() not in differences and {"nb_steps"} in differences:
        run = nearby[differences.index({"nb_steps"})]
        log.warning(
            f"{run.folders[0]} is the same run with {run.manifest.settings.step_limit()} steps. "
            "Add --continue-from to reuse its replies."
        )
    elif set() not in differences and {"learning"} in differences:
        log.warning(
            f"{nearby[differences.index({'learning'})].folders[0]} is the same run "
            f"{'without' if settings.learning else 'with'} --attempts. "
            "Add --continue-from to reuse its replies for the first attempt."
        )


def _find_named(name: str, nearby: list[Run], log_dir: Path) -> list[Run]:
    if Path(name).exists():
        return find_readable_runs([name])[0]
    named = [run for run in nearby if name in (run.manifest.id, *(folder.name for folder in run.folders))]
    if named:
        return named
    message = f"--continue-from {name}: there is no such run. Give its folder or its id."
    if not wandb_parents.could_be_id(name):
        raise UsageError(message)
    try:
        return wandb_parents.fetch(name, log_dir)
    except Unavailable as error:
        raise UsageError(f"{message} {error}") from error


def _named(settings: RunSettings, games: Sequence[str], options: RunOptions, runs: list[Run]) -> Lineage:
    def inherit(parent: RunSettings) -> RunSettings:
        seed = parent.game_seed if settings.game_seed is None else settings.game_seed
        return settings.model_copy(update={"protocol": parent.protocol, "game_seed": seed})

    # A log folder may be named, and holds the new run too once that has begun.
    others = [run for run in runs if run.manifest.id != inherit(run.manifest.settings).id] or runs
    parent = min(others, key=lambda run: len(_mismatch(inherit(run.manifest.settings), run)))
    inherited = inherit(parent.manifest.settings)
    if mismatch := _mismatch(inherited, parent):
        raise UsageError(
            f"Can't continue {parent.folders[0]}: {_show(mismatch)}. Use its settings, or start a new run."
        )
    parents = [run for run in others if not _mismatch(inherited, run)]
    played = [game for game in games if any(game in run.manifest.games for run in parents)]
    if not played:
        raise UsageError(f"{parent.folders[0]} played none of these games. Leave --envs out.")
    if options.protocol not in (None, inherited.protocol):
        log.warning(f"The run keeps its parent's protocol, {inherited.protocol}.")
    return Lineage(inherited, parents, played)


def _best_match(
    settings: RunSettings, games: Sequence[str], options: RunOptions, nearby: list[Run]
) -> Lineage:
    def inherit(run: Run) -> RunSettings:
        return settings.model_copy(update={"protocol": options.protocol or run.manifest.settings.protocol})

    def fits(theirs: RunSettings) -> bool:
        return not _conflicts(
            settings.model_copy(update={"protocol": options.protocol or theirs.protocol}), theirs
        )

    if options.wandb:
        wandb_parents.search(games, settings.params.get("llm"), fits, nearby, options.log_dir)
        nearby = find_runs([options.log_dir], on_error=lambda error: None)
    matches = [run for run in nearby if fits(run.manifest.settings) and set(games) & set(run.manifest.games)]
    if not matches:
        message = (
            f"No run in {options.log_dir} has this agent, parameters and seed, so it starts from scratch."
        )
        if nearest := min(nearby, key=lambda run: len(_mismatch(inherit(run), run)), default=None):
            miss = _show(_mismatch(inherit(nearest), nearest)) or "it played other games"
            message += f" The nearest is {nearest.folders[0]}: {miss}."
        log.warning(message)
        return Lineage(settings)
    inherited = inherit(max(matches, key=lambda run: run.manifest.settings.step_limit() or 0))
    return Lineage(
        inherited,
        [run for run in matches if run.manifest.id != inherited.id and not _mismatch(inherited, run)],
    )


def _mismatch(settings: RunSettings, parent: Run) -> Differences:
    return _conflicts(settings, parent.manifest.settings)


def _conflicts(settings: RunSettings, theirs: RunSettings) -> Differences:
    ignored = set(_MAY_DIFFER)
    if theirs.origin == tale_suite.ORIGIN:  # it records fewer parameters
        ignored |= set(settings.params) ^ set(theirs.params)
        if str(settings.params.get("llm")).replace("/", "-") == theirs.params.get(
            "llm"
        ):  # as a folder's name
            ignored.add("llm")
    differences = settings.differences(theirs)
    return {name: pair for name, pair in differences.items() if name not in ignored}


def _show(differences: Differences) -> str:
    return "; ".join(
        f"{name} is {theirs!r} there and {ours!r} here" for name, (ours, theirs) in differences.items()
    )
