"""The clients for OpenAI, and for any server that speaks its protocols."""

import copy
import inspect
import json
import os
from abc import ABC, abstractmethod
from functools import partial
from types import SimpleNamespace
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai
from llm.default_plugins.openai_models import Chat, Responses
from msgspec.json import encode  # ten times as fast as `json` on a long history

from tales.journal import Message, ToolCall
from tales_hosting.redaction import bare_url, basic_login
from tales_models._clients.caching import OPENAI_MARK, mark_of, mark_turns
from tales_models._clients.http import Transport
from tales_models._clients.plugin import PluginClient
from tales_models._completion import Completion, at, read_completion, read_finish, read_tokens
from tales_models._failures import BadAnswer
from tales_models._request import EachMessage, Json, Request, own_form, parsed_arguments

_THINKING = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")
"""The fields of a chat message that servers want back in a conversation with tools."""


class OpenAIPluginClient(PluginClient):
    """For a model that uses OpenAI's library in a way of its own, such as one that only completes text."""

    takes_body = True
    address_variable = "OPENAI_BASE_URL"

    @staticmethod
    def suits(model: Any, options: Json) -> bool:
        return getattr(type(model), "get_client", None) is Chat.get_client

    def __init__(self, model: Any, timeout: float | None) -> None:
        super().__init__(model, timeout)
        self.custom_server = bool(model.api_base)
        settings = {"api_key": model.key or "none", "timeout": self.seconds, **_address(model)}
        self._sdk = openai.OpenAI(max_retries=0, **settings)

    def model_for(self, request: Request) -> Any:
        model, sdk = copy.copy(self.model), self._sdk.copy()
        for api in (sdk.completions, sdk.chat.completions):
            vars(api)["create"] = partial(api.create, extra_body=request.body)
        model.get_client = lambda key: sdk
        return model


class _DirectClient(OpenAIPluginClient, ABC):
    """The libraries give the address and the options. They are slow over a history, so we post it."""

    path: str

    def __init__(self, model: Any, timeout: float | None) -> None:
        super().__init__(model, timeout)
        sdk = self._sdk
        query = {name: str(value) for name, value in sdk.default_query.items()}
        self._url = str(sdk.base_url.join(self.path).copy_merge_params(query))
        headers = {name.lower(): text for name, text in (sdk.auth_headers | sdk.default_headers).items()}
        self._headers = {name: text for name, text in headers.items() if isinstance(text, str)}
        self._transport = Transport(self._url, timeout)
        self._last: tuple[bytes, Json] = (b"", {})
        self._mark = mark_of(model.model_name or model.model_id)
        self.body_fields = ("cache",) if self._mark else ()

    async def send(self, request: Request) -> Completion:
        if (key := encode((request.options, request.fields))) != self._last[0]:
            fields = self._fields(request)
            self._last = key, fields | (fields.pop("extra_body", None) or {})
        history, extra = self._history(request), dict(request.body)
        if self._mark and extra.pop("cache", False):
            if self.speaks_chat:
                mark_turns(history["messages"], self._mark)
            else:  # this API has only OpenAI's mark, which OpenRouter translates
                mark_turns(history["input"], OPENAI_MARK, "input_text")
        body = encode(self._last[1] | history | extra)
        answer = (await self._transport.post(self._url, self._headers, body)).decode(errors="replace")
        document = None
        try:
            return self._read(document := json.loads(answer), request)
        except (ValueError, LookupError, TypeError, AttributeError):
            read_finish(at(document, 0) or document)  # Gemini puts its error in a list
            raise BadAnswer(f"The answer is not a chat completion: {answer}") from None

    @abstractmethod
    def _fields(self, request: Request) -> Json:
        """All of the body but the history."""

    @abstractmethod
    def _history(self, request: Request) -> Json: ...

    @abstractmethod
    def _read(self, document: Any, request: Request) -> Completion: ...


class OpenAIChatClient(_DirectClient):
    path = "chat/completions"
    speaks_chat = True

    @staticmethod
    def suits(model: Any, options: Json) -> bool:
        told_to = isinstance(model, Responses) and str(options.get("chat_completions")).lower() in (
            "1",
            "true",
        )
        return OpenAIPluginClient.suits(model, options) and (told_to or type(model).execute is Chat.execute)

    def __init__(self, model: Any, timeout: float | None) -> None:
        super().__init__(model, timeout)
        self.body_fields += ("max_completion_tokens", *["chat_template_kwargs"] * self.custom_server)
        self._turns = EachMessage(_chat_turn)

    def _fields(self, request: Request) -> Json:
        fields = self.model.build_kwargs(self.model.prompt(options=request.options).prompt, False)
        # Streaming would lose `reasoning_content`, and costs more.
        return {
            "model": self.model.model_name or self.model.model_id,
            "stream": False,
            **fields,
            **request.fields,
        }

    def _history(self, request: Request) -> Json:
        model = self.model
        if type(model).build_messages is not Chat.build_messages:  # a plugin has its own form for them
            return {"messages": model.build_messages(model.prompt(**self.arguments(request)).prompt, None)}
        return {"messages": self._turns(request.messages)}

    def _read(self, document: Any, request: Request) -> Completion:
        turn, usage = document["choices"][0].get("message", {}), document.get("usage")
        message = Message.of(turn | {"role": "assistant"})
        tokens = read_tokens(at(usage, "prompt_tokens"), at(usage, "completion_tokens"), usage)
        # With tools, DeepSeek wants the thinking of every turn back, and not only of those that call one.
        kept = {name: turn[name] for name in _THINKING if turn.get(name) is not None}
        data = {"chat": kept} if kept and request.fields.get("tools") else None
        return read_completion(document, message.content, "", tokens, message.tool_calls, data)


