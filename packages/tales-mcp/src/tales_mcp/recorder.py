"""Stores the games that a server hosts as one run, which appears with the first step."""

import logging
import os
import secrets
import stat
import tempfile
import threading
from collections import Counter
from pathlib import Path

from tales import Episode
from tales.errors import RunStopped, UsageError
from tales.store import EpisodeFile, Header, Manifest, RunSettings, RunWriter

log = logging.getLogger("tales.mcp")


class Recorder:
    def __init__(self, log_dir: Path, settings: RunSettings) -> None:
        self._log_dir = log_dir
        self._settings = settings.model_copy(update={"origin": secrets.token_hex(8)})
        self._writer: RunWriter | None = None
        self._repeats: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._closed = False

    def begin(self, episode: Episode, game_seed: int | None) -> EpisodeFile:
        """The file of a new episode, with its opening. Playing a game again makes a repeat of it."""
        game, session = episode.game, episode.session
        with self._lock:
            if self._closed:
                raise RunStopped("The server is stopping.")
            news = Manifest(
                id=self._settings.id,
                settings=self._settings,
                games={game: session.framework},
                sources={game: session.instance.source},
                repeats=self._repeats[game] + 1,
            )
            if self._writer is None:
                self._writer = RunWriter(self._log_dir, news)
                log.info("Storing the run in %s", self._writer.folder)
            else:
                self._writer.save(self._writer.manifest.merged(news))
            header = Header(
                run=news.id,
                game=game,
                framework=session.framework,
                repeat=self._repeats[game],
                game_seed=game_seed,
            )
            file = self._writer.episode(header, [episode.opening])
            self._repeats[game] += 1
            return file

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._writer:
                self._writer.close()


def choose_log_dir(asked: Path | None) -> Path:
    """The folder asked for, or else `logs`. Desktop clients start servers where nothing can be written."""
    if asked is not None:
        if not _can_write(folder := asked.expanduser().absolute()):
            raise UsageError(f"Can't write in {folder}. Give --log-dir a folder that can be written.")
        return folder
    state = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser()
    usable = (folder for folder in (Path("logs"), state / "tales" / "logs") if _can_write(folder))
    return next(usable, Path(tempfile.gettempdir(), "tales-logs")).absolute()


def _can_write(folder: Path) -> bool:
    existing = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    # Root may write anywhere, and should still respect the mode.
    allowed = existing.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)
    return bool(allowed) and existing.is_dir() and os.access(existing, os.W_OK)
