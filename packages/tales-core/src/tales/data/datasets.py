"""The two kinds of game data: a single file, and an archive of folders."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tales.data.transfer import check_sum, download, unpack
from tales.errors import Unavailable
from tales.settings import cache_home, writable_cache


def find(path: str) -> Path | None:
    """A file or folder in the cache, or in the user's own if the cache is read-only."""
    places = (cache_home() / path, writable_cache() / path)
    return next((place for place in places if os.path.exists(place)), None)


@contextmanager
def staging(path: str) -> Iterator[tuple[Path, Path]]:
    """Lock a place in the cache against other processes, and give it with a scratch folder beside it.

    Build in the scratch folder, then rename: readers see all of the result or none of it.
    """
    from filelock import FileLock

    target = writable_cache() / path
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with (
            FileLock(target.with_name(f".{target.name}.lock")),
            tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch,
        ):
            yield target, Path(scratch)
    except OSError as error:
        raise Unavailable(
            f"Can't write {target}: {error.strerror or error}. "
            "Make room there, or set TALES_CACHE_HOME to another folder."
        ) from error


@dataclass(frozen=True)
class File:
    """One file, downloaded as it is."""

    url: str
    path: str
    """Its place in the cache."""
    checksum: str | None = None
    """`md5:…` or `sha256:…`."""

    def find(self) -> Path | None:
        return find(self.path)

    def fetch(self) -> Path:
        """The checked file, downloaded if it is not cached."""
        if self.find() is None:
            with staging(self.path) as (target, scratch):
                if self.find() is None:
                    download(self.url, scratch, self.checksum).replace(target)
        path = self.find()
        assert path is not None
        check_sum(path, self.checksum, cure="Delete it, and it is downloaded again.")
        return path

    def import_from(self, folder: Path) -> bool:
        """Copy the file into the cache if it is anywhere below `folder`, and say whether it was."""
        name = Path(self.path).name.lower()
        copies = sorted(path for path in folder.rglob("*") if path.name.lower() == name and path.is_file())
        for copy in copies:
            try:
                check_sum(copy, self.checksum, cure="It is another release of the game, or damaged.")
            except Unavailable:
                if copy is copies[-1]:
                    raise
                continue
            with staging(self.path) as (target, scratch):
                Path(shutil.copyfile(copy, scratch / target.name)).replace(target)
            return True
        return False


@dataclass(frozen=True)
class Archive:
    """A zip or tar file, of which the folders `root/<part>` are kept as `path/<part>` in the cache."""

    url: str
    path: str
    parts: tuple[str, ...]
    root: str = ""
    checksum: str | None = None
    holds: str = "**/*"
    """A pattern that some file in each part matches. It tells a part from a namesake."""

    def find(self, part: str | None = None) -> Path | None:
        """One part's folder, by default the first's."""
        folder = find(f"{self.path}/{part or self.parts[0]}")
        return folder if folder and self._is_part(folder) else None

    def fetch(self, part: str | None = None) -> Path:
        """One part's folder, from the archive if it is not cached."""
        if self.find(part) is None:
            with staging(self.path) as (target, scratch):
                if self.find(part) is None:
                    archive = self._cached_archive() or download(self.url, scratch, self.checksum)
                    unpack(archive, scratch / "content")
                    for name in self._absent(scratch / "content" / self.root):
                        _put(scratch / "content" / self.root / name, target / name)
        folder = self.find(part)
        if folder is None:
            raise Unavailable(
                f"{self.url} has no games in {part or self.parts[0]}. "
                "Get a whole copy, and give it to `tales data import`."
            )
        return folder

    def import_from(self, folder: Path) -> bool:
        """Copy the parts that are anywhere below `folder` into the cache, and say whether any were."""
        candidates = (folder, *sorted(folder.rglob("*")))
        copies = [path for path in candidates if path.name in self.parts and self._is_part(path)]
        for copy in copies:
            with staging(self.path) as (target, scratch):
                if self.find(copy.name) is None:
                    content = scratch / "content"
                    shutil.copytree(copy, content, copy_function=shutil.copyfile)
                    for made, _, _ in os.walk(content):
                        os.chmod(made, 0o755)  # the original may be read-only
                    _put(content, target / copy.name)
        return bool(copies)

    def _is_part(self, folder: Path) -> bool:
        return next(folder.glob(self.holds), None) is not None

    def _absent(self, content: Path) -> list[str]:
        return [part for part in self.parts if self._is_part(content / part) and not self.find(part)]

    def _cached_archive(self) -> Path | None:
        """tale-suite leaves its download in the cache, in or beside the unpacked folder."""
        name = self.url.rpartition("/")[2]
        archive = find(f"{self.path}/{name}") or find(str(Path(self.path).with_name(name)))
        if archive:
            check_sum(archive, self.checksum, cure="Delete it, and it is downloaded again.")
        return archive


def _put(folder: Path, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    shutil.rmtree(target, ignore_errors=True)  # what is there holds no game
    folder.replace(target)


Dataset = File | Archive
