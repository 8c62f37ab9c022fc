"""The installed games, found through the `tales.adapters` entry point, and those given as files."""

import os
import sys
import threading
import types
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from importlib.metadata import EntryPoint, entry_points

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from tales._engine_options import checked_options
from tales._own_games.copies import matching_files, own_folder, recognise
from tales._own_games.python import PythonAdapter
from tales.adapter import Adapter, GameSpec, Instances, OptionValue, Protocol, Split
from tales.data import find
from tales.errors import Unavailable, UsageError
from tales.text import did_you_mean

__all__ = [
    "SUITE",
    "adapter_of",
    "adapters",
    "broken",
    "check_options",
    "env2task",
    "envs",
    "envs_per_task",
    "hiding_option",
    "latest_score_revision",
    "locate",
    "missing",
    "options_by_framework",
    "options_of",
    "own_folder",
    "recall",
    "resolve",
    "select",
    "spec",
    "tasks",
]


@dataclass(frozen=True)
class Framework:
    """One of the benchmark's five frameworks, as far as core needs to know it when it is not installed."""

    package: str
    prefix: str
    games: int
    title: str


SUITE = {
    "jericho": Framework("tales-jericho", "JerichoEnv", 54, "Jericho"),
    "textworld": Framework("tales-textworld", "TWCooking", 10, "TextWorld"),
    "textworld_express": Framework("tales-twx", "TWX", 16, "TextWorld-Express"),
    "scienceworld": Framework("tales-scienceworld", "ScienceWorld", 30, "ScienceWorld"),
    "alfworld": Framework("tales-alfworld", "ALFWorld", 12, "ALFWorld"),
}
"""The benchmark's five frameworks, each with its `package`, its games' name `prefix`, its number of
`games` and its `title`.
"""


class _GamesByFramework(dict[str, list[str]]):
    def __missing__(self, framework: str) -> list[str]:
        return [game.name for game in _adapters[framework].games]


envs: list[str] = []
"""The names of the installed games, but for those of an adapter that is `on_request`, such as `stories`."""
tasks: list[str] = []
"""The frameworks of `envs`."""
envs_per_task: dict[str, list[str]] = _GamesByFramework()
"""The games of each framework. One that is `on_request` is not listed, but can be looked up."""
env2task: dict[str, str] = {}
"""The framework of each game, and of each file that has been selected."""

_adapters: dict[str, Adapter] = {}
_PYTHON = "python"
_own: dict[str, Adapter] = {}
_specs: dict[str, GameSpec] = {}
_problems: dict[str, str] = {}
_clashes: dict[str, str] = {}
_owners: dict[str, str] = {}
_waiting: list[EntryPoint] = []
_lock = threading.RLock()


def discover() -> None:
    order = {name: place for place, name in enumerate(SUITE)}
    found = entry_points(group="tales.adapters")
    _waiting.extend(sorted(found, key=lambda entry: (order.get(entry.name, len(order)), entry.name)))
    _load_waiting(may_wait=True)


def adapters() -> dict[str, Adapter]:
    """The working adapters, by framework."""
    _load_waiting()
    return _adapters


def broken() -> dict[str, str]:
    """For each installed adapter that failed to load, a message that says why and what to do."""
    _load_waiting()
    return _problems


def missing() -> dict[str, str]:
    """How to install each of the benchmark's frameworks that is not installed."""
    return {name: _install_hint(name) for name in SUITE if name not in adapters() and name not in _problems}


def adapter_of(game: str) -> Adapter:
    """The adapter of the game with this exact name. Raises `KeyError` if there is none."""
    return _own.get(game) or adapters()[env2task[game]]


def spec(game: str) -> GameSpec:
    """What its adapter declares of the game with this exact name. Raises `KeyError` if there is none."""
    return _specs[game]


def latest_score_revision(game: str, protocol: Protocol) -> int:
    """The `score_revision` of a new episode. It is 0 under `paper`, and for a game that is not installed."""
    return spec(game).score_revision if protocol == "standard" and game in env2task else 0


