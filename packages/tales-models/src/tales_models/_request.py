"""One request, whichever provider it is for."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from tales import journal
from tales.journal import Message, ToolCall

Json = dict[str, Any]
T = TypeVar("T")


class Request(NamedTuple):
    messages: list[Message]
    options: Json
    """Options of the `llm` model."""
    body: Json
    """Fields for the request's body, which `llm` does not see."""
    fields: Json
    """Any of `tools`, `tool_choice`, `response_format` and `model`, as in OpenAI's chat protocol."""


class EachMessage(Generic[T]):
    """Maps a function over requests. One that begins with its episode's last costs only what it adds."""

    def __init__(self, function: Callable[[Message], T]) -> None:
        self._function = function
        self._last: WeakKeyDictionary[object, tuple[list[Message], list[T]]] = WeakKeyDictionary()

    def __call__(self, messages: list[Message]) -> list[T]:
        """The list is new, but its items are shared with later ones, and must not be changed."""
        known, results = self._last.get(episode := journal.current.get() or self, ([], []))
        results = results if messages[: len(known)] == known else []
        results = [*results, *map(self._function, messages[len(results) :])]
        self._last[episode] = messages[:], results[:]
        return results


def message_text(message: Json) -> str:
    """Return the text of a message in OpenAI's shape, whose `content` is text, a list of parts or absent."""
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def own_form(message: Message, form: str) -> Any:
    """What a message keeps for the providers that take this form, or `None`."""
    return (message.provider_data or {}).get(form)


def parsed_arguments(call: ToolCall) -> Json:
    """They are empty if the model's are broken, as servers reject a history that holds those."""
    with suppress(ValueError, RecursionError):
        if isinstance(arguments := json.loads(call.arguments), dict):
            return arguments
    return {}
