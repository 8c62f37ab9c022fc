"""A third party's adapter, from its scaffold to a clean environment."""

import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from support.cli import tales
from support.mcp_servers import stdio
from support.needs import ROOT, missing

pytestmark = pytest.mark.slow

OURS = {
    "tales-core": "packages/tales-core",
    "tales-hosting": "packages/tales-hosting",
    "tales-models": "packages/tales-models",
    "tales-agents": "agents",
    "tales-benchmark": "benchmark",
    "tales-mcp": "packages/tales-mcp",
}


def run(*command, **how):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **how)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(*paths):
    """With no network: the dependencies are the locked ones, from the cache that scripts/test filled."""
    if not (shutil.which("uv") and (ROOT / "uv.lock").exists()):
        missing("it needs uv and its cache: run it through scripts/test")
    venv = Path("venv").absolute()
    env = os.environ | {
        "HOME": os.environ["TALES_TESTS_REAL_HOME"],
        "UV_OFFLINE": "1",
        "UV_PROJECT_ENVIRONMENT": str(venv),
    }
    dependencies = ["--frozen", "--no-install-workspace", *(f"--package={name}" for name in OURS)]
    run("uv", "sync", "--project", ROOT, "--python", sys.executable, *dependencies, env=env)
    pytest = f"pytest=={version('pytest')}"
    run("uv", "pip", "install", "--python", venv, "--no-sources", *paths, pytest, env=env)
    return venv / "bin"


def test_a_scaffold_installs_lists_runs_verifies_and_is_served(workdir, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    tales("adapter", "new", "word-maze")
    programs = install(*(ROOT / path for path in OURS.values()), "./tales-word-maze")
    command = programs / "tales"

    listed = json.loads(run(command, "list", "--json"))
    assert [(game["name"], game["framework"]) for game in listed] == [("WordMazeVault", "word_maze")]
    assert "100.0%" in run(command, "run", "walkthrough", "--envs", "word_maze", "--log-dir", "logs")
    run(command, "verify", "logs")
    assert "2 passed" in run(programs / "pytest", cwd="tales-word-maze")
    with stdio("--game", "WordMazeVault", command=(str(command), "mcp")) as player:
        assert "The gold is yours." in player.play("dial 100", "take gold")

    run(command, "adapter", "new", "second")  # the templates are in the wheel
    assert Path("tales-second/src/tales_second/game.py").is_file()
