"""Install a package of entry points for the length of one test."""

import os
import shutil
import sys
from importlib.metadata import entry_points
from pathlib import Path

import gymnasium as gym
import pytest

from tales import agent, registry


def write_package(folder, name, group, entries, source):
    """Lay out an installed package, whose one module has its name."""
    info = folder / f"{name}-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    lines = [f"[{group}]", *(f"{key} = {value}" for key, value in entries.items())]
    (info / "entry_points.txt").write_text("\n".join(lines))
    if isinstance(source, Path):
        shutil.copy(source, folder / f"{name}.py")
    else:
        (folder / f"{name}.py").write_text(source)
    return folder


def write_toy(folder, name="toy"):
    source = Path(__file__).with_name("toy_adapter.py")
    return write_package(folder, name, "tales.adapters", {name: f"{name}:ToyAdapter"}, source)


@pytest.fixture(scope="session")
def installed_agents():
    """A module registers its agents only once, so that must come before a test whose agents are removed."""
    for entry in entry_points(group="tales.agents"):
        entry.load()


@pytest.fixture
def toy(installed_agents, tmp_path, monkeypatch):
    """The toy adapter is the only one in this process, and is also installed for its children."""
    site = write_toy(tmp_path / "site")
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep if "PYTHONPATH" in os.environ else None)
    for name in ("envs", "tasks", "envs_per_task", "env2task", "_adapters", "_specs", "_owners", "_own"):
        monkeypatch.setattr(registry, name, type(getattr(registry, name))())
    ids, agents = set(gym.registry), dict(agent.AGENTS)
    registry._add(entry_points(group="tales.adapters")["toy"], "toy")
    yield site
    for env_id in set(gym.registry) - ids:
        del gym.registry[env_id]
    agent.AGENTS.clear()
    agent.AGENTS.update(agents)
    del sys.modules["toy"]
