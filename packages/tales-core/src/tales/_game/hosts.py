"""A host opens games and passes calls to them."""

import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, NamedTuple, Self

from tales import registry
from tales._game.engine_process import Call, EngineProcess
from tales.adapter import Adapter, Game, Instance, Protocol
from tales.errors import EngineError, EngineLost, RunStopped, TalesError
from tales.settings import SLOW_CALL, cores, engine_timeout


class Host(ABC):
    lock: AbstractContextManager[Any] = nullcontext()
    """Held from a call through its retries, so that no other game's crash is taken for its own."""

    @abstractmethod
    def open(self, instance: Instance, protocol: Protocol) -> Any:
        """Open a game, and return a handle for `call`."""

    @abstractmethod
    def call(self, handle: Any, name: str, *args: object) -> Any:
        """Call a method of the game, or read an attribute. A failure is an `EngineError`."""

    def call_ahead(self, games: Sequence[tuple[Any, list[Call]]]) -> None:  # noqa: B027
        """Announce each handle's next calls, which must follow in this order, so that they go as one."""

    def release(self) -> None:  # noqa: B027
        """Say that one user of this host is done with it."""


class LocalHost(Host):
    """Games in this process: the fastest, but with no guard against a crash or a hang."""

    def open(self, instance: Instance, protocol: Protocol) -> Game:
        name = registry.recall(instance.game, run_python=True)  # a session has already allowed it
        game: Game = self.call(registry.adapter_of(name), "open", instance, protocol)
        return game

    def call(self, handle: Any, name: str, *args: object) -> Any:
        try:
            member = getattr(handle, name)
            return member(*args) if callable(member) else member
        except TalesError:
            raise
        except Exception as error:
            raise EngineError(f"{type(error).__name__}: {error}") from error


class _Handle(NamedTuple):
    process: EngineProcess
    key: int
    answers: list[Any]
    """To the calls that were made ahead."""


class ProcessHost(Host):
    """Games in one engine process, which is replaced when it dies."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.users: list[None] = []  # a counter that threads can share
        self._timeout = engine_timeout()
        self._process: EngineProcess | None = None
        self._closed = False

    def open(self, instance: Instance, protocol: Protocol) -> _Handle:
        with self.lock:
            if not self._closed and (self._process is None or not self._process.alive()):
                self._stop_process()
                self._process = EngineProcess()
            if self._closed or self._process is None:
                self._stop_process()
                raise RunStopped("The engines have been shut down.")
            calls: list[Call] = [("open", (instance, protocol))]
            ((key,),) = self._process.request([(None, calls)], self._limit(calls))
            return _Handle(self._process, _result(key), [])

    def call(self, handle: _Handle, name: str, *args: object) -> Any:
        if handle.answers and name != "close":
            return _result(handle.answers.pop(0))
        with self.lock:
            if not handle.process.alive():
                raise EngineLost("its process has ended")
            calls = [(name, args)]
            return _result(handle.process.request([(handle.key, calls)], self._limit(calls))[0][0])

    def call_ahead(self, games: Sequence[tuple[_Handle | None, list[Call]]]) -> None:
        # If the process dies, each game finds it lost and makes its calls alone, which shows the culprit.
        with self.lock, suppress(EngineError):
            open_here = [
                (handle, calls)
                for handle, calls in games
                if calls and handle and handle.process is self._process
            ]
            if open_here and self._process and self._process.alive():
                request: list[Any] = [(handle.key, calls) for handle, calls in open_here]
                answers = self._process.request(request, self._limit(open_here[0][1]))
                for (handle, _), its_answers in zip(open_here, answers, strict=True):
                    handle.answers[:] = its_answers

    def release(self) -> None:
        del self.users[-1:]

    def close(self) -> None:
        self._closed = True
        self._stop_process()

    def _limit(self, calls: list[Call]) -> float:
        return self._timeout * (1 if calls[0][0] == "play" else SLOW_CALL)

    def _stop_process(self) -> None:
        if self._process is not None:
            self._process.stop()


def _result(answer: Any) -> Any:
    if isinstance(answer, TalesError):
        raise answer
    return answer


class EnginePool:
    """A few engine processes for each framework, started on demand and shared by many games.

    A game that crashes or hangs in one does not harm your process. Use the pool in a `with` block.
    """

    def __init__(self) -> None:
        self._hosts: dict[str, list[ProcessHost]] = defaultdict(list)
        self._lock = threading.Lock()
        self._limit = cores()

    def host(self, framework: str) -> Host:
        """Choose a process for a game. `Episode` does this for you.

        Args:
            framework: The game's framework.

        Returns:
            The least busy host. Call its `release` when done.
        """
        with self._lock:
            hosts, room = (
                self._hosts[framework],
                registry.adapters().get(framework, Adapter).games_per_process,
            )
            if len(hosts) < self._limit and all(len(host.users) >= room for host in hosts):
                hosts.append(ProcessHost())
            host = min(hosts, key=lambda host: len(host.users))
            host.users.append(None)
            return host

    def close(self) -> None:
        """End the engine processes, and the games in them."""
        with self._lock:
            for hosts in self._hosts.values():
                for host in hosts:
                    host.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
