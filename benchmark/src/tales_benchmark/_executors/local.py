"""One episode's work, which is the same on this machine and on a cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from tales.errors import RunStopped, TalesError
from tales.store import EpisodeLog, RunSettings, Sink
from tales_hosting import AgentSpec, EnginePool, failure, open_episode, play, play_attempts


@dataclass(frozen=True)
class Task:
    settings: RunSettings
    past: EpisodeLog
    source: str
    earlier: Sequence[EpisodeLog] = ()
    """The agent's finished attempts. `past` is its next one."""
    attempts: int = 1


class WorkerLost(TalesError):
    """The machine that was playing an episode is gone. The episode goes on from its log."""


class Executor(Protocol):
    def play(self, task: Task, sink: Sink) -> None:
        """Play an episode to its end, and any further attempts. Many threads call this at once."""

    def close(self) -> None: ...


@dataclass
class LocalExecutor:
    agent: AgentSpec
    engines: EnginePool
    debug: bool = False

    def play(self, task: Task, sink: Sink) -> None:
        settings, header = task.settings, task.past.header
        build = partial(self.agent.build, settings, header.agent_seed, header.game)
        open_game = partial(open_episode, settings=settings, engines=self.engines, source=task.source)
        try:
            if settings.learning:
                logs = [*task.earlier, task.past]
                play_attempts(
                    build, open_game, logs, sink, task.attempts, settings.until_won, settings.max_calls
                )
                return
            with open_game(task.past) as episode:
                sink.check()  # it may wait for its turn, which is no part of the episode's time
                play(build, episode, task.past, sink, settings.max_calls)
        except (RunStopped, KeyboardInterrupt):
            raise
        except BaseException as error:  # an agent may even call sys.exit()
            sink.check()  # Ctrl-C also ends the processes that an episode waits for, which is no failure
            sink.append(failure(error, self.agent.flags))
            if self.debug:
                raise

    def close(self) -> None:
        self.engines.close()
