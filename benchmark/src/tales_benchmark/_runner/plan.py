"""What a run will play, worked out before anything is written or spent."""

import logging
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from tales import registry
from tales.adapter import Instances
from tales.errors import StoreError, Unavailable, UsageError
from tales.limits import require_within
from tales.store import MANIFEST, Header, Manifest, Run, RunSettings, find_runs
from tales.suites import Suite, load_suite
from tales_benchmark._runner.lineage import Lineage, find_branch, find_lineage
from tales_benchmark._runner.options import RunOptions
from tales_hosting import AgentSpec, RunMatcher, agent_build, games_in, instances_of

log = logging.getLogger("tales")


@dataclass(frozen=True)
class Plan:
    agent: AgentSpec
    sample: Any
    """An instance of the agent that never plays."""
    options: RunOptions
    settings: RunSettings
    games: list[str]
    lineage: Lineage
    stored: Run | None
    """What the log folder already has of this run, in all its shards."""
    identity: Mapping[str, Any]
    """The fields of the `Manifest` that say whose run it is."""
    models: Sequence[Any]
    """Each `Model` that the agent is known to use."""

    @property
    def attempts(self) -> int:
        suite = self.settings.suite if self.settings.learning else None
        return self.options.attempts or (suite and suite.attempts) or 1

    def instances(self, game: str, count: int | None = None) -> Sequence[int]:
        """Those to play, of a game that has `count` if that is known."""
        if branch := self.lineage.branch:
            return list(branch.places[game])[: self.options.instances]
        return instances_of(game, self.settings.suite, self.options.instances, count, self.options.suite)

    def planned(self, counts: Mapping[str, int | None]) -> dict[str, dict[int, int]]:
        """`Manifest.planned`, for all shards. A game that can't be had counts as having one instance."""
        repeats, unknown = self.options.repeats, None if self.settings.suite else 1
        played = {game: self.instances(game, counts.get(game, unknown)) for game in self.games}
        require_within("episodes", repeats * self.attempts * sum(map(len, played.values())), "The run")
        return {game: dict.fromkeys(chosen, repeats) for game, chosen in played.items()}

    def steps(self, header: Header) -> int:
        """An episode's limit on steps, which a run always has."""
        limit = self.settings.step_limit(header.game)
        assert limit is not None
        return limit

    def headers(self, planned: Mapping[str, Mapping[int, int]]) -> Iterator[Header]:
        """The episodes of this shard, given what is planned of each playable game.

        A whole repeat comes before the next, so that a run cut short has the most games.
        The attempts of one agent follow each other.
        """
        shard, shards = self.options.shard_of
        run_id = self.settings.id
        slowest_first = sorted(planned, key=lambda game: -registry.adapter_of(game).load_seconds)
        for repeat in range(self.options.repeats):
            for variant in sorted({place for own in planned.values() for place in own}):
                for game in slowest_first:
                    asked = variant in planned[game]
                    if asked and (_place(game) + repeat + variant + 1 - shard) % shards == 0:
                        first = Header(
                            run=run_id,
                            game=game,
                            framework=registry.env2task[game],
                            repeat=repeat,
                            variant=variant,
                            game_seed=self.settings.seed_of(repeat, variant),
                            agent_seed=self.agent.seed(repeat),
                            agent_build=agent_build(self.agent.klass),
                        )
                        yield first
                        yield from (first.model_copy(update={"attempt": n}) for n in range(1, self.attempts))

    def manifest(self, located: Mapping[str, Instances], unavailable: dict[str, str]) -> Manifest:
        """The run's manifest, given what `locate` found."""
        planned = self.planned({game: instances.count for game, instances in located.items()})
        by_place = self.settings.suite or self.lineage.branch
        instances = 1 + max(map(max, planned.values())) if by_place else self.options.instances or 1
        return Manifest(
            **self.identity,
            games={game: registry.env2task[game] for game in self.games},
            repeats=self.options.repeats,
            instances=instances,
            attempts=self.attempts,
            planned=planned,
            unavailable=unavailable,
            warnings=(str(caveat),) if (caveat := getattr(self.sample, "caveat", "")) else (),
            param_labels=getattr(self.sample, "param_labels", {}),
            sources={game: instances.source for game, instances in located.items()},
        )

    def episodes(self, manifest: Manifest) -> list[Header]:
        """The episodes of this shard, in the games that can be played."""
        return list(self.headers({game: manifest.repeats_of(game) for game in manifest.sources}))

    def require_starts(self) -> None:
        """Each episode of a branch has steps to start with, and they are those that it began with."""
        step, reached = self.settings.at_step or 0, 0
        if step >= (limit := max(self.settings.step_limit(game) or 0 for game in self.games)):
            raise UsageError(f"No step is left after step {step}, as the limit is {limit}. Raise --nb-steps.")
        whole = replace(self, options=replace(self.options, shard=None))
        for header in whole.headers(self.planned(dict.fromkeys(self.games))):
            if (parent := self.lineage.parent_episode(header)) is None:
                raise UsageError(
                    f"{self.options.continue_from} has no steps for {header.key}. Ask for fewer games, "
                    "instances or repeats."
                )
            start = [each.command for each in parent[1].steps[: parent[1].header.inherited]]
            reached = max(reached, len(start))
            own = self.stored.episode(header.key) if self.stored and not self.options.force_all else None
            if own and any(each.command != command for each, command in zip(own.steps, start, strict=False)):
                raise UsageError(
                    f"{own.path} began with other steps than its parent has now. Add --tag NAME to start a "
                    "new branch."
                )
        if self.lineage.branch and reached < step:
            raise UsageError(f"The parent's episodes end by step {reached}. Give an earlier --at-step.")

    def locate(self) -> tuple[dict[str, Instances], dict[str, str]]:
        """The games that can be played, downloaded if need be, and why the others can't."""
        kept = self.stored.manifest.sources if self.stored else {}
        located, unavailable = {}, {}
        for game in self.games:
            try:
                source = kept.get(game) or self.lineage.source(game)
                located[game] = registry.locate(game, self.settings.split, source)
            except Unavailable as error:
                if self.options.envs or self.settings.suite:
                    hint = (
                        "" if self.options.envs else " To play part of the suite, name its games in --envs."
                    )
                    raise Unavailable(f"{game} can't be played. {error}{hint}") from error
                unavailable[game] = str(error)
        if not located:
            raise Unavailable(" ".join(["No game can be played.", *dict.fromkeys(unavailable.values())]))
        return located, unavailable


