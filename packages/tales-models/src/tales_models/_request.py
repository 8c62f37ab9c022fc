"""One request, whichever provider it is for."""

import json
from contextlib import suppress
from typing import Any, NamedTuple

from tales.journal import Message, ToolCall

Json = dict[str, Any]


class Request(NamedTuple):
    messages: list[Message]
    options: Json
    """Options of the `llm` model."""
    body: Json
    """Fields for the request's body, which `llm` does not see."""
    fields: Json
    """Any of `tools`, `tool_choice`, `response_format` and `model`, as in OpenAI's chat protocol."""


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
