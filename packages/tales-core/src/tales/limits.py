"""The most that TALES accepts. Each limit is far above real use: see `docs/limits.md`."""

from tales.errors import UsageError

__all__ = ["COUNTS", "REQUEST_BYTES", "TEXT_BYTES", "require_within"]

COUNTS = {
    "steps": 1_000_000,
    "repeats": 100_000,
    "instances": 100_000,
    "attempts": 10_000,
    "episodes": 250_000,
    "concurrent episodes": 2_000,
}
"""The most steps in an episode, and the most of the others in a run."""
TEXT_BYTES = 64 * 2**20
"""The size of a log's line, of a `run.json`, and of a text file that a user wrote."""
REQUEST_BYTES = 4 * 2**20
"""The size of an HTTP request or a WebSocket message to one of the servers."""


def require_within(what: str, count: int | None, asker: str) -> None:
    """Refuse a count that is above its limit.

    Args:
        what: A key of `COUNTS`.
        count: How many are asked for. `None` passes.
        asker: What asks for them, such as `--repeats`. It begins the message.

    Raises:
        UsageError: The count is too high.
    """
    if count is not None and count > COUNTS[what]:
        raise UsageError(f"{asker} asks for {count:,} {what}, and the limit is {COUNTS[what]:,}.")
