"""Find tale-suite's logs, and store each as an episode of a run."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tales.errors import StoreError
from tales.store import EpisodeLog, Header, Manifest, RunSettings, RunWriter
from tales_benchmark._interop.tale_suite.names import FILE_NAME, Setup, framework_of
from tales_benchmark._interop.tale_suite.rollout import (
    Row,
    Totals,
    parse_rows,
    read_lines,
    read_rows,
    read_totals,
)
from tales_benchmark._interop.tale_suite.to_records import to_records

_LAYOUT = "tales_AGENT/GAME/a0_sNone_steps100.jsonl"


class Imported(NamedTuple):
    folder: Path
    log: EpisodeLog
    new: bool


def find_logs(path: Path) -> list[Path]:
    """The rollouts at or under a path. A summary stands for its rollout, even a missing one."""
    if not path.exists():
        raise StoreError(f"{path} does not exist. Name tale-suite's log folder, or a part of it.")
    path = Path(os.path.abspath(path))  # the names of the folders above it hold the settings
    if not path.is_dir():
        return [path.with_suffix(".jsonl") if path.suffix in (".json", ".log") else path]
    if found := sorted({file.with_suffix(".jsonl") for file in _walk(path)}):
        return found
    raise StoreError(f"{path} holds no log of tale-suite's. Those are laid out as {_LAYOUT}.")


def _walk(path: Path) -> Iterator[Path]:
    for folder, children, files in os.walk(path):
        children[:] = [name for name in children if name != "wandb" and not name.startswith(".")]
        yield from (Path(folder, name) for name in files if re.fullmatch(r"a[01]_s.*\.jsonl?", name))


class Importer:
    def __init__(self, log_dir: Path) -> None:
        self._log_dir = log_dir
        self._longest: dict[tuple[Path, str], int] = {}

    def add(self, path: Path) -> Imported:
        name, game = FILE_NAME.fullmatch(path.stem), path.parent.name
        if not name or not framework_of(game):
            wrong = f"is in the folder {game!r}, which is no known game" if name else "has another name"
            raise StoreError(f"{path} {wrong}. The settings are read from the path: lay it out as {_LAYOUT}.")
        rows, totals = read_rows(path), read_totals(path.with_suffix(".json"))
        if not rows and (totals is None or totals.status == "finished"):
            raise StoreError(f"{path} is empty. Restore it from a copy.")
        setup = Setup(
            uid=re.sub("^(tales|tw-bench)_", "", path.parent.parent.name),
            admissible_commands=name["admissible"] == "1",
            game_seed=None if name["seed"] == "None" else int(name["seed"]),
            nb_steps=int(name["steps"] or self._guess_limit(path)),
            protocol=totals.protocol if totals else "paper",
        )
        settings = setup.settings(rows or _first_row_nearby(path))
        try:
            return store(self._log_dir, settings, game, rows, totals)
        except StoreError as error:
            raise StoreError(f"{path}: {error}") from error

    def _guess_limit(self, path: Path) -> int:
        """Older names don't give the limit on steps, so the agent's longest episode stands for it."""
        key = path.parent.parent, path.name
        if key not in self._longest:
            self._longest[key] = max((len(lines) for lines in _other_games(path)), default=0) or 1
        return self._longest[key]


def _other_games(path: Path) -> Iterator[list[tuple[int, str]]]:
    """The lines of each log with the same settings. One that can't be read is named in its own turn."""
    for other in sorted(path.parent.parent.glob(f"*/{path.name}")):
        with suppress(StoreError):
            yield read_lines(other)


def _first_row_nearby(path: Path) -> list[Row]:
    """An episode that failed at once has no prompt, and still belongs to the run of the others."""
    for lines in filter(None, _other_games(path)):
        with suppress(StoreError):
            return parse_rows([("", lines[0][1])])
    return []


def store(
    log_dir: Path,
    settings: RunSettings,
    game: str,
    rows: Sequence[Row],
    totals: Totals | None,
    repeat: int = 0,
    variant: int = 0,
) -> Imported:
    """Add an episode to the run with these settings, unless it is there."""
    framework, seed = framework_of(game), settings.params.get("seed")
    if framework is None:
        raise StoreError(f"{game} is no known game. Install its adapter.")
    header = Header(
        run=settings.id,
        game=game,
        framework=framework,
        repeat=repeat,
        variant=variant,
        game_seed=settings.seed_of(repeat, variant),
        agent_seed=seed + repeat if isinstance(seed, int) else None,
    )
    log = EpisodeLog(header, to_records(rows, totals, settings, framework))
    manifest = Manifest(
        id=settings.id,
        settings=settings,
        games={game: framework},
        repeats=repeat + 1,
        instances=variant + 1,
        sources={game: log.opening.source} if log.opening and log.opening.source else {},
    )
    with RunWriter(log_dir, manifest) as writer:
        stored = writer.run.episode(header.key)
        if stored is None:
            writer.episode(header, log.records)
        elif _content(stored) != _content(log):
            raise StoreError(
                f"{stored.path} holds another log of this game and settings, and stays as it is. "
                "Use another --log-dir."
            )
    return Imported(writer.folder, log, stored is None)


def _content(log: EpisodeLog) -> list[object]:
    """Tokens count by their total, since early imports stored those of unknown kind as the prompt's."""
    records = [record.model_dump(exclude={"reply": {"usage"}}) for record in log.records]
    return [*records, *(call.reply.usage.total for call in log.calls)]
