"""One episode's work, which is the same on this machine and on a cluster."""

import traceback
from dataclasses import dataclass
from typing import Protocol

from tales.engines import EnginePool
from tales.errors import RunStopped, TalesError
from tales.journal import Sink
from tales.play import play
from tales.redaction import scrub
from tales.replay import reopen
from tales.store import End, EpisodeLog, RunSettings
from tales_benchmark.runner.agent_spec import AgentSpec


@dataclass(frozen=True)
class Task:
    settings: RunSettings
    past: EpisodeLog
    source: str


class WorkerLost(TalesError):
    """The machine that was playing an episode is gone. The episode goes on from its log."""


class Executor(Protocol):
    def play(self, task: Task, sink: Sink) -> None:
        """Play an episode to its end. Many threads call this at once."""

    def close(self) -> None: ...


@dataclass
class LocalExecutor:
    agent: AgentSpec
    engines: EnginePool
    debug: bool = False

    def play(self, task: Task, sink: Sink) -> None:
        try:
            with reopen(task.past, task.settings, self.engines, task.source) as episode:
                play(self.agent.build(task.past.header.agent_seed), episode, task.past, sink)
        except (RunStopped, KeyboardInterrupt):
            raise
        except BaseException as error:  # an agent may even call sys.exit()
            sink.check()  # Ctrl-C also ends the processes that an episode waits for, which is no failure
            sink.append(failure(error, self.agent, _assist_hint(self.agent, task.settings)))
            if self.debug:
                raise

    def close(self) -> None:
        self.engines.close()


def failure(error: BaseException, agent: AgentSpec, hint: str = "") -> End:
    message = str(error) if isinstance(error, TalesError) else f"{type(error).__name__}: {error}"
    trace = "".join(traceback.format_exception(error))
    return End(status="failed", error=scrub(message + hint, agent.flags), traceback=scrub(trace, agent.flags))


def _assist_hint(agent: AgentSpec, settings: RunSettings) -> str:
    """tale-suite shows every agent the walkthrough, so a file written for it may fail without."""
    if "walkthrough" not in settings.assists and any(
        b"extra.walkthrough" in f.read_bytes() for f in agent.files
    ):
        return ". If the agent needs the walkthrough, add --assist walkthrough."
    return ""
