"""The clients for OpenAI, and for any server that speaks its protocols."""

import json
import os
import weakref
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx2
import llm
import openai
from llm.default_plugins.openai_models import Chat, Responses

from tales.redaction import bare_url, basic_login
from tales_models._clients.http import JSON, Connection
from tales_models._clients.plugin import PluginClient
from tales_models._completion import Completion, at, read_completion, read_finish, read_tokens
from tales_models._failures import BadAnswer
from tales_models._request import Json, Request, message_text


class OpenAIPluginClient(PluginClient):
    """`llm` builds the request and reads the reply, over our connection. It serves the Responses API."""

    takes_body = True
    address_variable = "OPENAI_BASE_URL"

    @staticmethod
    def suits(model: Any, options: Json) -> bool:
        return getattr(type(model), "get_client", None) is Chat.get_client

    def __init__(self, model: Any, timeout: float | None) -> None:
        super().__init__(model, timeout)
        self.custom_server = bool(model.api_base)
        self.adds_summary = type(model) is Responses and not self.speaks_chat
        self._http = http = Connection(timeout, follow_redirects=True)
        self.close = weakref.finalize(self, http.close)
        settings = {"api_key": model.key or "none", "timeout": http.timeout, **_address(model)}
        self._sdk = sdk = openai.OpenAI(http_client=http, max_retries=0, **settings)
        if model.api_base:
            sdk.organization = sdk.project = None
        self.model.get_client = lambda key: sdk

    def send(self, request: Request) -> Completion:
        messages, body = request.messages, request.body
        if type(self.model).execute is Responses.execute and request.forwarded is None:
            # The libraries would make the same `input` by several slow passes over the history.
            body = {"input": [each for each in messages if each["role"] != "system"]} | body
            messages = [each for each in messages[:-1] if each["role"] == "system"] + messages[-1:]
        self._http.extra_body = body
        hide = self.adds_summary and "reasoning_summary" not in request.options
        arguments = self.arguments(request, messages)
        return self.read(self.model.prompt(stream=False, hide_reasoning=hide, **arguments))


class OpenAIChatClient(OpenAIPluginClient):
    """Posts to `/chat/completions` itself: the libraries walk the history slowly, and trust the answer."""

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
        self.body_fields = ("max_completion_tokens", *["chat_template_kwargs"] * self.custom_server)
        self._first: httpx2.Request | None = None

    def send(self, request: Request) -> Completion:
        model, messages = self.model, request.messages
        prompt = llm.Prompt(None, model, options=model.Options(**request.options))  # type: ignore[no-untyped-call]
        if type(model).build_messages is not Chat.build_messages:  # a plugin has its own form for them
            messages = model.build_messages(model.prompt(**self.arguments(request, messages)).prompt, None)
        # Streaming would lose `reasoning_content`, and costs more.
        body = {"model": model.model_name or model.model_id, "messages": messages, "stream": False}
        body |= model.build_kwargs(prompt, False)
        body |= body.pop("extra_body", {}) | (request.forwarded or {}) | request.body
        return _read(self._post(JSON.dump_json(body)).content.decode(errors="replace"))

    def _post(self, body: bytes) -> httpx2.Response:
        """The library builds the first request. That is slow, so later ones copy its address and headers."""
        http, first = self._http, self._first
        if first and not (http.cookies or "cookie" in first.headers):  # those change between requests
            try:
                if (response := http.send_again(first, body)).is_success:
                    return response
                http.failed = response
            except httpx2.RequestError as error:
                http.failed = error
        try:
            response = self._sdk.post("/chat/completions", content=body, cast_to=httpx2.Response)
        finally:
            http.failed = None
        self._first = (*response.history, response)[0].request
        self.keeps_time = not response.history and bool(http.plain_for(self._first))
        return response


def _read(answer: str) -> Completion:
    document = None
    try:
        document = json.loads(answer)
        message = document["choices"][0].get("message", {})
        text = message_text(message)
    except (ValueError, LookupError, TypeError, AttributeError):
        read_finish(at(document, 0) or document)  # Gemini puts its error in a list
        raise BadAnswer(f"The answer is not a chat completion: {answer}") from None
    usage = at(document, "usage")
    tokens = read_tokens(at(usage, "prompt_tokens"), at(usage, "completion_tokens"), usage)
    return read_completion(document, text, "", tokens, message.get("tool_calls") or [])


def _address(model: Any) -> Json:
    if not model.api_base:
        return {"default_headers": model.headers}
    # The library adds these to every request, but they are meant for OpenAI.
    ambient = (line.partition(":")[0].strip() for line in os.getenv("OPENAI_CUSTOM_HEADERS", "").splitlines())
    headers: Json = {name: openai.omit for name in ambient if name.lower() != "authorization"}
    login = basic_login(model.api_base)
    headers["Authorization"] = f"Basic {login}" if login else f"Bearer {model.key or 'none'}"
    return {
        "base_url": bare_url(model.api_base),
        "default_query": dict(parse_qsl(urlsplit(model.api_base).query)),
        "default_headers": headers | (model.headers or {}),
    }