def require_split(game: str, split: Split) -> None:
    if split not in spec(game).splits:
        raise UsageError(f"{game} has no {split!r} split. It has: {', '.join(spec(game).splits)}.")


def locate(game: str, split: Split = "test", source: str | None = None) -> Instances:
    """Make sure that a game can be played here, and download it if it is not cached.

    Args:
        game: The game's exact name.
        split: The split to find.
        source: The source that a stored run used, or `None` for the best one available.

    Returns:
        How many instances the split has, and their source.

    Raises:
        UsageError: The game has no such split.
        Unavailable: Its engine can't run here, or its files can't be downloaded.
    """
    require_split(game, split)
    adapter = adapter_of(game)
    adapter.check()
    return adapter.locate(game, split, source)


def check_options(framework: str, options: Mapping[str, object]) -> dict[str, OptionValue]:
    """Check a framework's engine options, and give each value its one spelling.

    Args:
        framework: The name of an installed framework.
        options: Values by name, as Python's values or as text. A list stands for its items with commas.

    Returns:
        Those that differ from their defaults, sorted by name.

    Raises:
        UsageError: A name or a value is not allowed. The message says which are.
    """
    return checked_options(options, {framework: _openers()[framework]}).get(framework, {})


def options_by_framework(
    options: Mapping[str, object], games: Iterable[str]
) -> dict[str, dict[str, OptionValue]]:
    """Give each engine option to the frameworks that declare it, as `--engine-option` does.

    Args:
        options: Values by name.
        games: The exact names of the games to be played.

    Returns:
        The value for `RunSettings.options`.

    Raises:
        UsageError: None of the games has one of the options, or a value is not allowed.
    """
    frameworks = sorted({env2task[game] for game in games})
    return checked_options(options, {framework: _openers()[framework] for framework in frameworks})


def options_of(game: str, options: Mapping[str, Mapping[str, OptionValue]]) -> dict[str, OptionValue]:
    """Pick one game's engine options.

    Args:
        game: The game's exact name.
        options: What `options_by_framework` gave.

    Raises:
        UsageError: An option is to hide which game is played, and can't hide this one.
    """
    for framework, given in options.items():
        if (name := hiding_option({framework: given})) and game not in envs_per_task[framework]:
            raise UsageError(
                f"{name} works only with the {len(envs_per_task[framework])} games of {framework}, given by "
                f"name, and {game} is not one of them. Choose only such games, or leave {name} out."
            )
    return dict(options.get(env2task[game], {}))


def hiding_option(options: Mapping[str, Mapping[str, OptionValue]]) -> str | None:
    """Of what `options_by_framework` gave, the name of an option that hides which game is played."""
    for framework, given in options.items():
        for name, option in adapters().get(framework, Adapter).engine_options.items():
            if option.hides_game and name in given:
                return name
    return None


def select(
    patterns: Iterable[str | os.PathLike[str]], *, files: bool = True, split: Split | None = None
) -> list[str]:
    """Find games as `--envs` does.

    Args:
        patterns: Names of games or frameworks, aliases, env ids or globs, in any letter case. One that
            matches no name is taken for the path of a game's file, or a glob of such paths. One that
            matches any of `envs` stands for those alone.
        files: Whether paths are allowed. Switch it off for patterns that come from a log or a client.
        split: If a pattern matches some games that have this split, it stands for those alone.

    Returns:
        The exact names of the games, each once.

    Raises:
        UsageError: A pattern matches nothing, a file is no game, or two packages claim the name.
        Unavailable: A pattern names a framework that is not installed or failed to load.
    """
    names: dict[str, list[str]] = {}
    for framework, adapter in adapters().items():
        for game in envs_per_task[framework]:
            for name in (game, *_specs[game].aliases, framework, *adapter.aliases):
                names.setdefault(name, []).append(game)
    chosen: dict[str, None] = {}
    for pattern in (os.fspath(each) for each in patterns):
        wanted = pattern.strip().lower().removeprefix("tales/").removesuffix("-v0")
        if wanted in _clashes:
            raise UsageError(_clashes[wanted])
        matched = {game for name in names if fnmatchcase(name.lower(), wanted) for game in names[name]}
        games = [game for game in envs if game in matched] or [game for game in _specs if game in matched]
        games = [game for game in games if split in _specs[game].splits] or games
        games = games or [game for game in (wanted,) if game in _own]
        if not (games := games or (_add_files(pattern) if files else [])):
            raise _no_match(pattern, wanted, names)
        chosen.update(dict.fromkeys(games))
    return list(chosen)


