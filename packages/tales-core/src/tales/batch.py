"""Many games played in step, for training."""

import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum
from itertools import chain
from numbers import Integral
from operator import itemgetter
from os import PathLike
from typing import Any, Self, TypeVar

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space

from tales import registry
from tales._batch.asynchronous import AsyncEpisode
from tales._batch.placement import Processes
from tales._batch.preparer import Preparer
from tales._batch.rollouts import Rollout, rollout_of, store_rollouts
from tales._batch.stream import InstanceStream
from tales._game.engine_process import Call
from tales._game.hosts import Host
from tales._game.info import chosen_assists
from tales._game.play import Play, checked_plan_reward, not_text
from tales._game.session import Session, whole_number
from tales._game.spaces import AnyText
from tales.adapter import Inspection, Protocol, Split
from tales.errors import GameOver, UsageError
from tales.limits import require_within
from tales.session import Snapshot

__all__ = ["AsyncEpisode", "Batch", "Rollout", "store_rollouts"]

_NUMBERS = {"score": int, "max_score": int, "moves": int, "won": bool, "lost": bool}
_AUTORESET_MODES = ("Disabled", "NextStep", "SameStep")

T = TypeVar("T")


class Batch(gym.vector.VectorEnv):
    """Many games as one Gymnasium vector env, played in a few engine processes.

    By default a game that has ended waits, unchanged, for the next `reset`. If an engine crashes or hangs,
    its games are rebuilt by replay.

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
        plan_reward: Add this much reward for each command by which a step shortens the plan, as in an env.
        autoreset_mode: A `gymnasium.vector.AutoresetMode` or its value. With `NextStep`, the step after a
            game's end ignores the command, and starts the next instance in its place. With `SameStep` the
            last step does so, and gives its own text and info as `final_obs` and `final_info` in `infos`.
            With either, the last step gives the ended game in `infos["rollout"]`.
        processes: The number of engine processes for each framework. By default it grows with the batch, up
            to one for each core. With 0 the games run in this process, unguarded against crashes and hangs.
        **options: Engine options, such as `simplifications="easy"`. Each goes to the games that have it.

    Raises:
        UsageError: A game, split, protocol or option does not exist, or a number is not allowed.
        Unavailable: A game's package, its files or Java is missing.
    """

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
        plan_reward: float = 0,
        autoreset_mode: Enum | str = "Disabled",
        processes: int | None = None,
        **options: object,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1)
        require_within("instances", num_envs, "num_envs")
        self._group_size = whole_number("group_size", group_size, 1)
        if num_envs % group_size:
            raise UsageError(f"{num_envs} games don't make groups of {group_size}. Make num_envs a multiple.")
        self._autoreset = autoreset_mode.value if isinstance(autoreset_mode, Enum) else autoreset_mode
        if self._autoreset not in _AUTORESET_MODES:
            raise UsageError(f"autoreset_mode is {autoreset_mode!r}. Use: {', '.join(_AUTORESET_MODES)}.")
        if self._autoreset != "Disabled" and group_size > 1:
            raise UsageError("A group's games end at different steps. Reset whole groups, with reset_mask.")
        if hasattr(gym.vector, "AutoresetMode"):  # Gymnasium 0.29 has none
            self.metadata = {"autoreset_mode": gym.vector.AutoresetMode(self._autoreset)}
        self._max_steps = None if max_steps is None else whole_number("max_steps", max_steps, 1)
        self.games = registry.select([games] if isinstance(games, str | PathLike) else games, split=split)
        """The exact names of the games that `reset` draws from."""
        if not self.games:
            raise UsageError("No game was given. Name a game, a framework or a game's file.")
        self._split, self._protocol, self._normalize_reward = split, protocol, normalize_reward
        self._options = registry.options_by_framework(options, self.games)
        self._assists = chosen_assists(admissible_commands, walkthrough, inspect)
        self._plan_reward = checked_plan_reward(plan_reward)
        asked = {"admissible_commands": admissible_commands, "inspect": inspect, "plan": plan_reward}
        self._queries: list[Call] = [(name, ()) for name in asked if asked[name]]
        self._used: set[str] = set(self._assists)  # what a player learns of one game can serve in any other
        self._located: dict[str, Session] = {}
        self._located = {game: self._locate(game) for game in self.games}
        self.n_instances = {game: session.instances.count for game, session in self._located.items()}
        """How many instances each of `games` has in the split."""
        self._stream = InstanceStream(self.n_instances, split, secrets.randbits(32) * (split == "train"))
        self.single_observation_space, self.single_action_space = AnyText(), AnyText()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._processes = Processes(None if processes is None else whole_number("processes", processes))
        self._preparer = Preparer(self._located.values())
        self._plays: list[Play] = []
        self.closed = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[tuple[str, ...], dict[str, Any]]:
        """Start every game anew, each group on the next instance.

        Instances come in shuffled passes, each of which has every instance of every game once. Outside
        the `test` split, instances that have to be built, as cooking games do, are built a round ahead.

        Args:
            seed: Go back to the beginning of the order that this seed gives. A batch that never gets one uses
                0, or a random seed in the `train` split.
            options: `{"instances": [...]}` chooses the instances, one for each game or one for each group,
                and uses up none of the shuffled order. Each is a pair of a game and a seed, which picks the
                instance as in an env. A name or a file's path alone is that game's first instance. A seed
                alone will do in a batch of one game. `{"reset_mask": mask}`, with a boolean for each game,
                starts only the marked ones anew. It has to mark whole groups, unless `instances` are given.

        Returns:
            The opening texts, and `infos` like those of `step`.

        Raises:
            UsageError: A seed, an option or an instance is not allowed. The games go on as they were.
            GameOver: There is a mask, and the games have not been started.
            Unavailable: An instance's files are missing or damaged.
            EngineError: An engine can't start.
        """
        options = options or {}
        if unknown := set(options) - {"instances", "reset_mask"}:
            raise UsageError(f"reset has no option {unknown.pop()!r}. Use 'instances' or 'reset_mask'.")
        given = self._for_each(self._read_instances(options["instances"])) if "instances" in options else []
        places = list(range(self.num_envs))
        if "reset_mask" in options:
            places = self._read_mask(options["reset_mask"], 1 if given else self._group_size)
        if seed is not None:
            self._stream.restart(seed)
        self._start(places, given)
        return self._observe()

    def step(self, actions: Sequence[str | None]) -> tuple[tuple[str, ...], Any, Any, Any, dict[str, Any]]:
        """Play one command in each game that has not ended.

        Args:
            actions: A command for each game, which is treated as in an env. An ended game's is ignored.

        Returns:
            `(texts, rewards, terminated, truncated, infos)`. A reward is the change in score. A game is
            `terminated` after a win or a loss, and otherwise `truncated` after `max_steps`. Until a reset
            it gives the same values again, with a reward of 0. `infos` holds an array for each key of an
            env's `info`, and for `game` and `seed`, with which `reset` can choose the instance again. Under
            a disguise, `game` and `instance` are `hidden`.

        Raises:
            GameOver: The games have not been started. Call `reset`.
            UsageError: There is not one string for each game. No command has been played.
            EngineError: An engine failed, and a game could not be rebuilt. Call `reset`.
        """
        plays, actions = self._started(), _as_list(actions)
        if len(actions) != len(plays):
            raise UsageError(f"Give a list of {len(plays)} commands, one for each game.")
        commands: dict[Play, Any] = {
            play: each for play, each in zip(plays, actions, strict=True) if not play.over
        }
        if wrong := [command for command in commands.values() if not isinstance(command, str)]:
            raise not_text(wrong[0])

        def step(host: Host, share: list[Play]) -> None:
            host.call_ahead(
                [(play.session.handle, play.next_calls(commands[play]) + self._queries) for play in share]
            )
            for play in share:
                play.step(commands[play])
                self._look(play)

        before = np.array([play.info()["score"] for play in plays], float)
        potentials = self._potentials()
        with self._all_or_reset():
            self._processes.run(commands, step)
        infos = self._infos()
        rewards = infos["score"] - before
        if self._normalize_reward:
            rewards /= np.where(infos["max_score"], infos["max_score"], 1)
        rewards += self._potentials() - potentials
        terminated = np.array([play.session.turn.done for play in plays])
        truncated = np.array([play.over for play in plays]) & ~terminated
        if self._autoreset != "Disabled":
            ended = (terminated | truncated) & [play in commands for play in plays]
            due = (terminated | truncated) & ~ended if self._autoreset == "NextStep" else ended
            infos = self._reset_ended(infos, ended, due)
            terminated, truncated = terminated & ended, truncated & ended
        return tuple(infos["feedback"]), rewards, terminated, truncated, infos

    def admissible_commands(self, indices: Iterable[int] | None = None) -> list[list[str]]:
        """The commands that do something now. A game that has been won or lost has none.

        Args:
            indices: The places in the batch of the games to ask. By default all are asked.

        Raises:
            GameOver: The games have not been started.
            UsageError: An index is outside the batch.
        """
        return self._ask(Session.admissible_commands, indices)

    def inspect(self, indices: Iterable[int] | None = None) -> list[Inspection]:
        """What the engines know of each player's situation. The rest is as for `admissible_commands`."""
        return self._ask(Session.inspect, indices)

    def facts(self, indices: Iterable[int] | None = None) -> list[frozenset[str]]:
        """Each game's `TextEnv.facts`. The rest is as for `admissible_commands`."""
        return self._ask(Session.facts, indices)

    def state_key(self, indices: Iterable[int] | None = None) -> list[str]:
        """Each game's `TextEnv.state_key`. The rest is as for `admissible_commands`."""
        return self._ask(Session.state_key, indices)

    def plan(self, indices: Iterable[int] | None = None) -> list[list[str] | None]:
        """Each game's `TextEnv.plan`. The rest is as for `admissible_commands`."""
        return self._ask(Session.plan, indices)

    def snapshot(self, indices: Iterable[int] | None = None) -> list[Snapshot]:
        """Save games as they are now, for `restore`. The rest is as for `admissible_commands`.

        From now on, what this batch plays is stored with the assist `simulator`.
        """
        return self._ask(None, indices)

    def restore(self, snapshots: Sequence[Snapshot]) -> tuple[tuple[str, ...], dict[str, Any]]:
        """Put every game at a saved moment, with the steps that it had left then.

        Args:
            snapshots: One for each game or one for each group, from any env, episode or batch with the same
                protocol and engine options. They use up none of the shuffled order.

        Returns:
            The texts and `infos` of those moments, as `reset` returns them.

        Raises:
            UsageError: Their number is wrong, or one is of other settings. The games go on as they were.
            EngineError: An engine can't start.
        """
        snapshots = self._for_each(self._one_each(snapshots, "snapshots"))
        if not all(isinstance(snapshot, Snapshot) for snapshot in snapshots):
            raise UsageError("One of them is not a snapshot. Give what snapshot() returns.")
        games = [snapshot.instance.game for snapshot in snapshots]
        sessions = {game: self._locate(registry.recall(game)) for game in dict.fromkeys(games)}
        for game, snapshot in zip(games, snapshots, strict=True):
            Play(sessions[game], (), self._max_steps).check(snapshot)
        if games != [play.session.game for play in self._plays]:
            self._replace_games(dict(enumerate((sessions[s.instance.game], s.seed) for s in snapshots)))
        moments = dict(zip(self._plays, snapshots, strict=True))
        self._begin(self._plays, lambda play: play.restore(moments[play]))
        return self._observe()

    def rollouts(self) -> list[Rollout]:
        """What each game has played since the last `reset`, for `store_rollouts`.

        Raises:
            GameOver: The games have not been started.
        """
        return [rollout_of(play, self._options) for play in self._started()]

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
        """Release the games, and end the engine processes. Leaving a `with` block does this too.

        It waits for any instance that is being built.
        """
        if not self.closed:
            self.closed = True
            self._drop_games()
            self._preparer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _locate(self, game: str) -> Session:
        """A session that is never started, for each place to copy."""
        return self._located.get(game) or Session(
            game,
            split="test" if registry.own_folder(game) else self._split,
            protocol=self._protocol,
            options=registry.options_of(game, self._options),
        )

    def _one_each(self, given: object, what: str) -> list[Any]:
        values, groups = _as_list(given), self.num_envs // self._group_size
        if len(values) not in (self.num_envs, groups):
            each_group = f", or of {groups}, one for each group" * (groups != self.num_envs)
            raise UsageError(f"Give a list of {self.num_envs} {what}, one for each game{each_group}.")
        return values

    def _for_each(self, values: list[T]) -> list[T]:
        return [value for value in values for _ in range(self.num_envs // len(values))]

    def _read_instances(self, given: object) -> list[tuple[Session, int | None]]:
        sessions: dict[object, Session] = {}
        chosen = []
        for instance in self._one_each(given, "instances"):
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

    def _read_mask(self, given: Any, group_size: int) -> list[int]:
        mask = np.array(_as_list(given), object)
        if len(mask) != len(self._started()) or not all(isinstance(each, bool | np.bool_) for each in mask):
            raise UsageError(f"Give a reset_mask of {self.num_envs} booleans, one for each game.")
        if any(len(set(group)) > 1 for group in mask.reshape(-1, group_size)):
            raise UsageError("The reset_mask marks part of a group. Mark whole groups, or give instances.")
        return [place for place, marked in enumerate(mask) if marked]

    def _start(self, places: list[int], given: Sequence[tuple[Session, int | None]] = ()) -> None:
        """Begin new games: the `given` ones of these places, or else the next of the shuffled order."""
        chosen, first = {place: given[place] for place in places if given}, self._stream.position
        for rank, place in enumerate(() if given else places):
            game, seed = self._stream.at(first + rank // self._group_size)
            chosen[place] = self._located[game], seed
        end = first + (len(places) + self.num_envs) // self._group_size
        coming = map(self._stream.at, () if given else range(first, end))
        if not self.closed:
            self._preparer.expect(chain(chosen.values(), ((self._located[g], seed) for g, seed in coming)))
        self._replace_games(chosen)
        self._begin([self._plays[place] for place in places], lambda play: play.reset(play.session.seed))
        self._stream.position += 0 if given else len(places) // self._group_size

    def _reset_ended(self, infos: dict[str, Any], ended: Any, due: Any) -> dict[str, Any]:
        """The `infos` once the games that are `due` have been replaced. `ended` are those that just have."""
        more: dict[str, Any] = {}
        if ended.any():
            more |= {"rollout": np.full(self.num_envs, None), "_rollout": ended.copy()}
            for place in np.flatnonzero(ended):
                more["rollout"][place] = rollout_of(self._plays[place], self._options)
        if ended.any() and self._autoreset == "SameStep":
            final = {key: ended.copy() if key.startswith("_") else each for key, each in infos.items()}
            more |= {"final_obs": np.where(ended, infos["feedback"], np.array(None)), "final_info": final}
            more |= {"_final_obs": ended.copy(), "_final_info": ended.copy()}
        if due.any():
            self._start(np.flatnonzero(due).tolist())
        return self._infos() | more

    def _replace_games(self, chosen: dict[int, tuple[Session, int | None]]) -> None:
        """Put new games in these places. The others stay in their processes."""
        if self.closed:
            raise GameOver("The batch has been closed. Make a new one.")

        def release(_: Host, share: list[Play]) -> None:
            for play in share:
                play.session.close()

        plays = dict(enumerate(self._plays))
        games = {place: (play.session, play.session.seed) for place, play in plays.items()} | chosen
        hosts = self._processes.place([(g, (seed or 0) % g.instances.count) for g, seed in games.values()])
        with self._all_or_reset():
            self._processes.run([plays[place] for place in chosen if plays], release)
        for place, (game, seed) in chosen.items():
            plays[place] = Play(game.copy_to(hosts[place], seed), self._assists, self._max_steps)
            plays[place].used = self._used
        self._plays = list(plays.values())

    def _look(self, play: Play) -> None:
        """Fetch what a step returns, in the order of `_queries`."""
        play.info()
        play.potential(self._plan_reward)

    def _potentials(self) -> Any:
        return np.array([play.potential(self._plan_reward) for play in self._plays])

    def _begin(self, plays: list[Play], begin: Callable[[Play], None]) -> None:
        def work(_: Host, share: list[Play]) -> None:
            # Equal instances follow each other, so that the engine still has the one that it has just loaded.
            for play in sorted(share, key=lambda play: (play.session.game, play.session.seed or 0)):
                begin(play)
                self._look(play)

        with self._all_or_reset():
            self._processes.run(plays, work)

    def _ask(self, query: Callable[[Session], T] | None, indices: Iterable[int] | None) -> list[Any]:
        """One of `QUERIES`, or with `None` a snapshot."""
        plays = self._started()
        if indices is not None:
            if not isinstance(indices, Iterable):
                raise UsageError(f"The indices are {indices!r}. Give a list of places in the batch.")
            places = [whole_number("An index", index) for index in indices]
            if max(places, default=0) >= len(plays):
                raise UsageError(f"There is no game {max(places)}. The last is {len(plays) - 1}.")
            plays = [plays[place] for place in places]
        answers = dict.fromkeys(plays)
        refusals: list[UsageError] = []

        def ask(host: Host, share: list[Play]) -> None:
            name = query.__name__ if query else "snapshot"
            calls: list[Call] = [("facts" if query is Session.state_key else name, ())]
            host.call_ahead([(play.session.handle, calls) for play in share if not play.session.turn.done])
            for play in share:
                try:
                    answers[play] = play.ask(query) if query else play.snapshot()
                except UsageError as refusal:  # no reason to drop the games
                    refusals.append(refusal)

        with self._all_or_reset():
            self._processes.run(answers, ask)
        if refusals:
            raise refusals[0]
        return [answers[play] for play in plays]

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
        while self._plays:
            self._plays.pop().session.close()

    def _started(self) -> list[Play]:
        if not self._plays:
            raise GameOver("The games have not been started. Call reset() first.")
        return self._plays

    def _observe(self) -> tuple[tuple[str, ...], dict[str, Any]]:
        infos = self._infos()
        return tuple(infos["feedback"]), infos

    def _infos(self) -> dict[str, Any]:
        plays, each = self._plays, [play.info() for play in self._plays]
        columns: dict[str, Iterable[Any]] = {key: map(itemgetter(key), each) for key in each[0]}
        columns["feedback"] = [play.answer for play in plays]
        columns["game"] = [play.session.shown_name for play in plays]
        columns["seed"] = [play.session.seed for play in plays]
        infos: dict[str, Any] = {}
        for key, values in columns.items():
            infos[key] = np.fromiter(values, _NUMBERS.get(key, object), self.num_envs)
            infos[f"_{key}"] = np.ones(self.num_envs, bool)  # Gymnasium's mark that each game has the key
        return infos


def _as_list(values: object) -> list[Any]:
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str | Mapping) else []
