"""Packages that the first release wrote for its users still find what they import."""

import subprocess
import sys

import pytest

IMPORTS = {
    "tales adapter new": """
import tales
from tales.adapter import Adapter, Game, GameSpec, Inspection, Instance, Instances, Protocol, Split, Turn
from tales.conformance import assert_conforms
tales.envs_per_task
""",
}


@pytest.mark.parametrize("scaffold", IMPORTS)
def test_its_imports_work_in_a_new_process(scaffold):
    done = subprocess.run([sys.executable, "-c", IMPORTS[scaffold], "--help"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