def resolve(name: str | os.PathLike[str], *, files: bool = True) -> str:
    """The exact name of the one game that a name, an alias or a path stands for. `files` is as in `select`.

    Raises:
        UsageError: It stands for no game, or for several.
        Unavailable: The game's framework is not installed or failed to load.
    """
    _load_waiting()
    if (name := os.fspath(name)) in _specs and name.lower() not in _clashes:
        return name
    games = select([name], files=files)
    if len(games) > 1:
        raise UsageError(f"{name!r} stands for {len(games)} games. Name one, such as {games[0]}.")
    return games[0]


def recall(game: str, *, run_python: bool = False) -> str:
    """Find the game that a log or another process names. If it was given as a file, use the cache's copy.

    Args:
        game: Its name, which is never taken for a path.
        run_python: Allow a Python file that has not been selected in this process.

    Returns:
        Its exact name.

    Raises:
        UsageError: There is no such game, or it is a Python file that is not allowed.
        Unavailable: Its framework is not installed, or this machine has no copy of its file.
    """
    if game in env2task or not (place := own_folder(game)):
        return resolve(game, files=False)
    folder, how = find(place), "Give its file with --envs FILE"
    for copy in sorted(folder.glob("*.*")) if folder else ():
        if (file := recognise(copy, _openers())) and own_folder(file.game_name(copy)) == place:
            if file.framework == _PYTHON and not (run_python or place in map(own_folder, list(_own))):
                raise UsageError(f"{game} is Python code, and is run only if you name it. {how} to allow it.")
            return _add_own(game, file.framework, file.adapter_for(game, copy))
    raise Unavailable(f"{game} was played from a file that TALES has no copy of here. {how}, unedited.")


def _openers() -> dict[str, Adapter]:
    return {_PYTHON: PythonAdapter()} | adapters()


def _add_files(pattern: str) -> list[str]:
    """A glob may match other files too, such as a README."""
    paths, games = matching_files(pattern), []
    for path in paths:
        if file := recognise(path, _openers()):
            game = file.game_name(path)
            games.append(_add_own(game, file.framework, file.adapter_for(game, file.copy(game)), str(path)))
    if paths and not games:
        kinds = [adapter.file_kind for adapter in _openers().values() if adapter.file_kind]
        absent = f" These frameworks are not installed: {', '.join(missing())}." if missing() else ""
        raise UsageError(f"{paths[0]} is not a game. It is not {', nor '.join(kinds)}.{absent}")
    return games


def _add_own(game: str, framework: str, adapter: Adapter, *aliases: str) -> str:
    _own[game], _specs[game] = adapter, GameSpec(game, aliases=aliases, score_revision=adapter.file_revision)
    env2task[game] = framework
    return game


def _no_match(pattern: str, wanted: str, names: Iterable[str]) -> Exception:
    for framework, problem in (broken() | missing()).items():
        prefix = SUITE[framework].prefix.lower() if framework in SUITE else framework
        if wanted == framework or wanted.startswith(prefix):
            return Unavailable(problem)
    if "/" in wanted or "." in wanted:
        return UsageError(
            f"No game or game file matches {pattern!r}. Give a name, a file, or a glob of files."
        )
    hint = did_you_mean(wanted, names, 3)
    return UsageError(f"No game or framework matches {pattern!r}. {hint}`tales list` shows them all.")


