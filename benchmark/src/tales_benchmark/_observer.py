"""The one seam through which a run is watched: by its progress bar, its budget, W&B, and a user's code."""

import threading
from collections.abc import Callable, Sequence

from tales.errors import RunStopped
from tales.store import Header, Record, Run


class Observer:
    """Watches a run. Override the methods that you need, and give it to `run` in `observers`.

    They are called in the process that started the run, also with Ray. The `on_` methods are called one
    at a time, and play waits for them. If a method raises an exception, the run stops and `run` raises
    it. No episode fails because of that, so the run can be resumed.

    Example:
        class Scores(tales_benchmark.Observer):
            def on_record(self, header, record):
                if record.type == "end" and record.summary:
                    print(header.key, record.summary.norm_score)
    """

    def on_run_start(self, run: Run, todo: Sequence[Header]) -> None:
        """Called before anything is played.

        Args:
            run: The stored run, whose files grow from now on.
            todo: The episodes that are left to play.
        """

    def check(self, header: Header) -> None:
        """Called before each step and each model call, in the episode's own thread. It may wait.

        Args:
            header: The episode's.

        Raises:
            RunStopped: Raise it to stop the run. Replies that are on their way are still stored.
        """

    def on_record(self, header: Header, record: Record) -> None:
        """Called for each record that the run stores, with those that it takes over from a parent.

        Args:
            header: The episode's.
            record: Its opening, a call, a choice, a step, a note or its end. An episode that is started
                again has a new opening.
        """

    def on_agent_exit(self, header: Header) -> None:
        """Called when an agent stops playing, for whatever reason.

        Args:
            header: That of its episode, or of the last attempt that it began.
        """

    def on_run_end(self, stopped: BaseException | None) -> None:
        """Called last, even after an error or Ctrl-C.

        Args:
            stopped: Why the run ended early, if it did.
        """


class Observers:
    """A run's observers, and whether it is stopping. All its threads share them."""

    def __init__(self, observers: Sequence[Observer]) -> None:
        self._observers, self._lock = observers, threading.RLock()
        self.stopped: BaseException | None = None
        """The first reason to stop."""

    def tell(self, event: Callable[[Observer], object]) -> None:
        with self._lock:
            self._call(event)

    def check(self, header: Header) -> None:
        self._call(lambda observer: observer.check(header))
        if self.stopped:
            raise RunStopped("The run is stopping.")

    def stop(self, reason: BaseException) -> None:
        self.stopped = self.stopped or reason

    def _call(self, event: Callable[[Observer], object]) -> None:
        for observer in self._observers:
            try:
                event(observer)
            except Exception as error:
                self.stop(error)
