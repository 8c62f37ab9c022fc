"""Stand-ins for the text env of the `alfworld` package, and for verl-agent's wrapper around it.

They read the same config and data folders, and give the same games, text and lists in the same order.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, cast

import yaml
from textworld.logic import Proposition, Variable

import tales
from tales.adapter import Turn
from tales.errors import GameOver, Unavailable, UsageError
from tales.text import read_text
from tales_alfworld._adapter import ALFWorldAdapter
from tales_alfworld._config import (
    GameOrder,
    data_folder,
    expanded,
    expert_type,
    find_games,
    old_put,
    setting,
    step_limit,
)
from tales_alfworld._game import Household, from_old_put

__all__ = ["AlfredTWEnv", "AlfworldEnvs", "TextworldBatchEnv", "build_alfworld_envs", "get_environment"]

_WIN_REWARD = 10.0
_EXPERT_KEYS = ("extra.expert_plan", "facts")


def get_environment(env_type: str) -> "type[AlfredTWEnv]":
    """The env's class, in place of `alfworld.agents.environment.get_environment`.

    Args:
        env_type: `AlfredTWEnv`.

    Raises:
        UsageError: It is another type, such as `AlfredThorEnv` or `AlfredHybrid`.
    """
    if env_type != "AlfredTWEnv":
        raise UsageError(
            f"TALES has no {env_type}: it plays text only. Use AlfredTWEnv, or the alfworld package for THOR."
        )
    return AlfredTWEnv


class AlfredTWEnv:
    """The games that a config selects. It can be pickled, and `init_env` makes an env that plays them.

    Args:
        config: The content of ALFWorld's YAML file. With `old_put: True` under `env`, the games also accept
            the older `put X in/on Y`, which ReAct's prompts teach.
        train_eval: `train`, `eval_in_distribution` or `eval_out_of_distribution`.

    Raises:
        UsageError: The config lacks a setting, or `train_eval` is not allowed.
        Unavailable: A file in the data folder is damaged.
    """

    def __init__(self, config: Mapping[str, Any], train_eval: str = "train") -> None:
        self.config, self.train_eval = config, train_eval
        self.collect_game_files()

    def collect_game_files(self, verbose: bool = False) -> None:
        """Set `game_files` to the games' paths, and `num_games`. Replace the first to play other games."""
        self.game_files = find_games(self.config, self.train_eval)
        self.num_games = len(self.game_files)

    def get_game_logic(self) -> None:
        """Read the config's `logic` files into `game_logic`. Play does not use them: each game has its own.

        Raises:
            UsageError: The config does not name them, or one can't be read.
        """
        self.game_logic = {
            "pddl_domain": read_text(Path(expanded(self.config, "logic.domain"))),
            "grammar": read_text(Path(expanded(self.config, "logic.grammar"))),
        }

    def is_solvable(
        self,
        env: object,
        game_file_path: str,
        random_perturb: bool = True,
        random_start: int = 10,
        random_prob_after_state: float = 0.15,
    ) -> list[str] | None:
        """The commands that win the game in `game_file_path`, or `None`. The other arguments are ignored."""
        return _game_after(game_file_path).plan()

    def init_env(self, batch_size: int) -> "TextworldBatchEnv":
        """Make an env that plays `batch_size` games at once, in this process.

        Raises:
            UsageError: The config asks for `domain_randomization`, or `batch_size` is below 1.
            Unavailable: No game was found.
        """
        _require_playable(self, batch_size=batch_size)
        expert, limit = expert_type(self.config, self.train_eval), step_limit(self.config)
        return TextworldBatchEnv(self.game_files, batch_size, limit, expert, old_put(self.config))