def _install_hint(framework: str) -> str:
    package = SUITE[framework].package
    return (
        f"The {framework} games are not installed. "
        f"In a clone of TALES, `uv pip install ./packages/{package}` adds them."
    )


def _load_waiting(may_wait: bool = False) -> None:
    with _lock:
        imported = set(sys.modules) if may_wait else ()
        entries, _waiting[:] = _waiting[:], []
        for entry in entries:
            package = entry.dist.name if entry.dist else entry.module
            try:
                _add(entry, package)
            except Exception as error:
                if may_wait and entry.module.partition(".")[0] in imported:
                    _waiting.append(entry)  # its package is still being imported: try again later
                    continue
                key = package if entry.name in _adapters else entry.name
                _problems[key] = (
                    str(error)
                    if isinstance(error, UsageError)
                    else f"The {entry.name} adapter failed to load ({type(error).__name__}: {error}). "
                    f"Reinstall or remove {package}."
                )
                warnings.warn(_problems[key], stacklevel=1)


def _add(entry: EntryPoint, package: str) -> None:
    framework, adapter = entry.name, entry.load()()
    if not isinstance(adapter, Adapter):
        raise TypeError(f"{entry.value} is not a subclass of tales.adapter.Adapter")
    names = [game.name for game in adapter.games]
    claimed = {name.lower(): name for name in (framework, *names)}
    if taken := [name for name in claimed if name in _owners]:
        message = (
            f"{_owners[taken[0]]} and {package} both claim the name {claimed[taken[0]]}. "
            "Rename it in one of them, or uninstall one."
        )
        _clashes.update(dict.fromkeys(taken, message))
        raise UsageError(message)

    # Programs find the benchmark's games by looking for `tales/` in Gymnasium's registry.
    namespace = f"tales-{framework}" if adapter.on_request else "tales"
    for game in adapter.games:
        if "test" in game.splits:
            _register(f"{namespace}/{game.name}-v0", game=game.name)
        if "train" in game.splits:
            _register(f"{namespace}/{game.name}_train-v0", game=game.name, split="train")
    _owners.update(dict.fromkeys(claimed, package))
    _specs.update(zip(names, adapter.games, strict=True))
    _adapters[framework] = adapter
    env2task.update(dict.fromkeys(names, framework))
    if not adapter.on_request:
        tasks.append(framework)
        envs.extend(names)
        envs_per_task[framework] = names
        _offer_as_submodule(framework, names)


def _register(env_id: str, **kwargs: str) -> None:
    # The env checks the order of calls itself, and Gymnasium's checker refuses `done_step`.
    env = EnvSpec(env_id, "tales.env:TextEnv", kwargs=kwargs, order_enforce=False, disable_env_checker=True)
    gym.registry[env_id] = env  # `gym.register` reads the whole registry each time


def _offer_as_submodule(framework: str, names: list[str]) -> None:
    """Code written for tale-suite says `import tales.jericho`."""
    from importlib.util import find_spec

    def refuse(attribute: str) -> None:
        if (
            attribute == "train_environments"
        ):  # a trainer that finds this missing or empty takes the test games
            raise UsageError(f"The {framework} games have no train split. Train on another framework's.")
        raise AttributeError(f"module {name!r} has no attribute {attribute!r}")

    core, name = sys.modules["tales"], f"tales.{framework}"
    if framework.isidentifier() and framework not in vars(core) and find_spec(name) is None:
        module = sys.modules[name] = types.ModuleType(name)
        vars(module)["environments"] = [[game, "v0"] for game in names if "test" in _specs[game].splits]
        if train := [[f"{game}_train", "v0"] for game in names if "train" in _specs[game].splits]:
            vars(module)["train_environments"] = train
        else:
            vars(module)["__getattr__"] = refuse
        setattr(core, framework, module)
