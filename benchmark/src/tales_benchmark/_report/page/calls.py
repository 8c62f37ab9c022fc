"""An episode's model calls: what the transcript shows of each, and what a browser rebuilds requests from."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

from tales.errors import StoreError
from tales.journal import ToolCall
from tales.store import Call, EpisodeLog, Message

_COMPACTION = "[Compaction]"
"""How the agent `tools` begins its request for a summary."""
_FAILURES = ("Error:", "Not played:")
"""How it begins the result of a call that was not carried out."""
_NOT_SHOWN = {"provider_data": True, "tool_calls": {"__all__": {"extra_content"}}}
"""Signatures are large, and mean nothing to a reader."""


def shown(log: EpisodeLog) -> Iterator[tuple[Call, dict[str, Any]]]:
    compactions, results = set(), {}
    with suppress(StoreError):  # the attempt before is unreadable, and the report says so
        uses_tools = any((call.options or {}).get("tools") or call.reply.tool_calls for call in log.calls)
        for number, (_, messages, _) in enumerate(log.requests() if uses_tools else ()):
            if messages and messages[-1].role == "user" and messages[-1].content.startswith(_COMPACTION):
                compactions.add(number)
            results[number - 1] = _last_results(messages)
    for number, call in enumerate(log.calls):
        reply, answers = call.reply, results.get(number, {})
        described = {
            "number": number + 1,
            "thinking": reply.thinking,
            "summary" if number in compactions else "text": reply.text,
            "compaction": number in compactions,
            "finish": reply.finish if reply.finish != "stop" else None,
            "tools": [_tool_call(each, answers.get(each.id, "")) for each in reply.tool_calls],
        }
        yield call, described


def differences(log: EpisodeLog, has_attempts: bool) -> dict[str, Any]:
    """The calls as they are stored, since whole requests would grow with the square of the steps."""
    longest = None
    with suppress(StoreError):
        if has_attempts and (request := log.longest_request()):
            longest = next(n for n, (_, messages, _) in enumerate(log.requests()) if messages == request)
    hidden: Any = {"reply": _NOT_SHOWN, "request": {"__all__": _NOT_SHOWN}}
    calls = [
        call.model_dump(mode="json", exclude_defaults=True, exclude=hidden)
        | {"observation": log.observation(call.step)}
        for call in log.calls
    ]
    return {"calls": calls, "longest": longest}


def _last_results(messages: Sequence[Message]) -> dict[str | None, str]:
    """Those that follow the model's last turn. Some servers use the same ids in every turn."""
    after = takewhile(lambda message: message.role != "assistant", reversed(messages))
    return {message.tool_call_id: message.content for message in after if message.role == "tool"}


def _tool_call(call: ToolCall, result: str) -> dict[str, Any]:
    failed = result.startswith(_FAILURES)
    if call.name == "note" and not failed:
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            given = json.loads(call.arguments)
            return {"note": str(given["text"]), "replaces": str(given.get("replace") or ""), "isNote": True}
    is_step = call.name == "play" and not failed  # its result is in the step's own row
    return {
        "name": call.name,
        "arguments": call.arguments,
        "result": "" if is_step else result,
        "failed": failed,
    }
