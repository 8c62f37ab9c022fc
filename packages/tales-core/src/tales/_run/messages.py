"""A message to or from a model, and its form in OpenAI's chat protocol."""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator

from tales._game.steps import Model, Text
from tales.text import storable


def storable_json(fields: Any) -> Any:
    """A copy, as it will be once it has been stored and read."""
    return json.loads(storable(json.dumps(fields, default=str, ensure_ascii=False)))


ProviderData = Annotated[dict[str, Any], AfterValidator(storable_json)]


class ToolCall(Model):
    """A model's call of a tool. The next request must have a `tool` message with its `id`."""

    id: Text
    name: Text
    arguments: Text
    """JSON as the model wrote it, so it may be broken."""
    extra_content: ProviderData | None = None
    """What a chat server attached to the call, such as Gemini's thought signature."""

    def as_dict(self) -> dict[str, Any]:
        """Return it in OpenAI's chat form."""
        call = {
            "id": self.id,
            "type": "function",
            "function": {"name": self.name, "arguments": self.arguments},
        }
        return call | {"extra_content": self.extra_content} if self.extra_content else call


class _Pair(NamedTuple):
    role: str
    content: str


class Message(_Pair):
    """One message of a request to a model. It unpacks as `role, content`.

    Args:
        role: `system`, `user`, `assistant`, or `tool` for the result of a tool call.
        content: Its text. What UTF-8 can't hold is replaced.
        **details: Any of the attributes below. `Reply.message` fills in those of a model's own turn.
    """

    thinking: str | None = None
    tool_calls: Sequence[ToolCall] = ()
    tool_call_id: str | None = None
    """The call that a `tool` message answers."""
    provider_data: dict[str, Any] | None = None
    """The turn in one provider's own form, such as signed thinking. That provider is sent it as it is."""

    def __new__(cls, role: str, content: str, **details: Any) -> Self:
        message = tuple.__new__(cls, (role, storable(content) if isinstance(content, str) else content))
        for name, value in details.items():
            if name not in Message.__annotations__:
                raise TypeError(f"A Message has no {name!r}.")
            if value:
                setattr(message, name, tuple(value) if name == "tool_calls" else value)
        return message

    def __eq__(self, other: object) -> bool:
        return tuple.__eq__(self, other) is True and vars(self) == getattr(other, "__dict__", {})

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        """Most turns of a conversation with tools differ only in their ids."""
        ids = filter(None, [self.tool_call_id, *(call.id for call in self.tool_calls)])
        return hash((*self, *ids))

    def __repr__(self) -> str:
        return f"Message({', '.join(f'{k}={v!r}' for k, v in (self._asdict() | vars(self)).items())})"

    def _replace(self, **changes: Any) -> Self:
        """The copy lacks `provider_data`, which would be sent in place of what has changed."""
        return type(self)(**self._asdict() | vars(self) | dict[str, Any](provider_data=None) | changes)

    @classmethod
    def of(cls, message: Any) -> Self:
        """Return a `Message` for one of its own kind, a pair, or a dictionary in OpenAI's chat form."""
        if isinstance(message, cls):
            return message
        if not isinstance(message, Mapping):
            return cls(*map(str, message))
        rest = {name: value for name, value in message.items() if value is not None}
        role, answers, content = rest.pop("role"), rest.pop("tool_call_id", None), rest.pop("content", "")
        if isinstance(content, list):
            rest["content"], content = content, "".join(part.get("text", "") for part in content)
        calls = [_tool_call(call) for call in rest.pop("tool_calls", ())]
        data = rest and {"chat": rest}
        return cls(str(role), str(content), tool_calls=calls, tool_call_id=answers, provider_data=data)

    @classmethod
    def list_of(cls, messages: Sequence[Any]) -> list[Self]:
        """Return a new list, with `Message.of` each."""
        return list(messages if set(map(type, messages)) == {cls} else map(cls.of, messages))

    def as_dict(self) -> dict[str, Any]:
        """Return it in OpenAI's chat form, without its thinking and its provider's data."""
        calls = [call.as_dict() for call in self.tool_calls]
        tools = {"tool_calls": calls, "tool_call_id": self.tool_call_id}
        return self._asdict() | {name: value for name, value in tools.items() if value}


def _tool_call(call: Mapping[str, Any]) -> ToolCall:
    arguments = call["function"].get("arguments") or "{}"
    return ToolCall(
        id=str(call.get("id") or ""),
        name=call["function"].get("name") or "",
        arguments=arguments if isinstance(arguments, str) else json.dumps(arguments),
        extra_content=call.get("extra_content"),
    )
