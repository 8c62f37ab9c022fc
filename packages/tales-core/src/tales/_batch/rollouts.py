"""What a batch, an env or an episode has played, and how it is stored as a run."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from tales._batch.asynchronous import AsyncEpisode
from tales._game.play import Play
from tales._game.steps import End, Opening, Step, Summary, opening_of, steps_of
from tales._run.identity import RunSettings, new_origin
from tales._run.manifest import Manifest
from tales._run.records import Header
from tales._run.runs import RunWriter
from tales.adapter import OptionValue, Protocol, Split
from tales.episode import Episode
from tales.errors import UsageError
from tales.limits import COUNTS
from tales.suites import Suite, SuiteGame

_GIVE = "Give episodes, or what Batch.rollouts() or an env's rollout() returns."


class Rules(NamedTuple):
    """What a rollout was played under."""

    split: Split
    protocol: Protocol
    max_steps: int | None
    options: Mapping[str, dict[str, OptionValue]]
    assists: tuple[str, ...]
    framework: str
    restart: bool = False


@dataclass(frozen=True)
class Rollout:
    """One game since its reset, from `Batch.rollouts` or `TextEnv.rollout`. It can be pickled."""

    game: str
    seed: int | None
    opening: Opening
    steps: tuple[Step, ...]
    """Each has the `command`, the game's answer as `text`, and the `score` after it."""
    _rules: Rules = field(repr=False)


def rollout_of(play: Play, options: Mapping[str, dict[str, OptionValue]] | None = None) -> Rollout:
    """`options` are those of the whole run, if it has several frameworks."""
    session, opening = play.session, opening_of(play.session, play.opening)
    if session.seed is None and session.instance.index:
        raise UsageError("A run finds an instance by its seed, and this game has none. Give reset() a seed.")
    if options is None:
        options = {session.framework: session.options} if session.options else {}
    split, assists = session.instance.split, tuple(sorted(play.used))
    rules = Rules(split, session.protocol, play.limit, options, assists, session.framework, play.restarts)
    return Rollout(session.game, session.seed, opening, tuple(steps_of(play.steps)), rules)


def store_rollouts(
    rollouts: Iterable[Rollout | Episode | AsyncEpisode] | Rollout | Episode | AsyncEpisode,
    log_dir: str | PathLike[str],
    agent: str,
    *,
    tag: str | None = None,
) -> list[Path]:
    """Store rollouts as a new run, for `tales report`, `tales verify` and the other commands.

    Each instance counts the same in the run's score, and the run has every assist that any rollout used. A
    rollout that had not ended is stored as resigned.

    Args:
        rollouts: Rollouts or episodes, open or closed. Those of one game and seed become its repeats.
        log_dir: The folder to store the run in.
        agent: The name under which reports show the run.
        tag: A further label, such as the number of a checkpoint.

    Returns:
        The run's folder, in a list. Rollouts that no one run can hold make several: those of different
        splits, protocols, step limits, engine options or rules on restarts, with and without a seed, or with
        seeds far apart.

    Raises:
        UsageError: There are no rollouts, or more than a run may have.
        RunStopped: The folder can't be written.
    """
    runs: dict[object, list[Rollout]] = defaultdict(list)
    for given in rollouts if isinstance(rollouts, Iterable) else [rollouts]:
        played = given._episode if isinstance(given, AsyncEpisode) else given
        rollout = rollout_of(played._play) if isinstance(played, Episode) else played
        if not isinstance(rollout, Rollout):
            raise UsageError(f"{rollout!r:.60} is not a rollout. {_GIVE}")
        rules = rollout._rules
        kind = (
            rules.split,
            rules.protocol,
            rules.max_steps,
            rules.restart,
            repr(rules.options),
            _base(rollout),
        )
        runs[kind].append(rollout)
    if not runs:
        raise UsageError(f"There are no rollouts to store. {_GIVE}")
    return [_store(each, Path(log_dir).expanduser(), agent, tag) for each in runs.values()]


def _base(rollout: Rollout) -> int | None:
    """A run counts its instances from its game seed, and lists all that it skips."""
    return rollout.seed and rollout.seed - rollout.seed % COUNTS["instances"]


def _store(rollouts: list[Rollout], log_dir: Path, agent: str, tag: str | None) -> Path:
    rules, base = rollouts[0]._rules, _base(rollouts[0])
    played: dict[str, dict[int, list[Rollout]]] = defaultdict(dict)
    for rollout in rollouts:
        played[rollout.game].setdefault((rollout.seed or 0) - (base or 0), []).append(rollout)
    limit = rules.max_steps or max(1, *(len(rollout.steps) for rollout in rollouts))
    games = {game: SuiteGame(instances=tuple(sorted(own)), steps=limit) for game, own in played.items()}
    options = dict(rules.options)
    suite = Suite(
        name="rollouts",
        split=rules.split,
        restart=rules.restart,
        average="episodes",
        options=options,
        games=games,
    )
    settings = RunSettings(
        agent=agent,
        tag=tag,
        origin=new_origin(),
        protocol=rules.protocol,
        assists=tuple(sorted({assist for rollout in rollouts for assist in rollout._rules.assists})),
        nb_steps=None,
        game_seed=base,
        split=rules.split,
        options=options,
        suite=suite,
    )
    planned = {game: tuple(len(own.get(i, ())) for i in range(max(own) + 1)) for game, own in played.items()}
    manifest = Manifest(
        id=settings.id,
        settings=settings,
        games={rollout.game: rollout._rules.framework for rollout in rollouts},
        sources={rollout.game: rollout.opening.source or "" for rollout in rollouts},
        repeats=max(map(max, planned.values())),
        instances=max(map(len, planned.values())),
        planned=dict(planned),
    )
    with RunWriter(log_dir, manifest) as writer:
        for game, own in played.items():
            header = Header(run=manifest.id, game=game, framework=manifest.games[game])
            for variant, repeats in own.items():
                for repeat, rollout in enumerate(repeats):
                    place = {"variant": variant, "repeat": repeat, "game_seed": rollout.seed}
                    writer.episode(header.model_copy(update=place), _records(rollout, limit))
    return writer.folder


def _records(rollout: Rollout, limit: int) -> list[Opening | Step | End]:
    opening, steps = rollout.opening, rollout.steps
    resigned = len(steps) < limit and not any(step.done and step.restart is None for step in steps)
    return [opening, *steps, End(status="finished", summary=Summary.of(opening, steps), resigned=resigned)]
