"""Find runs, read them, and write to one."""

import filecmp
import glob
import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from pathlib import Path
from typing import Self, TypeVar

from filelock import FileLock, Timeout

from tales._run import lines
from tales._run.episodes import EpisodeFile, EpisodeLog, read_episode, writing
from tales._run.manifest import MANIFEST, Manifest, parse_manifest, read_manifest
from tales._run.records import FORMAT, Header, Message, Record, episode_key, parse_episode_key
from tales.errors import RunStopped, StoreError
from tales.files import replacing

T = TypeVar("T")

_EPISODES = "episodes"
_SUPERSEDED = "superseded"
_RESTARTED = ".restarted"
_DEPTH = 3


@dataclass(frozen=True)
class Run:
    """A stored run. Its shards and its copies have a folder each, and read as one.

    Two runs that were played with the same settings have the same id. Their `folders` tell them apart.
    """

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

    def superseded(self, *, restarted: bool = False) -> list[Path]:
        """List the episodes that were set aside, to be played again.

        Args:
            restarted: Only those that the run started again by itself since their last `-ff`.

        Returns:
            Their files, for `read_episode`. A file that was copied with its folder is listed once.
        """
        found: dict[tuple[str, str], list[Path]] = {}
        for folder in self.folders:
            paths: list[Path] = []
            for path in _superseded(folder):
                if restarted and path.parent.suffix != _RESTARTED:
                    paths = [earlier for earlier in paths if earlier.name != path.name]
                elif self.only is None or path.stem in self.only:
                    paths.append(path)
            for path in paths:
                copies = found.setdefault((path.parent.name, path.name), [])
                if not any(filecmp.cmp(path, copy, shallow=False) for copy in copies):
                    copies.append(path)
        return sorted(itertools.chain(*found.values()))

    def unread_copies(self, keys: Sequence[str]) -> list["Run"]:
        """Find the folders that hold something of a series which `episode` does not read.

        Args:
            keys: Those of one episode, or of the attempts of one agent.

        Returns:
            Each such folder's part of the run.
        """
        holders = [folder for folder in self.folders if any(_file(folder, key).exists() for key in keys)]
        if len(holders) < 2:
            return []
        read = {key: log.path for key in keys if (log := _readable(self.episode, key))}

        def is_read(folder: Path, key: str) -> bool:
            return (path := read.get(key)) is not None and _starts_with(path, _file(folder, key))

        unread = (folder for folder in holders if not all(is_read(folder, key) for key in keys))
        return [Run(self.manifest, (folder,)) for folder in unread]

    def _holders(self, key: str) -> Sequence[Path]:
        """The folders to read an episode from. Two copies of a series may have had different memories."""
        if not (self.manifest.settings.learning and len(self.folders) > 1):
            return self.folders
        series = _place(key)[0]
        holders = [folder for folder in self.folders if _file(folder, series).exists()]

        def reach(folder: Path) -> tuple[int, tuple[bool, int, int]]:
            files = (_file(folder, f"{series}.a{attempt}") for attempt in itertools.count(1))
            stored = [_file(folder, series), *itertools.takewhile(Path.exists, files)]
            return len(stored), _progress(log) if (log := read_episode(stored[-1])) else (False, 0, 0)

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


def _progress(log: EpisodeLog) -> tuple[bool, int, int]:
    return log.status == "finished", len(log.steps), len(log.records)


def _superseded(folder: Path) -> list[Path]:
    """The files that were set aside, oldest first."""
    paths = folder.glob(f"{_SUPERSEDED}/*/[!.]*.jsonl")
    return sorted(paths, key=lambda path: (len(path.parent.stem), path))


def _readable(read: Callable[[T], EpisodeLog | None], where: T) -> EpisodeLog | None:
    with suppress(StoreError):  # whoever reads the episode names the damage
        return read(where)
    return None


def _starts_with(path: Path, other: Path) -> bool:
    with suppress(StoreError):
        return lines.read(path).startswith(lines.read(other))
    return False


