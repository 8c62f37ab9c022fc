"""The base class of agents, and how to offer one to `tales run`."""

from argparse import ArgumentParser
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

if TYPE_CHECKING:
    from builtins import property as overridable
else:  # unlike a plain property, it lets an agent say `self.params = …`
    from functools import cached_property as overridable

__all__ = [
    "AGENTS",
    "Agent",
    "Assist",
    "Estimate",
    "PastStep",
    "Registration",
    "Resign",
    "Thought",
    "register",
]

Assist = Literal["admissible-commands", "inspect", "simulator", "walkthrough"]
"""Help that a run may give its agent, in `infos`."""


class Resign(Exception):
    """Raise it from `act` to finish the episode with the score so far."""


class Thought(str):
    """Return `Thought(text)` from `act` to think aloud. It costs a step, never reaches the game, and is
    answered `OK.` A plain string is always played, whatever it begins with.
    """


@dataclass(frozen=True)
class PastStep:
    """One step of an episode that is being resumed.

    Attributes:
        observation: What the agent saw.
        command: What it answered. A thought is a `Thought` again.
        feedback: The game's answer to the command.
        score: The score after the command.
        done: Whether the command ended the game.
        reply: The last model reply that is stored for the step, if there is one.
    """

    observation: str
    command: str
    feedback: str
    score: int
    done: bool
    reply: str | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Estimate:
    """Roughly how many model calls and tokens one episode takes, and what they cost."""

    calls: int
    tokens: int
    cost: float | None
    """In US dollars, if the price is known."""


