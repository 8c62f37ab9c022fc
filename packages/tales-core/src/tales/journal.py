"""An agent's model calls go through the journal of the episode that it is playing.

The journal stores a reply before the agent sees it, and answers from the log when the agent is run
again after an interruption. Outside a run, these functions store nothing.
"""

from collections.abc import Callable, Mapping, Sequence

from pydantic import JsonValue

from tales._agent.journal import acting, current, warn_of_stray_call
from tales._run.records import Message, Reply, Usage

__all__ = ["Message", "Reply", "Usage", "call", "check", "note", "retrying"]


def call(messages: Sequence[Message], options: Mapping[str, JsonValue], send: Callable[[], Reply]) -> Reply:
    """Make a model call, or give its stored reply if this episode has already made it.

    Args:
        messages: The request's messages.
        options: Whatever else decides the reply, such as the model and the temperature. Keep keys out of it.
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
        journal.sink.check()


def retrying(setback: str) -> None:
    """Tell whoever watches the episode, as on the page of `tales web`, why a request is to be sent again.

    Args:
        setback: A sentence for the viewer. Keep keys out of it.
    """
    if journal := current.get():
        journal.waiting(setback)
