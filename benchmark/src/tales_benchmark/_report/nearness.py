"""Where play went wrong and how near it came to a win, by the engine's planner. It is in no score."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Self

from tales import registry
from tales.episode import Episode
from tales.errors import TalesError, Unavailable, UsageError
from tales.store import EpisodeLog, Run
from tales_benchmark._report.table import Cells, Table
from tales_benchmark._report.wording import count, percent
from tales_benchmark.results import EpisodeResult, RunResult
from tales_hosting import EnginePool, open_episode, replay

MEANING = (
    "Progress is how much of the planner's route to a win was done at the agent's nearest, and is in no "
    "score. The planner sees hidden things, so searching earns none."
)
_NOT_HERE = "The game is not installed, and a report downloads nothing. `tales doctor` says how to get it."


@dataclass(frozen=True)
class Nearness:
    start: int
    """The commands of the plan at the opening."""
    nearest: int
    nearest_step: int
    unwinnable_at: tuple[int, ...]
    """Each step after which a game that could be won no longer could. A restart may give it several."""
    inherited_progress: float = 0
    """In a branch, the `progress` that another agent had made."""

    @property
    def progress(self) -> float:
        return 1 - self.nearest / self.start

    def words(self) -> str:
        if self.nearest == self.start:
            return f"came no nearer to a win than the {count(self.start, 'command')} of the start"
        came = f"came within {count(self.nearest, 'command')} of a win" if self.nearest else "won"
        return f"{came} at step {self.nearest_step}, from {self.start} at the start"

    @classmethod
    def of(cls, log: EpisodeLog, episode: Episode) -> Self | None:
        """`None` if the game has no plan. Raises `TalesError` if it is not the game that was played."""
        plans: list[int | None] = []  # before each step, and after the last

        def ask(_: object = None) -> None:
            plans.append(None if (plan := episode.plan()) is None else len(plan))

        try:
            for _ in replay(log, episode, ask):
                raise TalesError("The game here does not answer as it did in the log.")
            ask()
        except UsageError:
            return None
        if not plans[0]:
            return None
        # After a restart the plan is the next life's.
        after = [
            0 if step.won else None if step.done else plan
            for step, plan in zip(log.steps, plans[1:], strict=True)
        ]
        known = [(plan, step) for step, plan in enumerate([plans[0], *after]) if plan is not None]
        inherited = min(plan for plan, step in known if step <= log.header.inherited)
        spoiled = (step for step, plan in enumerate(after, 1) if plan is None and plans[step - 1])
        return cls(plans[0], *min(known), tuple(spoiled), 1 - inherited / plans[0])


_NO_STEPS = Nearness(1, 1, 0, ())


@dataclass
class Findings:
    """Those of one run. Give `read` each of its logs."""

    run: Run
    engines: EnginePool
    episodes: dict[str, Nearness] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)

    def read(self, log: EpisodeLog) -> Nearness | None:
        adapter = registry.adapters().get(log.header.framework)
        if not (adapter and adapter.has_planner and log.steps):
            return None
        try:
            with _offline(), open_episode(log, self.run.manifest.settings, self.engines) as episode:
                found = Nearness.of(log, episode)
        except Exception as error:  # an adapter may be anybody's, and must not break a report
            self.problems[log.header.key] = _NOT_HERE if isinstance(error, Unavailable) else str(error)
            return None
        if found:
            self.episodes[log.header.key] = found
        return found

    def as_json(self) -> dict[str, object]:
        return {key: asdict(one) | {"progress": one.progress} for key, one in self.episodes.items()}

    def table(self, result: RunResult) -> Table:
        """By game. A game is left out unless all its finished episodes were judged."""
        games: dict[str, list[EpisodeResult]] = defaultdict(list)
        for episode in result.finished:
            games[episode.env].append(episode)
        judged = {
            game: own
            for game, own in games.items()
            if game in result.games and all(each.key in self.episodes or not each.steps for each in own)
            if any(each.steps for each in own)
        }

        def cells(*names: str) -> Cells:
            found = [[self.episodes.get(each.key, _NO_STEPS) for each in judged[name]] for name in names]
            spoiled = [bool(one.unwinnable_at) for own in found for one in own]
            inherited = fmean(fmean(one.inherited_progress for one in own) for own in found)
            return {
                "Score %": percent(fmean(result.games[name] for name in names)),
                "Progress %": percent(fmean(fmean(one.progress for one in own) for own in found)),
                **({"Of it inherited": percent(inherited)} if result.settings.at_step else {}),
                "Made unwinnable": f"{sum(spoiled):,} of {len(spoiled):,}",
            }

        rows = [(game, cells(game)) for game in judged]
        rows += [("Mean of these games", cells(*judged))] if len(rows) > 1 else []
        notes = [
            f"No plans for {count(number, 'episode')}, which can't be replayed here. {why}"
            for why, number in Counter(self.problems.values()).items()
        ]
        return Table("How near it came", rows, notes=notes)

    def lines(self, result: RunResult) -> Iterator[str]:
        """On each episode that went wrong."""
        for episode in result.episodes:
            found = self.episodes.get(episode.key)
            if found and (found.nearest or found.unwinnable_at):
                steps = ", ".join(
                    f"{n}{' (inherited)' * (n <= episode.inherited)}" for n in found.unwinnable_at
                )
                spoiled = steps and f"; made unwinnable at step {steps}"
                yield f"{episode.key}: {found.words()}{spoiled}."


@contextmanager
def _offline() -> Iterator[None]:
    """A report downloads nothing."""
    before = os.environ.get("TALES_OFFLINE")
    os.environ["TALES_OFFLINE"] = "1"
    try:
        yield
    finally:
        del os.environ["TALES_OFFLINE"]
        os.environ.update({} if before is None else {"TALES_OFFLINE": before})
