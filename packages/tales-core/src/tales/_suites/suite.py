"""A suite as a run stores it, with every game and instance spelled out."""

import hashlib
import json
from typing import Literal

from pydantic import ConfigDict, Field, PositiveInt

from tales._game.steps import Model
from tales.adapter import OptionValue, Split
from tales.limits import COUNTS


class Prediction(Model):
    """A line that predicts the score on all the benchmark's games from a suite's. Scores go from 0 to 1."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    slope: float
    intercept: float
    error: float = Field(ge=0)
    """The mean absolute error, on models that the suite was not fitted to."""


class SuiteGame(Model):
    """How a suite plays one game."""

    instances: tuple[int, ...] = Field(min_length=1)
    """Their places in the split, from 0, sorted."""
    steps: int
    group: str | None = None
    """The column of the suite's table that the game counts in."""


class Rules(Model):
    """What a suite's file says of all its games."""

    name: str = Field(min_length=1)
    description: str = ""
    citation: str = ""
    split: Split = "test"
    restart: bool = True
    """Whether a game that ends without a full win starts again. If not, its episode ends."""
    average: Literal["games", "episodes"] = "games"
    """What counts the same in the overall score."""
    measure: Literal["score", "final", "won"] = "score"
    """What an episode is worth: its highest or its final share of the game's maximum, or 1 for a win."""
    attempts: int | None = Field(default=None, ge=1, le=COUNTS["attempts"], exclude_if=lambda n: n is None)
    """The default of `--attempts`."""
    until_won: bool | None = Field(default=None, exclude_if=lambda given: given is None)
    """Whether a win ends an agent's attempts. By default it does where the measure is `won`."""
    options: dict[str, dict[str, OptionValue]] = {}
    """Engine options, by framework."""
    prediction: Prediction | None = None
    milestones: list[PositiveInt] = Field(default=[], exclude_if=lambda steps: not steps)
    """The steps after which its table gives the score, beside the calls, the cost and the walkthroughs."""
    known_routes: dict[str, float] = Field(default={}, exclude_if=lambda scores: not scores)
    """By game, what the best known route scores, from 0 to 1. Its table has a row for them."""


class Suite(Rules):
    """Which episodes to play, by which rules, and how to average them."""

    games: dict[str, SuiteGame] = Field(min_length=1)
    """By their exact names."""

    @property
    def episodes(self) -> int:
        """How many episodes one repeat has."""
        return sum(len(game.instances) for game in self.games.values())

    @property
    def groups(self) -> list[str]:
        """The columns of its table, in order."""
        return list(dict.fromkeys(game.group for game in self.games.values() if game.group))

    @property
    def id(self) -> str:
        """What a run's id holds of it: a hash of all but what is only shown, such as the description."""
        shown = {"description", "citation", "milestones", "known_routes"}
        rules = self.model_dump(mode="json", exclude_defaults=True, exclude=shown)
        return hashlib.sha256(json.dumps(rules, sort_keys=True).encode()).hexdigest()[:12]
