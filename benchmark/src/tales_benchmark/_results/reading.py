"""Read a stored run into its result."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from tales.errors import StoreError, UsageError
from tales.registry import SUITE
from tales.store import End, EpisodeLog, Run
from tales_benchmark._results.completion import Completion, State
from tales_benchmark._results.episode import EpisodeResult
from tales_benchmark._results.foreknowledge import Judge
from tales_benchmark._results.series import scored_attempts
from tales_benchmark._results.summary import RunResult, Superseded


def summarize(
    run: Run, at_steps: int | None = None, visit: Callable[[EpisodeLog], object] | None = None
) -> RunResult:
    """Score a stored run. An episode that can't be read is listed in the result's `unreadable`.

    Args:
        run: A run from `tales.store.find_runs`.
        at_steps: Score it as if each episode had stopped after this many steps.
        visit: A function to call with each episode's log as it is read.

    Raises:
        UsageError: `at_steps` is below 1, or above the run's limit on steps, or the run has attempts.
    """
    if at_steps is not None and run.manifest.attempts > 1:
        raise UsageError(
            f"The run {run.manifest.id} can't be scored at fewer steps, as its agents learned from whole "
            "attempts. Leave --at-steps out."
        )
    limit = run.manifest.settings.step_limit()
    if at_steps is not None and (at_steps < 1 or at_steps > (limit or at_steps)):
        raise UsageError(
            f"The run {run.manifest.id} can't be scored at {at_steps} steps: give --at-steps a number "
            + (f"from 1 to {limit}, or play on with `tales run --continue-from`." if limit else "above 0.")
        )
    episodes, unreadable = [], {}
    judge = Judge(run.manifest.settings)
    for key in run.keys():  # noqa: SIM118 (a run is no dict)
        try:
            log = run.episode(key)
        except StoreError as error:
            unreadable[key] = str(error)
            continue
        if log is not None:
            log = _cut(log, at_steps) if at_steps else log
            episodes.append(EpisodeResult.of(log, judge.read(log), run.manifest.settings.protocol))
            if visit:
                visit(log)
    return result_of(run, episodes, unreadable, at_steps)


def result_of(
    run: Run, episodes: Sequence[EpisodeResult], unreadable: Mapping[str, str], at_steps: int | None = None
) -> RunResult:
    """From the episodes that were read, and by its key what is wrong with each other one."""
    states: dict[str, State] = {episode.key: episode.status for episode in episodes}
    states |= dict.fromkeys(unreadable, "unreadable")
    ordered = _in_order(episodes, list(run.manifest.games))
    manifest, until_won = run.manifest, run.manifest.settings.until_won
    wins = {e.series: e.attempt for e in ordered[::-1] if until_won and e.won and e.status == "finished"}
    broken = {key for key, state in states.items() if state in ("failed", "unreadable")}
    return RunResult(
        manifest,
        run.folders,
        ordered,
        at_steps,
        tuple(unreadable.values()),
        Completion.of(run, states, wins),
        Superseded.of(run),
        scored_attempts(ordered, manifest.attempts, until_won, broken),
    )


def _cut(log: EpisodeLog, steps: int) -> EpisodeLog:
    """An episode that got this far is finished, whatever became of it later."""
    if len(log.steps) < steps:
        return log
    kept = [record for record in log.records if getattr(record, "step", 0) <= steps]
    return EpisodeLog(log.header, [*kept, End(status="finished")], log.path)


def _in_order(episodes: Iterable[EpisodeResult], games: Sequence[str]) -> tuple[EpisodeResult, ...]:
    frameworks = {name: place for place, name in enumerate(SUITE)}
    places = {name: place for place, name in enumerate(games)}

    def order(episode: EpisodeResult) -> tuple[object, ...]:
        framework = frameworks.get(episode.framework, len(frameworks)), episode.framework
        game = places.get(episode.env, len(places)), episode.env
        return *framework, *game, episode.variant, episode.repeat, episode.attempt

    return tuple(sorted(episodes, key=order))
