"""Many games played in step, for training."""

import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral
from os import PathLike
from typing import Any, Self

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space

from tales import registry
from tales._batch.placement import Processes
from tales._batch.rollouts import Rollout, store_rollouts
from tales._batch.slot import Slot
from tales._batch.stream import InstanceStream
from tales._game.hosts import Host
from tales._game.info import chosen_assists
from tales._game.session import Session, whole_number
from tales._game.spaces import AnyText
from tales.adapter import Inspection, Protocol, Split
from tales.agent import Assist
from tales.errors import GameOver, UsageError
from tales.limits import require_within

__all__ = ["Batch", "Rollout", "store_rollouts"]

_NUMBERS = {"score": int, "max_score": int, "moves": int, "won": bool, "lost": bool}


class Batch(gym.vector.VectorEnv):
    """Many games as one Gymnasium vector env, played in a few engine processes.

    A game that has ended waits, unchanged, for the next `reset`. If an engine crashes or hangs, its games are
    rebuilt by replay.

    Example:
        with tales.Batch(["TWXCoinCollector"], 16, split="train", group_size=8, max_steps=50) as batch:
            texts, infos = batch.reset(seed=0)
            texts, rewards, terminated, truncated, infos = batch.step(["look around"] * 16)

    Args:
        games: Names of games or frameworks, globs, or paths of game files, as `--envs` takes them.
        num_envs: How many games are played at once.
        split: Which instances to play: `test`, `valid` or `train`. A file is its one instance in any split.
        group_size: Each run of this many games has the same instance and seed.
        max_steps: A game is truncated after this many steps. By default there is no limit.
        protocol: `standard`, or `paper` to behave as tale-suite does.
        admissible_commands: Add `infos["admissible_commands"]`, the commands that do something now.
        walkthrough: Add `infos["extra.walkthrough"]`, the commands that win from the beginning.
        inspect: Add `infos["inspection"]`, a `tales.adapter.Inspection` for each game.
        normalize_reward: Divide each reward by its game's maximum score.
        processes: The number of engine processes for each framework. By default it grows with the batch, up
            to one for each core. With 0 the games run in this process, unguarded against crashes and hangs.
        **options: Engine options, such as `simplifications="easy"`. Each goes to the games that have it.

    Raises:
        UsageError: A game, split, protocol or option does not exist, or a number is not allowed.
        Unavailable: A game's package, its files or Java is missing.
    """

    # Gymnasium 0.29 has no such modes.
    metadata = (
        {"autoreset_mode": gym.vector.AutoresetMode.DISABLED} if hasattr(gym.vector, "AutoresetMode") else {}
    )
    closed = True  # until it has been built

    def __init__(
        self,
        games: str | PathLike[str] | Iterable[str | PathLike[str]],
        num_envs: int,
        *,
        split: Split = "test",
        group_size: int = 1,
        max_steps: int | None = None,
        protocol: Protocol = "standard",
        admissible_commands: bool = False,
        walkthrough: bool = False,
        inspect: bool = False,
        normalize_reward: bool = False,
        processes: int | None = None,
        **options: object,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1)
        require_within("instances", num_envs, "num_envs")
        self._group_size = whole_number("group_size", group_size, 1)
        if num_envs % group_size:
            raise UsageError(f"{num_envs} games don't make groups of {group_size}. Make num_envs a multiple.")
        self._max_steps = None if max_steps is None else whole_number("max_steps", max_steps, 1)
        self.games = registry.select([games] if isinstance(games, str | PathLike) else games)
        """The exact names of the games that `reset` draws from."""
        if not self.games:
            raise UsageError("No game was given. Name a game, a framework or a game's file.")
        self._split, self._protocol, self._normalize_reward = split, protocol, normalize_reward
        self._options = registry.options_by_framework(options, self.games)
        self._assists = chosen_assists(admissible_commands, walkthrough, inspect)
        self._queries = ["admissible_commands"] * bool(admissible_commands) + ["inspect"] * bool(inspect)
        self._located: dict[str, Session] = {}
        self._located = {game: self._locate(game) for game in self.games}
        self.n_instances = {game: session.instances.count for game, session in self._located.items()}
        """How many instances each of `games` has in the split."""
        self._stream = InstanceStream(self.n_instances, split, secrets.randbits(32) * (split == "train"))
        self.single_observation_space, self.single_action_space = AnyText(), AnyText()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._processes = Processes(None if processes is None else whole_number("processes", processes))
        self._slots: list[Slot] = []
        self.closed = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[tuple[str, ...], dict[str, Any]]:
        """Start every game anew, each group on the next instance.

        Instances come in shuffled passes, each of which has every instance of every game once.

        Args:
            seed: Go back to the beginning of the order that this seed gives. A batch that never gets one uses
                0, or a random seed in the `train` split.
            options: `{"instances": [...]}` chooses the instances, one for each game or one for each group,
                and uses up none of the shuffled order. Each is a pair of a game and a seed, which picks the
                instance as in an env. A name or a file's path alone is that game's first instance. A seed
                alone will do in a batch of one game.

        Returns:
            The opening texts, and `infos` like those of `step`.

        Raises:
            UsageError: A seed, an option or an instance is not allowed. The games go on as they were.
            Unavailable: An instance's files are missing or damaged.
            EngineError: An engine can't start.
        """
        if self.closed:
            raise GameOver("The batch has been closed. Make a new one.")
        if unknown := set(options or ()) - {"instances"}:
            raise UsageError(f"reset has no option {unknown.pop()!r}. Its one option is 'instances'.")
        chosen = self._read_instances(options["instances"]) if options else []
        if seed is not None:
            self._stream.restart(seed)
        drawn = range(self._stream.position, self._stream.position + self.num_envs // self._group_size)
        chosen = chosen or [(self._located[game], its_seed) for game, its_seed in map(self._stream.at, drawn)]
        self._start([each for each in chosen for _ in range(self.num_envs // len(chosen))])
        if not options:
            self._stream.position = drawn.stop
        return self._texts(), self._infos()

    def step(self, actions: Sequence[str | None]) -> tuple[tuple[str, ...], Any, Any, Any, dict[str, Any]]:
        """Play one command in each game that has not ended.

        Args:
            actions: A command for each game, which is treated as in an env. An ended game's is ignored.

        Returns:
            `(texts, rewards, terminated, truncated, infos)`. A reward is the change in score. A game is
            `terminated` after a win or a loss, and otherwise `truncated` after `max_steps`. From then on it
            gives the same values again, with a reward of 0. `infos` holds an array for each key of an env's
            `info`, and for `game` and `seed`, with which `reset` can choose the instance again.

        Raises:
            GameOver: The games have not been started. Call `reset`.
            UsageError: There is not one string for each game. No command has been played.
            EngineError: An engine failed, and a game could not be rebuilt. Call `reset`.
        """
        slots, actions = self._started(), _as_list(actions)
        if len(actions) != len(slots):
            raise UsageError(f"Give a list of {len(slots)} commands, one for each game.")
        commands: dict[Slot, Any] = {
            slot: each for slot, each in zip(slots, actions, strict=True) if not slot.ended
        }
        if wrong := [command for command in commands.values() if not isinstance(command, str)]:
            raise UsageError(f"An action is {wrong[0]!r}. Give each command as a string.")

        def play(host: Host, share: list[Slot]) -> None:
            host.call_ahead([slot.session.next_calls(commands[slot], self._queries) for slot in share])
            for slot in share:
                slot.step(commands[slot])

        before = np.array([slot.info["score"] for slot in slots], float)
        with self._all_or_reset():
            self._processes.run(commands, play)
        infos = self._infos()
        rewards = infos["score"] - before
        if self._normalize_reward:
            rewards /= np.where(infos["max_score"], infos["max_score"], 1)
        truncated = np.array([slot.truncated for slot in slots])
        return self._texts(), rewards, infos["won"] | infos["lost"], truncated, infos

    def admissible_commands(self, indices: Iterable[int] | None = None) -> list[list[str]]:
        """The commands that do something now. A game that has been won or lost has none.

        Args:
            indices: The places in the batch of the games to ask. By default all are asked.

        Raises:
            GameOver: The games have not been started.
            UsageError: An index is outside the batch.
        """
        return self._ask(Session.admissible_commands, "admissible-commands", indices)

    def inspect(self, indices: Iterable[int] | None = None) -> list[Inspection]:
        """What the engines know of each player's situation. The rest is as for `admissible_commands`."""
        return self._ask(Session.inspect, "inspect", indices)

    def rollouts(self) -> list[Rollout]:
        """What each game has played since the last `reset`, for `store_rollouts`.

        Raises:
            GameOver: The games have not been started.
        """
        return [slot.rollout(self._options) for slot in self._started()]

    def state_dict(self) -> dict[str, Any]:
        """The position in the order of instances, to save with a checkpoint. It can be written as JSON."""
        return self._stream.state()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next `reset()` draw the instances that it would have drawn when the state was saved.

        Args:
            state: What `state_dict` returned, in a batch of any size with the same games and split.

        Raises:
            UsageError: It is of other games or another split.
        """
        self._stream.load(state)

    def close(self, **kwargs: Any) -> None:
        """Release the games, and end the engine processes. Leaving a `with` block does this too."""
        if not self.closed:
            self.closed = True
            self._drop_games()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _locate(self, game: str) -> Session:
        """A session that is never started, for slots to copy."""
        return self._located.get(game) or Session(
            game,
            split="test" if registry.own_folder(game) else self._split,
            protocol=self._protocol,
            options=registry.options_of(game, self._options),
        )

    def _read_instances(self, given: object) -> list[tuple[Session, int | None]]:
        instances, groups = _as_list(given), self.num_envs // self._group_size
        if len(instances) not in (self.num_envs, groups):
            each_group = f", or of {groups}, one for each group" * (groups != self.num_envs)
            raise UsageError(f"Give a list of {self.num_envs} instances, one for each game{each_group}.")
        sessions: dict[object, Session] = {}
        chosen = []
        for instance in instances:
            match instance:
                case str() | PathLike():
                    game, seed = instance, None
                case Integral() if len(self.games) == 1:
                    game, seed = self.games[0], instance
                case (str() | PathLike() as game, seed):
                    pass
                case _:
                    raise UsageError(
                        f"An instance is {instance!r}. Give (game, seed), or a game file's path."
                    )
            if game not in sessions:
                sessions[game] = self._locate(registry.resolve(game))
            chosen.append((sessions[game], None if seed is None else whole_number("The seed", seed)))
        return chosen

    def _start(self, chosen: list[tuple[Session, int | None]]) -> None:
        hosts = self._processes.place([(game, (seed or 0) % game.instances.count) for game, seed in chosen])
        slots = [
            Slot(game, seed, host, self._assists, self._max_steps)
            for (game, seed), host in zip(chosen, hosts, strict=True)
        ]

        def release(_: Host, share: list[Slot]) -> None:
            for slot in share:
                slot.session.close()

        def start(_: Host, share: list[Slot]) -> None:
            # Equal instances follow each other, so that the engine still has the one that it has just loaded.
            for slot in sorted(share, key=lambda slot: (slot.session.game, slot.seed or 0)):
                slot.start()

        with self._all_or_reset():
            self._processes.run(self._slots, release)
            self._slots = slots
            self._processes.run(slots, start)

    def _ask(
        self, query: Callable[[Session], Any], assist: Assist, indices: Iterable[int] | None
    ) -> list[Any]:
        slots = self._started()
        if indices is not None:
            if not isinstance(indices, Iterable):
                raise UsageError(f"The indices are {indices!r}. Give a list of places in the batch.")
            places = [whole_number("An index", index) for index in indices]
            if max(places, default=0) >= len(slots):
                raise UsageError(f"There is no game {max(places)}. The last is {len(slots) - 1}.")
            slots = [slots[place] for place in places]
        answers = dict.fromkeys(slots)

        def ask(host: Host, share: list[Slot]) -> None:
            playing = [slot.session for slot in share if not slot.session.turn.done]
            host.call_ahead([session.next_calls(None, [query.__name__]) for session in playing])
            for slot in share:
                answers[slot] = query(slot.session)
                slot.assists_used.add(assist)

        with self._all_or_reset():
            self._processes.run(answers, ask)
        return [answers[slot] for slot in slots]

    @contextmanager
    def _all_or_reset(self) -> Iterator[None]:
        """Work that stops half-way leaves the games out of step, so they can only be reset."""
        try:
            yield
        except BaseException:
            self._drop_games()
            raise

    def _drop_games(self) -> None:
        self._processes.close()
        while self._slots:
            self._slots.pop().session.close()

    def _started(self) -> list[Slot]:
        if not self._slots:
            raise GameOver("The games have not been started. Call reset() first.")
        return self._slots

    def _texts(self) -> tuple[str, ...]:
        return tuple(slot.info["feedback"] for slot in self._slots)

    def _infos(self) -> dict[str, Any]:
        infos: dict[str, Any] = {}
        for key in self._slots[0].info:
            values = (slot.info[key] for slot in self._slots)
            infos[key] = np.fromiter(values, _NUMBERS.get(key, object), self.num_envs)
            infos[f"_{key}"] = np.ones(self.num_envs, bool)  # Gymnasium's mark that each game has the key
        return infos


def _as_list(values: object) -> list[Any]:
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str | Mapping) else []
