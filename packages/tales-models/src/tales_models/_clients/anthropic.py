"""The client for the models of the `llm-anthropic` plugin."""

import json
import os
from contextlib import suppress
from typing import Any

import httpx2
from llm.parts import Part, ReasoningPart, TextPart, ToolCallPart

from tales.journal import ToolCall
from tales_models._clients.caching import ANTHROPIC_MARK, mark_turns
from tales_models._clients.http import Transport
from tales_models._clients.plugin import PluginClient
from tales_models._completion import Completion, at, read_completion, read_tokens
from tales_models._failures import BadAnswer
from tales_models._request import Json, Request

_ANSWER_TOKENS = 100
_BUDGETS = {"low": 1024, "medium": 4096}
_LARGEST_BUDGET = 16_384


class AnthropicClient(PluginClient):
    """The plugin builds the request and we send it: the plugin would connect anew, and retry by itself."""

    takes_body = True
    address_variable = "ANTHROPIC_BASE_URL"

    @staticmethod
    def suits(model: Any, options: Json) -> bool:
        return type(model).__module__ == "llm_anthropic"

    def __init__(self, model: Any, timeout: float | None) -> None:
        from anthropic import AsyncAnthropic  # it comes with the plugin

        super().__init__(model, timeout)
        if model.supports_thinking and not model.supports_adaptive_thinking:
            self.body_fields = ("thinking_budget",)
        address = model.base_url or os.getenv(self.address_variable) or "https://api.anthropic.com"
        http = httpx2.AsyncClient(transport=Transport(address, timeout))
        self._sdk = AsyncAnthropic(
            api_key=model.key, base_url=model.base_url, timeout=self.seconds, max_retries=0, http_client=http
        )

    async def send(self, request: Request) -> Completion:
        arguments = self.arguments(request)
        if getattr(self.model, "always_thinks", False) and request.options.get("thinking") is False:
            arguments["options"] = request.options | {"thinking": None, "thinking_effort": "low"}
        prompt = self.model.prompt(**arguments).prompt  # nothing is sent until a response is read
        fields, message = self._fields(prompt, request.body), {}
        api: Any = self._sdk.beta.messages if "betas" in fields else self._sdk.messages
        with suppress(AssertionError):  # it asserts that a message came
            async with api.stream(**fields) as stream:
                message = (await stream.get_final_message()).to_dict(warnings=False)
        if not message.get("stop_reason"):
            raise BadAnswer("The reply ended early.")

        blocks, usage = message["content"], message.get("usage")
        text, thinking = ("".join(block.get(kind, "") for block in blocks) for kind in ("text", "thinking"))
        calls = [
            ToolCall(id=b["id"], name=b["name"], arguments=json.dumps(b["input"]))
            for b in blocks
            if b["type"] == "tool_use"
        ]
        tokens = read_tokens(at(usage, "input_tokens"), at(usage, "output_tokens"), usage)
        if message["stop_reason"] == "refusal":  # what came before it is no answer
            return Completion(tokens=tokens, finish="refusal")
        kept = {self.form: [part.to_dict() for part in map(_part, blocks) if part]} if calls else None
        return read_completion(message, self.model.prefill_text(prompt) + text, thinking, tokens, calls, kept)

    def _fields(self, prompt: Any, body: Json) -> Json:
        fields: Json = self.model.build_kwargs(prompt, None)
        extra = fields["extra_body"] = fields.get("extra_body", {}) | body
        if budget := extra.pop("thinking_budget", None):
            extra["thinking"] = {"type": "enabled", "budget_tokens": budget}
            fields["max_tokens"] = prompt.options.max_tokens or budget + _ANSWER_TOKENS
        elif at(fields, "thinking", "type") == "adaptive" and not self.model.supports_adaptive_thinking:
            # Opus 4.5 takes an effort, from which the plugin wrongly infers adaptive thinking.
            budget = _BUDGETS.get(at(fields, "output_config", "effort"), _LARGEST_BUDGET)
            fields["thinking"] = {"type": "enabled", "budget_tokens": budget}
        if prompt.options.cache:
            mark_turns(fields["messages"], ANTHROPIC_MARK)
        extra.setdefault(
            "messages", fields["messages"]
        )  # there the library does not walk them, which is slow
        return fields | {"messages": []}


def _part(block: Json) -> Part | None:
    """The part from which the plugin makes this block again."""
    if block["type"] in ("thinking", "redacted_thinking"):
        signed = {name: block[name] for name in ("type", "signature", "data") if name in block}
        return ReasoningPart(block.get("thinking", ""), provider_metadata={"anthropic": signed})
    if block["type"] == "tool_use":
        return ToolCallPart(name=block["name"], arguments=block["input"], tool_call_id=block["id"])
    return TextPart(block["text"]) if block.get("text", "").strip() else None
