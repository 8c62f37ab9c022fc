"""A map of a game, drawn from what happens in play. It sends no command of its own."""

from tales.mapping.game_map import GameMap
from tales.mapping.moves import COMPASS, movement, opposite
from tales.mapping.reading import is_dark, read_exits
from tales.mapping.rooms import Exit, Room

__all__ = ["COMPASS", "Exit", "GameMap", "Room", "is_dark", "movement", "opposite", "read_exits"]
