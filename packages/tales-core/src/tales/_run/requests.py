"""A request repeats nearly all of the one before, so only the difference is stored. This spells it out."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from pydantic import JsonValue

from tales._run.records import Call, Message, NewMessage, Reply

Difference = list[tuple[int, int] | NewMessage]


def spell_out(pieces: Difference, last: Sequence[Message], observation: str) -> list[Message]:
    messages: list[Message] = []
    for piece in pieces:
        if isinstance(piece, tuple):
            messages += last[piece[0] : piece[1]]
        else:
            start = last[len(messages)].content[: piece.keep] if len(messages) < len(last) else ""
            details = {name: getattr(piece, name) for name in Message.__annotations__}
            messages.append(Message(piece.role, start + observation.join(piece.parts), **details))
    return messages


def with_reply(messages: Sequence[Message], reply: Reply) -> Sequence[Message]:
    """What the next request builds on. A reply that calls tools comes back as it is, so it is stored once."""
    return [*messages, reply.message] if reply.tool_calls else messages


def spell_out_calls(
    calls: Iterable[Call], observation: Callable[[int], str], earlier: Callable[[], Sequence[Message]]
) -> Iterator[tuple[Call, list[Message], dict[str, JsonValue]]]:
    """Each call with its messages and options. `earlier` gives the longest request of the attempt before."""
    last: Sequence[Message] = []
    options: dict[str, JsonValue] = {}
    tools: JsonValue = None
    for call in calls:
        messages = spell_out(
            call.request, earlier() if call.from_last_attempt else last, observation(call.step)
        )
        if call.options is not None:
            options = call.options | {"tools": tools} if call.same_tools else call.options
            tools = options.get("tools") or tools
        yield call, messages, options
        last = with_reply(messages, call.reply)
