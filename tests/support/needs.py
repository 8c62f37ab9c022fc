"""Game files and recorded game text are not in the repository: tests that lack them skip."""

import csv
import os
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
RECORDINGS = SHARED / "reference"
REFERENCE = ROOT / "tests" / "reference"
NO_GAMES = "it needs games"
"""Begins the reason for a skip that a download would prevent."""
needs_our_agents = pytest.mark.skipif(not find_spec("tales_agents"), reason="tales-agents is not installed")
"""For a test of the benchmark, which is also tested alone."""


def missing(reason):
    """Skip the test, or fail it where everything is meant to be at hand."""
    if os.environ.get("TALES_TESTS_STRICT") == "1":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def missing_games(reason):
    missing(f"{NO_GAMES}: {reason}")


def slow_ones_in_sweeps(games):
    """As parameters. ScienceWorld's take many times as long as the rest, so they run with --exhaustive."""
    return [pytest.param(game, marks=[pytest.mark.exhaustive] * ("ScienceWorld" in game)) for game in games]


def recording(name):
    path = RECORDINGS / name
    if not path.exists():
        report = missing if SHARED.is_dir() else pytest.skip  # nobody can download it
        report(f"the recording {name} has game text, so it is only in ../shared/reference")
    return path


def reference_rows(name):
    with (REFERENCE / name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def need_games(*names):
    """Make sure that these games or frameworks can be played here."""
    from tales import registry
    from tales.errors import TalesError

    try:
        for game in registry.select(names):
            registry.locate(game)
    except TalesError as error:
        # Java or an adapter may be what is missing, and no download brings those.
        (missing_games if "tales data" in str(error) else missing)(str(error))
