"""Find runs, read them, and write to one."""

import glob
import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from tales._run import lines
from tales._run.episodes import EpisodeFile, EpisodeLog, read_episode, writing
from tales._run.manifest import MANIFEST, Manifest, parse_manifest, read_manifest
from tales._run.records import Header, Message, Record, episode_key, parse_episode_key
from tales.errors import RunStopped, StoreError
from tales.files import replacing

_EPISODES = "episodes"
_SUPERSEDED = "superseded"
_DEPTH = 3


@dataclass(frozen=True)
class Run:
    """A stored run. Its shards have a folder each, and read as one."""

    manifest: Manifest
    folders: tuple[Path, ...]
    only: frozenset[str] | None = None
    """The keys of the episodes to read, if not all."""
    _longest: dict[Path, tuple[int, list[Message]]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )
    """For each series, the last attempt whose earlier request was looked up, and that request."""

    def keys(self) -> list[str]:
        """List the stored episodes without reading them.

        Returns:
            Their keys, sorted. The repeats of an instance follow each other in order, and so do the
            attempts of one agent.
        """
        keys = {path.stem for folder in self.folders for path in folder.glob(f"{_EPISODES}/[!.]*.jsonl")}
        return sorted(keys if self.only is None else keys & self.only, key=_order)

    def episode(self, key: str) -> EpisodeLog | None:
        """Read one episode.

        Args:
            key: One of `keys()`.

        Returns:
            Its log, or `None` if it has none. Of several shards' copies, the one that got furthest.
            The attempts of one agent all come from the same shard.

        Raises:
            StoreError: A file is damaged, or belongs to another run or episode.
        """
        copies = [log for folder in self._holders(key) if (log := read_episode(_file(folder, key)))]
        for log in copies:
            if (log.header.run, log.header.key) != (self.manifest.id, key):
                raise StoreError(
                    f"{log.path} is of another run, game or repeat: it holds {log.header.key} of the run "
                    f"{log.header.run}. Move it away."
                )
        best = max(copies, key=_progress, default=None)
        if best and best.path and best.header.attempt:
            lookup = partial(self._earlier_request, best.path.parent.parent, best.header)
            return replace(best, earlier_request=lookup)
        return best

    def episodes(self) -> Iterator[EpisodeLog]:
        """Read the episodes one at a time, so that only one is in memory.

        Yields:
            Each log, in the order of `keys()`.

        Raises:
            StoreError: A file is damaged, or belongs to another run or episode.
        """
        return filter(None, map(self.episode, self.keys()))

    def superseded(self) -> list[Path]:
        """List the episodes that `-ff` set aside.

        Returns:
            Their files, for `read_episode`.
        """
        paths = (path for folder in self.folders for path in folder.glob(f"{_SUPERSEDED}/*/[!.]*.jsonl"))
        return sorted(path for path in paths if self.only is None or path.stem in self.only)

    def _holders(self, key: str) -> Sequence[Path]:
        """The folders to read an episode from. Two copies of a series may have had different memories."""
        if not (self.manifest.settings.learning and len(self.folders) > 1):
            return self.folders
        series = _place(key)[0]
        holders = [folder for folder in self.folders if _file(folder, series).exists()]

        def reach(folder: Path) -> tuple[int, tuple[bool, int]]:
            files = (_file(folder, f"{series}.a{attempt}") for attempt in itertools.count(1))
            stored = [_file(folder, series), *itertools.takewhile(Path.exists, files)]
            return len(stored), _progress(log) if (log := read_episode(stored[-1])) else (False, 0)

        return [max(holders, key=reach)] if len(holders) > 1 else holders or self.folders

    def _earlier_request(self, folder: Path, header: Header) -> list[Message]:
        """It goes on from the last look-up, so that reading a series in order takes linear time."""
        known, request = self._longest.get(first := _file(folder, header.series), (0, []))
        if known > header.attempt:
            known, request = 0, []
        for attempt in range(known, header.attempt):
            path = _file(folder, episode_key(header.game, header.variant, header.repeat, attempt))
            if (log := read_episode(path)) is None:
                raise StoreError(f"{path} is missing, and {header.key} builds on it. Restore it from a copy.")
            request = replace(log, earlier_request=request.copy).longest_request()
        self._longest[first] = header.attempt, request
        return request


