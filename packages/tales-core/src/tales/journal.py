"""An agent's model calls go through the journal of the episode that it is playing.

The journal stores a reply before the agent sees it, and answers from the log when the agent is run
again after an interruption. Outside a run, these functions store nothing.
"""

import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextvars import ContextVar
from functools import cache
from typing import Any, Protocol

from pydantic import JsonValue

from tales._run.messages import Message, ToolCall
from tales._run.records import Reply, Usage

__all__ = ["Message", "Reply", "ToolCall", "Usage", "acall", "call", "check", "note", "retrying"]


class Journal(Protocol):
    """What the host of an episode provides. `tales_hosting` has the one that runs use."""

    def call(
        self, messages: Sequence[Message], options: Mapping[str, JsonValue], send: Callable[[], Reply]
    ) -> Reply: ...
    async def acall(
        self,
        messages: Sequence[Message],
        options: Mapping[str, JsonValue],
        send: Callable[[], Awaitable[Reply]],
    ) -> Reply: ...
    def note(self, kind: str, message: str) -> None: ...
    def check(self) -> None: ...
    def waiting(self, setback: str | None = None) -> None: ...


current: ContextVar[Journal | None] = ContextVar("journal", default=None)
acting: set[object] = set()
models_built: ContextVar[list[Any] | None] = ContextVar("models_built", default=None)
"""Where each new `tales_models.Model` puts itself, if the host of its agent wants to know."""


def call(messages: Sequence[Message], options: Mapping[str, JsonValue], send: Callable[[], Reply]) -> Reply:
    """Make a model call, or give its stored reply if this episode has already made it.

    Args:
        messages: The request's messages.
        options: Whatever else decides the reply, such as the temperature and `tools`. Keep keys out of it.
        send: Sends the request and returns the reply. It is called only if no reply is stored.

    Returns:
        The reply, which has been stored by then.

    Raises:
        RunStopped: The run is stopping, for example because its budget is spent.
    """
    if journal := current.get():
        return journal.call(messages, options, send)
    if acting:
        warn_of_stray_call()
    return send()


async def acall(
    messages: Sequence[Message], options: Mapping[str, JsonValue], send: Callable[[], Awaitable[Reply]]
) -> Reply:
    """`call` for a coroutine. It takes the same arguments and raises the same errors, but awaits `send()`."""
    if journal := current.get():
        return await journal.acall(messages, options, send)
    if acting:
        warn_of_stray_call()
    return await send()


def note(kind: str, message: str) -> None:
    """Record something that a reader of the results should know. An episode stores the same note only once.

    Args:
        kind: A short name for this kind of note.
        message: A sentence for the reader.
    """
    if journal := current.get():
        journal.note(kind, message)


def check() -> None:
    """Raise `RunStopped` if the run is stopping. Call it before trying a request again."""
    if journal := current.get():
        journal.check()


def retrying(setback: str) -> None:
    """Tell whoever watches the episode, as on the page of `tales web`, why a request is to be sent again.

    Args:
        setback: A sentence for the viewer. Keep keys out of it.
    """
    if journal := current.get():
        journal.waiting(setback)


@cache
def warn_of_stray_call() -> None:
    logging.getLogger("tales").warning(
        "A model was called outside any episode, so the reply is neither stored nor counted. That happens as "
        "a run is set up, and in a thread not started by asyncio.to_thread or contextvars.copy_context().run."
    )
