"""TALES as a task of Inspect AI: `inspect eval tales_inspect/tales -T suite=tales-mini --model MODEL`."""

from tales_inspect._players import play, tool_player, zero_shot
from tales_inspect._task import tales

__all__ = ["play", "tales", "tool_player", "zero_shot"]
