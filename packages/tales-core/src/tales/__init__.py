"""TALES: text adventures for measuring and training language agents.

Importing it registers every installed game with Gymnasium. It loads no engine.
"""

from tales import registry
from tales.registry import env2task, envs, envs_per_task, tasks

__version__ = "0.1.0"
__all__ = ["__version__", "env2task", "envs", "envs_per_task", "tasks"]

registry.discover()
