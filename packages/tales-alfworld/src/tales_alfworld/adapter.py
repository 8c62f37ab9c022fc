"""The catalogue of ALFWorld's games, and where their instances are."""

from pathlib import Path

from tales.adapter import Adapter, Game, GameSpec, Instance, Instances, Protocol, Split
from tales.data import Archive
from tales.errors import Unavailable

__all__ = ["ALFWorldAdapter"]

ARCHIVE = Archive(
    url="https://github.com/alfworld/alfworld/releases/download/0.4.2/json_2.1.3_tw-pddl.zip",
    path="alfworld/json_2.1.1",
    parts=("valid_seen", "valid_unseen", "valid_train", "train"),
    root="json_2.1.1",
    checksum="sha256:5df77ea759f2211a4106082839ddbbb790f1ba4e7d097ed732cf453f72aa36cf",
    holds="*/*/game.tw-pddl",
)

_TASK_TYPES = (
    "pick_and_place_simple",
    "look_at_obj_in_light",
    "pick_clean_then_place_in_recep",
    "pick_heat_then_place_in_recep",
    "pick_cool_then_place_in_recep",
    "pick_two_obj_and_place",
)
_GAMES = {
    f"ALFWorld{task_type.title().replace('_', '')}{rooms.title()}": (task_type, f"valid_{rooms}")
    for rooms in ("seen", "unseen")
    for task_type in _TASK_TYPES
}


class ALFWorldAdapter(Adapter):
    games = tuple(GameSpec(name, splits=("test", "valid", "train")) for name in _GAMES)
    engine = "alfworld"
    datasets = (ARCHIVE,)
    thread_safe = True
    load_seconds = 0.5
    games_per_process = 16

    def locate(self, game: str, split: Split, source: str | None) -> Instances:
        return Instances(len(_files(game, split)))

    def open(self, instance: Instance, protocol: Protocol) -> Game:
        from tales_alfworld.game import Household

        return Household(_files(instance.game, instance.split)[instance.index])


def _files(game: str, split: Split) -> list[Path]:
    task_type, test_part = _GAMES[game]
    folder = ARCHIVE.fetch({"test": test_part, "valid": "valid_train", "train": "train"}[split])
    files = sorted(folder.glob(f"{task_type}-*/*/game.tw-pddl"), key=Path.as_posix)
    if not files:
        raise Unavailable(f"{folder} has no {task_type} games. Delete it, and it is downloaded again.")
    return files
