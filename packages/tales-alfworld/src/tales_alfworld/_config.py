"""What the `alfworld` package makes of its config: the games, their order and their step limit."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tales.errors import Unavailable, UsageError
from tales_alfworld._adapter import TASK_TYPES

Config = Mapping[str, Any]
_FOLDERS = {
    "train": "data_path",
    "eval_in_distribution": "eval_id_data_path",
    "eval_out_of_distribution": "eval_ood_data_path",
}


def setting(config: Config, name: str) -> Any:
    """The value at a path of keys, such as `env.task_types`."""
    value: Any = config
    for key in name.split("."):
        if not isinstance(value, Mapping) or value.get(key) is None:
            raise UsageError(f"The ALFWorld config has no {name}. Add it, as in ALFWorld's base_config.yaml.")
        value = value[key]
    return value


def data_folder(config: Config, train_eval: str) -> str:
    if train_eval not in _FOLDERS:
        raise UsageError(f"train_eval is {train_eval!r}. Use one of: {', '.join(_FOLDERS)}.")
    return expanded(config, f"dataset.{_FOLDERS[train_eval]}")


def expanded(config: Config, name: str) -> str:
    """A setting that is a path."""
    path: str = os.path.expandvars(setting(config, name))
    default = os.path.expanduser("~/.cache/alfworld")  # what importing `alfworld` sets the variable to
    return path.replace("${ALFWORLD_DATA}", default).replace("$ALFWORLD_DATA", default)


def find_games(config: Config, train_eval: str) -> list[str]:
    """The solvable games of the wanted types. Like `alfworld`, it keeps the file system's order."""
    wanted = setting(config, "env.task_types")
    types = [name for number, name in enumerate(TASK_TYPES, 1) if number in wanted]
    files = []
    for folder, _, names in os.walk(data_folder(config, train_eval), topdown=False):
        if (
            {"traj_data.json", "game.tw-pddl"} <= set(names)
            and not ("movable" in folder or "Sliced" in folder)
            and _field(Path(folder, "traj_data.json"), "task_type") in types
            and _field(Path(folder, "game.tw-pddl"), "solvable")
        ):
            files.append(os.path.join(folder, "game.tw-pddl"))
    most = setting(config, "dataset.num_train_games" if train_eval == "train" else "dataset.num_eval_games")
    return files[:most] if most > 0 else files


def step_limit(config: Config) -> int | None:
    method = setting(config, "general.training_method")
    if method not in ("dqn", "dagger"):
        raise UsageError(f"The config's general.training_method is {method!r}. Use 'dagger' or 'dqn'.")
    return setting(config, f"{'rl' if method == 'dqn' else method}.training.max_nb_steps_per_episode") or None


def expert_type(config: Config, train_eval: str) -> str | None:
    """`alfworld` runs its expert only in DAgger's training."""
    if (train_eval, setting(config, "general.training_method")) != ("train", "dagger"):
        return None
    return str(setting(config, "env").get("expert_type") or "handcoded")


def old_put(config: Config) -> bool:
    if not isinstance(value := setting(config, "env").get("old_put", False), bool):
        raise UsageError(f"The config's env.old_put is {value!r}. Use True or False.")
    return value


class GameOrder:
    """The files without end, shuffled anew for each pass."""

    def __init__(self, files: Sequence[str], seed: int | None) -> None:
        self._files, self._rng, self._drawn = list(files), np.random.RandomState(seed), 0

    def __next__(self) -> str:
        place = self._drawn % len(self._files)
        if not place:
            self._rng.shuffle(self._files)
        self._drawn += 1
        return self._files[place]


def _field(file: Path, name: str) -> object:
    try:
        return json.loads(file.read_bytes()).get(name)
    except (OSError, ValueError, AttributeError) as error:
        raise Unavailable(f"Can't read {file} ({error}). Run `alfworld-download` again.") from error
