"""Show what is installed, what is missing, and how to get it.

It exits with 1 if something that is installed can't work.
"""

import argparse
import platform
from collections.abc import Iterator
from importlib.metadata import distributions
from typing import Literal

import tales
from tales import registry
from tales.errors import TalesError
from tales.settings import offline
from tales_benchmark._commands.data import describe_cache, describe_data
from tales_benchmark._extras import EXTRAS, how_to_install, is_installed
from tales_hosting import agent_names, find_agent

Row = tuple[Literal["ok", "absent", "BROKEN"], str, str]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> int:
    print(f"TALES {tales.__version__} on Python {platform.python_version()}")
    print(f"Cache: {describe_cache()}{'; TALES_OFFLINE forbids downloads' if offline() else ''}\n")
    rows = [*_conflicts(), *_frameworks(), *_agents(), *_extras()]
    for state, name, details in rows:
        print(f"{state:7}{name:19}{details}")
    return int(any(state == "BROKEN" for state, _, _ in rows))


def _conflicts() -> Iterator[Row]:
    if any(distributions(name="tale-suite")):
        yield "BROKEN", "tale-suite", "It also owns `import tales`. Uninstall it, then reinstall tales-core."


def _frameworks() -> Iterator[Row]:
    for framework, adapter in registry.adapters().items():
        try:
            adapter.check()
            engine = adapter.engine_version()
        except TalesError as error:
            yield "BROKEN", framework, str(error)
        else:
            state, problems = describe_data(framework)
            details = "\n  ".join([f"{len(adapter.games)} games on {engine}; {state}", *problems])
            yield "BROKEN" if problems else "ok", framework, details
    yield from (("BROKEN", framework, problem) for framework, problem in registry.broken().items())
    yield from (("absent", framework, advice) for framework, advice in registry.missing().items())


def _agents() -> Iterator[Row]:
    working = []
    for name in agent_names():
        try:
            find_agent(name)
            working.append(name)
        except TalesError as error:
            yield "BROKEN", name, str(error)
    if working:
        yield "ok", "agents", ", ".join(working)
    else:
        yield "absent", "agents", "In a clone of TALES, `uv pip install ./agents` adds them."


def _extras() -> Iterator[Row]:
    for extra in EXTRAS:
        if is_installed(extra):
            yield "ok", extra, "optional"
        else:
            yield "absent", extra, f"optional. {how_to_install(extra)}"
