"""What tokens cost: by the user's prices, or else the provider's bill, or else the `genai-prices` library."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import genai_prices
from genai_prices.data_snapshot import get_snapshot

from tales.errors import UsageError
from tales.journal import Usage
from tales_hosting.redaction import bare_url
from tales_models._completion import Tokens
from tales_models._lookup import is_hosted
from tales_models._settings import Settings

Price = Callable[[Tokens], float | None]
_STANDARD = ("auto", "default", "standard", "standard_only", "on_demand")
"""What providers call the tier that has the list price."""


class Meter:
    """Turns a model's tokens into the usage that is stored."""

    def __init__(self, model: Any, settings: Settings) -> None:
        own = (settings.price_input, settings.price_cached, settings.price_output) != (None, None, None)
        self.price = _own_price(settings) if own else _list_price(model, settings)
        self.owed: list[Tokens] = []
        """Of our own test messages. No agent asked for those, so they are charged with the next reply."""

    def usage(self, tokens: Tokens) -> Usage:
        usage = Usage(
            prompt=tokens.prompt,
            cached=tokens.cached,
            reply=tokens.output - tokens.thinking,
            thinking=tokens.thinking,
            cost=self.price(tokens) if tokens.prompt or tokens.output else None,
            estimated=tokens.estimated,
        )
        with suppress(IndexError):
            while owed := self.owed.pop():
                extra = Usage(
                    unknown=owed.prompt + owed.output, cost=self.price(owed), estimated=owed.estimated
                )
                usage = Usage.sum([usage, extra])
        return usage


def is_paid_service(model: Any) -> bool:
    """Whether it is a provider's own model, or at an address that the price list knows."""
    address = bare_url(getattr(model, "api_base", None) or "")
    providers = get_snapshot().providers
    return bool(_listing(model)) or any(re.match(provider.api_pattern, address) for provider in providers)


def _list_price(model: Any, settings: Settings) -> Price:
    listed, asked = _listing(model), settings.option | settings.extra_body
    fast = str(asked.get("fast")).lower() in ("1", "true")

    def price(tokens: Tokens) -> float | None:
        if listed is None or tokens.charged is not None:
            return tokens.charged
        # A request may be served in a lower tier than it asked for, so the reply's word comes first.
        served = {
            "service_tier": tokens.tier or asked.get("service_tier"),
            "speed": tokens.speed or ("fast" if fast else asked.get("speed")),
        }
        context = {name: str(value) for name, value in served.items() if value and value not in _STANDARD}
        if context and not any(variant.when == context for variant in listed.model.price_variants or ()):
            return None  # the library would give the standard price
        usage = genai_prices.Usage(
            input_tokens=tokens.prompt,
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cached,
            cache_write_tokens=tokens.cache_written,
        )
        return float(listed.model.calc_price(usage, listed.provider, price_context=context).total_price)

    return price


def _own_price(settings: Settings) -> Price:
    prompt, output = settings.price_input, settings.price_output
    if prompt is None or output is None:
        raise UsageError("Give both --price-input and --price-output, in US dollars for a million tokens.")
    cached = prompt if settings.price_cached is None else settings.price_cached
    return lambda t: ((t.prompt - t.cached) * prompt + t.cached * cached + t.output * output) / 1e6


def _listing(model: Any) -> genai_prices.types.PriceCalculation | None:
    name = getattr(model, "model_name", None) or getattr(model, "claude_model_id", None) or model.model_id
    nothing = genai_prices.Usage()
    if address := getattr(model, "api_base", None):
        with suppress(LookupError):
            return genai_prices.calc_price(nothing, name, provider_api_url=bare_url(address))
        # Behind a gateway, a provider's model has its list price. Open weights on one's own server don't.
        with suppress(LookupError):
            listed = genai_prices.calc_price(nothing, name)
            return listed if is_hosted(name) else None
    elif model.needs_key:
        with suppress(LookupError):
            bare = name.removeprefix(f"{model.needs_key}/")
            return genai_prices.calc_price(nothing, bare, provider_id=model.needs_key)
    return None
