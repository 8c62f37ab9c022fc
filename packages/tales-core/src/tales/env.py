"""Any game as a Gymnasium env."""

from os import PathLike
from typing import TYPE_CHECKING, Any

import gymnasium as gym

from tales._game.hosts import EnginePool
from tales._game.info import chosen_assists
from tales._game.play import Play, checked_plan_reward
from tales._game.session import Session
from tales._game.spaces import AnyText
from tales.adapter import Inspection, Protocol, Split
from tales.errors import UsageError
from tales.session import Snapshot

if TYPE_CHECKING:
    from tales._batch.rollouts import Rollout

__all__ = ["AnyText", "TextEnv"]


class TextEnv(gym.Env[str, str]):
    """A game as a Gymnasium env whose observations and actions are strings.

    `gym.make("tales/<Name>-v0", ...)` builds one. It has no step limit and does not restart a game that has
    ended. To play under the benchmark's rules, use `tales.Episode`.

    Args:
        game: The game's name, an alias, or the path of its file. `gym.make` fills it in from the id.
        split: Which instances to play: `test`, `valid` or `train`.
        protocol: `standard`, or `paper` to behave as tale-suite does.
        admissible_commands: Add `info["admissible_commands"]`, the commands that do something now.
        walkthrough: Add `info["extra.walkthrough"]`, the commands that win from the beginning.
        inspect: Add `info["inspection"]`, a `tales.adapter.Inspection`.
        normalize_reward: Divide each reward by the game's maximum score.
        plan_reward: Add this much reward for each command by which a step shortens `plan()`, and take as much
            off where it lengthens it. A plan counts as at most twice as long as the walkthrough, as does a
            game that can't be won. Play is stored with the assist `walkthrough`.
        done_step: Make `step` return tale-suite's `(obs, reward, done, info)`.
        isolated: Run the engine in a process of its own, so that play goes on if it crashes or hangs.
        render_mode: `ansi` makes `render` return the game's last text.
        **options: The engine's options, such as `simplifications="easy"`.

    Raises:
        UsageError: The game, split, protocol, render mode or an option does not exist.
        Unavailable: The game's package, its files or Java is missing.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 1}

    def __init__(
        self,
        game: str | PathLike[str],
        *,
        split: Split = "test",
        protocol: Protocol = "standard",
        admissible_commands: bool = False,
        walkthrough: bool = False,
        inspect: bool = False,
        normalize_reward: bool = False,
        plan_reward: float = 0,
        done_step: bool = False,
        isolated: bool = False,
        render_mode: str | None = None,
        **options: object,
    ) -> None:
        if render_mode not in (None, "ansi"):
            raise UsageError(f"There is no render mode {render_mode!r}. Use 'ansi'.")
        self.render_mode = render_mode
        self.observation_space, self.action_space = AnyText(), AnyText()
        self._normalize_reward, self._done_step = normalize_reward, done_step
        self._plan_reward = checked_plan_reward(plan_reward)
        self._engines = EnginePool() if isolated else None
        self._session = Session(game, split=split, protocol=protocol, engines=self._engines, options=options)
        self._play = Play(self._session, chosen_assists(admissible_commands, walkthrough, inspect))
        self.n_instances = self._session.instances.count
        """How many instances the split has."""
        self.thread_safe = isolated or self._session.adapter.thread_safe
        """Whether this env may be used while other threads use other envs of its framework."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Start a game from its beginning.

        Args:
            seed: Picks the instance `seed % n_instances`, and seeds a game that draws random numbers. With no
                seed, the `train` split draws a new instance. The other splits play the last instance again,
                which in a new env is the first one.
            options: Ignored.

        Returns:
            The opening text, and an `info` like that of `step`.

        Raises:
            UsageError: The seed is negative or not a whole number.
            Unavailable: The instance's files are missing or damaged.
            EngineError: The engine can't start.
        """
        if seed is None and self._session.instance.split == "train":
            self._play.reset(int(self.np_random.integers(self.n_instances)))
        else:
            self._play.reset(seed)
        super().reset(seed=None if seed is None else int(seed))
        return self._observe()

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Play one command.

        Args:
            action: The command. It is cut at 1,000 characters, and its control characters become spaces. The
                game is unchanged by a command of several lines, by one that breaks the engine, and by a
                `tales.agent.Thought`.

        Returns:
            `(observation, reward, terminated, truncated, info)`. The observation is the game's answer, and
            the reward is the change in score. `terminated` is true after a win or a loss. `truncated` is
            false unless a wrapper sets it. `info` holds `score`, `max_score`, `moves`, `won`, `lost`,
            `feedback` (the observation), `instance` (its name) and the assists that were asked for.

        Raises:
            GameOver: The game has ended, or has not been started. Call `reset`.
            UsageError: The action is not a string.
            EngineError: The engine failed, and the game could not be rebuilt.
        """
        before, potential = self._session.turn, self._play.potential(self._plan_reward)
        turn = self._play.step(action).turn
        text, info = self._observe()
        reward = float(turn.score - before.score)
        if self._normalize_reward:
            reward /= turn.max_score or 1
        reward += self._play.potential(self._plan_reward) - potential
        if self._done_step:
            return text, reward, turn.done, info  # type: ignore[return-value]
        return text, reward, turn.done, False, info

    def admissible_commands(self) -> list[str]:
        """The commands that do something now. There are none once the game has ended.

        Raises:
            GameOver: The game has not been started.
        """
        return self._play.ask(Session.admissible_commands)

    def inspect(self) -> Inspection:
        """What the engine knows of the player's room, inventory and surroundings.

        Raises:
            GameOver: The game has not been started.
        """
        return self._play.ask(Session.inspect)

    def facts(self) -> frozenset[str]:
        """The world's state, as strings that each say one thing of one object. It is the assist `simulator`.

        Raises:
            GameOver: The game has not been started.
            UsageError: The engine gives none.
        """
        return self._play.ask(Session.facts)

    def state_key(self) -> str:
        """A hash of the instance, the score, the ending and `facts`, whose assist and errors it shares."""
        return self._play.ask(Session.state_key)

    def plan(self) -> list[str] | None:
        """Commands that win from here, or `None` if none do. It is the assist `walkthrough`.

        Raises:
            GameOver: The game has not been started.
            UsageError: The engine has no planner.
        """
        return self._play.ask(Session.plan)

    def snapshot(self) -> Snapshot:
        """Save the game as it is now, for `restore`. The state of wrappers is not included.

        From now on, what this env plays is stored with the assist `simulator`.

        Raises:
            GameOver: The game has not been started.
        """
        return self._play.snapshot()

    def restore(self, snapshot: Snapshot) -> tuple[str, dict[str, Any]]:
        """Return to a saved moment.

        Args:
            snapshot: From any env, episode or batch of the same game, protocol and engine options, in any
                process.

        Returns:
            The game's last text and the `info` at that moment, as `reset` returns them.

        Raises:
            UsageError: The snapshot is of another game or protocol, or has other options.
        """
        self._play.restore(snapshot)
        return self._observe()

    def rollout(self) -> "Rollout":
        """What has been played since the last `reset`, for `tales.batch.store_rollouts`.

        Raises:
            GameOver: The game has not been started.
        """
        from tales._batch.rollouts import rollout_of  # it brings in pydantic

        return rollout_of(self._play)

    def render(self) -> Any:
        """Return the game's last text if `render_mode` is `ansi`, and otherwise `None`."""
        return self._session.turn.text if self.render_mode == "ansi" else None

    def close(self) -> None:
        """Release the game, and end its engine's process if it is `isolated`."""
        self._session.close()
        if self._engines:
            self._engines.close()

    def _observe(self) -> tuple[str, dict[str, Any]]:
        return (text := self._play.answer), self._play.info() | {"feedback": text}
