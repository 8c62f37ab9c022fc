"""The `--reasoning-effort` flag."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from tales_hosting.arguments import Flags

LEVELS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
THOUGHT = 300
"""Its rough size in tokens, for estimates."""


def _level_or_budget(value: Any) -> Any:
    if isinstance(value, str):
        value = int(value) if value.strip().isdecimal() else value.lower()
    if value in LEVELS or (type(value) is int and value > 0):
        return value
    raise ValueError(f"Give a number of tokens above 0, or one of: {', '.join(LEVELS)}")


Effort = Annotated[int | str, BeforeValidator(_level_or_budget)]


def add_effort_argument(group: Flags) -> None:
    help = f"a budget in tokens, or one of: {', '.join(LEVELS)} (default: medium)"
    group.add_argument("--reasoning-effort", default="medium", metavar="EFFORT", help=help)


def thinking_tokens(effort: int | str) -> int:
    """Roughly how long a model thinks for one reply, for estimates."""
    return effort if isinstance(effort, int) else THOUGHT * max(LEVELS.index(effort) - 1, 1)
