"""The catalogue of cooking games, and the choice between the published ones and generated ones."""

import json
from collections.abc import Mapping
from pathlib import Path

from tales.adapter import Adapter, Game, GameSpec, Instance, Instances, Protocol, SpecialCommand, Split
from tales.data import Archive
from tales.errors import Unavailable, UsageError
from tales_textworld import _generated as generated
from tales_textworld._levels import LEVELS, PUBLISHED, SEEDS

ARCHIVE = Archive(
    url="https://github.com/xingdi-eric-yuan/GATA-public/releases/download/data/rl.0.2.zip",
    path="textworld/tw-cooking",
    parts=("test",),
    holds="difficulty_level_*/*.z8",
    contents={
        "test": dict.fromkeys(
            f"difficulty_level_{level}/*-{ending}.{kind}"
            for level in LEVELS
            for ending in PUBLISHED
            for kind in ("z8", "json")
        )
    },
)

_GAMES = {f"TWCookingLevel{level}": level for level in LEVELS}


class TextWorldAdapter(Adapter):
    """Cooking games: the published ones where they can be had, and otherwise generated ones."""

    games = tuple(
        GameSpec(
            name,
            splits=("test", "valid", "train"),
            score_revision=1,
            title=name.replace("TWCookingLevel", "Cooking, level "),
        )
        for name in _GAMES
    )
    engine = "textworld"
    has_planner = True
    datasets = (ARCHIVE,)
    file_kind = "a .z8 game from tw-make with its .json beside it"
    file_revision = 1
    thread_safe = True
    load_seconds = 0.05
    games_per_process = 16
    room_phrase = r"^-= (?!Welcome|Restarting)(.+?) =-"

    def locate(self, game: str, split: Split, source: str | None) -> Instances:
        if split == "test" and source in (None, "published"):
            try:
                return Instances(len(_published(_GAMES[game])), "published")
            except Unavailable:
                if source or ARCHIVE.find():  # a damaged folder is no reason to play other games
                    raise
        if source not in (None, "generated"):
            raise Unavailable(f"The {split} split of {game} has no {source!r} games. Start a new run.")
        return Instances(len(SEEDS[split]), "generated")

    def prepare(self, instance: Instance) -> None:
        if instance.source == "generated":
            _story(instance)

    def is_refusal(self, text: str) -> bool:
        from tales_frotz import is_refusal

        return is_refusal(text)

    def special_commands(self, game: str, command: str) -> frozenset[SpecialCommand]:
        from tales_frotz import special_commands

        return special_commands(command)

    def game_files(self, path: Path) -> Mapping[str, Path]:
        from tales_frotz import is_story

        if path.suffix.lower() != ".z8" or not (logic := path.with_suffix(".json")).is_file():
            return {}
        try:
            made_by_textworld = {"quests", "world", "KB"} <= set(json.loads(logic.read_bytes()))
        except (ValueError, TypeError) as error:
            raise UsageError(f"{logic} is not the JSON of a game ({error}). Mend it, or move it.") from None
        # Frotz knows a TextWorld game by the start of its file's name.
        return {"tw-game.z8": path, "tw-game.json": logic} if made_by_textworld and is_story(path) else {}

    def open_file(self, path: Path, protocol: Protocol) -> Game:
        from tales_textworld._game import CookingGame

        return CookingGame(path, protocol)

    def open(self, instance: Instance, protocol: Protocol) -> Game:
        return self.open_file(_story(instance), protocol)


def _story(instance: Instance) -> Path:
    level = _GAMES[instance.game]
    if instance.source == "generated":
        return generated.story(level, instance.split, SEEDS[instance.split][instance.index])
    return _published(level)[instance.index]


def _published(level: int) -> list[Path]:
    return [file for file in ARCHIVE.files("test", f"difficulty_level_{level}/") if file.suffix == ".z8"]
