"""Download, check and unpack one file."""

import hashlib
import shutil
import sys
import time
from base64 import b64encode
from functools import lru_cache
from pathlib import Path, PurePosixPath, PureWindowsPath
from urllib.parse import unquote, urlsplit

from tales.errors import Unavailable
from tales.settings import mirror, offline

_TIMEOUT = 10.0
_ADVICE = "Copy the games from another machine with `tales data import PATH`, or set TALES_MIRROR."

# A host that is down costs one time-out, not one for each of its 56 files.
_RETRY_HOST_AFTER = 60.0
_failed_hosts: dict[str, tuple[float, str]] = {}


def download(url: str, folder: Path, checksum: str | None) -> Path:
    """Save `url`, or the mirror's file of the same name, into `folder`."""
    import http.client
    import urllib.error

    name = url.rpartition("/")[2]
    if offline():
        raise Unavailable(
            "Its files are not cached, and TALES_OFFLINE forbids downloads. "
            "Unset it, or use `tales data import PATH`."
        )
    if base := mirror():
        url = f"{base}/{name}"
    host = urlsplit(url).netloc.rpartition("@")[2]
    failed_at, problem = _failed_hosts.get(host, (-_RETRY_HOST_AFTER, ""))
    if time.monotonic() - failed_at >= _RETRY_HOST_AFTER:
        try:
            _save(url, folder / name)
        except urllib.error.HTTPError as error:
            error.close()
            raise Unavailable(f"{host} answered {error.code} {error.reason}. {_ADVICE}") from error
        except http.client.IncompleteRead as error:
            raise Unavailable(f"The download of {name} was cut short. Try again.") from error
        except (urllib.error.URLError, TimeoutError, ConnectionError, http.client.HTTPException) as error:
            problem = str(getattr(error, "reason", error))
            _failed_hosts[host] = (time.monotonic(), problem)
        except ValueError as error:
            raise Unavailable("TALES_MIRROR is not an address. Start it with https:// or file://.") from error
        else:
            check_sum(
                folder / name, checksum, advice=f"Try again. {_ADVICE}", label=f"The download of {name}"
            )
            return folder / name
    raise Unavailable(f"Can't download from {host or base} ({problem}). {_ADVICE}")


def _save(url: str, target: Path) -> None:
    import http.client
    import urllib.request

    parts = urlsplit(url)
    login, _, host = parts.netloc.rpartition("@")
    request = urllib.request.Request(parts._replace(netloc=host).geturl())
    if login:
        request.add_unredirected_header(
            "Authorization", f"Basic {b64encode(unquote(login).encode()).decode()}"
        )
    with urllib.request.urlopen(request, timeout=_TIMEOUT) as response, target.open("wb") as file:
        size = int(response.headers.get("Content-Length") or 0)
        if sys.stderr and sys.stderr.isatty():
            print(f"Downloading {target.name} ({size / 1e6:.1f} MB)", file=sys.stderr)
        shutil.copyfileobj(response, file)
        if file.tell() < size:
            raise http.client.IncompleteRead(b"", size - file.tell())


def digest(path: Path, algorithm: str = "sha256") -> str:
    status = path.stat()
    return _digest(path, algorithm, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=8192)  # a game's files are all checked each time that one of them is opened
def _digest(path: Path, algorithm: str, version: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False)).hexdigest()


def check_sum(path: Path, checksum: str | None, *, advice: str, label: str | None = None) -> None:
    if checksum is None:
        return
    algorithm, _, expected = checksum.partition(":")
    try:
        found = digest(path, algorithm)
    except OSError as error:
        raise Unavailable(f"Can't read {path}: {error.strerror}. {advice}") from error
    if found != expected:
        raise Unavailable(f"{label or path} has the {algorithm} {found}, not {expected}. {advice}")


def unpack(archive: Path, folder: Path) -> None:
    """Unpack the regular files of a zip or tar file into `folder`.

    Raises:
        Unavailable: The archive is damaged, or holds a path that leads outside the folder.
    """
    import tarfile
    import zipfile
    import zlib

    def place(name: str) -> Path:
        if any(path.anchor or ".." in path.parts for path in (PurePosixPath(name), PureWindowsPath(name))):
            raise Unavailable(f"{archive.name} holds the path {name!r}, which leads outside. Don't use it.")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        return folder / name

    try:
        if zipfile.is_zipfile(archive):
            with zipfile.ZipFile(archive) as zipped:
                for entry in zipped.infolist():
                    if not entry.is_dir():
                        with zipped.open(entry) as source, place(entry.filename).open("wb") as target:
                            shutil.copyfileobj(source, target)
        else:
            with tarfile.open(archive) as tar:
                for member in tar:
                    if member.isfile() and (content := tar.extractfile(member)):
                        with content, place(member.name).open("wb") as target:
                            shutil.copyfileobj(content, target)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError) as error:
        raise Unavailable(f"{archive.name} is not a whole zip or tar file. Get a new copy.") from error