def _is_copy(path: Path, original: Path) -> bool:
    """Whether an episode's file holds what another held at some time."""
    if _starts_with(original, path):
        return True
    copy, whole = _readable(read_episode, path), _readable(read_episode, original)
    return bool(copy and whole and copy.records == whole.records[: len(copy.records)])


def _played_apart(one: tuple[Path, Manifest], other: tuple[Path, Manifest]) -> bool:
    """Whether two folders with the same settings each have a play of their own of some episode."""
    (here, ours), (there, theirs) = one, other
    shared = set(Run(ours, (here,)).keys()).intersection(Run(theirs, (there,)).keys())
    same_split = _split_of(here) == _split_of(there)
    if shared and same_split and ours.created != theirs.created:
        return True

    def is_left_behind(key: str, folder: Path, ahead: Path) -> bool:
        if _is_copy(path := _file(folder, key), _file(ahead, key)):
            return True
        if (log := _readable(read_episode, path)) and log.status == "finished":
            return any(_is_copy(path, old) for old in ahead.glob(f"{_SUPERSEDED}/*{_RESTARTED}/{path.name}"))
        # In one log folder, a run that is split in another way takes over what a shard left unfinished.
        taken_over = here.parent == there.parent and not same_split
        return taken_over or any(_is_copy(path, old) for old in ahead.glob(f"{_SUPERSEDED}/*/{path.name}"))

    return not all(is_left_behind(key, here, there) or is_left_behind(key, there, here) for key in shared)


def _joined(parts: Iterable[dict[Path, Manifest]]) -> list[dict[Path, Manifest]]:
    """Put together the parts that are shards or copies of one run."""
    runs: list[dict[Path, Manifest]] = []
    for part in parts:
        for run in runs:
            if not any(itertools.starmap(_played_apart, itertools.product(run.items(), part.items()))):
                run.update(part)
                break
        else:
            runs.append(part)
    return runs


def find_runs(
    paths: Iterable[str | os.PathLike[str]], on_error: Callable[[StoreError], object] | None = None
) -> list[Run]:
    """Find stored runs.

    Args:
        paths: Run folders, or log folders that hold them.
        on_error: Is given each error in place of its being raised, so that the other runs are still
            found.

    Returns:
        The runs, oldest first within each path. The shards and the copies of a run make one. Folders
        with the same settings that each played an episode for themselves are runs of their own.

    Raises:
        StoreError: A path holds no run, or a `run.json` is missing or damaged.
    """
    found: dict[tuple[str, str], dict[Path, Manifest]] = {}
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
            shards = found.setdefault((manifest.id, manifest.settings.id), {})
            if not any(folder.samefile(other) for other in shards):
                shards[folder] = manifest
    runs = []
    for shards in found.values():
        # Neighbours come first, so that the shards of two runs are not paired with each other's.
        nearby: dict[Path, list[dict[Path, Manifest]]] = {}
        for folder, manifest in shards.items():
            nearby.setdefault(folder.parent, []).append({folder: manifest})
        runs += _joined(part for parts in nearby.values() for part in _joined(parts))
    return [Run(reduce(Manifest.merged, run.values()), tuple(run)) for run in runs]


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
        manifest = manifest.model_copy(update={"format": FORMAT})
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

    def supersede(self, keys: Iterable[str], *, restarted: bool = False) -> Path | None:
        """Move episodes out of the run, so that they can be played again.

        Args:
            keys: Those to move.
            restarted: Whether the run decided that, and not its user. Its budget then still counts them.

        Returns:
            The new folder that holds them, or `None` if none was stored.

        Raises:
            RunStopped: They can't be moved.
        """
        paths = [path for key in keys if (path := _file(self.folder, key)).exists()]
        if not paths:
            return None
        taken = (place.stem for place in self.folder.glob(f"{_SUPERSEDED}/*"))
        number = max(map(int, filter(str.isdecimal, taken)), default=0) + 1
        attic = self.folder / _SUPERSEDED / f"{number}{_RESTARTED * restarted}"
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
