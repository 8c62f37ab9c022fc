"""The catalogue of the 54 Jericho games."""

import re
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from tales.adapter import (
    Adapter,
    Game,
    GameSpec,
    Instance,
    Instances,
    Option,
    OptionValue,
    Protocol,
    SpecialCommand,
    Split,
    Spoilers,
)
from tales.errors import Unavailable, UsageError
from tales_jericho._stories import STORIES, fetch_story
from tales_jericho._titles import TITLES

_OUTSIDE_THE_SUITE = ("hollywood", "theatre")
_STORY_OF = {f"JerichoEnv{name.capitalize()}": name for name in STORIES if name not in _OUTSIDE_THE_SUITE}


class JerichoAdapter(Adapter):
    """Interactive fiction written by people, with one instance a game."""

    games = tuple(
        GameSpec(
            game,
            aliases=(story,),
            title=TITLES.get(story, ""),
            score_revision=2 if story == "murdac" else 1,
            misread_before=1 if story == "murdac" else 0,
        )
        for game, story in _STORY_OF.items()
    )
    engine = "jericho"
    datasets = tuple(STORIES[story] for story in _STORY_OF.values())
    suites = (Path(__file__).with_name("jttl.toml"),)
    engine_options = {"disguise": Option.number("a whole number, or 0 for none", hides_game=True)}
    file_kind = "a Z-machine story file"
    file_revision = 1
    thread_safe = True
    load_seconds = 0.02
    banner = r"(?i)^.*(?:serial n(?:umber|o)|standard interpreter).*$"

    def check(self) -> None:
        if find_spec("jericho") is None:
            raise Unavailable(
                "The jericho package is not installed. Install tales-jericho again: "
                "it needs make and a C compiler."
            )

    def locate(self, game: str, split: Split, source: str | None) -> Instances:
        fetch_story(_STORY_OF[game])
        return Instances(count=1)

    def is_refusal(self, text: str) -> bool:
        from tales_frotz import is_refusal

        return is_refusal(text)

    def special_commands(self, game: str, command: str) -> frozenset[SpecialCommand]:
        from tales_frotz import special_commands

        return special_commands(command)

    def spoilers(self, game: str, options: Mapping[str, OptionValue]) -> Spoilers | None:
        from tales_jericho._spoilers import spoilers

        return spoilers(_STORY_OF[game], int(options.get("disguise", 0))) if game in _STORY_OF else None

    def game_files(self, path: Path) -> Mapping[str, Path]:
        from tales_frotz import is_story, read_story

        if is_story(path):
            return {"story.z": path}
        if (
            re.fullmatch(r"\.(ulx|g?blorb|[gb]lb|zblorb)", path.suffix.lower())
            and read_story(path)[:4] == b"Glul"
        ):
            raise UsageError(f"{path} is a Glulx story. TALES plays Z-machine stories: look for a .z8 of it.")
        if re.fullmatch(r"\.z(\d|blorb|lb)", path.suffix.lower()):
            raise UsageError(f"{path} is not a whole Z-machine story file of version 3, 4, 5 or 8.")
        return {}

    def open_file(self, path: Path, protocol: Protocol) -> Game:
        return self._open(path, protocol, misread_before=0)

    def open(self, instance: Instance, protocol: Protocol) -> Game:
        return self._open(fetch_story(_STORY_OF[instance.game]), protocol, misread_before=1)

    def _open(self, path: Path, protocol: Protocol, misread_before: int) -> Game:
        from tales_jericho._disguise.game import DisguisableGame
        from tales_jericho._game import facts_of
        from tales_jericho._murdac import MurdacGame
        from tales_jericho._unknown import UnknownStory, require_a_first_prompt

        if (facts := facts_of(path)) is None:
            require_a_first_prompt(path)
            return UnknownStory(path, protocol)
        if (facts["name"], protocol) == ("murdac", "standard"):
            return MurdacGame(path, misread_before)
        return DisguisableGame(path, protocol)
