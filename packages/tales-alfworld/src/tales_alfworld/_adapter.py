"""The catalogue of ALFWorld's games, and where their instances are."""

import hashlib
import json
import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from tales.adapter import Adapter, Game, GameSpec, Instance, Instances, Option, Protocol, Split
from tales.data import Archive
from tales.errors import Unavailable, UsageError

ARCHIVE = Archive(
    url="https://github.com/alfworld/alfworld/releases/download/0.4.2/json_2.1.3_tw-pddl.zip",
    path="alfworld/json_2.1.1",
    parts=("valid_seen", "valid_unseen", "valid_train", "train"),
    root="json_2.1.1",
    checksum="sha256:5df77ea759f2211a4106082839ddbbb790f1ba4e7d097ed732cf453f72aa36cf",
    holds="*/*/game.tw-pddl",
    contents=json.loads(Path(__file__).with_name("test_files.json").read_bytes()),
    sizes={"valid_train": 200, "train": 3553},
)

TASK_TYPES = (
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
    for task_type in TASK_TYPES
}
_checked: dict[tuple[Path | None, str], list[tuple[Path, object]]] = {}
"""The files of each folder and task type, with the stamp that each had when it was checked."""


class ALFWorldAdapter(Adapter):
    """Household tasks. A game's instances are the published files of its task type."""

    games = tuple(GameSpec(name, splits=("test", "valid", "train")) for name in _GAMES)
    engine = "alfworld"
    has_planner = True
    datasets = (ARCHIVE,)
    suites = tuple(Path(__file__).with_name(f"alfworld-{rooms}.toml") for rooms in ("unseen", "seen"))
    engine_options = {"old_put": Option()}
    file_kind = "an ALFWorld .tw-pddl file"
    thread_safe = True
    load_seconds = 0.02
    games_per_process = 16
    room_phrase = (
        r"^You arrive at (\w+ \d+)\."
        r"|^You are in the (middle of a room)\. Looking quickly around you, you see an? "
    )

    def locate(self, game: str, split: Split, source: str | None) -> Instances:
        files, found = _files(game, split), "published"
        if ARCHIVE.is_partial(_part(game, split)):
            names = " ".join(file.parent.name for file in files)
            found = f"partial:{hashlib.sha256(names.encode()).hexdigest()[:8]}"
            _warn_of_partial(files[0].parents[2])
        # Early runs called a partial folder "published", and they can still be replayed.
        if source not in (None, "published", found):
            raise Unavailable(
                f"The run played the games {source!r}, and {files[0].parents[2]} holds {found!r}. "
                "Put back the folder that it played, or start a new run with --tag."
            )
        return Instances(len(files), found)

    def is_refusal(self, text: str) -> bool:
        return text.strip() == "Nothing happens."

    def read_exits(self, text: str) -> list[str]:
        furniture = re.search(r"Looking quickly around you, you see (an? .+?)\.", text)
        return [
            f"go to {place}" for place in re.findall(r"\ban? (\w+ \d+)", furniture[1] if furniture else "")
        ]

    def game_files(self, path: Path) -> Mapping[str, Path]:
        return {"game.tw-pddl": path} if path.suffix.lower() == ".tw-pddl" else {}

    def open_file(self, path: Path, protocol: Protocol) -> Game:
        from tales_alfworld._game import Household

        try:
            return Household(path)
        except (Exception, SystemExit) as error:  # the PDDL translator was written to be a script
            raise UsageError(f"It is not a whole ALFWorld game ({error.__cause__ or error!r}).") from error

    def open(self, instance: Instance, protocol: Protocol) -> Game:
        from tales_alfworld._game import Household

        return Household(_file(instance))


def _part(game: str, split: Split) -> str:
    return {"test": _GAMES[game][1], "valid": "valid_train", "train": "train"}[split]


def _files(game: str, split: Split) -> list[Path]:
    task_type, part = _GAMES[game][0], _part(game, split)
    files = [file for file in ARCHIVE.files(part, f"{task_type}-") if file.name == "game.tw-pddl"]
    if not files:
        raise Unavailable(
            f"{ARCHIVE.find(part)} has no {task_type} games. Delete it, and it is downloaded again."
        )
    _checked[ARCHIVE.find(part), task_type] = [(file, _stamp(file)) for file in files]
    return files


def _file(instance: Instance) -> Path:
    """Checking all of a game's files costs more than loading one, so do it only if this one has changed."""
    game, split, index = instance.game, instance.split, instance.index
    known = _checked.get((ARCHIVE.find(_part(game, split)), _GAMES[game][0]), ())
    if index < len(known) and known[index][1] == _stamp(known[index][0]):
        return known[index][0]
    return _files(game, split)[index]


def _stamp(file: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = file.stat()
        return status.st_size, status.st_ctime_ns
    return None


@cache
def _warn_of_partial(folder: Path) -> None:
    logging.getLogger("tales").warning(
        "%s is not the whole published split, so a seed picks another game than it does elsewhere.", folder
    )
