"""A game that is given as a file, and then edited."""

import re
from pathlib import Path

import pytest

from support.cli import tales
from support.needs import ROOT
from tales.store import find_runs


@pytest.mark.exhaustive
def test_no_run_holds_the_old_version_beside_the_new(workdir):
    def run(text):
        Path("door.py").write_text(text)
        flags = "--envs", "door.py", "--nb-steps", 1
        return tales("run", "random", *flags, env={"TALES_CACHE_HOME": workdir / "cache"}).stderr

    door = re.search(r"```python\n(.*?)```", (ROOT / "docs/adapters.md").read_text(), re.DOTALL)[1]
    versions = [door, door.replace("open door", "knock")] * 2
    assert ["Nothing is left" in run(text) for text in versions] == [False, False, True, True]
    assert [len(run.keys()) for run in find_runs(["logs"])] == [1, 1]
