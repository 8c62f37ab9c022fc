"""`Model`, the class that callers use."""

import os
import threading
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar
from weakref import WeakValueDictionary

from tales import journal
from tales.agent import Estimate
from tales.errors import RunStopped, UsageError
from tales.journal import Message, Reply
from tales_hosting.redaction import hide
from tales_models._call import Call
from tales_models._completion import Tokens, at
from tales_models._options import CallSettings
from tales_models._request import Json
from tales_models._settings import DEFAULT_SEED, OPERATIONAL, Settings

if TYPE_CHECKING:
    from tales_models._endpoint import Endpoint
    from tales_models._served import Served

_FORWARDED = ("model", "tools", "tool_choice", "response_format")
_STOP_LASTS = 2
"""Seconds. By then a stopped run starts no more episodes, so a new `Model` belongs to a new run."""

_endpoints: "WeakValueDictionary[str, Endpoint]" = WeakValueDictionary()
_endpoints_lock = threading.Lock()


class Model:
    """A language model. Build it from an agent's flags: `Model(**flags)`.

    It is cheap to build and safe to share between threads. Models with the same flags share their
    connections and their limit on requests in flight.

    Args:
        seed: Sent to models that take one.
        protocol: Under `"paper"`, `<think>` tags stay in a reply unless thinking was asked for.
        cache: `False` says that requests seldom begin alike, so a provider's cache is not worth paying for.
        **flags: Those of `add_model_arguments`, such as `llm` and `api_base`. Others are ignored.

    Raises:
        UsageError: A flag's value is wrong.
    """

    operational: ClassVar[frozenset[str]] = OPERATIONAL
    """For `Agent.operational`: the flags that can't change a result, and must not be recorded."""

    def __init__(
        self, *, seed: int | None = DEFAULT_SEED, protocol: str = "standard", cache: bool = True, **flags: Any
    ) -> None:
        self._settings = Settings.of(flags)
        self._seed, self._protocol, self._cache = seed, protocol, cache
        if (built := journal.models_built.get()) is not None:
            built.append(self)

    @property
    def params(self) -> dict[str, Any]:
        """For `Agent.params`: the flags that can change a result, with their secrets hidden."""
        return {
            "llm": self._settings.llm,
            "seed": self._seed,
            "option": hide(self._settings.option) or None,
            "extra_body": hide(self._settings.extra_body) or None,
            **({"leave_out": sorted(set(self._settings.leave_out))} if self._settings.leave_out else {}),
        }

    @property
    def environment_variables(self) -> frozenset[str]:
        """The variables that hold this model's key and address, by name. Ray forwards them to its nodes."""
        return self._endpoint.variables

    def check_setup(self) -> None:
        """For `Agent.check_setup`: find the model and its key afresh. Nothing is sent.

        Raises:
            UsageError: The model is unknown, has no key, or does not take an option.
        """
        self._endpoint = _shared_endpoint(self._settings, fresh=True)
        self._endpoint.require_key()

    def served(self) -> "Served":
        """Ask the model's server which weights answer to its name. No reply is paid for.

        Returns:
            What the name stands for. A run is resumed only by the same weights.

        Raises:
            UsageError: The model is unknown.
        """
        from tales_models._served import ask

        return ask(self._settings)

    def estimate(self, calls: Iterable[Sequence[int]] | Mapping[tuple[int, ...], int]) -> Estimate:
        """For `Agent.estimate`: what some calls would spend. It needs no key.

        Args:
            calls: The prompt tokens and reply tokens of each call. A third number says how many of the
                prompt's are read from a cache, to which the rest are written. A mapping, such as a
                `Counter`, says how many calls have each size.

        Returns:
            Their number, tokens and cost. The cost is `None` if the price is unknown.
        """
        counts = calls if isinstance(calls, Mapping) else Counter(map(tuple, calls))
        tokens, costs = 0, []
        for (prompt, reply, *cached), times in counts.items():
            size = Tokens(prompt, reply, sum(cached), prompt - cached[0] if cached else 0)
            tokens += times * (prompt + reply)
            costs.append((price := self._endpoint.price(size)) and times * price)
        cost = None if None in costs else sum(filter(None, costs), 0.0)
        return Estimate(sum(counts.values()), tokens, cost)

    def complete(
        self,
        messages: Sequence[Message],
        *,
        tools: Sequence[Json] = (),
        temperature: float | None = None,
        max_tokens: int | None = None,
        reasoning: str | int | bool | None = None,
        must_fit: bool = False,
        answer_only: bool = False,
    ) -> Reply:
        """Ask the model, with retries. In an episode the reply is stored, and resuming reads it back.

        Args:
            messages: The whole conversation, oldest first. After a reply with `tool_calls`, add its
                `message`, and then `Message("tool", result, tool_call_id=call.id)` for each call.
            tools: What the model may call, each in OpenAI's chat form:
                `{"type": "function", "function": {"name": ..., "description": ..., "parameters": ...}}`.
            temperature: The sampling temperature, or `None` for the provider's.
            max_tokens: The most tokens of the reply, or `None` for the provider's limit.
            reasoning: A level of effort, a budget in tokens, or `False` for as little as can be.
            must_fit: Raise if the messages overflow the context. Nothing is then stored, so `-f` asks again.
            answer_only: `max_tokens` leaves no room to think, so turn thinking off where it is on by default.
                It does nothing under `"paper"`, or if the user's own options speak of thinking.

        Returns:
            The reply. If its `finish` is `"overflow"`, shorten the messages and call again.

        Raises:
            ModelFailed: This request can't succeed, though others may.
            RunStopped: No request can succeed, as with a bad key.
            UsageError: A tool is not in that form.
        """
        return self._call(messages, tools, temperature, max_tokens, reasoning, must_fit, answer_only).make()

    async def acomplete(
        self,
        messages: Sequence[Message],
        *,
        tools: Sequence[Json] = (),
        temperature: float | None = None,
        max_tokens: int | None = None,
        reasoning: str | int | bool | None = None,
        must_fit: bool = False,
        answer_only: bool = False,
    ) -> Reply:
        """`complete` for a coroutine, on any event loop. It has the same arguments, result and errors."""
        return await self._call(
            messages, tools, temperature, max_tokens, reasoning, must_fit, answer_only
        ).amake()

    def chat(self, request: Json, cancelled: threading.Event | None = None) -> tuple[Reply, list[Json]]:
        """Forward someone else's chat request, with retries. In an episode it is stored, as with `complete`.

        Args:
            request: A body for OpenAI's `/chat/completions`. Its `messages`, `tools`, `response_format`
                and sampling fields are sent as far as the model takes them. A server of that protocol
                also gets `tool_choice`, and `model` in place of this model's name.
            cancelled: Once it is set, the request is not tried again.

        Returns:
            The reply, and the tool calls that it makes in OpenAI's shape.

        Raises:
            RequestRejected: The provider found fault with the request.
            ModelFailed: There was no reply for another reason.
            RunStopped: The provider refuses the key or the account, or the run is stopping.
        """
        fields = {name: request[name] for name in _FORWARDED if name in request}
        reply = Call(self._ready_endpoint, request["messages"], fields, request, cancelled=cancelled).make()
        return reply, [call.as_dict() for call in reply.tool_calls]

    def _call(
        self,
        messages: Sequence[Message],
        tools: Sequence[Json],
        temperature: float | None,
        max_tokens: int | None,
        reasoning: str | int | bool | None,
        must_fit: bool,
        answer_only: bool,
    ) -> Call:
        if not all(isinstance(at(tool, "function", "name"), str) for tool in tools):
            raise UsageError('Give `tools` as a list of {"type": "function", "function": {"name": ...}}.')
        paper = self._protocol == "paper"
        settings = CallSettings(
            temperature, max_tokens, self._seed, reasoning, self._cache, paper, answer_only
        )
        fields = {"tools": [{"type": "function", **tool} for tool in tools]} if tools else {}
        return Call(self._ready_endpoint, list(messages), fields, settings, must_fit)

    @cached_property
    def _endpoint(self) -> "Endpoint":
        return _shared_endpoint(self._settings)

    def _ready_endpoint(self) -> "Endpoint":
        if self._endpoint.pid != os.getpid():
            del self._endpoint
        try:
            self._endpoint.require_key()
        except UsageError as error:  # every other caller would meet it too
            raise RunStopped(str(error)) from None
        return self._endpoint


def _shared_endpoint(settings: Settings, *, fresh: bool = False) -> "Endpoint":
    key = repr((os.getpid(), settings.model_dump()))
    with _endpoints_lock:
        from tales_models._endpoint import Endpoint

        endpoint = None if fresh else _endpoints.get(key)
        stopped_at = endpoint.concurrency.stopped_at if endpoint else None
        if endpoint is None or (stopped_at is not None and time.monotonic() > stopped_at + _STOP_LASTS):
            endpoint = _endpoints[key] = Endpoint(settings)
        return endpoint
