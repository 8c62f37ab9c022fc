"""Plays Z-machine story files safely on Jericho's build of Frotz."""

from tales_frotz.game import FrotzGame

__all__ = ["FrotzGame"]
