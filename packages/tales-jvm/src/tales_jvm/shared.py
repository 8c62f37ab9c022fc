"""One JVM for each engine in a process, started on demand."""

import atexit
import os
import threading
from functools import cache

from tales_jvm.bridge import Jvm
from tales_jvm.java import JavaEngine

__all__ = ["shared_jvm"]

_running: dict[JavaEngine, Jvm] = {}
_lock = threading.Lock()


def shared_jvm(engine: JavaEngine) -> Jvm:
    """This process's JVM for an engine. One that has died is replaced, and its objects raise when used."""
    with _lock:
        _install_hooks()
        if engine in _running and not _running[engine].alive():
            _running.pop(engine).stop()
        if engine not in _running:
            _running[engine] = Jvm(engine)
        return _running[engine]


@cache
def _install_hooks() -> None:
    atexit.register(_stop_all)
    if hasattr(os, "register_at_fork"):
        # With the lock, no JVM is half started when the process forks.
        os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_disown_all)


def _stop_all() -> None:
    while _running:
        _running.popitem()[1].stop()


def _disown_all() -> None:
    while _running:
        _running.popitem()[1].disown()
    _lock.release()
