"""The `tales` command: run, resume, verify and report on the TALES benchmark."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tales_benchmark._api import run
    from tales_benchmark._observer import Observer
    from tales_benchmark.results import EpisodeResult, RunResult

__all__ = ["EpisodeResult", "Observer", "RunResult", "run"]


def __getattr__(name: str) -> object:
    if name in __all__:  # on demand, so that each subcommand starts with only what it needs
        module = {"run": "_api", "Observer": "_observer"}.get(name, "results")
        return getattr(import_module(f"tales_benchmark.{module}"), name)
    raise AttributeError(f"module 'tales_benchmark' has no attribute {name!r}")
