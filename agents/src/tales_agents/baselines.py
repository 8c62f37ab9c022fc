"""The agents that use no model: `random`, `walkthrough`, `reciter` and `human`."""

import inspect
import random
import re
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from typing import Any, ClassVar

from tales import registry
from tales.agent import Agent, Assist, Resign, register
from tales.env import TextEnv
from tales.errors import Unavailable
from tales.store import RESTARTING
from tales.text import plain
from tales_hosting.text import read_lines
from tales_models import DEFAULT_SEED

__all__ = ["HumanAgent", "RandomAgent", "ReciterAgent", "WalkthroughAgent"]

_BARE_COMMANDS = ("north", "south", "east", "west", "up", "down", "look", "inventory", "wait", "take all")
_VERBS = ("take", "open", "examine", "read", "drop", "eat", "push", "go to")


class RandomAgent(Agent):
    """Picks an admissible command if it is told them, and else puts a verb before a word that it sees."""

    replayable = True
    optional_assists = ("admissible-commands",)

    def __init__(self, *, seed: int = DEFAULT_SEED, **_: Any) -> None:
        self._random = random.Random(seed)

    def act(self, obs: str, reward: int, done: bool, infos: dict[str, Any]) -> str:
        if commands := infos.get("admissible_commands"):
            return str(self._random.choice(commands))
        words = re.findall(r"[a-z]{4,}", obs.lower())
        command = self._random.choice(_BARE_COMMANDS + _VERBS if words else _BARE_COMMANDS)
        return f"{command} {self._random.choice(words)}" if command in _VERBS else command


class WalkthroughAgent(Agent):
    """Plays the game's own solution, and resigns where it ends."""

    replayable = True
    assists: ClassVar[tuple[Assist, ...]] = ("walkthrough",)

    def __init__(self, **_: Any) -> None:
        self._commands: list[str] = []
        self._played = 0

    def act(self, obs: str, reward: int, done: bool, infos: dict[str, Any]) -> str:
        if not (commands := self._solution(infos)):
            raise Unavailable("This game has no walkthrough. Leave it out of --envs.")
        if self._played == len(commands):
            raise Resign
        self._played += 1
        return commands[self._played - 1]

    def watch_step(self, obs: str, info: dict[str, Any], command: str) -> None:
        """In a branch it goes on from the first of its commands that has not been played."""
        self._played += command in self._solution(info)[self._played : self._played + 1]

    def _solution(self, info: dict[str, Any]) -> list[str]:
        if not self._played:
            self._commands = list(info["extra.walkthrough"] or ())
        return self._commands

    def episode_over(self, obs: str, info: dict[str, Any]) -> None:
        self._played = 0


class ReciterAgent(WalkthroughAgent):
    """Types the solution of the plain game's first instance from memory, whatever the game answers."""

    assists = ()
    needs_game_name = True

    def reset(self, obs: str, info: dict[str, Any], env_name: str) -> None:
        self._game = env_name

    def _solution(self, info: dict[str, Any]) -> list[str]:
        return _plain_walkthrough(self._game)


@cache
def _plain_walkthrough(game: str) -> list[str]:
    isolated = not registry.adapter_of(game).thread_safe
    with closing(TextEnv(game, walkthrough=True, isolated=isolated)) as env:
        return list(env.reset()[1]["extra.walkthrough"])


class HumanAgent(Agent):
    """Shows the game at the terminal, and reads commands until the input ends."""

    interactive = True
    optional_assists = ("admissible-commands", "inspect", "walkthrough")

    def reset(self, obs: str, info: dict[str, Any], env_name: str) -> None:
        if RESTARTING not in obs:
            print(f"\n=== {env_name} (Ctrl-D ends it) ===")
            if walkthrough := info.get("extra.walkthrough"):
                print(plain(f"Walkthrough: {', '.join(walkthrough)}\n"))

    def episode_over(self, obs: str, info: dict[str, Any]) -> None:
        print(plain(obs.strip("\n")))

    def act(self, obs: str, reward: int, done: bool, infos: dict[str, Any]) -> str:
        print(plain(obs.strip("\n")))
        if commands := infos.get("admissible_commands"):
            print(plain(f"\nCommands: {', '.join(commands)}"))
        if (seen := infos.get("inspection")) and seen.room:
            print(plain(f"\n{seen.room}: {', '.join(seen.objects_here or ())}"))
        try:
            return _read_command(f"\n[{reward}/{infos['max_score'] or '?'}] > ")
        except (EOFError, StopIteration):
            print()
            raise Resign from None


def _read_command(prompt: str) -> str:
    # A notebook replaces `input`, and its stdin is no terminal.
    if not hasattr(sys.stdin, "buffer") or sys.stdin.isatty() or not inspect.isbuiltin(input):
        return input(prompt)
    print(prompt, end="", flush=True)
    return next(_piped_commands(sys.stdin.buffer))


@cache
def _piped_commands(stream: Any) -> Iterator[str]:
    """One reader serves all episodes, as it reads ahead."""
    return read_lines(stream, "The piped input")


def _add_seed(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=DEFAULT_SEED, help="its seed (default: %(default)s)")


register("random", "plays at random", RandomAgent, _add_seed)
register("walkthrough", "plays the game's own solution", WalkthroughAgent)
register("reciter", "types the plain game's solution, even in a disguise", ReciterAgent)
register("human", "lets you play at the terminal", HumanAgent)
