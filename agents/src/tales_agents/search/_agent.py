"""The agent that searches a copy of the game, and then plays the best route that it found."""

from argparse import ArgumentParser
from typing import Any

from tales.agent import Agent, Resign
from tales_agents.search._search import DEFAULT_EFFORT, checked_effort, find_route
from tales_models import DEFAULT_SEED


class SearchAgent(Agent):
    """Has no model, and knows no game. With `--attempts`, each attempt plays the route of the first.

    To resume or verify its run is to search again, since only that shows that the route is its own.

    Args:
        effort: As for `find_route`.
        seed: For its own choices.

    Raises:
        UsageError: The effort is less than 1.
    """

    replayable = True
    assists = ("admissible-commands", "simulator")
    caveat = (
        "The search sees the engine's state and tries commands on a copy of the game, so its scores can't be "
        "compared with those of agents that only read. It was tuned on Zork I."
    )

    def __init__(self, *, effort: int = DEFAULT_EFFORT, seed: int = DEFAULT_SEED, **_: Any) -> None:
        self._effort, self._seed = checked_effort(effort), seed
        self._route: tuple[str, ...] = ()
        self._start: tuple[str, int] | None = None
        self._played = 0

    def act(self, obs: str, reward: int, done: bool, infos: dict[str, Any]) -> str:
        if not self._played and self._start != (obs, infos["moves"]):
            self._start = obs, infos["moves"]
            with infos["simulator"]() as game:
                # The points that a game begins with count only after a step.
                self._route = find_route(game, self._effort, self._seed).commands or ("look",)
        if self._played == len(self._route):
            raise Resign
        self._played += 1
        return self._route[self._played - 1]

    def episode_over(self, obs: str, info: dict[str, Any]) -> None:
        self._played = 0


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--effort",
        type=int,
        default=DEFAULT_EFFORT,
        metavar="STEPS",
        help="how many steps to simulate in each game (default: %(default)s, which takes minutes)",
    )
    parser.add_argument("--seed", type=int, default=DEFAULT_SEED, help="its seed (default: %(default)s)")
