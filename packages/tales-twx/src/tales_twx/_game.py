"""One TextWorld-Express game, played with at most one call to the engine a command."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from tales.adapter import Game, Inspection, Split, Turn
from tales.errors import EngineError
from tales_jvm.bridge import JavaObject, Jvm
from tales_twx._catalogue import FOLDS, GAMES, Settings

_INTERFACE = "textworldexpress.runtime.PythonInterface"
_SORTING_PROBLEM = "textworldexpress.preprocessing.SortingProblem"
_ONE_ROOM = ("arithmetic", "sorting", "peckingorder")


class ExpressGame(Game):
    _turn: Turn

    def __init__(self, jvm: Jvm, game: str, split: Split, seed: int) -> None:
        self._settings, self._fold, self._seed = GAMES[game], FOLDS[split], seed
        self.name = f"{split}/{seed}"
        self._jvm = jvm
        self._refusal = ""
        self._engine = self._new_engine()

    def start(self, seed: int | None) -> Turn:
        self._read(self._generate(self._engine, walkthrough=False), moves=0)
        return replace(self._turn, text=f"{self._task()}\n\n{self._turn.text}")

    def play(self, command: str) -> Turn:
        if command == "help":  # the engine leaves this one to its Python wrapper
            return replace(self._turn, text=self._task())
        moves = self._turn.moves + 1
        if command.strip(" ") in self._admissible:
            self._read(self._engine.call("stepJSON", command), moves)
        else:  # the engine refuses all the rest, with the same words and no effect
            self._refusal = self._refusal or json.loads(self._engine.call("stepJSON", command))["observation"]
            self._turn = replace(self._turn, text=self._refusal, moves=moves)
        return self._turn

    def close(self) -> None:
        del self._engine

    def walkthrough(self) -> list[str]:
        scratch = self._new_engine()
        self._generate(scratch, walkthrough=True)
        return self._jvm.strings(scratch.call("getGoldActionSequence"))

    def admissible_commands(self) -> list[str]:
        return self._admissible[:]

    def inspect(self) -> Inspection | None:
        if self._settings.engine_name == "simonsays":  # it has no world
            return None
        room, inventory, rooms = self._trees()
        everything = {name for tree in (*rooms, inventory) for name in _contents(tree, hidden=True)}
        return Inspection(
            room=room["name"],
            room_id=room["name"],
            inventory=tuple(_contents(inventory)),
            objects_here=tuple(_contents(room)),
            objects=tuple(sorted(everything)),
        )

    def facts(self) -> list[str]:
        if self._settings.engine_name == "simonsays":
            return [f"simon has said {self._engine.get('game', 'currentStep')}"]
        room, inventory, rooms = self._trees()
        # The engine's trees leave out that the cookbook has been read, which is what allows this command.
        read = ["cookbook hasBeenRead"] * ("prepare meal" in self._admissible)
        return [f"player in {room['name']}", *read, *_facts(inventory, *rooms)]

    def _trees(self) -> tuple[Any, Any, list[Any]]:
        """The player's room, the inventory and all the rooms."""
        game = self._engine.call("game")
        room, inventory = _tree(game.call("agentLocation")), _tree(game.call("agentInventory"))
        if self._settings.engine_name in _ONE_ROOM:
            return room, inventory, [room]
        return room, inventory, [_tree(place) for place in self._jvm.elements(game.call("locations"))]

    def _new_engine(self) -> JavaObject:
        engine = self._jvm.new(_INTERFACE)
        engine.call("gameGenerator_$eq", _generator(self._jvm, self._settings))
        return engine

    def _generate(self, engine: JavaObject, *, walkthrough: bool) -> str:
        with self._jvm.lock:
            if self._settings.engine_name == "sorting":
                self._renew_sorting_problem()
            return str(engine.call("generateNewGameJSON", self._seed, self._fold, walkthrough))

    def _renew_sorting_problem(self) -> None:
        """The engine keeps one copy of the objects to sort, which a new game would take from an old one."""
        jvm, arrays = self._jvm, "java.lang.reflect.Array"
        problems = jvm.singleton("textworldexpress.data.SortingProblemGenerator").call(f"{self._fold}Set")
        index = self._seed % jvm.static(arrays, "getLength", problems)
        used = jvm.static(arrays, "get", problems, index)
        items = jvm.private_field(_SORTING_PROBLEM, "inputItems").call("get", used)
        jvm.static(arrays, "set", problems, index, jvm.new(_SORTING_PROBLEM, items))

    def _task(self) -> str:
        return str(self._engine.call("getTaskDescription"))

    def _read(self, answer: str, moves: int) -> None:
        state = json.loads(answer)
        lost = state["taskfailure"]
        won = not lost and (state["tasksuccess"] or state["score"] >= 1)
        self._turn = Turn(state["observation"], round(100 * state["score"]), 100, moves, won, lost)
        self._admissible: list[str] = state["validActions"]


@lru_cache(maxsize=len(GAMES))
def _generator(jvm: Jvm, settings: Settings) -> JavaObject:
    """Making one parses the engine's data files, so all instances of a game share it."""
    engine = jvm.new(_INTERFACE)
    if error := engine.call("load", *settings):
        raise EngineError(error)
    generator: JavaObject = engine.call("gameGenerator")
    return generator


def _tree(thing: JavaObject) -> Any:
    return json.loads(thing.call("toJSON"))


def _facts(*trees: Any) -> Iterator[str]:
    for tree in trees:
        name, contents = tree["name"], tree["contents"]
        yield from (f"{name} {key}" for key, value in tree.items() if value is True)
        yield from (f"{thing} in {name}" for thing in contents)
        yield from _facts(*contents.values())


def _contents(tree: Any, *, hidden: bool = False) -> Iterator[str]:
    for name, thing in tree["contents"].items():
        yield name
        if hidden or thing["isOpen"]:
            yield from _contents(thing, hidden=hidden)