class _Built(BaseException):
    """Stops the plugin at the point where it would send its request."""

    @classmethod
    def throw(cls, **fields: Any) -> None:
        raise cls(fields)


class OpenAIResponsesClient(_DirectClient):
    path = "responses"

    @staticmethod
    def suits(model: Any, options: Json) -> bool:
        return OpenAIPluginClient.suits(model, options) and isinstance(model, Responses)

    def __init__(self, model: Any, timeout: float | None) -> None:
        super().__init__(model, timeout)
        self.adds_summary = type(model) is Responses
        self.model.get_client = lambda key: SimpleNamespace(responses=SimpleNamespace(create=_Built.throw))

    def _fields(self, request: Request) -> Json:
        hide = self.adds_summary and "reasoning_summary" not in request.options
        arguments = self.arguments(request._replace(messages=[]))
        try:
            self.model.prompt(stream=False, hide_reasoning=hide, **arguments).text()
        except _Built as built:
            inspect.signature(self._sdk.responses.create).bind(**built.args[0])  # the API has no `seed`
            return dict(built.args[0])
        raise ValueError(f"The plugin of {self.model.model_id} made no request.")

    def _history(self, request: Request) -> Json:
        items: list[Json] = []
        history: Json = {"input": items}
        for message in request.messages:
            role, content = message
            if role == "system":
                history["instructions"] = content
            elif role == "tool":
                items.append(
                    {"type": "function_call_output", "call_id": message.tool_call_id, "output": content}
                )
            elif message.tool_calls:
                items += own_form(message, "responses") or _call_items(message)
            else:
                items.append({"role": role, "content": content})
        return history

    def _read(self, document: Any, request: Request) -> Completion:
        items, usage = document["output"], document.get("usage")

        def text_of(kind: str) -> str:
            chosen = [item for item in items if item["type"] == kind]
            parts = [
                part for item in chosen for name in ("summary", "content") for part in item.get(name) or ()
            ]
            return "".join(part.get("text") or "" for part in parts)

        calls = [
            ToolCall(id=item["call_id"], name=item["name"], arguments=item["arguments"] or "{}")
            for item in items
            if item["type"] == "function_call"
        ]
        tokens = read_tokens(at(usage, "input_tokens"), at(usage, "output_tokens"), usage)
        # The server stores nothing, so it rejects an id, and reasoning that has only that.
        whole = [
            i for i in items if i["type"] != "reasoning" or i.get("encrypted_content") or i.get("content")
        ]
        back = [
            {k: v for k, v in item.items() if k not in ("id", "status") and v is not None} for item in whole
        ]
        kept = {"responses": back} if calls else None
        return read_completion(document, text_of("message"), text_of("reasoning"), tokens, calls, kept)


def _chat_turn(message: Message) -> Json:
    if not vars(message):
        return {"role": message.role, "content": message.content}
    turn: Json = message.as_dict() | (own_form(message, "chat") or {})
    for call, sent in zip(message.tool_calls, turn.get("tool_calls", ()), strict=True):
        if not parsed_arguments(call):
            sent["function"]["arguments"] = "{}"
    return turn


def _call_items(message: Message) -> list[Json]:
    said = [{"role": message.role, "content": message.content}] if message.content else []
    return said + [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
        for call in message.tool_calls
    ]


def _address(model: Any) -> Json:
    if not model.api_base:
        return {"default_headers": model.headers}
    # The library adds these to every request, but they are meant for OpenAI.
    ambient = (line.partition(":")[0].strip() for line in os.getenv("OPENAI_CUSTOM_HEADERS", "").splitlines())
    headers: Json = {name: openai.omit for name in ambient if name.lower() != "authorization"}
    headers |= {"OpenAI-Organization": openai.omit, "OpenAI-Project": openai.omit}
    login = basic_login(model.api_base)
    headers["Authorization"] = f"Basic {login}" if login else f"Bearer {model.key or 'none'}"
    return {
        "base_url": bare_url(model.api_base),
        "default_query": dict(parse_qsl(urlsplit(model.api_base).query)),
        "default_headers": headers | (model.headers or {}),
    }
