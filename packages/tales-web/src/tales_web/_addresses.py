"""What each address stands for. It is a small file beside the runs, so an address outlives the server."""

import hashlib
import secrets
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from tales.errors import RunStopped, StoreError, UsageError
from tales.files import replacing
from tales.store import RunSettings


class NoSuchGame(UsageError):
    pass


class Entry(BaseModel):
    game: str
    settings: RunSettings
    watched: bool = False
    """An agent plays it."""
    log: str | None = None
    """Its log's path within the log folder. A person's game has none until its first step."""


class Addresses:
    def __init__(self, log_dir: Path) -> None:
        self._folder = log_dir / ".web"

    def __contains__(self, address: str) -> bool:
        return self._path(address).exists()

    def read(self, address: str) -> Entry:
        try:
            return Entry.model_validate_json(self._path(address).read_bytes())
        except FileNotFoundError:
            raise NoSuchGame(
                "There is no game at this address. Check the link, and that the server has the same "
                "--log-dir as when the game was played."
            ) from None
        except (OSError, ValidationError) as error:
            raise StoreError(
                f"This game's file in {self._folder} can't be read. Start a new game."
            ) from error

    def write(self, address: str, entry: Entry) -> None:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with replacing(self._path(address)) as draft:
                draft.write_text(entry.model_dump_json(), encoding="utf-8")
        except OSError as error:
            raise RunStopped(
                f"Can't write in {self._folder}: {error.strerror}. Make room or choose another --log-dir."
            ) from error

    def origin(self) -> str | None:
        """That of the runs of play by hand, so that they too outlive the server."""
        path = self._folder / "origin"
        with suppress(OSError), path.open("x") as file:
            file.write(secrets.token_hex(8))
        with suppress(OSError, ValueError):
            return path.read_text()
        return None

    def _path(self, address: str) -> Path:
        # A hash, so that whoever is given the log folder is not given the addresses.
        return self._folder / f"{hashlib.sha256(address.encode()).hexdigest()}.json"
