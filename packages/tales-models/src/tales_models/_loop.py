"""The one event loop that all of a process's requests run on, whoever waits for them."""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextvars import copy_context
from typing import Any, TypeVar

T = TypeVar("T")

_loops: dict[int, asyncio.AbstractEventLoop] = {}
"""By process id, as a forked process lacks the loop's thread."""


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run it on the loop, in a copy of the caller's context, and block until it is done."""
    future = _submit(coroutine)
    try:
        return future.result()
    finally:
        future.cancel()  # after Ctrl-C


async def arun(coroutine: Coroutine[Any, Any, T]) -> T:
    """`run` for a caller on another loop."""
    return await asyncio.wrap_future(_submit(coroutine))


async def in_thread(function: Callable[[], T]) -> T:
    """Unlike `asyncio.to_thread`, it has no limit on threads, and one that hangs does not delay the exit."""
    future: Future[T] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except BaseException as error:  # `SystemExit` would end the loop
                future.set_exception(error if isinstance(error, Exception) else RuntimeError(repr(error)))

    threading.Thread(target=copy_context().run, args=(work,), daemon=True).start()
    return await asyncio.wrap_future(future)


def _submit(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    if (pid := os.getpid()) not in _loops:
        if _loops.setdefault(pid, loop := asyncio.new_event_loop()) is loop:
            threading.Thread(target=loop.run_forever, name="tales-models", daemon=True).start()
        else:
            loop.close()
    return asyncio.run_coroutine_threadsafe(coroutine, _loops[pid])