def make_plan(
    agent: AgentSpec, options: RunOptions, models: Sequence[Any] = (), *, dry_run: bool = False
) -> Plan:
    """`models` are those that the agent's files built as they were imported."""
    suite = None if options.suite is None else load_suite(options.suite)
    damaged: list[StoreError] = []
    nearby = find_runs([options.log_dir], on_error=damaged.append)
    if branch := find_branch(options, nearby):
        games = branch.games(options.envs)
    else:
        games = games_in(suite, options.envs) if suite else _select(options)
    run = {name: getattr(options, name) for name in ("game_seed", "vary_games", "tag", "max_calls")}
    run |= {"nb_steps": options.nb_steps or 100, "split": options.split or "test"}
    run["options"] = registry.options_by_framework(options.engine_options, games)
    run["learning"] = bool(options.attempts or (suite and suite.attempts))
    if suite:
        run |= _under(suite, options, run["options"])
    run["protocol"] = options.protocol or "standard"
    if branch:
        run |= branch.settings(options, run)
    for game in games:
        registry.options_of(game, run["options"])  # refuses a game before anything is spent
    named = () if registry.hiding_option(run["options"]) else options.envs
    given, agent = agent, replace(agent, run_flags=_run_flags(options) | {"envs": list(named)})
    identity = agent.identify(assists=options.assists, **run)
    require_within("episodes", len(games) * options.repeats, "The run")
    identity = identity._replace(models=[*models, *identity.models] or _named_model(agent))
    matcher = RunMatcher(identity, same_run=options.same_run, dry_run=dry_run)
    lineage = find_lineage(matcher, games, options, nearby, branch)
    settings = lineage.settings
    if lineage.games and not options.envs:
        games = [game for game in games if game in lineage.games]
    stored = _stored(settings, options, nearby)
    if stored and (edited := _edited(games, stored.manifest.games)):
        tag = " ".join(filter(None, [options.tag, *edited]))
        log.warning(f"{stored.folders[0]} has another version of a game's file, so this is the run {tag!r}.")
        return make_plan(given, replace(options, tag=tag), models, dry_run=dry_run)
    # On Ray, the nodes may reach a server that this machine can't.
    if not stored and options.executor != "ray":
        matcher.require_servers()
    for folder in () if options.shard else options.log_dir.glob(f"{settings.folder_name}*"):
        if (folder / MANIFEST).exists() or (".shard-" in folder.name and any(folder.glob("*/*.jsonl"))):
            find_runs([folder])  # raises if it can't be read, or its episodes would be paid for again
    for error in damaged if any(options.log_dir.glob(f"*/{MANIFEST}")) else ():
        log.warning(str(error))
    recorded = matcher.recorded(settings, stored)
    plan = Plan(agent, identity.sample, options, settings, games, lineage, stored, recorded, identity.models)
    if settings.at_step:
        plan.require_starts()
    return plan


