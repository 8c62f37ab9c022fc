"""Reads a reply, in whichever shape its provider gives thinking, endings and token counts."""

import json
import secrets
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from tales.journal import ToolCall
from tales_models._failures import BadAnswer
from tales_models._request import Json, Request

_ENDINGS = (
    ("promptFeedback", "blockReason"),
    ("choices", 0, "finish_reason"),
    ("incomplete_details", "reason"),
    ("stop_reason",),
    ("candidates", 0, "finishReason"),
    ("done_reason",),
    ("status",),
)
"""Where providers say why a reply ended."""
_CUT_SHORT = {"length", "model_length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"}
_REFUSED = {"content_filter", "refusal", "safety", "prohibited_content", "blocklist", "recitation", "spii"}
_BROKEN = {"error", "failed", "cancelled", "abort", "aborted", "insufficient_system_resource"}


class Tokens(NamedTuple):
    prompt: int = 0
    """It includes those read from a cache and those written to one."""
    output: int = 0
    """It includes thinking."""
    cached: int = 0
    cache_written: int = 0
    thinking: int = 0
    tier: str = ""
    """The service tier that served them."""
    speed: str = ""
    """Anthropic's mode, such as `fast`."""
    charged: float | None = None
    """US dollars, if the provider says what it charged."""
    estimated: bool = False


class Completion(NamedTuple):
    text: str = ""
    thinking: str = ""
    tokens: Tokens = Tokens()
    finish: Literal["stop", "length", "refusal", "overflow"] = "stop"
    tool_calls: tuple[ToolCall, ...] = ()
    provider_data: Json | None = None


def read_completion(
    answer: Any, text: str, thinking: str, tokens: Tokens, calls: Sequence[ToolCall], kept: Json | None
) -> Completion:
    """`answer` is the provider's whole document, and the rest is what the client has read of it.

    `kept` is what the provider needs sent back with the turn.
    """
    message = at(answer, "choices", 0, "message")
    for name in ("reasoning_content", "reasoning"):
        if not thinking and isinstance(field := at(message, name), str):
            thinking = field
    finish = read_finish(answer)
    tokens = tokens._replace(tier=str(at(answer, "service_tier") or tokens.tier))
    if refusal := at(message, "refusal") or at(answer, "output", -1, "content", 0, "refusal"):
        text, finish = text or str(refusal), "refusal"
    named = (call if call.id else call.model_copy(update={"id": secrets.token_hex(8)}) for call in calls)
    return Completion(text, thinking, tokens, finish, tuple(named), kept)


def read_tokens(input_tokens: object, output_tokens: object, details: object) -> Tokens:
    figures = _flat(details) if isinstance(details, Mapping) else {}

    def count(*names: str) -> int:
        return max([0, *map(_count, map(figures.get, figures.keys() & names))])

    prompt, output, total = _count(input_tokens), _count(output_tokens), count("total_tokens")
    anthropics = "cache_read_input_tokens", "cache_creation_input_tokens"
    cached = count(anthropics[0], "cached_tokens", "prompt_cache_hit_tokens", "cachedContentTokenCount")
    written = count(anthropics[1], "cache_write_tokens")
    # Anthropic counts the cache's tokens beside the prompt's. A gateway may keep that or add them in.
    native = count(*anthropics) and not count("prompt_tokens", "total_tokens", "cached_tokens")
    if native or cached + written > prompt or total == prompt + cached + written + output:
        prompt += cached + written
    thinking = count("reasoning_tokens", "thinking_tokens", "thoughtsTokenCount")
    if prompt and (unlisted := total - prompt - output) > 0:  # thinking that only the total includes
        output, thinking = output + unlisted, thinking or unlisted
    if thinking > output:  # then it was not counted in
        output += thinking
    tier, speed = (str(figures.get(name, "")) for name in ("service_tier", "speed"))
    return Tokens(prompt, output, cached, written, thinking, tier, speed, _charged(details))


def with_estimates(completion: Completion, request: Request) -> Completion:
    """Fill in the counts that the provider left out, or no budget would ever be spent."""
    tokens = completion.tokens
    if not tokens.prompt:
        sent = [text for m in request.messages for text in (*m, *(call.arguments for call in m.tool_calls))]
        tools = json.dumps(request.fields["tools"]) if "tools" in request.fields else ""
        tokens = tokens._replace(prompt=estimate_tokens(*sent, tools), estimated=True)
    if not tokens.output:
        thinking = estimate_tokens(completion.thinking)
        said = estimate_tokens(
            completion.text, *(call.name + call.arguments for call in completion.tool_calls)
        )
        if said or thinking:
            tokens = tokens._replace(output=said + thinking, thinking=thinking, estimated=True)
    return completion._replace(tokens=tokens)


def estimate_tokens(*texts: str) -> int:
    """Roughly how many tokens the texts have in all: four bytes to a token, as is usual for English."""
    return -(-len("".join(texts).encode(errors="replace")) // 4)


def _charged(usage: object) -> float | None:
    """OpenRouter's own figure. With the user's key for the provider behind it, that one's bill is apart."""
    if at(usage, "cost_details") is None and at(usage, "is_byok") is None:
        return None  # another gateway's `cost` may be in any unit
    upstream = at(usage, "cost_details", "upstream_inference_cost") if at(usage, "is_byok") else 0
    parts = at(usage, "cost"), upstream
    return sum(parts) if all(isinstance(each, int | float) and 0 <= each < 1e6 for each in parts) else None


def at(document: Any, *path: str | int) -> Any:
    """What is at this path of keys and indexes, or `None`."""
    try:
        for step in path:
            document = document[step]
    except (LookupError, TypeError):
        return None
    return document


def read_finish(answer: object) -> Literal["stop", "length", "refusal"]:
    """Raises `BadAnswer` if the document reports a failure: the text beside it is only a fragment."""
    reason = str(next(filter(None, (at(answer, *path) for path in _ENDINGS)), "")).lower()
    if reason in _REFUSED or at(answer, *_ENDINGS[0]):
        return "refusal"
    error = at(answer, "error") or at(answer, "choices", 0, "error")
    if error or reason in _BROKEN:
        raise BadAnswer(f"The reply ended in failure ({reason or 'error'}).", error)
    return "length" if reason in _CUT_SHORT else "stop"


def _flat(details: Mapping[str, Any]) -> Json:
    flat: Json = {}
    for name, value in details.items():
        if value:  # an empty figure must not hide another of the same name
            flat |= _flat(value) if isinstance(value, Mapping) else {name: value}
    return flat


def _count(value: object) -> int:
    return int(value) if isinstance(value, int | float) and 0 < value < 1e12 else 0
