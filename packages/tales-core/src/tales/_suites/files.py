"""Find a suite's TOML file, check it, and spell out its games."""

import glob
import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, ValidationError

from tales import registry
from tales._game.steps import Model
from tales._suites.suite import Prediction, Rules, Suite, SuiteGame
from tales.adapter import Split
from tales.errors import Unavailable, UsageError
from tales.limits import COUNTS, require_within
from tales.text import did_you_mean, read_text, require_known

_Steps = Annotated[int, Field(ge=1, le=COUNTS["steps"])]
_Count = Annotated[int, Field(ge=1, le=COUNTS["instances"])]
_Places = Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1)]
_ALLOWED = {
    "games": "Use one [[games]] table or more, each with envs",
    "envs": "Use the name of a game or a framework, a glob or a game's file, or a list of them",
    "instances": f'Use "all", a count from 1 to {COUNTS["instances"]:,}, or a list of places from 0',
}


class _Entry(Model):
    model_config = ConfigDict(extra="forbid")

    envs: str | Annotated[list[str], Field(min_length=1)]
    instances: _Count | _Places | Literal["all"] = 1
    steps: _Steps | None = None
    group: str | None = None


class _File(Rules):
    model_config = ConfigDict(extra="forbid")

    steps: _Steps = 100
    options: dict[str, dict[str, Any]] = {}
    games: list[_Entry] = Field(min_length=1)


def built_in_suites() -> dict[str, Path]:
    """The files of the suites that come with TALES and with the installed adapters, by name."""
    theirs = (path for adapter in registry.adapters().values() for path in adapter.suites)
    return {path.stem: path for path in (*sorted(Path(__file__).parent.glob("*.toml"))[::-1], *theirs)}


def load_suite(suite: str | os.PathLike[str]) -> Suite:
    """Read a suite.

    Args:
        suite: The name of a built-in suite, or the path of a TOML file.

    Returns:
        The suite. A file that takes a built-in suite's name and differs from it has `(edited)` added.

    Raises:
        UsageError: There is no such suite, or its file is wrong. The message names the file and the key.
        Unavailable: It needs a framework that is not installed.
    """
    name, known = os.fspath(suite), built_in_suites()
    if name in known:
        return _read(known[name], built_in=True)
    path = Path(name).expanduser()
    if not path.suffix and not os.path.isfile(path):
        if problem := (registry.broken() | registry.missing()).get(name.partition("-")[0]):
            raise Unavailable(problem)
        raise UsageError(
            f"There is no suite {name!r}. {did_you_mean(name, known)}"
            f"Give the path of a TOML file, or one of: {', '.join(known)}."
        )
    own = _read(path, built_in=False)
    if own.name in known and own.id != load_suite(own.name).id:
        return own.model_copy(update={"name": f"{own.name} (edited)"})
    return own


def _read(path: Path, *, built_in: bool) -> Suite:
    file = _parse(path)
    games: dict[str, SuiteGame] = {}
    episodes = 0
    for number, entry in enumerate(file.games, 1):
        if entry.group == "All":
            raise UsageError(
                f"{path}, group of [[games]] {number}: All is the last column. Use another name."
            )
        with _at(path, f"envs of [[games]] {number}"):
            patterns = [entry.envs] if isinstance(entry.envs, str) else entry.envs
            # A built-in suite has exact names, and is the same whichever frameworks are installed.
            for game in patterns if built_in else _select(patterns, path.parent, file.split):
                if game in games:
                    raise UsageError(f"{game} is in an earlier [[games]] too. Name each game once.")
                instances = _instances(entry, game, file.split)
                require_within("episodes", episodes := episodes + len(instances), "the suite")
                games[game] = SuiteGame(
                    instances=instances, steps=entry.steps or file.steps, group=entry.group
                )
    if max(file.milestones, default=0) > (limit := max(game.steps for game in games.values())):
        raise UsageError(f"{path}, milestones: no game is played for over {limit} steps. Name earlier ones.")
    options = {}
    for framework, given in file.options.items():
        with _at(path, f"options.{framework}"):
            require_known([framework], {registry.env2task[game] for game in games}, "one of its frameworks")
            if checked := registry.check_options(framework, given):
                options[framework] = checked
    return Suite(**file.model_dump(exclude={"steps", "games", "options"}), games=games, options=options)


def _parse(path: Path) -> _File:
    text = read_text(path, "The suite ")
    try:
        return _File.model_validate(tomllib.loads(text), strict=True)
    except ValidationError as error:
        # A mistyped key comes first, as it explains why another is missing.
        problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}. docs/suites.md has an example.") from None
    place = problem["loc"]
    in_entry = place[0] == "games" and len(place) > 2
    key = str(place[2]) if in_entry else "games" if place[0] == "games" else ".".join(map(str, place))
    with _at(path, f"{key} of [[games]] {int(place[1]) + 1}" if in_entry else key):
        if problem["type"] == "extra_forbidden":
            table = _Entry if in_entry else Prediction if len(place) > 1 else _File
            require_known([str(place[-1])], table.model_fields, "a key here")
        if problem["type"] == "missing":
            raise UsageError(f"it is missing. {_ALLOWED.get(key, 'Add it')}.")
        raise UsageError(f"it is {problem['input']!r:.60}. {_ALLOWED.get(key, problem['msg'])}.")


def _select(patterns: list[str], folder: Path, split: Split) -> list[str]:
    games: dict[str, None] = {}
    for pattern in patterns:
        try:
            games |= dict.fromkeys(registry.select([pattern], files=False))
        except (UsageError, Unavailable):
            path = os.path.join(folder.absolute(), os.path.expanduser(pattern))
            if not os.path.isfile(path):  # a glob, in which the folder's name is no pattern
                path = os.path.join(glob.escape(str(folder.absolute())), os.path.expanduser(pattern))
                if not glob.glob(path, recursive=True):
                    raise
            games |= dict.fromkeys(registry.select([path]))
    for game in games:
        registry.require_split(game, split)
    return list(games)


def _instances(entry: _Entry, game: str, split: Split) -> tuple[int, ...]:
    if isinstance(entry.instances, list):
        return tuple(sorted(set(entry.instances)))
    return tuple(range(registry.locate(game, split).count if entry.instances == "all" else entry.instances))


@contextmanager
def _at(path: Path, key: str) -> Iterator[None]:
    try:
        yield
    except (UsageError, Unavailable) as error:
        raise type(error)(f"{path}, {key}: {error}") from None
