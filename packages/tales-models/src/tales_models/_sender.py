"""The libraries limit only the wait for each byte, so a thread sends and we limit the whole."""

import threading
import weakref
from collections.abc import Callable
from functools import partial
from queue import Empty, SimpleQueue

from tales_models._clients.plugin import PluginClient
from tales_models._completion import Completion
from tales_models._failures import too_late
from tales_models._request import Request


class Sender:
    """A client and its thread, which is kept because starting one is slow. It has one caller at a time."""

    def __init__(self, client: PluginClient) -> None:
        self._client = client
        self._jobs: SimpleQueue[Callable[[], Completion] | None] = SimpleQueue()
        self._outcomes: SimpleQueue[Completion | BaseException] = SimpleQueue()
        self._thread = threading.Thread(target=_serve, args=(self._jobs, self._outcomes), daemon=True)
        self._thread.start()
        self._waiting = False
        weakref.finalize(self, self._jobs.put, None)

    @property
    def ready(self) -> bool:
        """Not if an earlier reply may still come, nor in a forked process, which lacks the thread."""
        return not self._waiting and self._thread.is_alive()

    def send(self, request: Request, seconds: float) -> Completion:
        self._waiting = True
        job = partial(self._client.send, request)
        outcome = _outcome_of(job) if self._client.keeps_time else self._in_thread(job, seconds)
        self._waiting = not isinstance(outcome, Completion | Exception)  # Ctrl-C leaves a reply half read
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    def _in_thread(self, job: Callable[[], Completion], seconds: float) -> Completion | BaseException:
        self._jobs.put(job)
        try:
            return self._outcomes.get(timeout=seconds)
        except Empty:
            self._client.close()
            raise TimeoutError(too_late(seconds)) from None


def _serve(
    jobs: SimpleQueue[Callable[[], Completion] | None], outcomes: SimpleQueue[Completion | BaseException]
) -> None:
    # It keeps nothing between jobs. A client let go in this thread at exit would upset Python's finalizers.
    for outcome in map(_outcome_of, iter(jobs.get, None)):
        outcomes.put(outcome)
        del outcome


def _outcome_of(job: Callable[[], Completion]) -> Completion | BaseException:
    try:
        return job()
    except BaseException as error:
        return error
