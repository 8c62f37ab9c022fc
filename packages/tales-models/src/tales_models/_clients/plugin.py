"""The client for any `llm` plugin."""

import copy
import json
from collections.abc import Callable
from typing import Any

import llm
from llm.parts import Part, TextPart, ToolCallPart, ToolResultPart

from tales.utils import messages2conversation
from tales_models._completion import (
    Completion,
    Tokens,
    at,
    read_completion,
    read_finish,
    read_tokens,
    tool_call,
)
from tales_models._failures import Kind, diagnose
from tales_models._request import Json, Request, message_text


class PluginClient:
    """It asks nothing beyond `llm`'s interface, and so can't turn off a plugin's own retries.

    One thread uses a client at a time. Subclasses know their provider's library.
    """

    takes_body = False
    """It can add fields to a request's body, and set the time-out."""
    speaks_chat = False
    """It sends OpenAI's chat requests as they are."""
    custom_server = False
    """The server is the user's choice, so `llm` can't know all of its options."""
    adds_summary = False
    """The plugin asks for a summary of the thinking unless it is told not to."""
    keeps_time = False
    """It gives up on a reply that takes too long as a whole, so it needs no thread to be timed by."""
    body_fields: tuple[str, ...] = ()
    """Options that the provider has and the plugin lacks."""
    address_variable = ""
    """The environment variable that sends the provider's library to another address."""

    @staticmethod
    def suits(model: Any, options: Json) -> bool:
        return True

    def __init__(self, model: Any, timeout: float | None) -> None:
        self.model = copy.copy(model)
        self.close: Callable[[], object] = lambda: None
        """Drops the connection, if it is ours."""

    def send(self, request: Request) -> Completion:
        messages = without_blanks(request.messages)
        if request.forwarded is not None:
            return self.read(self.model.prompt(stream=False, **self.arguments(request, messages)))
        # Older plugins read the past from a conversation, and would see nothing of `messages=`.
        system = messages[0]["content"] if messages[0]["role"] == "system" else None
        conversation, last = messages2conversation(self.model, messages), messages[-1]["content"]
        return self.read(conversation.prompt(last, system=system, stream=False, options=request.options))

    def arguments(self, request: Request, messages: list[Json]) -> Json:
        """The request as keywords for `llm`'s `model.prompt`."""
        forwarded = request.forwarded or {}
        functions = [tool["function"] for tool in forwarded.get("tools") or ()]
        schema = (forwarded.get("response_format") or {}).get("json_schema", {}).get("schema")
        return {
            "messages": [_llm_message(message) for message in messages],
            "tools": [llm.Tool(f["name"], f.get("description"), f.get("parameters", {})) for f in functions],
            "schema": schema if self.model.supports_schema else None,
            "options": request.options,
        }

    def read(self, response: Any) -> Completion:
        """Fetch an `llm` response."""
        try:
            events = list(response.stream_events())
        except Exception as error:
            refused = read_finish(response.response_json) == "refusal"  # the plugin may trip over either
            if not (refused or (response.input_tokens and diagnose(error).kind is Kind.REFUSAL)):
                raise
            return Completion(tokens=_tokens(response), finish="refusal")  # it was charged for
        text = "".join(event.chunk for event in events if event.type == "text")
        thinking = "".join(event.chunk for event in events if event.type == "reasoning")
        calls = [tool_call(call.tool_call_id, call.name, call.arguments) for call in response.tool_calls()]
        return read_completion(response.response_json, text, thinking, _tokens(response), calls)


def without_blanks(messages: list[Json]) -> list[Json]:
    """Some providers reject a turn of white space, which is what an empty command leaves."""
    return [
        each if each.get("tool_calls") or message_text(each).strip() else each | {"content": "(nothing)"}
        for each in messages
    ]


def _tokens(response: Any) -> Tokens:
    answer = response.response_json  # it has figures that the plugins drop
    prompt = response.input_tokens or at(answer, "usageMetadata", "promptTokenCount")
    usage = at(answer, "usage") if at(answer, "object") == "response" else None
    return read_tokens(prompt, response.output_tokens, usage or response.token_details)


def _llm_message(message: Json) -> llm.Message:
    text, calls = message_text(message), message.get("tool_calls") or ()
    if message["role"] == "tool":
        return llm.Message("tool", [ToolResultPart(output=text, tool_call_id=message.get("tool_call_id"))])
    parts: list[Part] = [TextPart(text)] if text or not calls else []
    for call in calls:
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        parsed = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
        parts.append(ToolCallPart(name=name, arguments=parsed, tool_call_id=call.get("id")))
    return llm.Message(message["role"], parts)
