"""Game files and reference figures are not in the repository: tests that lack them skip."""

import csv
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"


def missing(reason):
    """Skip the test, or fail it where everything is meant to be at hand."""
    if os.environ.get("TALES_TESTS_STRICT") == "1":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def reference(name):
    path = SHARED / "reference" / name
    if not path.exists():
        missing(f"the reference file {name} is not in ../shared/reference")
    return path


def reference_rows(name):
    with reference(name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def need_games(*names):
    """Make sure that these games or frameworks can be played here."""
    from tales import registry
    from tales.errors import TalesError

    try:
        for game in registry.select(names):
            registry.locate(game)
    except TalesError as error:
        missing(str(error))