class Agent:
    """A player of games. Only `act` is required, and it may be `async`.

    Each episode gets a new instance, but with `--attempts` one instance plays all the attempts at a game, in
    order, and `info["attempt"]` says which it is, from 0. An agent that is not `replayable` may define
    `restore(steps: list[PastStep])`, which is called after `reset` when an interrupted episode is resumed.
    Before that, each finished attempt is brought back by `reset`, `restore` and `episode_over`. Define it in
    the class that defines `act`. An agent with neither starts an interrupted episode, or its attempts, again.

    In a branch (`--at-step`) it takes over from another agent. It learns of the inherited steps through
    `watch_step(obs, info, command)`, called in place of `act` for each, or else through `restore`. With
    neither, its first observation is the transcript so far. `info["inherited_steps"]` is their number.

    Example:
        class Looker(tales.Agent):
            def act(self, obs, reward, done, infos):
                return "look"

    Args:
        **flags: The values of the agent's command-line flags. The base class ignores them.
    """

    replayable: ClassVar[bool] = False
    """Set it if `act` depends only on its arguments, its seed and replies from `tales.journal`. TALES can
    then run the agent again on stored replies, at no cost. A subclass that overrides `act` has to set it
    again.
    """
    assists: ClassVar[tuple[Assist, ...]] = ()
    """The assists that it can't play without."""
    optional_assists: ClassVar[tuple[Assist, ...]] = ()
    """The assists that it uses if the run grants them. If it looks in `infos` for another assist that was
    not granted, the run warns of it.
    """
    interactive: ClassVar[bool] = False
    """Set it if the agent uses the terminal. Games are then played one at a time, and each run is a new
    one.
    """
    paced: ClassVar[bool] = False
    """Set it if all its model calls go through `tales_models.Model`. With no `--concurrency`, a run then
    plays more than 16 episodes at once while the server keeps up. Each subclass has to set it again.
    """
    needs_game_name: ClassVar[bool] = False
    """Set it to be told the game's name even under a disguise. The run's report then says so."""
    max_calls: ClassVar[int | None] = None
    """Its default for `--max-calls`. Set it if `act` may call its model again and again."""
    caveat: ClassVar[str] = ""
    """What a reader of its scores must know, such as the games that it was tuned on. Reports print it."""
    operational: ClassVar[frozenset[str]] = frozenset()
    """The names of flags that don't affect play, such as time-outs and the paths that it writes to. They
    are not recorded, and changing them does not start a new run.
    """

    new: Callable[[], Any]
    """Builds another agent with the same flags. The runner sets it."""

    def __init__(self, **flags: Any) -> None:
        pass

    def reset(self, obs: str, info: dict[str, Any], env_name: str) -> None:
        """Called at the start of the episode or attempt, and after each restart of the game.

        Args:
            obs: What the player sees.
            info: As `infos` in `act`.
            env_name: The game's name, or `hidden` under a disguise.
        """

    def act(self, obs: str, reward: int, done: bool, infos: dict[str, Any]) -> Any:
        """Choose the next command.

        Args:
            obs: What the player sees now.
            reward: The current score, not its change.
            done: Whether the last command ended the game, which has since restarted.
            infos: The env's `info`, such as `score` and `max_score`, with the assists that the run grants.

        Returns:
            A command or a `Thought`, alone or as `(command, stats)` with tale-suite's statistics.

        Raises:
            Resign: Raise it to finish the episode with the score so far.
        """
        raise NotImplementedError(f"{type(self).__name__} has to define act(obs, reward, done, infos).")

    def episode_over(self, obs: str, info: dict[str, Any]) -> Any:
        """Called after the last step. After `Resign` it is called only in a run with `--attempts`.

        Args:
            obs: The game's answer to the last command.
            info: As `infos` in `act`, but without assists. When a finished attempt is brought back by
                `restore`, `info["reflection"]` is what this method returned then.

        Returns:
            With `--attempts`, any text that the agent notes for the next one. Reports show it.
        """

    def play_interrupted(self) -> None:
        """Called if an error, a limit, `Resign` or a stopped run cuts play short. End what `act` started."""

    def check_setup(self) -> None:
        """Called once before any game starts. Raise `UsageError` if a key or a file is missing."""

    def check_games(self, games: Sequence[str]) -> None:
        """Called next, with the names of the run's games. Raise `UsageError` if it can't play one."""

    def estimate(self, steps: int) -> Estimate | None:
        """What an episode of `steps` steps would spend, for `--dry-run`. `None` means that it is not
        known.
        """
        return None

    def estimate_attempts(self, steps: int, attempts: int) -> Estimate | None:
        """What that many attempts of `steps` steps would spend in all. By default each is as the first."""
        one = self.estimate(steps)
        return one and Estimate(one.calls * attempts, one.tokens * attempts, one.cost and one.cost * attempts)

    @overridable
    def uid(self) -> str:
        """A name for the agent, which code written for tale-suite may read. TALES does not use it."""
        return type(self).__name__

    @overridable
    def params(self) -> Mapping[str, Any]:
        """The settings that affect its play, other than its flags. They are recorded, and changing one
        starts a new run.
        """
        return {}

    @overridable
    def param_labels(self) -> Mapping[str, str]:
        """What reports show for some of `params`, such as a file's name for its hash. They change no id."""
        return {}


class Registration(NamedTuple):
    """The arguments that an agent was given to `register` with."""

    desc: str
    klass: Callable[..., Any]
    add_arguments: Callable[[ArgumentParser], object] | None


AGENTS: dict[str, Registration] = {}
"""The agents that have been registered, by name."""


def register(
    name: str,
    desc: str,
    klass: Callable[..., Any],
    add_arguments: Callable[[ArgumentParser], object] | None = None,
) -> None:
    """Offer an agent to `tales run NAME`. It replaces any earlier one of that name.

    Args:
        name: Its name on the command line.
        desc: One line about it, for the help.
        klass: A class or a function that builds the agent from its flags, given as keyword arguments.
        add_arguments: A function that adds the agent's flags to a parser. If `klass` is an `Agent` with a
            class method `add_arguments`, as the LLM agents have, it takes the flags of that too.
    """
    AGENTS[name] = Registration(desc, klass, add_arguments)
