"""The client for any `llm` plugin."""

import copy
import json
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import Any

import llm
from llm.parts import Part, TextPart, ToolCallPart, ToolResultPart

from tales.journal import Message, ToolCall
from tales.utils import messages2conversation
from tales_models._completion import Completion, Tokens, at, read_completion, read_finish, read_tokens
from tales_models._failures import Kind, diagnose
from tales_models._loop import in_thread
from tales_models._request import Json, Request, own_form, parsed_arguments
from tales_models._settings import DEFAULT_TIMEOUT


class PluginClient:
    """It asks nothing beyond `llm`'s interface, and so can't turn off a plugin's own retries.

    Subclasses know their provider's library.
    """

    takes_body = False
    """It can add fields to a request's body, and set the time-out."""
    speaks_chat = False
    """It sends OpenAI's chat requests as they are."""
    custom_server = False
    """The server is the user's choice, so `llm` can't know all of its options."""
    adds_summary = False
    """The plugin asks for a summary of the thinking unless it is told not to."""
    body_fields: tuple[str, ...] = ()
    """Options that the provider has and the plugin lacks."""
    address_variable = ""
    """The environment variable that sends the provider's library to another address."""

    @staticmethod
    def suits(model: Any, options: Json) -> bool:
        return True

    def __init__(self, model: Any, timeout: float | None) -> None:
        self.model = copy.copy(model)
        self.seconds = timeout or DEFAULT_TIMEOUT
        self.form = type(model).__module__
        """Its name in a message's `provider_data`."""

    async def send(self, request: Request) -> Completion:
        return await in_thread(partial(self._prompt, request))

    def model_for(self, request: Request) -> Any:
        """A model of the request's own, as a plugin's may not be safe to share between threads."""
        return copy.copy(self.model)

    def _prompt(self, request: Request) -> Completion:
        model, messages = self.model_for(request), without_blanks(request.messages)
        system = messages[0].content if messages[0].role == "system" else None
        if request.fields or any(map(vars, messages)):
            return self._fetch(model.prompt(system=system, stream=False, **self.arguments(request)))
        # Older plugins read the past from a conversation, and would see nothing of `messages=`.
        conversation, last = (
            messages2conversation(model, [m.as_dict() for m in messages]),
            messages[-1].content,
        )
        return self._fetch(conversation.prompt(last, system=system, stream=False, options=request.options))

    def arguments(self, request: Request) -> Json:
        """The request as keywords for `llm`'s `model.prompt`."""
        functions = [tool["function"] for tool in request.fields.get("tools") or ()]
        schema = at(request.fields, "response_format", "json_schema", "schema")
        return {
            "messages": list(_llm_messages(without_blanks(request.messages), self.form)),
            "tools": [
                llm.Tool(f["name"], f.get("description"), f.get("parameters") or {"type": "object"})
                for f in functions
            ],
            "schema": schema if self.model.supports_schema else None,
            "options": request.options,
        }

    def _fetch(self, response: Any) -> Completion:
        try:
            events = list(response.stream_events())
        except Exception as error:
            refused = read_finish(response.response_json) == "refusal"  # the plugin may trip over either
            if not (refused or (response.input_tokens and diagnose(error).kind is Kind.REFUSAL)):
                raise
            return Completion(tokens=_tokens(response), finish="refusal")  # it was charged for
        text = "".join(event.chunk for event in events if event.type == "text")
        thinking = "".join(event.chunk for event in events if event.type == "reasoning")
        calls = [
            ToolCall(id=call.tool_call_id, name=call.name, arguments=json.dumps(call.arguments))
            for call in response.tool_calls()
        ]
        turns = response.messages() if calls else []
        kept = {self.form: [part.to_dict() for turn in turns for part in turn.parts]} if turns else None
        return read_completion(response.response_json, text, thinking, _tokens(response), calls, kept)


def without_blanks(messages: list[Message]) -> list[Message]:
    """Some providers reject a turn of white space, which is what an empty command leaves."""
    return [
        m if m.tool_calls or m.content.strip() else Message(m.role, "(nothing)", **vars(m)) for m in messages
    ]


def _tokens(response: Any) -> Tokens:
    answer = response.response_json  # it has figures that the plugins drop
    prompt = response.input_tokens or at(answer, "usageMetadata", "promptTokenCount")
    usage = at(answer, "usage") if at(answer, "object") == "response" else None
    return read_tokens(prompt, response.output_tokens, usage or response.token_details)


def _llm_messages(messages: list[Message], form: str) -> Iterator[llm.Message]:
    names: dict[str | None, str] = {}
    for are_results, group in groupby(messages, lambda message: message.role == "tool"):
        if are_results:  # Gemini wants those of one turn together, each with its tool's name
            results = [(message.tool_call_id, message.content) for message in group]
            yield llm.Message(
                "tool",
                [
                    ToolResultPart(name=names.get(to, ""), output=text, tool_call_id=to)
                    for to, text in results
                ],
            )
            continue
        for message in group:
            parts: list[Part] = [TextPart(message.content)] if message.content.strip() else []
            for call in message.tool_calls:
                names[call.id] = call.name
                parts.append(
                    ToolCallPart(name=call.name, arguments=parsed_arguments(call), tool_call_id=call.id)
                )
            yield llm.Message(message.role, [*map(Part.from_dict, own_form(message, form) or ())] or parts)