def _file(folder: Path, key: str) -> Path:
    return folder / _EPISODES / f"{key}.jsonl"


def _place(key: str) -> tuple[str, int]:
    """An episode's series and attempt."""
    parts = parse_episode_key(key)
    return (episode_key(*parts[:3]), parts[3]) if parts else (key, 0)


def _order(key: str) -> tuple[str, int, int]:
    parts = parse_episode_key(key)
    return (episode_key(*parts[:2], 0), *parts[2:]) if parts else (key, 0, 0)


def _progress(log: EpisodeLog) -> tuple[bool, int]:
    return log.status == "finished", len(log.steps)


def find_runs(
    paths: Iterable[str | os.PathLike[str]], on_error: Callable[[StoreError], object] | None = None
) -> list[Run]:
    """Find stored runs.

    Args:
        paths: Run folders, or log folders that hold them.
        on_error: Is given each error in place of its being raised, so that the other runs are still
            found.

    Returns:
        The runs, oldest first within each path. The shards of a run make one.

    Raises:
        StoreError: A path holds no run, or a `run.json` is missing or damaged.
    """
    found: dict[str, dict[Path, Manifest]] = {}
    for path in map(Path, paths):
        errors, manifests = [], []
        for folder in _run_folders(path.parent if path.name == MANIFEST else path, _DEPTH):
            try:
                manifests.append((folder, read_manifest(folder)))
            except StoreError as error:
                errors.append(error)
        for problem in errors if errors or manifests else [_no_run(path)]:
            if on_error is None:
                raise problem
            on_error(problem)
        for folder, manifest in sorted(manifests, key=lambda pair: pair[1].created):
            shards = found.setdefault(manifest.id, {})
            if not any(folder.samefile(other) for other in shards):
                shards[folder] = manifest
    return [Run(reduce(Manifest.merged, shards.values()), tuple(shards)) for shards in found.values()]


def _run_folders(path: Path, depth: int) -> Iterator[Path]:
    if os.path.isfile(path / MANIFEST) or glob.glob(f"{_EPISODES}/*.r[0-9]*.jsonl", root_dir=path):
        yield path
    elif depth and os.path.isdir(path) and os.access(path, os.R_OK):
        for child in sorted(path.iterdir()):
            if not child.name.startswith("."):
                yield from _run_folders(child, depth - 1)


def _no_run(path: Path) -> StoreError:
    if not os.path.exists(path):
        return StoreError(f"{path} does not exist. Name a run's folder, or the --log-dir that holds it.")
    return StoreError(
        f"{path} holds no TALES run (no {MANIFEST}). Name a run's folder, or the --log-dir that holds it. "
        "For tale-suite's logs, use `tales import` first."
    )


def _split_of(folder: Path) -> str:
    return folder.suffix.rpartition("-of-")[2] if folder.suffix.startswith(".shard-") else ""


