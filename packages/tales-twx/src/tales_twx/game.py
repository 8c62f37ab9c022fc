"""One TextWorld-Express game, played with one call to the engine a command."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tales.adapter import Game, Inspection, Instance, Turn
from tales.errors import EngineError
from tales_jvm.bridge import JavaObject, Jvm
from tales_twx.catalogue import FOLDS, GAMES, seeds

_ONE_ROOM = ("arithmetic", "sorting", "peckingorder")


class ExpressGame(Game):
    def __init__(self, jvm: Jvm, instance: Instance) -> None:
        self._settings = GAMES[instance.game]
        self._seed = seeds(instance.game, instance.split)[instance.index]
        self._fold = FOLDS[instance.split]
        self.name = f"{instance.split}/{self._seed}"
        self._jvm = jvm
        self._engine = self._load()

    def start(self, seed: int | None) -> Turn:
        self._read(self._engine.call("generateNewGameJSON", self._seed, self._fold, False), moves=0)
        return replace(self._turn, text=f"{self._task()}\n\n{self._turn.text}")

    def play(self, command: str) -> Turn:
        if command == "help":  # the engine leaves this one to its Python wrapper
            return replace(self._turn, text=self._task())
        self._read(self._engine.call("stepJSON", command), moves=self._turn.moves + 1)
        return self._turn

    def close(self) -> None:
        del self._engine

    def walkthrough(self) -> list[str]:
        scratch = self._load()
        scratch.call("generateNewGameJSON", self._seed, self._fold, True)
        return self._jvm.strings(scratch.call("getGoldActionSequence"))

    def admissible_commands(self) -> list[str]:
        return self._admissible[:]

    def inspect(self) -> Inspection | None:
        if self._settings.engine_name == "simonsays":  # it has no world
            return None
        game = self._engine.call("game")
        room, inventory = _tree(game.call("agentLocation")), _tree(game.call("agentInventory"))
        rooms = [room]
        if self._settings.engine_name not in _ONE_ROOM:
            places = self._jvm.static("java.util.Arrays", "asList", game.call("locations"))
            rooms = [_tree(places.call("get", index)) for index in range(places.call("size"))]
        everything = {name for tree in (*rooms, inventory) for name in _contents(tree, hidden=True)}
        return Inspection(
            room=room["name"],
            room_id=room["name"],
            inventory=tuple(_contents(inventory)),
            objects_here=tuple(_contents(room)),
            objects=tuple(sorted(everything)),
        )

    def _load(self) -> JavaObject:
        engine = self._jvm.new("textworldexpress.runtime.PythonInterface")
        if error := engine.call("load", *self._settings):
            raise EngineError(error)
        return engine

    def _task(self) -> str:
        return str(self._engine.call("getTaskDescription"))

    def _read(self, answer: str, moves: int) -> None:
        state = json.loads(answer)
        lost = state["taskfailure"]
        won = not lost and (state["tasksuccess"] or state["score"] >= 1)
        self._turn = Turn(state["observation"], round(100 * state["score"]), 100, moves, won, lost)
        self._admissible: list[str] = state["validActions"]


def _tree(thing: JavaObject) -> Any:
    return json.loads(thing.call("toJSON"))


def _contents(tree: Any, *, hidden: bool = False) -> Iterator[str]:
    for name, thing in tree["contents"].items():
        yield name
        if hidden or thing["isOpen"]:
            yield from _contents(thing, hidden=hidden)
