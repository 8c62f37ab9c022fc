"""Episodes mostly wait, so each gets a thread."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from tales.errors import RunStopped
from tales_benchmark._observer import Observers

T = TypeVar("T")

_GRACE_SECONDS = 15


def share_out(work: Callable[[T], object], items: Sequence[T], threads: int, run: Observers) -> None:
    """Do the work until it is done or the run is stopped, as the first exception or Ctrl-C does.

    With no threads it is done in this one, where input and debuggers work. The threads are daemons,
    unlike those of `concurrent.futures`, so that an agent that hangs can't keep the process alive.
    """
    queue, lock = list(reversed(items)), threading.Lock()
    finished = [threading.Event() for _ in range(min(threads, len(items)))]

    def serve(done: threading.Event) -> None:
        try:
            while not run.stopped:
                with lock:
                    if not queue:
                        return
                    item = queue.pop()
                work(item)
        except BaseException as error:
            run.stop(error)
        finally:
            done.set()

    if not threads:
        serve(threading.Event())
    started: list[threading.Event] = []
    try:
        for done in finished:
            try:
                threading.Thread(target=serve, args=(done,), daemon=True).start()
            except RuntimeError:
                run.stop(RunStopped(f"Only {len(started)} threads could start here. Lower --concurrency."))
                break
            started.append(done)
        for done in started:
            while not done.wait(0.2):  # a plain wait can miss Ctrl-C
                pass
    except KeyboardInterrupt as interrupt:
        run.stop(interrupt)
        logging.getLogger("tales").warning(
            f"Waiting up to {_GRACE_SECONDS} s for the replies on their way. Ctrl-C again skips that."
        )
        deadline = time.monotonic() + _GRACE_SECONDS
        for done in started:
            done.wait(max(deadline - time.monotonic(), 0))
