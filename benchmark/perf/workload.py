"""The commands that both sides play, and a warm Gymnasium episode of them.

As a script it runs under either side's Python, and prints the seconds that each game's episode takes.
"""

import json
import statistics
import sys
import time

# Some are understood by each framework, and some by none, as with a real model.
COMMANDS = (
    *("look", "inventory", "go north", "look around", "go east", "take all", "open door"),
    *("go south", "examine table", "go west", "go to cabinet 1"),
)


def command(step: int) -> str:
    return COMMANDS[step % len(COMMANDS)]


def warm_episode(game: str, steps: int, rounds: int) -> float:
    import gymnasium as gym

    import tales  # noqa: F401

    env = gym.make(f"tales/{game}-v0", disable_env_checker=True)
    seconds = []
    for _ in range(1 + rounds):
        began = time.perf_counter()
        env.reset()
        for step in range(steps):
            if env.unwrapped.step(command(step))[2]:  # the peer's step has four values, and ours five
                env.reset()
        seconds.append(time.perf_counter() - began)
    env.close()
    return statistics.median(seconds[1:])


if __name__ == "__main__":
    steps, rounds, *games = sys.argv[1:]
    print(json.dumps({game: warm_episode(game, int(steps), int(rounds)) for game in games}))
