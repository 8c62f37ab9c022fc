"""The one place that decides whether a failed request is sent again, and when."""

import asyncio
import logging
import random
import time
from typing import TYPE_CHECKING

from tales import journal
from tales.errors import TalesError
from tales.journal import Message
from tales_models._completion import Completion
from tales_models._failures import Failure, Kind
from tales_models._options import RequestOptions
from tales_models._request import Request

if TYPE_CHECKING:
    from tales_models._endpoint import Endpoint

FIRST_WAIT = 0.25
LONGEST_WAIT = 60
LONGEST_RETRY_AFTER = 900
RETRIES_IF_NEVER_REACHED = 4
_WARNING_GAP = 30
_REJECTED = (Kind.REJECTED, Kind.NO_SYSTEM_ROLE, Kind.REFUSAL)
TEST_MESSAGE = "Reply with the word OK."

_log = logging.getLogger("tales.models")
_jitter = random.SystemRandom()  # the global generator is the agents'


class ModelFailed(TalesError):
    """The model can't answer this request, though it may answer others. It fails one episode."""


class RequestRejected(ModelFailed):
    """The provider found fault with the request itself, so sending it again would not help."""


class Retries:
    """Follows the failures of one request.

    A `forwarded` request is someone else's and may be at fault in any way, so only an answer about the
    account stops the other requests.
    """

    def __init__(self, endpoint: "Endpoint", most: int, forwarded: bool = False) -> None:
        self._endpoint, self._limit, self._most = endpoint, endpoint.concurrency, most
        self._forwarded = forwarded
        self._give_up = ModelFailed if forwarded else self._limit.stop
        self._count = 0
        self._replies_lately = self._limit.replies

    async def pause_after(self, failure: Failure, chosen: RequestOptions) -> float:
        """The seconds to wait before the next try. Raises if there is to be none."""
        name, said = self._endpoint.name, f"It said: {failure.message}"
        if failure.kind in (*_REJECTED, Kind.OVERFLOW) and not self._limit.replies:
            tested = await self._test(chosen)
            if isinstance(tested, Failure) and tested.kind is failure.kind:
                raise self._limit.stop(f"{name} rejects even the simplest request. {chosen.advice()} {said}")
        # The words of a bad request's error may be quoted from the request.
        if failure.kind in _REJECTED or (self._forwarded and failure.status in (400, 413, 422)):
            raise RequestRejected(f"{name} rejected a request. {said}")
        if failure.kind is Kind.BAD_KEY:
            raise self._limit.stop(f"{name} did not accept the key. {self._endpoint.key_advice} {said}")
        if failure.kind is Kind.NO_QUOTA:
            raise self._limit.stop(f"The quota for {name} is used up. Add credit, or use another key. {said}")
        if failure.kind is Kind.NOT_FOUND:
            advice = "Check --llm and the address, which often has to end in /v1."
            raise self._give_up(f"{name} was not found. {advice} {said}")
        if failure.retry_after > LONGEST_RETRY_AFTER:
            minutes = f"{failure.retry_after / 60:.0f} minutes"
            raise self._give_up(f"{name} takes no more requests for {minutes}. Resume then. {said}")
        if failure.kind is Kind.OVERFLOW:
            raise RequestRejected(
                f"A request does not fit the context of {name}, and can't be shortened. Serve the model with "
                f"a longer context, or shorten the prompt or the thinking. {said}"
            )
        if failure.kind is Kind.BUSY:
            self._limit.slow_down()

        if failure.status in (402, 429) and self._limit.replies > self._replies_lately:
            self._count = min(self._count, self._most // 2)  # others get through, so its turn will come
            self._replies_lately = self._limit.replies
        self._count += 1
        most = self._most if self._endpoint.reached else min(self._most, RETRIES_IF_NEVER_REACHED)
        if self._count > most or failure.final:
            tries = f"{self._count} {'try' if self._count == 1 else 'tries'}"
            if failure.kind is Kind.UNREACHABLE or not self._endpoint.reached:
                raise self._give_up(
                    f"{name} can't be reached, after {tries}. Check the address, and that the server is "
                    f"up. {failure.message}"
                )
            fewer = ", or lower --concurrency" if self._limit.most_in_flight > 1 else ""
            advice = f"If it is only slow, raise --request-timeout or --max-retries{fewer}."
            advice = "Its server asked for no more tries." if failure.final else advice
            if failure.kind is Kind.TRANSIENT and self._limit.replies == self._replies_lately:
                await self._test(chosen)  # there may be no other request to judge by
            if self._limit.replies > self._replies_lately:  # others get through, so the fault is this one's
                raise ModelFailed(f"{name} failed on one request in {tries}. {advice} {said}")
            raise self._give_up(f"{name} gave no reply in {tries}. {advice} {said}")
        if self._count <= (most + 1) // 2:  # replies that were already under way prove nothing
            self._replies_lately = self._limit.replies

        backoff = min(FIRST_WAIT * 2 ** min(self._count - 1, 20), LONGEST_WAIT)
        pause: float = failure.retry_after + backoff * _jitter.uniform(0.5, 1)
        level = logging.INFO
        if pause > 5 and time.monotonic() > self._endpoint.warned_at + _WARNING_GAP:  # it looks like a hang
            level, self._endpoint.warned_at = logging.WARNING, time.monotonic()
        _log.log(level, "%s: try %d failed; the next is in %.1f s. %s", name, self._count, pause, said)
        await asyncio.to_thread(journal.retrying, f"Try {self._count} of {most + 1} failed. {said}")
        return pause

    async def _test(self, chosen: RequestOptions) -> Completion | Failure | None:
        """Send the same options with a trivial message, to tell one bad request from a bad set-up."""
        request = Request([Message("user", TEST_MESSAGE)], chosen.options, chosen.body, {})
        outcome = None if self._forwarded else await self._endpoint.attempt(request)
        if isinstance(outcome, Completion):
            self._endpoint.meter.owed.append(outcome.tokens)
        return outcome
