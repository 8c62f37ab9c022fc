"""The game engine. TALES provides it, and measures your score there."""

from tales_mcp.submission.zork_env import *  # noqa: F403
