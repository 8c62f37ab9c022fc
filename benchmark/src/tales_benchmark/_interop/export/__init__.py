"""Stored runs in other formats. To add one, write its function and give it a line in `FORMATS`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from tales.errors import StoreError, UsageError
from tales_hosting.commandline import say

if TYPE_CHECKING:
    from tales.store import EpisodeLog, Run
    from tales_benchmark.results import RunResult


@dataclass(frozen=True)
class Request:
    """What `tales export` was asked for."""

    runs: Sequence["Run"]
    out: Path | None = None
    """`None` is standard output."""
    at_steps: int | None = None
    min_score: float | None = None
    system_prompt: Path | None = None
    drop: Sequence[str] | None = None

    @property
    def path(self) -> Path:
        """`out`, for a format that can't go to standard output."""
        if self.out is None:
            raise UsageError("This format writes several files. Name a folder for them with --out.")
        return self.out

    def read(self, run: "Run", visit: Callable[["EpisodeLog"], object] | None = None) -> "RunResult":
        """Score a run, showing `visit` each episode. Data never leaves with an episode silently missing."""
        from tales_benchmark._report.caveats import shortfalls
        from tales_benchmark._report.labels import labels
        from tales_benchmark._report.wording import commands
        from tales_benchmark._results.special_commands import ALLOWED
        from tales_benchmark.results import summarize

        result = summarize(run, self.at_steps, visit)
        if result.unreadable:
            raise StoreError(result.unreadable[0])
        name = f"{labels([run])[0]} (run {result.id})"
        if lacks := shortfalls(result):
            say(f"warning: {name}: {'; '.join(lacks)}.")
        if played := commands(result.special_commands, ALLOWED):
            say(f"{name} played {played}.")
        return result


@dataclass(frozen=True)
class Format:
    help: str
    function: str
    """As `module:name` under `_interop`, imported when used. It takes a `Request`, and returns its files."""
    options: tuple[str, ...] = ("at_steps",)
    """The fields of `Request` that it obeys, besides `runs` and `out`."""

    def write(self, request: Request) -> Iterable[Path]:
        written: Iterable[Path] = resolve_name(f"tales_benchmark._interop.{self.function}")(request)
        return written


FORMATS = {
    "csv": Format("tables of episodes and steps", "export.frames:write_csv"),
    "parquet": Format("the same, typed and exact", "export.frames:write_parquet"),
    "markdown": Format("tables of scores", "export.tables:write_markdown"),
    "latex": Format("the same, for a paper", "export.tables:write_latex"),
    "figures": Format("charts as PDF and SVG, for a paper", "export.figures:write_figures"),
    "chat": Format(
        "JSON Lines of messages, for fine-tuning",
        "export.chat:write_chat",
        ("at_steps", "min_score", "system_prompt"),
    ),
    "chat-calls": Format(
        "each model call as it was made, with its reply",
        "export.chat:write_calls",
        ("at_steps", "min_score", "drop"),
    ),
    "tale-suite": Format("its log folders", "tale_suite.exporter:write_logs", ()),
}
