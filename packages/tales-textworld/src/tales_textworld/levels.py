"""How the games of each level and split are generated.

The settings and test seeds are those of the published games, from GATA (Adhikari et al., 2020).
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tales.adapter import Split


class Level(NamedTuple):
    ingredients: int
    rooms: int
    cook: bool = False
    cut: bool = False

    def settings(self) -> dict[str, object]:
        """The arguments of `tw-make tw-cooking`. Its `split` picks the foods, and is not our split."""
        skills = {"recipe": self.ingredients, "take": self.ingredients, "go": self.rooms, "open": True}
        return {**skills, "cook": self.cook, "cut": self.cut, "recipe_seed": 0, "split": "train"}


LEVELS = {
    1: Level(1, 1),
    2: Level(1, 1, cook=True),
    3: Level(1, 1, cut=True),
    4: Level(1, 6),
    5: Level(1, 9),
    6: Level(1, 12),
    7: Level(1, 1, cook=True, cut=True),
    8: Level(3, 6),
    9: Level(3, 6, cook=True, cut=True),
    10: Level(3, 12, cook=True, cut=True),
}

SEEDS: Mapping[Split, Sequence[int]] = {
    # In the order of the published files' names.
    "test": (
        57663, 62563, 82968, 97971, 85952, 91348, 53564, 73267, 74846, 89534,
        78535, 99909, 59836, 85684, 56274, 59970, 81769, 84367, 84976, 86167,
    ),
    "valid": range(100_000, 1_000_000),
    "train": range(1_000_000, 1_001_000_000),
}  # fmt: skip
