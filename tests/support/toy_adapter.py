"""A third party's adapter, with games that can be told to crash or hang."""

import os
import signal
import time
from pathlib import Path

from tales.adapter import Adapter, Game, GameSpec, Instances, Turn
from tales.errors import Unavailable


class Ladder(Game):
    """Three rungs up wins. `jump` loses, and `leave` wins short of the full score."""

    def __init__(self, instance):
        self.name = f"{instance.split}-{instance.index}"
        self.data_sha256 = os.environ.get("TOY_DATA", "a" * 64)

    def start(self, seed):
        self.rung = self.moves = 0
        return self._turn(f"Ladder {self.name}, seed {seed}.{os.environ.get('TOY_TEXT', '')}")

    def play(self, command):
        self.moves += 1
        verb, _, marker = command.partition(" ")
        if verb == "crash-once" and not Path(marker).exists():
            Path(marker).touch()
            verb = "crash"
        if verb == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if verb == "hang":
            time.sleep(600)
        if verb == "halt":
            raise RuntimeError("halted")
        if verb == "scribble":
            Path("scribble.txt").write_text("x")
            print("noise")
        self.rung += {"up": 1, "down": -1}.get(verb, 0)
        return self._turn(f"Move {self.moves}: rung {self.rung}.", verb == "leave", verb == "jump")

    def walkthrough(self):
        return ["up"] * 3

    def admissible_commands(self):
        return ["down", "up"]

    def _turn(self, text, left=False, lost=False):
        return Turn(text, self.rung, 3, self.moves, won=left or self.rung == 3, lost=lost)


class ToyAdapter(Adapter):
    games = (
        GameSpec("ToyLadder", ("test", "train"), ("ladder",)),
        GameSpec("ToyStairs", ("test", "train")),
        GameSpec("ToyLift"),
    )
    engine = "toy"

    def locate(self, game, split, source):
        if game == os.environ.get("TOY_MISSING"):
            raise Unavailable("Its file is missing. Ask the caretaker.")
        return Instances(5, source or os.environ.get("TOY_SOURCE", "published"))

    def open(self, instance, protocol):
        return Ladder(instance)
