"""Stores play that no command resumes: by hand, over MCP, or on the web page."""

import logging
import os
import tempfile
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path

from tales._run.episodes import EpisodeFile
from tales._run.identity import RunSettings, new_origin
from tales._run.manifest import Manifest
from tales._run.records import Header
from tales._run.runs import RunWriter
from tales.episode import Episode
from tales.errors import StoreError, UsageError
from tales.limits import COUNTS
from tales.settings import can_write

log = logging.getLogger("tales.recorder")


class Recorder:
    """Stores episodes in new runs: one for each of the settings that are played with.

    Args:
        log_dir: Where to store them. `None` is `logs`, or a folder of the user's if that can't be
            written, as desktop clients start servers anywhere.

    Raises:
        UsageError: `log_dir` can't be written.
    """

    def __init__(self, log_dir: Path | None) -> None:
        self.log_dir = _choose_log_dir(log_dir)
        """The folder that holds the runs."""
        self._origin = new_origin()
        self._lock = threading.Lock()

    def begin(
        self,
        settings: RunSettings,
        episode: Episode,
        agent_seed: int | None = None,
        agent_build: str | None = None,
        origin: str | None = None,
    ) -> EpisodeFile:
        """Start storing an episode. Playing a game again makes a repeat of it.

        Args:
            settings: Those that it is played with. The assists that the episode has used are added.
            episode: An episode with no steps stored yet. From now on it refuses other assists, and `restore`.
            agent_seed: The agent's seed in the first repeat. The header gets that of this repeat.
            agent_build: What `agent_build` gives for the agent that plays.
            origin: A random name that the caller keeps, so that a later recorder adds to the same run. If
                that run is full, damaged or in use, the episode goes to one of this recorder's own.

        Returns:
            Its file, which already holds the opening.

        Raises:
            RunStopped: The file can't be written.
            StoreError: The run's `run.json` has been damaged.
        """
        episode._play.used.update(settings.assists)
        episode._play.recorded = True
        settings = settings.model_copy(update={"assists": tuple(sorted(episode._play.used))})
        add = partial(self._add, settings, episode, agent_seed, agent_build)
        with self._lock:
            with suppress(StoreError):
                if origin and (file := add(origin)):
                    return file
            while not (file := add(self._origin)):
                self._origin = new_origin()  # a server that stays up goes on in new runs
            return file

    def _add(
        self, settings: RunSettings, episode: Episode, seed: int | None, build: str | None, origin: str
    ) -> EpisodeFile | None:
        """`None` if the run is full, or has the game from another source."""
        game, framework, source = episode.game, episode.session.framework, episode.session.instance.source
        settings = settings.model_copy(update={"origin": origin})
        # No other process is given this episode, so the run's lock need not use up an open file meanwhile.
        with RunWriter(self.log_dir, Manifest(id=settings.id, settings=settings)) as writer:
            run = writer.manifest
            played = {name: sum(run.repeats_of(name).values()) for name in run.games}
            if sum(played.values()) >= COUNTS["repeats"] or run.sources.get(game, source) != source:
                return None
            repeat = played.get(game, 0)
            more = {"games": {game: framework}, "sources": {game: source}, "planned": {game: (repeat + 1,)}}
            writer.save(run.merged(run.model_copy(update=more | {"repeats": repeat + 1})))
            if not played:
                log.info("Storing the run in %s", writer.folder)
            header = Header(
                run=settings.id,
                game=game,
                framework=framework,
                repeat=repeat,
                game_seed=settings.game_seed,
                agent_seed=None if seed is None else seed + repeat,
                agent_build=build,
            )
            return writer.episode(header, [episode.opening])


def _choose_log_dir(asked: Path | None) -> Path:
    if asked is not None:
        if not can_write(folder := asked.expanduser().absolute()):
            raise UsageError(f"Can't write in {folder}. Give --log-dir a folder that can be written.")
        return folder
    state = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser()
    usable = (folder for folder in (Path("logs"), state / "tales" / "logs") if can_write(folder))
    return next(usable, Path(tempfile.gettempdir(), "tales-logs")).absolute()
