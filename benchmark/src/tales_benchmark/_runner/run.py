"""Play a planned run, from wherever its logs end."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tales.episode import shown_name
from tales.errors import RunStopped, StoreError, UsageError
from tales.store import Header, Run, RunWriter
from tales_benchmark._extras import require_extra
from tales_benchmark._interop.weights_and_biases import require_wandb
from tales_benchmark._interop.weights_and_biases.logger import WandbLogger
from tales_benchmark._observer import Observer, Observers
from tales_benchmark._runner.backlog import Backlog, later_attempts, read_backlog
from tales_benchmark._runner.budget import Budget, BudgetSpent, Ledgers, require_prices
from tales_benchmark._runner.concurrency import Concurrency
from tales_benchmark._runner.early_replies import EarlyReplies
from tales_benchmark._runner.plan import Plan
from tales_benchmark._runner.progress import Display
from tales_benchmark._runner.same_model import SameWeights, require_same_server
from tales_benchmark._runner.scheduler import Scheduler
from tales_benchmark.results import RunResult, summarize
from tales_hosting.commandline import say

log = logging.getLogger("tales")


@dataclass(frozen=True)
class Outcome:
    result: RunResult
    """Of the episodes that were asked for."""
    stopped: BaseException | None
    """Why the run ended early, if it did."""


def execute(plan: Plan, *, quiet: bool = False, observers: Sequence[Observer] = ()) -> Outcome:
    options = plan.options
    if options.executor == "ray":
        require_extra("ray", "--executor ray")
    if options.wandb:
        require_wandb()
    plan.agent.check_setup(plan.sample, [shown_name(game, plan.settings.options) for game in plan.games])
    require_prices(plan)
    located, unavailable = plan.locate()
    manifest = plan.manifest(located, unavailable)
    headers = plan.episodes(manifest)
    shard = "shard-{}-of-{}".format(*options.shard_of) if options.shard else None
    with RunWriter(options.log_dir, manifest, shard) as writer:
        require_same_server(plan, writer)
        others = [f for f in (plan.stored.folders if plan.stored else ()) if not f.samefile(writer.folder)]
        stored = Run(writer.manifest, (writer.folder, *others))
        if options.force_all:
            _start_again(writer, Run(writer.manifest, tuple(others)), headers)
        ledgers = Ledgers(writer.folder, options.shard_of[1], others)
        backlog = read_backlog(headers, stored, retry_failed=options.force_failed)
        if attic := writer.supersede(backlog.orphans, restarted=True):
            log.warning(
                "An attempt is missing or unfinished, so those after it are played again: they built on it. "
                f"Their earlier logs are now in {attic}."
            )
        if not quiet:
            _announce(writer, backlog, unavailable)
        elif not backlog.todo:
            log.warning(f"These results were already stored in {writer.folder}. A tag starts a new run.")
        todo = [header for header, _ in backlog.todo]
        concurrency = Concurrency.of(plan, len({header.series for header in todo}))
        in_foreground = options.debug or getattr(plan.sample, "interactive", False)
        watching = Observers(
            [
                concurrency,  # first, so that the budget is checked after the wait for a turn
                Budget(plan, backlog.spent, ledgers),
                EarlyReplies(),
                SameWeights(plan, writer),
                Display(plan, backlog, quiet=quiet, live=not in_foreground),
                *observers,
                *([WandbLogger(headers)] if options.wandb else []),
            ]
        )
        try:
            watching.tell(lambda observer: observer.on_run_start(stored, todo))
            if todo:
                scheduler = Scheduler(plan, writer, stored, located, watching)
                scheduler.play_all(todo, concurrency.most, in_foreground=in_foreground)
                writer.check()
        except BaseException as error:
            watching.stop(error)
            if not isinstance(error, RunStopped):
                raise
        finally:
            watching.tell(lambda observer: observer.on_run_end(watching.stopped))
        stopped = watching.stopped

    games = {header.game for header in headers} | set(unavailable)
    asked = {
        "games": {game: framework for game, framework in manifest.games.items() if game in games},
        **manifest.model_dump(include={"unavailable", "repeats", "instances", "planned"}),
        "attempts": plan.attempts,
    }
    view = Run(writer.manifest.model_copy(update=asked), stored.folders, frozenset(h.key for h in headers))
    result = summarize(view)
    if not stopped or isinstance(stopped, BudgetSpent):
        stopped = _lost_episodes(result, headers, all_played=not stopped) or stopped
    return Outcome(result, stopped)


def _lost_episodes(result: RunResult, headers: Sequence[Header], *, all_played: bool) -> StoreError | None:
    if result.unreadable:
        return StoreError("\n".join(result.unreadable))
    gaps, failed = result.completion.gaps, {episode.series for episode in result.failed}
    unscored = {key for keys in gaps.values() for key in keys}
    lost = [header.key for header in headers if header.key in unscored and header.series not in failed]
    if all_played and lost:
        return StoreError(f"No score is stored for these, because of a bad log: {', '.join(lost)}.")
    return None


def _start_again(writer: RunWriter, other_shards: Run, headers: Sequence[Header]) -> None:
    firsts = {header.series: 0 for header in headers}
    keys = {*firsts, *later_attempts([*writer.run.keys(), *other_shards.keys()], firsts)}
    if keys & set(other_shards.keys()):
        raise UsageError(
            f"Some of these episodes are in another folder of the run, such as {other_shards.folders[0]}. "
            "Use -ff with the same --shard as before, or start a new run with --tag."
        )
    if attic := writer.supersede(keys):
        log.warning(f"Starting again. The earlier logs are now in {attic}.")


def _announce(writer: RunWriter, backlog: Backlog, unavailable: Mapping[str, str]) -> None:
    say(f"Run: {writer.folder}")
    if unavailable:
        say(f"{len(unavailable)} games can't be played here; the report says how to get them.")
    if backlog.failed:
        say(f"{backlog.failed} episodes failed earlier. Add -f to try them again.")
    if not backlog.todo:
        say("Nothing is left to play. --tag NAME starts a new run with these settings; -ff redoes it.")
    elif backlog.finished or any(steps for _, steps in backlog.todo):
        say(f"Resuming: {backlog.finished} episodes are finished, and {len(backlog.todo)} are left.")