class TextworldBatchEnv:
    """What `AlfredTWEnv.init_env` returns. Until `seed` is called, its seed is TextWorld's 1234.

    Args:
        gamefiles: The paths of the games.
        batch_size: How many are played at once.
        max_episode_steps: A game is done after this many steps. `None` sets no limit.
        expert: Add `facts` and `extra.expert_plan` to `infos`. The plan is a shortest one: all of it for
            `planner`, and its first command for `handcoded`. It is `["look"]` where there is none.
        old_put: Accept `put X in/on Y` too.
    """

    def __init__(
        self,
        gamefiles: Sequence[str],
        batch_size: int,
        max_episode_steps: int | None,
        expert: str | None = None,
        old_put: bool = False,
    ) -> None:
        self.gamefiles, self.batch_size, self._limit = gamefiles, batch_size, max_episode_steps
        self._expert, self._old_put = expert, old_put
        self._games: list[Household] = []
        self.seed(1234)

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Begin the order of `gamefiles` that this seed gives, and return `[seed]`."""
        self._order = GameOrder(self.gamefiles, seed)
        return [seed]

    def skip(self, nb_games: int = 1) -> None:
        """Leave out the next games of the order."""
        for _ in range(nb_games):
            next(self._order)

    def reset(self) -> tuple[tuple[str, ...], dict[str, list[Any]]]:
        """Start the next games of the order.

        Returns:
            `(texts, infos)`. `infos` has the lists `won`, `admissible_commands` and `extra.gamefile`.

        Raises:
            UsageError: A game's file is missing or damaged.
        """
        files = [next(self._order) for _ in range(self.batch_size)]
        self._games, self._steps = [_open(file) for file in files], 0
        for game in self._games:
            game.set_options({"old_put": self._old_put})
        self._turns = [game.start(None) for game in self._games]
        return tuple(turn.text for turn in self._turns), self._infos(files)

    def step(
        self, commands: Sequence[str]
    ) -> tuple[tuple[str, ...], tuple[int, ...], tuple[bool, ...], dict[str, list[Any]]]:
        """Play one command in each game. A game that is done ignores it, and gives its last values again.

        Returns:
            `(texts, scores, dones, infos)`. As in `alfworld`, `extra.gamefile` is `None` after a step.

        Raises:
            GameOver: The games have not been started.
            UsageError: There is not one string for each game. No command has been played.
        """
        _require_commands(commands, len(self._games))
        self._turns = [
            turn if self._is_done(turn) else game.play(command)
            for game, turn, command in zip(self._games, self._turns, commands, strict=True)
        ]
        self._steps += 1
        texts, scores, dones = zip(*((t.text, t.score, self._is_done(t)) for t in self._turns), strict=True)
        return texts, scores, dones, self._infos([None] * len(texts))

    def close(self) -> None:
        """Release the games."""
        self._games = []

    def _is_done(self, turn: Turn) -> bool:
        return turn.won or (self._limit is not None and self._steps >= self._limit)

    def _infos(self, files: Sequence[str | None]) -> dict[str, list[Any]]:
        won, lists = [turn.won for turn in self._turns], [game.admissible_commands() for game in self._games]
        infos: dict[str, list[Any]] = {
            "won": won,
            "admissible_commands": lists,
            "extra.gamefile": list(files),
        }
        for key in _EXPERT_KEYS if self._expert else ():
            infos[key] = [_expert_info(game, key, self._expert) for game in self._games]
        return infos


class AlfworldEnvs:
    """What `build_alfworld_envs` returns: groups of games in a `tales.Batch`.

    Args:
        games: The games to draw from.
        seed: Group `i` draws its games in the order of the seed `seed + i`.
        env_num: The number of groups.
        group_n: How many copies of its game each group plays.
    """

    multi_modal = False
    """There are no images."""

    def __init__(self, games: AlfredTWEnv, seed: int, env_num: int, group_n: int) -> None:
        _require_playable(games, env_num=env_num, group_n=group_n)
        self.group_n, self.num_processes = group_n, env_num * group_n
        self.get_admissible_commands: list[list[str]] = []
        """Each game's commands now. It is an attribute, as in verl-agent."""
        self._expert, self._old_put = expert_type(games.config, games.train_eval), old_put(games.config)
        self._orders = [GameOrder(games.game_files, seed + group) for group in range(env_num)]
        self._batch = tales.Batch(
            Path(games.game_files[0]),
            self.num_processes,
            group_size=group_n,
            max_steps=step_limit(games.config),
            admissible_commands=True,
        )

    def reset(self) -> tuple[list[str], None, list[dict[str, Any]]]:
        """Start each group on its next game.

        Returns:
            `(texts, None, infos)`. Each game's info has `won`, `admissible_commands`, `extra.gamefile` and
            `observation_text`. In training, `facts` and `extra.expert_plan` are made when they are indexed.

        Raises:
            UsageError: A game's file is missing or damaged.
        """
        files = [next(order) for order in self._orders]
        texts, infos = self._batch.reset(options={"instances": [Path(file) for file in files]})
        self._files = [file for file in files for _ in range(self.group_n)]
        self._played: list[list[str]] = [[] for _ in texts]
        self._done = [False] * len(texts)
        self._lists_after_win: dict[int, list[str]] = {}
        return list(texts), None, self._infos(infos, self._files)

    def step(
        self, actions: Sequence[str]
    ) -> tuple[list[str], None, list[float], list[bool], list[dict[str, Any]]]:
        """Play one command in each game. A game that is done ignores it, and gives its last values again.

        Returns:
            `(texts, None, rewards, dones, infos)`. The reward is 10 for a game that has been won, else 0.

        Raises:
            GameOver: The games have not been started.
            UsageError: There is not one string for each game. No command has been played.
        """
        _require_commands(actions, len(self.get_admissible_commands))
        # A batch turns control characters into spaces, which could make a command of what ALFWorld refuses.
        actions = [from_old_put(each.strip()) if self._old_put else each.strip() for each in actions]
        commands = [
            action if action in admissible else ""
            for action, admissible in zip(actions, self.get_admissible_commands, strict=True)
        ]
        texts, _, won, truncated, infos = self._batch.step(commands)
        for place, command in enumerate(commands):
            if command and not self._done[place]:
                self._played[place].append(command)
                if won[place]:  # a batch lists no commands for a game that has ended, and ALFWorld does
                    self._lists_after_win[place] = _game_after(
                        self._files[place], self._played[place]
                    ).admissible_commands()
        self._done = (won | truncated).tolist()
        infos = self._infos(infos, [None] * len(texts))
        return list(texts), None, (won * _WIN_REWARD).tolist(), self._done[:], infos

    def close(self) -> None:
        """Release the games, and end the engine processes."""
        self._batch.close()

    def _infos(self, infos: Any, files: Sequence[str | None]) -> Any:
        lists = self.get_admissible_commands = [
            self._lists_after_win.get(place, each) for place, each in enumerate(infos["admissible_commands"])
        ]
        keys = "won", "admissible_commands", "extra.gamefile", "observation_text"
        rows = zip(infos["won"].tolist(), map(list, lists), files, infos["feedback"], strict=True)
        each = [_Infos(zip(keys, row, strict=True)) for row in rows]
        for info, file, played in zip(each, self._files, self._played, strict=True):
            info.game, info.expert = partial(_game_after, file, tuple(played)), self._expert
        return each


