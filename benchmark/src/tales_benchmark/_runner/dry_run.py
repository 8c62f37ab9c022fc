"""`--dry-run`: what a run would play and spend. It plays no game and calls no model."""

from collections import Counter
from functools import cache

from tales.agent import Estimate
from tales_benchmark._report.wording import count
from tales_benchmark._runner.backlog import read_backlog
from tales_benchmark._runner.plan import Plan


def describe(plan: Plan) -> str:
    options = plan.options
    headers = plan.headers(plan.planned(dict.fromkeys(plan.games)))
    backlog = read_backlog(
        headers, None if options.force_all else plan.stored, retry_failed=options.force_failed
    )
    done: Counter[tuple[int, int]] = Counter()
    for header, steps in backlog.todo:
        parent, limit = plan.lineage.parent_episode(header), plan.steps(header)
        last = parent[1].steps[-1] if parent else None
        if not (last and (last.won or last.lost) and last.restart is None):
            done[min(max(last.step if last else 0, steps), limit), limit] += 1
    left = sum((limit - steps) * many for (steps, limit), many in done.items())
    games = {header.game for header, _ in backlog.todo}
    return "\n".join(
        [
            *(game for game in plan.games if game in games),
            f"\n{count(len(games), 'game')}, {count(len(backlog.todo), 'episode')} to play, "
            f"at most {count(left, 'step')}.",
            _spending(plan, done),
        ]
    )


def _spending(plan: Plan, done: Counter[tuple[int, int]]) -> str:
    """`done` counts the episodes by their stored steps and their limit."""

    @cache
    def estimate(steps: int) -> Estimate | None:
        return plan.sample.estimate(steps) if steps else Estimate(0, 0, 0.0)

    longest = estimate(plan.settings.step_limit()) if hasattr(plan.sample, "estimate") else None
    if longest is None:
        return "The agent gives no estimate of model calls or cost."
    pairs = [[estimate(steps) or Estimate(0, 0, 0.0) for steps in pair] for pair in done.elements()]
    calls = sum(whole.calls - part.calls for part, whole in pairs)
    tokens = sum(whole.tokens - part.tokens for part, whole in pairs)
    dollars = sum((whole.cost or 0) - (part.cost or 0) for part, whole in pairs)
    cost = "cost unknown" if longest.cost is None else f"roughly ${dollars:,.2f}"
    return f"At most {calls:,} model calls: roughly {tokens:,} tokens, {cost}."
