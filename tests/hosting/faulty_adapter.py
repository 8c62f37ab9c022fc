"""One sound game, and a game for each way to break the contract."""

import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

from tales.adapter import Adapter, Game, GameSpec, Instances, Turn
from tales.errors import EngineError

SHARED = {"rung": 0}


class Sound(Game):
    rung = moves = 0

    def start(self, seed):
        self.rung = self.moves = 0
        return self.turn()

    def play(self, command):
        self.moves += 1
        self.rung += command == "up"
        return self.turn()

    def turn(self):
        return Turn(f"Rung {self.rung}.", self.rung, 6, self.moves, won=self.rung == 6)

    def walkthrough(self):
        return ["up"] * 6

    def snapshot(self):
        return self.rung, self.moves

    def restore(self, snapshot):
        self.rung, self.moves = snapshot


class Bare(Sound):
    walkthrough, snapshot = Game.walkthrough, Game.snapshot


class Halts(Sound):
    def play(self, command):
        if command == "undo":
            raise EngineError("it halted")
        return super().play(command)


class AlwaysHalts(Sound):
    def play(self, command):
        if not command.isascii():
            raise EngineError("it halted")
        return super().play(command)


class FloatScore(Sound):
    def turn(self):
        return replace(super().turn(), score=float(self.rung))


class WinsAndLoses(Sound):
    def turn(self):
        return replace(super().turn(), lost=self.rung == 6)


class ShortWalkthrough(Sound):
    def walkthrough(self):
        return ["up"] * 5


class Clock(Sound):
    def turn(self):
        return replace(super().turn(), text=f"It is {time.perf_counter_ns()}.")


class Remembers(Sound):
    def start(self, seed):
        self.rung = 0
        return self.turn()


class Global(Sound):
    rung = property(lambda self: SHARED["rung"], lambda self, value: SHARED.update(rung=value))


class MainThreadOnly(Sound):
    def start(self, seed):
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        return super().start(seed)


class Peeks(Sound):
    def inspect(self):
        self.moves += 1


class FactsCostAMove(Sound):
    def facts(self):
        self.moves += 1
        return ["a fact"]


class PlanCostsAMove(Sound):
    def plan(self):
        self.moves += 1


class PlansBadly(Sound):
    def plan(self):
        return ["look"]


class AsciiOnly(Sound):
    def play(self, command):
        command.encode("ascii")
        return super().play(command)


class Crashes(Sound):
    def play(self, command):
        if command == "undo":
            os.kill(os.getpid(), signal.SIGKILL)
        return super().play(command)


class Hangs(Sound):
    def play(self, command):
        if command.startswith("\\"):
            threading.Event().wait()
        return super().play(command)


class KeepsSaves(Sound):
    saved = False

    def play(self, command):
        self.saved |= command == "save"
        self.rung += command == "restore" and self.saved
        return super().play(command)


class HalfRestores(Sound):
    def restore(self, snapshot):
        self.rung = snapshot[0]


class LocalSnapshot(Sound):
    def snapshot(self):
        SHARED["snapshot"] = super().snapshot()
        return "snapshot"

    def restore(self, snapshot):
        super().restore(SHARED[snapshot])


class HashOrder(Sound):
    def admissible_commands(self):
        return list({f"take {thing}" for thing in "abcdefgh"})


class KeepsFiles(Sound):
    def __init__(self):
        self.file = os.open(os.devnull, os.O_RDONLY)


class Scribbles(Sound):
    def play(self, command):
        if command == "save":
            Path("game.sav").touch()
        return super().play(command)


class Spawns(Sound):
    def __init__(self):
        self.child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])


GAMES = {game.__name__: game for game in (Sound, *Sound.__subclasses__())}


class FaultyAdapter(Adapter):
    games = (*map(GameSpec, GAMES), GameSpec("NoSplit", ()), GameSpec("Empty"))
    engine = "faulty"
    thread_safe = True

    def locate(self, game, split, source):
        return Instances(0 if game == "Empty" else 2)

    def open(self, instance, protocol):
        return GAMES[instance.game]()
