"""`--dry-run`: what a run would play and spend. It plays no game and calls no model."""

from collections import Counter
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from tales.agent import Agent, Estimate
from tales_benchmark._report.wording import count
from tales_benchmark._runner.backlog import read_backlog
from tales_benchmark._runner.plan import Plan
from tales_hosting import can_resume

_NOTHING = Estimate(0, 0, 0.0)


class _Start(NamedTuple):
    """Where an agent goes on."""

    attempt: int
    steps: int
    limit: int


def describe(plan: Plan) -> str:
    options = plan.options
    # An agent's first attempt to play says all about the others, and comes no later than this.
    attempts = min(plan.attempts, 1 + len(plan.stored.keys() if plan.stored else ()))
    shortened = replace(plan, options=replace(options, attempts=attempts)) if plan.attempts > 1 else plan
    headers = shortened.headers(plan.planned(dict.fromkeys(plan.games)))
    backlog = read_backlog(
        headers, None if options.force_all else plan.stored, retry_failed=options.force_failed
    )
    starts: Counter[_Start] = Counter()
    firsts = {header.series: (header, steps) for header, steps in backlog.todo[::-1]}.values()
    for header, steps in firsts:
        parent, limit = plan.lineage.parent_episode(header), plan.steps(header)
        last = parent[1].steps[-1] if parent else None
        ended = last and last.done and last.restart is None
        reached = limit if ended else min(max(last.step if last else 0, steps), limit)
        starts_again = not can_resume(plan.sample) and (plan.settings.learning or reached < limit)
        starts[_Start(0, 0, limit) if starts_again else _Start(header.attempt, reached, limit)] += 1
    left = sum((plan.attempts - start.attempt) * start.limit - start.steps for start in starts.elements())
    episodes = sum(plan.attempts - header.attempt for header, _ in firsts)
    games = {header.game for header, _ in backlog.todo}
    return "\n".join(
        [
            *(game for game in plan.games if game in games),
            f"\n{count(len(games), 'game')}, {count(episodes, 'episode')} to play, "
            f"at most {count(left, 'step')}.",
            _spending(plan, starts),
        ]
    )


def _spending(plan: Plan, starts: Counter[_Start]) -> str:
    sample = plan.sample

    @cache
    def estimate(steps: int) -> Estimate | None:
        return sample.estimate(steps) if steps else _NOTHING

    @cache
    def whole(steps: int, attempts: int) -> Estimate | None:
        if not (attempts and plan.settings.learning):
            return estimate(steps * attempts)
        return getattr(type(sample), "estimate_attempts", Agent.estimate_attempts)(sample, steps, attempts)

    longest = estimate(plan.settings.step_limit()) if hasattr(sample, "estimate") else None
    if longest is None:
        return "The agent gives no estimate of model calls or cost."
    parts = [
        (sign, part or _NOTHING)
        for attempt, steps, limit in starts.elements()
        for sign, part in (
            (1, whole(limit, plan.attempts)),
            (-1, whole(limit, attempt)),
            (-1, estimate(steps)),
        )
    ]
    calls = sum(sign * part.calls for sign, part in parts)
    tokens = sum(sign * part.tokens for sign, part in parts)
    dollars = sum(sign * (part.cost or 0) for sign, part in parts)
    cost = "cost unknown" if longest.cost is None else f"roughly ${dollars:z,.2f}"
    # An agent that needs a limit of its own makes as many calls as its model likes.
    bound = "About" if getattr(sample, "max_calls", None) else "At most"
    return f"{bound} {calls:,} model calls: roughly {tokens:,} tokens, {cost}."
