"""The checks that every adapter passes. `tales adapter check` runs them, and so can any test.

They need the package `tales-hosting`, which comes with the `tales` command.

Example:
    from tales.conformance import assert_conforms

    def test_it_conforms():
        assert_conforms("my_framework")
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Literal

from tales import registry
from tales.errors import Unavailable, UsageError
from tales.settings import engine_timeout

__all__ = ["CHECKS", "Result", "assert_conforms", "check"]

CHECKS: tuple[str, ...] = (
    "catalogue",
    *("scoring", "walkthrough", "determinism", "interleaving", "threads"),
    *("queries", "commands", "snapshots", "close", "processes"),
    "clean-up",
)
"""The names of all the checks, in the order in which they run."""


@dataclass(frozen=True)
class Result:
    """One check of one game."""

    game: str
    check: str
    status: Literal["passed", "failed", "skipped"]
    cause: str = ""
    """Why the check failed or was skipped."""

    def __str__(self) -> str:
        return f"{self.game}: {self.check} {self.status}" + (f": {self.cause}" if self.cause else "")


def check(*names: str, only: Collection[str] = CHECKS) -> Iterator[Result]:
    """Run the checks on games. Those that play run in a process of their own.

    Args:
        *names: Frameworks, games or globs.
        only: The checks to run.

    Returns:
        An iterator of results. It checks each game when it comes to it.

    Raises:
        UsageError: A name or a check does not exist, or none was given.
        Unavailable: A game can't be played on this machine, or `tales-hosting` is not installed.
    """
    if unknown := [name for name in only if name not in CHECKS]:
        raise UsageError(f"There is no check {unknown[0]!r}. Give a list of these: {', '.join(CHECKS)}.")
    if not names or not only:
        raise UsageError("There is nothing to check. Name a framework or a game, and at least one check.")
    if not (found := entry_points(group="tales.conformance")):
        raise Unavailable(
            "The checks need tales-hosting. "
            "In a clone of TALES, `uv pip install ./packages/tales-hosting` adds it."
        )
    check_game = found["check_game"].load()
    engine_timeout()  # a bad setting is not the adapter's fault
    return (result for game in registry.select(names, files=False) for result in check_game(game, only))


def assert_conforms(*names: str, only: Collection[str] = CHECKS) -> None:
    """Run `check` with the same arguments, and fail if any check does.

    Raises:
        AssertionError: It lists every failed check with its cause.
    """
    __tracebackhide__ = True
    if failures := [str(result) for result in check(*names, only=only) if result.status == "failed"]:
        raise AssertionError("\n".join(failures))
