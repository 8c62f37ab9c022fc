"""`--continue-from`: which stored runs a new one takes its first steps from."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import JsonValue

from tales.errors import Unavailable, UsageError
from tales.store import EpisodeLog, Header, Manifest, Record, Run, RunSettings, find_runs
from tales_benchmark._interop import tale_suite
from tales_benchmark._interop.weights_and_biases import parents as wandb_parents
from tales_benchmark._results.finding import find_readable_runs
from tales_benchmark._runner.branch import Branch
from tales_benchmark._runner.inherit import DIFFERS
from tales_benchmark._runner.options import AUTO, RunOptions
from tales_hosting import RunMatcher

log = logging.getLogger("tales")

_PROMPT = "system_prompt_sha256"
_SAME_PLAY = {"nb_steps", "learning"}
"""A run that differs from its parent only in these is no branch: the same agent chose every step."""
_MAY_DIFFER = {*_SAME_PLAY, "origin", _PROMPT}

Differences = dict[str, tuple[JsonValue, JsonValue]]


@dataclass(frozen=True)
class Lineage:
    current: RunSettings
    """The new run's settings, with what it inherits."""
    parents: Sequence[Run] = ()
    games: Sequence[str] = ()
    """Those of a parent that was named."""
    stored: RunSettings | None = None
    """Those under which the run is stored already. They may say less than `current`."""
    branch: Branch | None = None

    @property
    def settings(self) -> RunSettings:
        return self.stored or self.current

    def parent_episode(self, header: Header) -> tuple[Run, EpisodeLog] | None:
        """The longest of the parents' episodes; one with the same prompt comes first."""
        if self.branch:
            return (self.branch.parent, start) if (start := self.branch.start(header)) else None
        if header.attempt:  # the parent's had another memory
            return None
        found = [
            (run, _without_reflection(run, past))
            for run in self.parents
            if (past := run.episode(header.key)) and past.steps
        ]
        return max(found, key=lambda pair: (not self.other_prompt(pair[0]), len(pair[1].steps)), default=None)

    def other_prompt(self, parent: Run) -> bool:
        return not self.branch and _PROMPT in self.current.differences(parent.manifest.settings)

    def with_parent(self, manifest: Manifest, parent: Run, records: Sequence[Record]) -> Manifest:
        """The new run's manifest, once an episode has inherited `records` from `parent`."""
        theirs, name = parent.manifest, parent.manifest.id
        differences = self.current.differences(theirs.settings).keys() - _SAME_PLAY
        other_game = any(record.type == "note" and record.kind == DIFFERS for record in records)
        branch = other_game or theirs.is_branch or (differences and name not in manifest.parents)
        warnings = list(theirs.warnings)
        if self.other_prompt(parent):
            warnings.append(f"The steps inherited from {name} had another system prompt.")
        if branch and not self.branch and name not in manifest.branched_from:
            why = (
                "had another system prompt" if self.other_prompt(parent) else "had other settings or answers"
            )
            log.warning(f"This run is a branch: the steps inherited from {name} {why}.")
        update = {"parents": (name,), "warnings": tuple(warnings), "branched_from": (name,) if branch else ()}
        update["inherited_assists"] = (
            *theirs.inherited_assists,
            *(theirs.settings.assists if self.branch else ()),
        )
        return manifest.merged(manifest.model_copy(update=update))

    def source(self, game: str) -> str | None:
        return next(filter(None, (run.manifest.sources.get(game) for run in self.parents)), None)


def _without_reflection(run: Run, past: EpisodeLog) -> EpisodeLog:
    """The calls after an attempt's last step are its reflection, and not for the step that we add."""
    settings, steps = run.manifest.settings, len(past.steps)
    if settings.learning and (past.status == "finished" or steps == settings.step_limit(past.header.game)):
        return replace(
            past, records=[each for each in past.records if each.type != "call" or each.step <= steps]
        )
    return past


def find_branch(options: RunOptions, nearby: list[Run]) -> Branch | None:
    name, step = options.continue_from, options.at_step
    if not (name and step):
        return None
    if name.endswith(".jsonl") and Path(name).is_file():
        return Branch.of_file(Path(name), step)
    return Branch.of_run(_find_named(name, nearby, options.log_dir), name, step)


def find_lineage(
    matcher: RunMatcher, games: Sequence[str], options: RunOptions, nearby: list[Run], branch: Branch | None
) -> Lineage:
    if branch:
        stored = matcher.find(matcher.settings, nearby)
        kept = stored.manifest.settings if stored else None
        return Lineage(matcher.settings, [branch.parent], stored=kept, branch=branch)
    settings, comparable = matcher.settings, [matcher.comparable(run) for run in nearby]
    if settings.learning and options.continue_from:
        log.warning("--continue-from gives steps only to each agent's first attempt.")
    if options.continue_from is None:
        lineage = Lineage(settings)
    elif options.continue_from == AUTO:
        lineage = _best_match(matcher, games, options, comparable)
    else:
        named = map(matcher.comparable, _find_named(options.continue_from, nearby, options.log_dir))
        lineage = _named(settings, games, options, [_vouched_for(run, matcher) for run in named])
    stored = matcher.find(lineage.settings, nearby)
    if options.continue_from is not None:
        for parent in () if stored and stored.manifest.parents else lineage.parents:
            matcher.require_sure(parent)
    elif stored is None:
        _explain_new_run(matcher, comparable)
    elif not options.force_all:  # a continued run keeps its parents when it is resumed without the flag
        lineage = Lineage(settings, [run for run in comparable if run.manifest.id in stored.manifest.parents])
    return replace(lineage, stored=stored.manifest.settings if stored else None)