def _edited(games: Sequence[str], stored: Collection[str]) -> list[str]:
    """The games, given as files, that take the place of a stored one. A run's mean must not hold both."""
    gone = {game.rpartition("-")[0] for game in stored if registry.own_folder(game) and game not in games}
    new = (game for game in games if registry.own_folder(game) and game not in stored)
    return sorted(game for game in new if game.rpartition("-")[0] in gone)


def _named_model(agent: AgentSpec) -> list[Any]:
    """For an agent that builds its `Model` later, or calls `llm` itself: the model that its flags name."""
    if not agent.flags.get("llm"):
        return []
    with suppress(ImportError, UsageError):
        from tales_models import Model

        names = "llm", "api_base", "key", "price_input", "price_cached", "price_output"
        flags: dict[str, Any] = {name: agent.flags.get(name) for name in names}
        return [Model(**flags)]
    return []


def _stored(settings: RunSettings, options: RunOptions, nearby: Sequence[Run]) -> Run | None:
    """Of the runs with these settings, the one that we write to."""
    shard = ".shard-{}-of-{}".format(*options.shard_of) if options.shard else ""
    ours = options.log_dir / (settings.folder_name + shard)
    return max(
        (run for run in nearby if run.manifest.id == settings.id),
        key=lambda run: (ours in run.folders, any(folder.parent == ours.parent for folder in run.folders)),
        default=None,
    )


def _select(options: RunOptions) -> list[str]:
    for problem in () if options.envs else registry.missing().values():
        log.warning(problem)
    split = options.split or "test"
    games = registry.select(options.envs or registry.envs, split=split)
    with_split = [game for game in games if split in registry.spec(game).splits]
    if not games:
        raise Unavailable(
            "No adapter is installed, so there is no game to play. `tales doctor` says what to install."
        )
    if not with_split or (options.envs and with_split != games):
        lacking = next(game for game in games if game not in with_split)
        raise UsageError(f"{lacking} has no {split} split. Leave it out of --envs.")
    return with_split


def _under(suite: Suite, options: RunOptions, given: Mapping[str, Mapping[str, object]]) -> dict[str, Any]:
    """The settings that a suite decides, less what the flags alter. `given` is `--engine-option`."""
    if options.split not in (None, suite.split):
        raise UsageError(
            f"The suite {suite.name} plays the {suite.split} split. Leave --split out, or write a suite of "
            "your own (docs/suites.md)."
        )
    engine_options = {framework: dict(values) for framework, values in given.items()}
    for framework, values in suite.options.items():
        for name in sorted(values.keys() - options.engine_options.keys()):
            engine_options.setdefault(framework, {})[name] = values[name]
    same_steps = {game.steps for game in suite.games.values()} == {options.nb_steps}
    steps = None if same_steps else options.nb_steps
    return {"suite": suite, "split": suite.split, "nb_steps": steps, "options": engine_options}


def _run_flags(options: RunOptions) -> dict[str, Any]:
    """tale-suite's general flags. Our others stay out: an agent may use their names for its own."""
    verbosity = log.getEffectiveLevel()
    return {
        **{
            name: getattr(options, name)
            for name in ("continue_from", "wandb", "force_failed", "force_all", "debug")
        },
        "log_dir": str(options.log_dir),
        "admissible_commands": "admissible-commands" in options.assists,
        "verbose": verbosity <= logging.INFO,
        "very_verbose": verbosity <= logging.DEBUG,
        "logging_level": logging.getLevelName(verbosity),
    }


def _place(game: str) -> int:
    """A number for dealing games to shards, whatever else is installed or chosen."""
    if game not in registry.envs:  # a file
        return zlib.crc32(game.encode())
    framework = registry.env2task[game]
    place = registry.envs_per_task[framework].index(game)
    for name, known in registry.SUITE.items():
        if name == framework:
            return place
        place += known.games
    return place + zlib.crc32(framework.encode())
