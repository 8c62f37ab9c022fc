"""ScienceWorld as TALES sees it. Nothing here starts Java before `open`."""

import re
from pathlib import Path

from tales.adapter import (
    Adapter,
    Game,
    GameSpec,
    Instance,
    Instances,
    Option,
    Protocol,
    SpecialCommand,
    Split,
)
from tales_jvm.java import JavaEngine
from tales_scienceworld._catalogue import TASKS, variations
from tales_scienceworld._simplifications import SIMPLIFICATIONS

ENGINE = JavaEngine(
    "scienceworld",
    "scienceworld.jar",
    data_files=("object_type_ids.tsv",),
    options=(
        # The engine keeps objects in sets, in the order of their hashes. One hash for all fixes the order.
        *("-XX:+UnlockExperimentalVMOptions", "-XX:hashCode=2"),
        *("-Xms48m", "-Xmn24m", "-Xmx2g"),
        # Java's best compiler would take as much time as the games. It compiles less, and they are no slower.
        *("-XX:FreqInlineSize=100", "-XX:InlineSmallCode=1000", "-XX:Tier4CompileThreshold=80000"),
        *("-XX:Tier4InvocationThreshold=30000", "-XX:Tier4MinInvocationThreshold=4000"),
    ),
)


class ScienceWorldAdapter(Adapter):
    """ScienceWorld's tasks, which share one Java process. An instance is a variation."""

    games = tuple(
        GameSpec(name, splits=("test", "valid", "train"), aliases=(task,)) for name, task in TASKS.items()
    )
    engine = "scienceworld"
    suites = (Path(__file__).with_name("scienceworld-eto.toml"),)
    engine_options = {
        "simplifications": SIMPLIFICATIONS,
        "max_moves": Option.number("a number of the engine's moves, or 0 for no limit"),
    }
    thread_safe = True
    load_seconds = 0.3
    games_per_process = 32
    room_phrase = (
        r"^This (?:room|outside location) is called the (.+?)\."
        r"|^You (?:move|teleport)(?: through the door)? to the ([\w ]+)\.\s*\Z"
    )

    def check(self) -> None:
        ENGINE.check()

    def locate(self, game: str, split: Split, source: str | None) -> Instances:
        return Instances(len(variations(TASKS[game], split)))

    def is_refusal(self, text: str) -> bool:
        return text.lstrip().startswith(("No known action", "Unknown action"))

    def special_commands(self, game: str, command: str) -> tuple[SpecialCommand, ...]:
        return ("restart",) if command.lower().split() == ["reset", "task"] else ()

    def read_exits(self, text: str) -> list[str]:
        return [f"go to {place}" for place in re.findall(r"^\tA door to the (.+?) \(", text, re.MULTILINE)]

    def open(self, instance: Instance, protocol: Protocol) -> Game:
        from tales_jvm.shared import shared_jvm
        from tales_scienceworld._game import ScienceGame
        from tales_scienceworld._simulator import simulator_in

        task = TASKS[instance.game]
        variation = variations(task, instance.split)[instance.index]
        return ScienceGame(simulator_in(shared_jvm(ENGINE)), task, variation)
