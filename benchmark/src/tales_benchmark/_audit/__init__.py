"""Check a stored episode by playing it again on the real engine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from tales.episode import Episode
from tales.errors import EngineError, StoreError, Unavailable, UsageError
from tales.store import EpisodeLog, Manifest, Run, RunSettings
from tales_benchmark._audit.agents import agent_builder, rerun_agent, took_over, why_it_may_differ
from tales_benchmark._interop import tale_suite
from tales_benchmark._interop.tale_suite.to_records import CONTRADICTION
from tales_benchmark._interop.tale_suite.tolerance import tolerated
from tales_benchmark._report.wording import some
from tales_benchmark.results import EpisodeResult, RunResult
from tales_hosting import EnginePool, Rerun, open_episode, other_setup, replay


@dataclass(frozen=True)
class Finding:
    message: str
    kind: Literal["MISMATCH", "NOT CHECKED", "AGENT NOT CHECKED"] = "MISMATCH"
    """`NOT CHECKED`: it could not be replayed here. `AGENT NOT CHECKED`: only its game could."""


def audit_manifest(result: RunResult) -> Finding | None:
    if result.id != result.settings.id:
        return Finding("its settings were edited: they are not those that its id was made from.")
    if unasked := result.completion.unasked:
        return Finding(f"it was edited, or files were added: it does not ask for {some(unasked)}.")
    return None


@dataclass
class Audit:
    """What was read and found. A run's files may grow, so it is scored from the logs that were replayed."""

    episodes: list[EpisodeResult] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)
    findings: dict[str, Finding] = field(default_factory=dict)

    def add(self, other: "Audit") -> None:
        self.episodes += other.episodes
        self.unreadable |= other.unreadable
        self.findings |= other.findings


def audit(run: Run, keys: Sequence[str], *, engines: EnginePool, rerun: bool) -> Audit:
    """Check an episode, or the attempts of one agent in order. With `rerun`, the agent is run again too."""
    found = _audit_series(run, keys, engines, rerun)
    for copy in run.unread_copies(keys):  # it is in no score, but it was given
        held = sorted(set(keys).intersection(copy.keys()), key=keys.index)
        for key, finding in _audit_series(copy, held, engines, rerun).findings.items():
            if finding.kind != "AGENT NOT CHECKED":
                found.findings[f"{key} in {copy.folders[0]}"] = finding
    return found


def _audit_series(run: Run, keys: Sequence[str], engines: EnginePool, rerun: bool) -> Audit:
    found, build, finished, excuse = Audit(), None, 0, None
    for key in keys:
        try:
            log = run.episode(key)
        except StoreError as error:
            found.unreadable[key], found.findings[key] = str(error), Finding(str(error))
            continue
        if log is None:
            found.findings[key] = Finding("its file is empty.")
            continue
        found.episodes.append(EpisodeResult.of(log, protocol=run.manifest.settings.protocol))
        follows, doubted = log.header.attempt == finished, bool(found.findings)
        finished += follows and log.status == "finished"
        build = build or agent_builder(log, run.manifest.settings)
        excuse = excuse or why_it_may_differ(log, run.manifest.settings)  # later attempts build on this one
        try:
            finding = _audit(
                log, run.manifest, engines, build if rerun and follows and not doubted else None, excuse
            )
        except StoreError as error:
            finding = Finding(str(error))
        except EngineError as error:
            finding = Finding(str(error), "NOT CHECKED")
        if not (finding or follows):
            finding = Finding("an attempt before it is missing or not finished.")
        if not finding and rerun and doubted:
            finding = Finding("the agent could not be taken through an earlier attempt.", "AGENT NOT CHECKED")
        if finding:
            found.findings[key] = finding
    return found


