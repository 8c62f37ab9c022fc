"""What all callers of one model share: its clients, its concurrency limit, and what it is known to reject."""

import asyncio
import logging
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from urllib.parse import urlsplit

from tales import journal
from tales.errors import RunStopped, TalesError, UsageError
from tales.journal import Reply
from tales_hosting.redaction import HIDDEN, bare_url, scrub
from tales_models._clients.anthropic import AnthropicClient
from tales_models._clients.openai import OpenAIChatClient, OpenAIPluginClient, OpenAIResponsesClient
from tales_models._clients.plugin import PluginClient
from tales_models._completion import Completion, with_estimates
from tales_models._concurrency import ConcurrencyLimit
from tales_models._failures import Failure, Kind, diagnose
from tales_models._lookup import find_model, how_to_set_key
from tales_models._options import OptionChooser
from tales_models._prices import Meter, is_paid_service
from tales_models._request import Request
from tales_models._served import Served, ask
from tales_models._settings import Settings
from tales_models._truncation import Truncation

_CLIENTS = OpenAIChatClient, OpenAIResponsesClient, OpenAIPluginClient, AnthropicClient, PluginClient
"""The best first."""


class Endpoint:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._model = model = find_model(settings)
        best = next(each for each in _CLIENTS if each.suits(model, settings.option))
        try:
            self._client = best(model, settings.request_timeout)
        except ImportError as error:  # a SOCKS proxy needs a package, which the error names
            raise UsageError(f"{settings.llm} can't be reached. {error}") from None
        self.llm, self.max_retries = settings.llm, settings.max_retries
        self.pid = os.getpid()
        self.options = OptionChooser(self._client, settings)
        self.meter = Meter(model, settings)
        self.price = self.meter.price
        self.concurrency = ConcurrencyLimit()
        self.takes_system_prompt = bool(getattr(model, "allows_system_prompt", True))
        self.reached = False
        """Whether there has been any sign of a model's server at the address."""
        self.warned_at = -math.inf
        self.key_advice = how_to_set_key(model)

        address = getattr(model, "api_base", None) or os.getenv(best.address_variable)
        self.name = f"{settings.llm} at {bare_url(address)}" if address else settings.llm
        self._host = urlsplit(bare_url(address)).netloc if address else ""
        self._address_shown = False
        own_server = (address and not is_paid_service(model)) or "ollama" in type(model).__module__
        self.truncation = Truncation() if own_server else None
        self._served: Served | None = None
        provider = str(model.needs_key or "").upper()
        usual = [f"{provider}_API_KEY", f"{provider}_BASE_URL"] * bool(provider)
        self.variables = frozenset(filter(None, [model.key_env_var, *usual]))
        fields = settings.option, settings.extra_body, getattr(model, "headers", None)
        self._secrets = {"key": model.key, "api_base": address, "fields": fields}

    def require_key(self) -> None:
        if self._model.needs_key and not self._model.key:
            raise UsageError(f"There is no API key for {self._settings.llm}. {self.key_advice}")

    @contextmanager
    def address_kept_out(self) -> Iterator[None]:
        """Around a call. An episode stores its error, so the address goes to the terminal alone."""
        try:
            yield
        except TalesError as error:
            if self._host and journal.current.get() and not isinstance(error, RunStopped):
                error.args = (str(error).replace(self.name, self.llm).replace(self._host, HIDDEN),)
                if not self._address_shown:
                    self._address_shown = True
                    logging.getLogger("tales.models").warning("A request to %s failed.", self.name)
            raise

    async def refuses_overflow(self) -> bool:
        """Whether the server is of a kind that never truncates a prompt unasked."""
        self._served = self._served or await asyncio.to_thread(ask, self._settings)
        return self._served.software in ("vllm", "sglang")

    async def attempt(self, request: Request) -> Completion | Failure:
        """Send a request once."""
        limit = asyncio.timeout(seconds := self._client.seconds)
        try:
            async with limit:
                completion = await self._client.send(request)
        except Exception as error:
            late = TimeoutError(f"The whole reply did not come in {seconds:g} seconds.")
            failure = diagnose(late if limit.expired() else error)
            self.reached |= failure.status is not None or failure.kind is Kind.BUSY
            return replace(failure, message=scrub(failure.message[:8000], self._secrets)[:4000])
        self.reached = True
        self.concurrency.speed_up()
        return with_estimates(completion, request)

    def reply(self, completion: Completion) -> Reply:
        """The completion as it is stored, with its cost."""
        text, thinking, tokens, finish, calls, kept = completion
        return Reply(
            text=text,
            thinking=thinking or None,
            usage=self.meter.usage(tokens),
            finish=finish,
            tool_calls=calls,
            provider_data=kept,
        )
