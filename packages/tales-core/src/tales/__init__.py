"""TALES: text adventures for measuring and training language agents.

Importing it registers every installed game with Gymnasium. It loads no engine.

Example:
    import gymnasium as gym
    import tales

    with gym.make("tales/TWXCoinCollector-v0") as env:
        obs, info = env.reset(seed=0)
        obs, reward, terminated, truncated, info = env.step("look around")
"""

from typing import TYPE_CHECKING

from tales import registry
from tales._version import __version__
from tales.agent import Agent
from tales.registry import env2task, envs, envs_per_task, tasks

if TYPE_CHECKING:
    from tales.batch import AsyncEpisode, Batch
    from tales.episode import Episode

__all__ = [
    "Agent",
    "AsyncEpisode",
    "Batch",
    "Episode",
    "__version__",
    "env2task",
    "envs",
    "envs_per_task",
    "tasks",
]


def __getattr__(name: str) -> object:
    if name == "Episode":  # it brings in pydantic, which envs and engine processes can do without
        from tales.episode import Episode

        return Episode
    if name in ("AsyncEpisode", "Batch"):
        from tales import batch

        return getattr(batch, name)
    raise AttributeError(f"module 'tales' has no attribute {name!r}")


registry.discover()
