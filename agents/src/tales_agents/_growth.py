"""Lets an estimate price a few calls in place of billions."""

from collections.abc import Iterator


def growth(count: int, limit: int | None = None, parts: int = 100) -> Iterator[tuple[int, int]]:
    """Sample `min(n, limit) for n in range(count)`: some of the values, each with how many it stands for.

    Each is the middle of those, so the sum is exact for anything that grows evenly with them.
    """
    start, growing = 0, min(count, limit or count)
    while start < growing:
        half = min(growing // parts, growing - start - 1) // 2
        yield start + half, 2 * half + 1
        start += 2 * half + 1
    if count > growing:
        yield growing, count - growing