class RunWriter:
    """The right to write to one run's folder, which one process has at a time. Use it in a `with` block.

    It creates the run, or adds what `manifest` says to the stored one.

    Args:
        log_dir: The folder that holds the run's folder.
        manifest: The run's settings and games.
        shard: A suffix for the folder, such as `shard-2-of-8`.

    Raises:
        StoreError: Another process has the run, or the folder holds something else or a damaged
            `run.json`.
        UsageError: The run is over one of `tales.limits`.
        RunStopped: The folder can't be written.
    """

    def __init__(self, log_dir: Path, manifest: Manifest, shard: str | None = None) -> None:
        self.folder = log_dir / ".".join(filter(None, [manifest.settings.folder_name, shard]))
        manifest.require_within_limits("The run")
        self._saved, self._saving = b"", threading.RLock()
        with writing(self.folder):
            self._require_ours()
            (self.folder / _EPISODES).mkdir(parents=True, exist_ok=True)
            self._lock = FileLock(self.folder / ".lock", thread_local=False)
            try:
                self._lock.acquire(timeout=0)
            except Timeout:
                raise StoreError(
                    f"Another process is playing the run in {self.folder}. Wait for it or stop it; "
                    "to share the work, give each a --shard."
                ) from None
        try:
            self._require_no_rival(manifest.settings.folder_name)
            self.manifest = read_manifest(self.folder) if (self.folder / MANIFEST).exists() else manifest
            if self.manifest.id != manifest.id:
                raise StoreError(f"{self.folder} holds another run, {self.manifest.id}. Move it away.")
            self.save(self.manifest.merged(manifest))
        except BaseException:
            self.close()
            raise

    @property
    def run(self) -> Run:
        """This folder's part of the run, for reading."""
        return Run(self.manifest, (self.folder,))

    def save(self, manifest: Manifest) -> None:
        """Replace `run.json` in one step.

        Args:
            manifest: Its new content.

        Raises:
            RunStopped: It can't be written, or the run's `run.json` was deleted or changed.
            StoreError: It is over one of `tales.limits`.
        """
        manifest = manifest.model_copy(update={"format": manifest.settings.format})
        content = (manifest.model_dump_json(indent=2) + "\n").encode()
        parse_manifest(content, self.folder / MANIFEST)  # what can't be read back must not be written
        with self._saving, writing(self.folder / MANIFEST):
            self.check()
            with replacing(self.folder / MANIFEST) as draft, draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            self.manifest, self._saved = manifest, content

    def check(self) -> None:
        """Make sure that the folder still holds this run.

        Raises:
            RunStopped: Another program has deleted or changed its `run.json`.
        """
        with self._saving, suppress(StoreError):
            if not self._saved or lines.read(self.folder / MANIFEST) == self._saved:
                return
        raise RunStopped(
            f"{self.folder / MANIFEST} was deleted or changed while the run was being played. "
            "If it is damaged, delete it: resuming writes it anew."
        )

    def episode(self, header: Header, records: Sequence[Record] = ()) -> EpisodeFile:
        """Open an episode's file, or create it.

        Args:
            header: Names the episode, and is a new file's first line.
            records: What follows the header in a new file. A file that exists keeps its own.

        Returns:
            The file, ready to be appended to.

        Raises:
            RunStopped: It can't be written, or the run's `run.json` was deleted or changed.
            StoreError: The file exists and is damaged.
        """
        self.check()
        header = header.model_copy(update={"format": self.manifest.format})
        return EpisodeFile(_file(self.folder, header.key), header, records)

    def supersede(self, keys: Iterable[str]) -> Path | None:
        """Move episodes out of the run, so that they can be played again.

        Args:
            keys: Those to move.

        Returns:
            The new folder that holds them, or `None` if none was stored.

        Raises:
            RunStopped: They can't be moved.
        """
        paths = [path for key in keys if (path := _file(self.folder, key)).exists()]
        if not paths:
            return None
        places = (self.folder / _SUPERSEDED / str(number) for number in itertools.count(1))
        attic = next(place for place in places if not place.exists())
        with writing(attic):
            attic.mkdir(parents=True)
            for path in paths:
                path.rename(attic / path.name)
        return attic

    def close(self) -> None:
        """Let other processes write to the run."""
        self._lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _require_no_rival(self, name: str) -> None:
        """Shards of one split have no episode in common. Any other two folders of a run may."""
        for folder in self.folder.parent.glob(f"{name}*"):
            if _split_of(folder) != _split_of(self.folder) and (folder / ".lock").exists():
                try:
                    FileLock(folder / ".lock").acquire(timeout=0).lock.release()
                except Timeout:
                    raise StoreError(
                        f"Another process is playing the run in {folder}, with some of the same episodes. "
                        "Wait for it or stop it."
                    ) from None

    def _require_ours(self) -> None:
        if self.folder.is_dir() and not (self.folder / MANIFEST).exists():
            names = {path.name for path in self.folder.iterdir() if not path.name.startswith(".")}
            if names - {_EPISODES, _SUPERSEDED}:
                raise StoreError(
                    f"{self.folder} holds files, but no {MANIFEST}. Move it away, or use another --log-dir."
                )