def build_alfworld_envs(
    alf_config_path: str | PathLike[str],
    seed: int,
    env_num: int,
    group_n: int,
    resources_per_worker: Mapping[str, Any] | None = None,
    is_train: bool = True,
    env_kwargs: Mapping[str, Any] | None = None,
) -> AlfworldEnvs:
    """Make `env_num` groups of `group_n` games, in place of verl-agent's function. It needs no Ray.

    Args:
        alf_config_path: ALFWorld's YAML file.
        seed: Group `i` draws its games in the order of the seed `seed + i`.
        env_num: The number of groups.
        group_n: How many copies of its game each group plays.
        resources_per_worker: Ignored, as there are no Ray actors.
        is_train: Whether to play the training games.
        env_kwargs: Its `eval_dataset` names the games to play otherwise, by default `eval_in_distribution`.

    Raises:
        UsageError: The config can't be read, or asks for something that TALES does not have.
        Unavailable: No game was found.
    """
    if isinstance(resources_per_worker, bool):  # an older verl-agent had `is_train` in this place
        raise UsageError("The fifth argument is resources_per_worker. Give is_train by its name.")
    env_kwargs = dict(env_kwargs or {})
    evaluation = env_kwargs.pop("eval_dataset", "eval_in_distribution")
    if env_kwargs:
        raise UsageError(f"TALES has no {', '.join(env_kwargs)} in env_kwargs. Give only eval_dataset.")
    try:
        config = yaml.safe_load(Path(alf_config_path).read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise UsageError(f"The ALFWorld config {alf_config_path} can't be read: {error}") from error
    games = get_environment(setting(config, "env.type"))(config, "train" if is_train else evaluation)
    return AlfworldEnvs(games, seed, env_num, group_n)


class _Infos(dict[str, Any]):
    """The expert's keys are slow to make, and verl-agent never reads them, so they are made on demand."""

    game: Callable[[], Household]
    expert: str | None = None

    def __missing__(self, key: str) -> Any:
        if not self.expert or key not in _EXPERT_KEYS:
            raise KeyError(key)
        return _expert_info(self.game(), key, self.expert)


def _expert_info(game: Household, key: str, expert: str | None) -> list[Any]:
    if key == "facts":
        return [_proposition(*fact) for fact in game.typed_facts()]
    return (game.plan() or ["look"])[: None if expert == "planner" else 1]


@lru_cache(maxsize=100_000)
def _proposition(predicate: str, entities: tuple[tuple[str, str], ...]) -> Any:
    return Proposition(predicate, [Variable(*entity) for entity in entities])


def _open(file: str) -> Household:
    try:
        return cast(Household, ALFWorldAdapter().open_file(Path(file), "standard"))
    except UsageError as error:
        raise UsageError(f"{file} can't be played. {error}") from error


def _game_after(file: str, commands: Sequence[str] = ()) -> Household:
    game = _open(file)
    game.start(None)
    for command in commands:
        game.play(command)
    return game


def _require_playable(games: AlfredTWEnv, **counts: int) -> None:
    if games.train_eval == "train" and setting(games.config, "env").get("domain_randomization"):
        raise UsageError("TALES has no domain_randomization. Set env.domain_randomization to False.")
    for name, count in counts.items():
        if count < 1:
            raise UsageError(f"{name} is {count}. Use 1 or more.")
    if not games.game_files:
        raise Unavailable(
            f"{data_folder(games.config, games.train_eval)} has no game of the config's env.task_types with "
            "a traj_data.json beside it. Run `alfworld-download`, or set ALFWORLD_DATA to where it put them."
        )


def _require_commands(commands: object, count: int) -> None:
    if not count:
        raise GameOver("The games have not been started. Call reset() first.")
    if (
        not isinstance(commands, list | tuple)
        or [isinstance(each, str) for each in commands] != [True] * count
    ):
        raise UsageError(f"Give a list of {count} strings, one command for each game.")
