"""The actor on each node. It plays episodes as a local run does, and stores nothing itself."""

import os
import tempfile
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue

from tales import registry
from tales.data import find
from tales.errors import RunStopped, Unavailable
from tales.store import Record, Sink
from tales_benchmark._executors.local import LocalExecutor, Task
from tales_benchmark._executors.ray.shipping import PackedAgent, unpack_data
from tales_hosting import EnginePool, MemoryLost, agent_build


@dataclass(frozen=True)
class Done:
    stopped: RunStopped | None = None


Request = tuple[Record, ...] | Done
"""Records to store; no records, to ask whether the run goes on; or the end of the episode."""


@dataclass
class _Relay(Sink):
    """A sink whose every call waits for the driver's answer."""

    requests: SimpleQueue[Request] = field(default_factory=SimpleQueue)
    answers: SimpleQueue[RunStopped | None] = field(default_factory=SimpleQueue)

    def append(self, *records: Record) -> None:
        self.requests.put(records)
        if refusal := self.answers.get():
            raise refusal

    def check(self) -> None:
        self.append()


class Node:
    def set_up(self, agent: PackedAgent, environment: Mapping[str, str]) -> None:
        os.environ.update(environment, TALES_OFFLINE="1")  # all game data comes from the driver
        self._folder = tempfile.TemporaryDirectory(prefix="tales-agent-")
        if agent.build != agent_build(agent.spec.klass):  # the logs would name a build that did not play
            raise Unavailable("it has another build of TALES")
        self._executor = LocalExecutor(agent.unpack(Path(self._folder.name)), EnginePool())
        self._relays: dict[str, _Relay] = {}

    def missing_data(self, task: Task, paths: list[str]) -> list[str]:
        """Those of the paths that are not cached here, if the task's game can't be played without more."""
        try:
            game = registry.recall(task.past.header.game, run_python=True)  # the driver's user named it
            registry.locate(game, task.settings.split, task.source)
        except Unavailable:
            return [path for path in paths if not find(path)]
        return []

    def receive_data(self, path: str, content: bytes) -> None:
        unpack_data(path, content)

    def begin(self, task: Task) -> Request:
        relay = self._relays[task.past.header.key] = _Relay()
        threading.Thread(target=self._play, args=(task, relay), daemon=True).start()
        return self._next(task.past.header.key)

    def answer(self, key: str, refusal: RunStopped | None) -> Request:
        self._relays[key].answers.put(refusal)
        return self._next(key)

    def close(self) -> None:
        self._executor.close()
        self._folder.cleanup()

    def _play(self, task: Task, relay: _Relay) -> None:
        try:
            self._executor.play(task, relay)
        except MemoryLost as error:
            relay.requests.put(Done(error))
        except BaseException as error:
            relay.requests.put(Done(RunStopped(str(error))))
        else:
            relay.requests.put(Done())

    def _next(self, key: str) -> Request:
        request = self._relays[key].requests.get()
        if isinstance(request, Done):
            del self._relays[key]
        return request
