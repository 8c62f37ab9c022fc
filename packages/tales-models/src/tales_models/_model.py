"""`Model`, the class that callers use."""

import threading
import time
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar
from weakref import WeakValueDictionary

from tales import journal
from tales.agent import Estimate
from tales.errors import RunStopped, UsageError
from tales.journal import Message, Reply
from tales.redaction import hide
from tales.rollout import split_thinking
from tales.text import storable
from tales_models._completion import Completion, Tokens
from tales_models._failures import Kind
from tales_models._options import CallSettings, Option, RequestOptions
from tales_models._request import Json, Request
from tales_models._retries import ModelFailed, Retries
from tales_models._settings import DEFAULT_SEED, OPERATIONAL, Settings

if TYPE_CHECKING:
    from tales_models._endpoint import Endpoint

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

    def estimate(self, calls: Iterable[tuple[int, int]]) -> Estimate:
        """For `Agent.estimate`: what some calls would spend if nothing were cached. It needs no key.

        Args:
            calls: The prompt tokens and reply tokens of each call.

        Returns:
            Their number, tokens and cost. The cost is `None` if the price is unknown.
        """
        sizes = [Tokens(*call) for call in calls]
        costs = [self._endpoint.price(size) for size in sizes]
        cost = None if None in costs else sum(filter(None, costs), 0.0)
        return Estimate(len(sizes), sum(size.prompt + size.output for size in sizes), cost)

    def complete(
        self,
        messages: Sequence[Message],
        *,
        temperature: float | None = None,
        max_tokens: int | None = None,
        reasoning: str | int | bool | None = None,
        must_fit: bool = False,
        answer_only: bool = False,
    ) -> Reply:
        """Ask the model, with retries. In an episode the reply is stored, and resuming reads it back.

        Args:
            messages: The whole conversation, oldest first.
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
        """
        paper = self._protocol == "paper"
        call = CallSettings(temperature, max_tokens, self._seed, reasoning, self._cache, paper)
        sent: dict[str, Any] = {}  # known only once the provider has taken them

        def send() -> Reply:
            endpoint = self._ready_endpoint()
            off = answer_only and reasoning is None and not (paper or endpoint.options.user_sets_thinking)
            asked = call._replace(reasoning=False) if off else call
            with endpoint.concurrency.first_alone():
                completion, chosen = self._send(messages, asked, must_fit)
            reply = endpoint.reply(completion)
            sent.update(hide(chosen.options | chosen.body))
            self._note(reply, chosen)
            return reply if paper and reasoning is None else _thinking_apart(reply)

        return journal.call(messages, sent, send)

    def chat(self, request: Json, cancelled: threading.Event | None = None) -> tuple[Reply, list[Json]]:
        """Forward someone else's chat request, with retries. It is not stored in any episode.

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
            RunStopped: The provider refuses the key or the account.
        """
        endpoint, cancelled = self._ready_endpoint(), cancelled or threading.Event()
        chosen = endpoint.options.forward(request)
        forwarded = {name: request[name] for name in _FORWARDED if name in request}
        outgoing = Request(request["messages"], chosen.options, chosen.body, forwarded)
        retries = Retries(endpoint, self._settings.max_retries, forwarded=True)
        while True:
            with endpoint.concurrency:
                if cancelled.is_set():
                    raise ModelFailed(f"The request to {endpoint.name} was cancelled.")
                outcome = endpoint.attempt(outgoing)
                if isinstance(outcome, Completion):
                    return endpoint.reply(outcome), list(outcome.tool_calls)
                pause = retries.pause_after(outcome, chosen)
            cancelled.wait(pause)

    @cached_property
    def _endpoint(self) -> "Endpoint":
        return _shared_endpoint(self._settings)

    def _ready_endpoint(self) -> "Endpoint":
        try:
            self._endpoint.require_key()
        except UsageError as error:  # every other caller would meet it too
            raise RunStopped(str(error)) from None
        return self._endpoint

    def _send(
        self, messages: Sequence[Message], call: CallSettings, must_fit: bool
    ) -> tuple[Completion, RequestOptions]:
        endpoint = self._endpoint
        retries = Retries(endpoint, self._settings.max_retries)
        suspects: list[Option] = []
        while True:
            with endpoint.concurrency:  # held until a failure is judged, so that nothing follows a fatal one
                chosen = endpoint.options.choose(call, suspects)
                if messages[0].role == "system" and not endpoint.takes_system_prompt:
                    messages = self._without_system_role(messages)
                turns = [{"role": role, "content": storable(content)} for role, content in messages]
                outcome = endpoint.attempt(Request(turns, chosen.options, chosen.body))
                if isinstance(outcome, Completion):
                    endpoint.options.confirm(suspects)
                    return outcome, chosen
                if outcome.kind is Kind.REFUSAL:
                    return Completion(finish="refusal"), chosen
                if outcome.kind is Kind.OVERFLOW and not must_fit:
                    return Completion(finish="overflow"), chosen
                if outcome.kind is Kind.NO_SYSTEM_ROLE and messages[0].role == "system":
                    endpoint.takes_system_prompt = False
                    continue
                if outcome.kind is Kind.REJECTED and (suspect := chosen.blamed_by(outcome.message)):
                    suspects.append(suspect)
                    continue
                # A strict server may not say which field it does not know, and these are the least known.
                switches = [option for setting, option in chosen.ours if setting == "thinking"]
                first = not endpoint.concurrency.replies
                if outcome.kind is Kind.REJECTED and first and call.reasoning is False and switches:
                    suspects += switches
                    continue
                pause = retries.pause_after(outcome, chosen)
            endpoint.concurrency.first_over.set()
            endpoint.concurrency.sleep(pause)

    def _without_system_role(self, messages: Sequence[Message]) -> list[Message]:
        journal.note(
            "no-system-role", f"{self._settings.llm} takes no system prompt, so it began the first user turn."
        )
        return [Message("user", "\n\n".join(message.content for message in messages[:2])), *messages[2:]]

    def _note(self, reply: Reply, chosen: RequestOptions) -> None:
        name = self._settings.llm
        for option in chosen.left_out:
            journal.note("option-left-out", f"{name} does not take {option} as given, so it was left out.")
        if not reply.usage.total and reply.finish in ("stop", "length"):
            journal.note("no-usage", f"{name} gave no token counts, so totals and budgets miss those calls.")


def _thinking_apart(reply: Reply) -> Reply:
    thinking, text = split_thinking(reply.text)
    if thinking is None:
        return reply
    return reply.model_copy(update={"text": text, "thinking": (reply.thinking or "") + thinking or None})


def _shared_endpoint(settings: Settings, *, fresh: bool = False) -> "Endpoint":
    key = repr(settings.model_dump())
    with _endpoints_lock:
        from tales_models._endpoint import Endpoint

        endpoint = None if fresh else _endpoints.get(key)
        stopped_at = endpoint.concurrency.stopped_at if endpoint else None
        if endpoint is None or (stopped_at is not None and time.monotonic() > stopped_at + _STOP_LASTS):
            endpoint = _endpoints[key] = Endpoint(settings)
        return endpoint
