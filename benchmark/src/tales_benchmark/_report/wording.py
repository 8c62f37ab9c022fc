"""Figures and names in words, the same in every kind of report."""

from collections.abc import Iterable, Mapping
from decimal import Decimal

from tales.adapter import SpecialCommand
from tales.registry import SUITE
from tales.store import Usage
from tales_benchmark._results.intervals import FEWEST_DRAWS, Interval

NONE = "-"
TOO_FEW = f"An interval needs --repeats 2 or more, and {FEWEST_DRAWS} repeats or instances in all."
_TITLES = {name: framework.title for name, framework in SUITE.items()} | {"textworld_express": "TW-Express"}


def percent(score: float | None) -> str:
    return NONE if score is None else f"{100 * score:.1f}"


def signed(difference: float) -> str:
    return f"{100 * difference:+z.1f}"


def signed_span(interval: Interval | None) -> str:
    return NONE if interval is None else f"{signed(interval[0])} to {signed(interval[1])}"


def span(interval: Interval | None) -> str:
    return NONE if interval is None else f"{percent(interval[0])} to {percent(interval[1])}"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    return f"${cost:,.2f}" if cost >= 0.1 or cost == 0 else f"${Decimal(f'{cost:.1e}'):f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def commands(counts: Mapping[SpecialCommand, int], kinds: Iterable[SpecialCommand]) -> str:
    """Those of these kinds that were played, as in `2 chains, 1 save`."""
    nouns = {"debug": "debugging verb", "restart": "typed restart", "hint": "hint request"}
    return ", ".join(count(counts[kind], nouns.get(kind, kind)) for kind in kinds if counts[kind])


def step_limit(steps: int | None) -> str:
    return "no step limit" if steps is None else count(steps, "step")


def some(names: Iterable[str], most: int = 4) -> str:
    listed = list(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")


def title(framework: str) -> str:
    return _TITLES.get(framework, framework)


def spending(usage: Usage) -> str:
    if not usage.total and not usage.cost:
        return "No tokens were recorded."
    known = (
        f"{usage.prompt:,} prompt, of which {usage.cached:,} cached; "
        f"{usage.reply:,} reply; {usage.thinking:,} thinking"
    )
    kinds = [known] if usage.unknown < usage.total or not usage.unknown else []
    kinds += [f"{usage.unknown:,} of unknown kind"] if usage.unknown else []
    rough = estimated(usage)
    return f"Tokens{rough}: {usage.total:,} ({'; '.join(kinds)}). Cost{rough}: {dollars(usage.cost)}."


def estimated(usage: Usage) -> str:
    """What follows a figure that is made from this usage."""
    return " (estimated)" * usage.estimated