def _audit(
    log: EpisodeLog,
    manifest: Manifest,
    engines: EnginePool,
    build: Callable[[], Any] | None,
    excuse: str | None,
) -> Finding | None:
    settings = manifest.settings
    edit = log.first_edit()
    edited = edit and Finding(
        f"the log was edited at step {edit[1]}: line {edit[0]} is not as it was written."
    )
    header = log.header
    if header.game_seed != settings.seed_of(header.repeat, header.variant):
        return edited or Finding("the log was edited: it is of another run, game, repeat or seed.")
    if header.inherited > min(settings.at_step or 0, len(log.steps)):
        return edited or Finding("the log was edited: it inherits more steps than its run does.")
    seed = settings.params.get("seed")
    if isinstance(seed, int) and header.agent_seed not in (None, seed + header.repeat):
        return edited or Finding(
            f"the log is of another repeat: its agent seed is {header.agent_seed}, "
            f"and the settings give {seed + header.repeat}."
        )
    if log.opening is None:
        played = log.steps or log.status == "finished"
        return edited or (Finding("the log was edited: it has no opening.") if played else None)
    note = next((note for note in log.notes if note.kind == CONTRADICTION), None)
    if note and not edited and settings.imported:
        edit, edited = (0, note.step), Finding(f"the log was edited before it was imported. {note.message}")
    try:
        episode = open_episode(log, settings, engines)
    except (Unavailable, UsageError) as error:
        return edited or Finding(f"it can't be replayed here. {error}", "NOT CHECKED")
    with episode:
        agent = rerun_agent(build, log, settings, episode) if build else None
        tolerate = partial(tolerated, log, settings) if settings.imported else None
        difference = next(replay(log, episode, agent.check if agent else id, tolerate), None)
        if difference is None:
            if agent and settings.learning and log.end and log.status == "finished":
                agent.check_end(log.end)
            fault = edited or _check_end(log, episode, settings.max_calls)
            doubt = _check_agent(agent, log, manifest, excuse or other_setup(log, episode))
            if fault or (doubt and doubt.kind == "MISMATCH"):
                return fault or doubt
            return _check_incidents(log, settings, engines) or doubt
        if edit:
            return edited if edit[1] < difference.step else Finding(f"the log was edited: {difference}.")
        return Finding(f"{_cause(log, episode, settings)}: {difference}.")


def _cause(log: EpisodeLog, episode: Episode, settings: RunSettings) -> str:
    if setup := other_setup(log, episode):
        return setup
    if not settings.imported:
        return "the engine and the game data are the same, so the log was edited"
    if log.header.framework == "scienceworld" and settings.origin == tale_suite.ORIGIN:
        return "tale-suite's ScienceWorld is not deterministic, so its logs may not replay"
    return "it was edited before it was imported, or played with another engine version or other game data"


def _check_agent(
    agent: Rerun | None, log: EpisodeLog, manifest: Manifest, excuse: str | None
) -> Finding | None:
    if agent is None or agent.problem is None:
        return None
    # Its score is never shown as the agent's alone.
    if log.header.parent in manifest.branched_from and not took_over(log, manifest.settings):
        return Finding(f"{agent.problem}; but {excuse}, which had other settings.", "AGENT NOT CHECKED")
    if excuse:  # it may be true, so this is no mismatch; anyone can claim it, so this is no pass
        return Finding(f"{agent.problem}; but {excuse}.", "NOT CHECKED")
    return Finding(f"the run's agent did not play this: {agent.problem}.")


def _check_incidents(log: EpisodeLog, settings: RunSettings, engines: EnginePool) -> Finding | None:
    """A replay skips the commands that broke the engine. A false mark would hide a fatal one, so try them."""
    marked = [step.step for step in log.steps if step.skipped == "incident"]
    if not marked:
        return None
    with open_episode(log, settings, engines) as episode:
        for stored in log.steps[: marked[-1]]:
            if episode.step(stored.action).skipped != stored.skipped:
                claim = f"the log says that the command of step {stored.step} broke the engine"
                return Finding(f"{claim}, and here it does not.", "NOT CHECKED")
    return None


def _check_end(log: EpisodeLog, episode: Episode, max_calls: int | None) -> Finding | None:
    if max_calls and (calls := sum(call.step <= len(log.steps) for call in log.calls)) > max_calls:
        return Finding(f"its steps took {calls} model calls, and the run allows {max_calls}.")
    end = log.end
    if end is None or end.status != "finished":
        return None
    if end.summary != log.summary:
        return Finding(f"the summary says {end.summary}, and the steps give {log.summary}.")
    if not episode.over and episode.nb_steps is not None and not end.resigned:
        return Finding(f"it claims to be finished after {len(log.steps)} of {episode.nb_steps} steps.")
    return None
