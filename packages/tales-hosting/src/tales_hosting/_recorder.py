"""Stores play that no command resumes: by hand, over MCP, or on the web page."""

import logging
import os
import tempfile
import threading
from collections import Counter, defaultdict
from pathlib import Path

from tales._run.episodes import EpisodeFile
from tales._run.identity import RunSettings, new_origin
from tales._run.manifest import Manifest
from tales._run.records import Header
from tales._run.runs import RunWriter
from tales.episode import Episode
from tales.errors import UsageError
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
        self._repeats: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._lock = threading.Lock()

    def begin(
        self,
        settings: RunSettings,
        episode: Episode,
        agent_seed: int | None = None,
        agent_build: str | None = None,
    ) -> EpisodeFile:
        """Start storing an episode. Playing a game again makes a repeat of it.

        Args:
            settings: Those that it is played with. The assists that the episode has used are added.
            episode: An episode with no steps stored yet. From now on it refuses other assists, and `restore`.
            agent_seed: The agent's seed in the first repeat. The header gets that of this repeat.
            agent_build: What `agent_build` gives for the agent that plays.

        Returns:
            Its file, which already holds the opening.

        Raises:
            RunStopped: The file can't be written.
            StoreError: The run's `run.json` has been damaged.
        """
        game, session = episode.game, episode.session
        episode._play.used.update(settings.assists)
        episode._play.recorded = True
        with self._lock:
            if any(played.total() >= COUNTS["repeats"] for played in self._repeats.values()):
                self._origin = new_origin()  # a server that stays up goes on in new runs
                self._repeats.clear()
            settings = settings.model_copy(
                update={"origin": self._origin, "assists": tuple(sorted(episode._play.used))}
            )
            repeats = self._repeats[settings.id]
            manifest = Manifest(
                id=settings.id,
                settings=settings,
                games={game: session.framework},
                sources={game: session.instance.source},
                repeats=repeats[game] + 1,
                planned={game: (repeats[game] + 1,)},
            )
            header = Header(
                run=settings.id,
                game=game,
                framework=session.framework,
                repeat=repeats[game],
                game_seed=settings.game_seed,
                agent_seed=None if agent_seed is None else agent_seed + repeats[game],
                agent_build=agent_build,
            )
            # No other process has our origin, so the run's lock need not use up an open file meanwhile.
            with RunWriter(self.log_dir, manifest) as writer:
                file = writer.episode(header, [episode.opening])
            if not repeats:
                log.info("Storing the run in %s", writer.folder)
            repeats[game] += 1
            return file


def _choose_log_dir(asked: Path | None) -> Path:
    if asked is not None:
        if not can_write(folder := asked.expanduser().absolute()):
            raise UsageError(f"Can't write in {folder}. Give --log-dir a folder that can be written.")
        return folder
    state = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser()
    usable = (folder for folder in (Path("logs"), state / "tales" / "logs") if can_write(folder))
    return next(usable, Path(tempfile.gettempdir(), "tales-logs")).absolute()
