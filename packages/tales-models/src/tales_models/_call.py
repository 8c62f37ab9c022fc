"""The path of every model call: budget and journal, then options, retries and price."""

import random
import re
import threading
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tales import journal
from tales.journal import Message, Reply
from tales.rollout import split_thinking
from tales_models._completion import Completion
from tales_models._failures import Failure, Kind
from tales_models._loop import arun, run
from tales_models._options import CallSettings, Option, RequestOptions
from tales_models._request import Json, Request
from tales_models._retries import ModelFailed, RequestRejected, Retries

if TYPE_CHECKING:
    from tales_models._endpoint import Endpoint

_TRUNCATED = Failure(Kind.OVERFLOW, "The server drops a part of a prompt that exceeds its context.", 400, 0)
_TRIES_ALONE = 3
"""For a full cache, which another process may have filled."""
_jitter = random.SystemRandom()


@dataclass
class Call:
    """Only `_send` runs on the shared loop. What may block, such as storing, runs where the caller does."""

    find_endpoint: Callable[[], "Endpoint"]
    """It is not called for a stored reply, which needs no key."""
    messages: list[Message]
    fields: Json
    """See `Request.fields`."""
    settings: CallSettings | Json
    """Ours, or someone else's chat request. That may be at fault in any way, so nothing is learnt from it."""
    must_fit: bool = False
    cancelled: threading.Event | None = None

    def __post_init__(self) -> None:
        try:
            self.messages = Message.list_of(self.messages)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise RequestRejected("Each message needs a role and text, in OpenAI's chat form.") from None
        if not self.messages:
            raise RequestRejected("A request to a model needs at least one message.")

    def make(self) -> Reply:
        def send() -> Reply:
            endpoint = self.find_endpoint()
            with endpoint.address_kept_out():
                return self._reply(endpoint, *run(self._send(endpoint)), sent)

        return journal.call(self.messages, sent := dict(self.fields), send)

    async def amake(self) -> Reply:
        async def send() -> Reply:
            endpoint = self.find_endpoint()
            with endpoint.address_kept_out():
                return self._reply(endpoint, *await arun(self._send(endpoint)), sent)

        return await journal.acall(self.messages, sent := dict(self.fields), send)

    async def _send(self, endpoint: "Endpoint") -> tuple[Completion, RequestOptions]:
        limit, ours = endpoint.concurrency, isinstance(self.settings, CallSettings)
        retries = Retries(endpoint, endpoint.max_retries, forwarded=not ours)
        suspects: list[Option] = []
        tries_alone = 0
        async with limit.first_alone() if ours else nullcontext():
            while True:
                # It is held until a failure is judged, so that nothing follows a fatal one.
                async with limit as alone:
                    if self.cancelled and self.cancelled.is_set():
                        raise ModelFailed(f"The request to {endpoint.name} was cancelled.")
                    chosen = endpoint.options.choose(self.settings, suspects)
                    takes_system = endpoint.takes_system_prompt or not ours
                    messages = self.messages if takes_system else _without_system_role(self.messages)
                    request = Request(messages, chosen.options, chosen.body, self.fields)
                    outcome = await self._attempt(endpoint, request, suspects)
                    if isinstance(outcome, Completion):
                        endpoint.options.confirm(suspects)
                        return outcome, chosen
                    if outcome.kind is Kind.CACHE_FULL:
                        limit.slow_down()
                        tries_alone += alone()
                        if tries_alone < _TRIES_ALONE:
                            await limit.sleep(tries_alone * _jitter.random(), self.cancelled)
                            continue
                        outcome = replace(outcome, kind=Kind.OVERFLOW)
                    kind = outcome.kind if ours else None
                    if kind is Kind.REFUSAL or (kind is Kind.OVERFLOW and not self.must_fit):
                        return Completion(finish="refusal" if kind is Kind.REFUSAL else "overflow"), chosen
                    if kind is Kind.NO_SYSTEM_ROLE and messages[0].role == "system":
                        endpoint.takes_system_prompt = False
                        continue
                    if outcome.kind is Kind.REJECTED and (
                        blamed := endpoint.options.suspect(chosen, outcome.message, limit.replies)
                    ):
                        suspects += blamed
                        continue
                    pause = await retries.pause_after(outcome, chosen)
                limit.first_over.set()
                await limit.sleep(pause, self.cancelled)

    async def _attempt(
        self, endpoint: "Endpoint", request: Request, suspects: list[Option]
    ) -> Completion | Failure:
        """Send it once. A reply to a truncated prompt is paid for, and becomes an overflow."""

        async def count(messages: list[Message]) -> int:
            if await endpoint.refuses_overflow():
                return 0
            options, body = endpoint.options.for_one_token(self.settings, suspects)
            probe = await endpoint.attempt(Request(messages, options, body, self.fields))
            if isinstance(probe, Failure):
                return 0
            endpoint.meter.owed.append(probe.tokens)
            return probe.tokens.prompt

        truncation = endpoint.truncation
        if truncation and not self.must_fit and truncation.expected(request.messages):
            return _TRUNCATED
        outcome = await endpoint.attempt(request)
        if not truncation or isinstance(outcome, Failure) or outcome.tokens.estimated:
            return outcome
        if await truncation.happened(request.messages, outcome.tokens.prompt, count):
            endpoint.meter.owed.append(outcome.tokens)
            return _TRUNCATED
        return outcome

    def _reply(
        self, endpoint: "Endpoint", completion: Completion, chosen: RequestOptions, sent: Json
    ) -> Reply:
        """Price the reply, and add to `sent` the options, which are known only now that they were taken."""
        reply, name, call = endpoint.reply(completion), endpoint.llm, self.settings
        sent.update(chosen.recorded | self.fields)
        for option in chosen.left_out:
            journal.note("option-left-out", f"{name} does not take {option} as given, so it was left out.")
        if reply.usage.estimated:
            journal.note("no-usage", f"{name} gave no token counts, so tokens and costs are estimates.")
        if not isinstance(call, CallSettings):
            return reply
        if not endpoint.takes_system_prompt and self.messages[0].role == "system":
            journal.note("no-system-role", f"{name} takes no system prompt, so it began the first user turn.")
        if call.reasoning == "none" and (effort := sent.get("reasoning_effort", "none")) != "none":
            journal.note("effort-raised", f"{name} must think, so it got its lowest effort: {effort}.")
        if reply.finish == "stop" and (tag := _tag_left_out(reply.text, chosen.options | chosen.body)):
            reply = reply.model_copy(update={"text": reply.text + tag})
        thinking, text = split_thinking(reply.text)
        if thinking is None or (call.paper and call.reasoning is None):
            return reply
        return reply.model_copy(update={"text": text, "thinking": (reply.thinking or "") + thinking or None})


def _tag_left_out(text: str, options: Json) -> str:
    """The stop string that closes a tag which the text leaves open. Servers don't return the one they met."""
    if not (stops := [value for name, value in options.items() if name.startswith("stop")]):
        return ""
    text, tags = text.lower(), re.findall(r"[<\[]/[\w:-]+[>\]]", str(stops))
    opened = {text.rfind(tag.lower().replace("/", "")): tag for tag in tags}
    return next((tag for at, tag in sorted(opened.items())[::-1] if at > text.rfind(tag.lower())), "")


def _without_system_role(messages: list[Message]) -> list[Message]:
    if messages[0].role != "system":
        return messages
    return [Message("user", "\n\n".join(message.content for message in messages[:2])), *messages[2:]]