def _vouched_for(run: Run, matcher: RunMatcher) -> Run:
    """By naming a run, the user says that what it did not record is as it is now."""
    if matcher.unrecorded(run.manifest.settings) is None:
        return run
    theirs = run.manifest.settings.model_copy(update={"params": matcher.settings.params})
    return replace(run, manifest=run.manifest.model_copy(update={"settings": theirs}))


def _explain_new_run(matcher: RunMatcher, nearby: list[Run]) -> None:
    """Say why a stored run that is nearly this one is not resumed."""
    settings = matcher.settings
    for run in reversed(nearby):
        theirs, folder = run.manifest.settings, run.folders[0]
        differences = settings.differences(theirs)
        unknown = matcher.unrecorded(theirs)
        if differences.keys() == {"nb_steps"}:
            why = f"is the same run with {theirs.step_limit()} steps. Add --continue-from to reuse them"
        elif differences.keys() == {"learning"}:
            why = (
                f"is the same run {'without' if settings.learning else 'with'} --attempts. "
                "Add --continue-from to reuse its replies for the first attempt"
            )
        elif differences.keys() == {"origin"} and not theirs.origin:
            why = (
                "has these settings, but a class is resumed only under a tag. So a new run starts. If "
                f"nothing has changed, stop it and give continue_from={run.manifest.id!r} to reuse its steps"
            )
        elif unknown and settings.model_copy(update={"params": theirs.params}) == theirs:
            why = (
                f"may be this same run, but it did not record the agent's {', '.join(unknown)}. So a new run "
                f"starts. If nothing has changed, stop it and add --continue-from {run.manifest.id} to reuse "
                "the stored replies"
            )
        elif differences and differences.keys() <= {f"{name}_content" for name in settings.files}:
            why = (
                f"had other files ({_show(differences)}), so a new run starts. If a flag names what the "
                "agent writes, put it in the agent's `operational`"
            )
        else:
            continue
        log.warning(f"{folder} {why}.")
        return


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
        kept = parent.model_dump(include={"protocol", "branch_of", "at_step"})
        return settings.model_copy(update=kept | {"game_seed": seed})

    # A log folder may be named, and holds the new run too once that has begun.
    others = [run for run in runs if run.manifest.settings.id != inherit(run.manifest.settings).id] or runs
    parent = min(others, key=lambda run: len(_mismatch(inherit(run.manifest.settings), run)))
    inherited = inherit(parent.manifest.settings)
    if mismatch := _mismatch(inherited, parent):
        raise UsageError(
            f"Can't continue {parent.folders[0]}: {_show(mismatch)}. Use its settings, or add "
            "--at-step N to take over after that step."
        )
    parents = [run for run in others if not _mismatch(inherited, run)]
    played = [game for game in games if any(game in run.manifest.games for run in parents)]
    if not played:
        raise UsageError(f"{parent.folders[0]} played none of these games. Leave --envs out.")
    if options.protocol not in (None, inherited.protocol):
        log.warning(f"The run keeps its parent's protocol, {inherited.protocol}.")
    return Lineage(inherited, parents, played)


def _best_match(matcher: RunMatcher, games: Sequence[str], options: RunOptions, nearby: list[Run]) -> Lineage:
    settings = matcher.settings

    def inherit(run: Run) -> RunSettings:
        return settings.model_copy(update={"protocol": options.protocol or run.manifest.settings.protocol})

    def fits(theirs: RunSettings) -> bool:
        return not _conflicts(
            settings.model_copy(update={"protocol": options.protocol or theirs.protocol}), theirs
        )

    if options.wandb:
        wandb_parents.search(games, settings.params.get("llm"), fits, nearby, options.log_dir)
        nearby = list(map(matcher.comparable, find_runs([options.log_dir], on_error=lambda error: None)))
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
        [
            run
            for run in matches
            if run.manifest.settings.id != inherited.id and not _mismatch(inherited, run)
        ],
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
    if theirs.imported:  # nor what its names stood for
        ignored |= {"model_aliases", "model_weights", *(f"{name}_content" for name in settings.files)}
    return {name: pair for name, pair in differences.items() if name not in ignored}


def _show(differences: Differences) -> str:
    return "; ".join(
        f"{name} is {theirs!r} there and {ours!r} here" for name, (ours, theirs) in differences.items()
    )
