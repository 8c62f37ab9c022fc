"""Turns the settings of a call into the options that this model takes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import ValidationError

from tales.errors import UsageError
from tales_hosting.redaction import hide
from tales_models._settings import Settings, json_or_text

if TYPE_CHECKING:
    from tales_models._clients.plugin import PluginClient

Option = tuple[str, Any]
"""A name and its value."""

_SAMPLING = ("temperature", "top_p", "max_tokens", "seed", "stop", "frequency_penalty", "presence_penalty")
_ALIASES = {
    "cache": "cache|cache_control|prompt_cache_breakpoint",
    "max_tokens": "max_tokens|max_output_tokens",
    "reasoning_effort": "reasoning.effort|support thinking|reasoning is mandatory|thinking mode",
    "reasoning_summary": "reasoning.summar(y|ies)",
    "thinking_budget": "thinking.?budget|thinking mode",
    "thinking_effort": "effort",
    "thinking_level": "thinking.?level",
}
"""What providers' errors call an option."""
_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict")
_LEVELS = ("minimal", "low", "medium", "high")
_NOTED = ("temperature", "max_tokens", "seed", "reasoning_effort")
"""The settings whose absence is worth a warning."""


class CallSettings(NamedTuple):
    temperature: float | None = None
    max_tokens: int | None = None
    seed: int | None = None
    reasoning: str | int | bool | None = None
    cache: bool = False
    paper: bool = False
    """The protocol is `paper`, whose requests stay as they were for the scores already made."""
    answer_only: bool = False


@dataclass
class RequestOptions:
    options: dict[str, Any]
    """For `llm`."""
    body: dict[str, Any]
    """For the request's body, which `llm` does not see."""
    ours: list[tuple[str, Option]]
    """Those of both that the user did not set, and that may be given up, each after its setting's name."""
    left_out: list[str]
    thinking_off: bool = False

    @cached_property
    def recorded(self) -> dict[str, Any]:
        """All of them, as an episode stores them."""
        return dict(hide(self.options | self.body))

    def blamed_by(self, error: str, replies: int) -> list[Option]:
        """The first of our options that the provider's error names. `replies` have come so far."""
        if re.search(
            r"signature|thinking`? block|reasoning_content", error
        ):  # the history is at fault, and not the option
            return []
        named = {
            match.start(): (name, value)
            for _, (name, value) in self.ours
            if (match := re.search(rf"\b({_ALIASES.get(name, name)})\b", error, re.IGNORECASE))
        }
        # A strict server may not say which field it does not know, and these are the least known.
        switches = [option for setting, option in self.ours if setting == "thinking"]
        return [named[min(named)]] if named else switches * (self.thinking_off and not replies)

    def advice(self) -> str:
        """The flags that could make a provider take these options."""
        ours = {name for _, (name, _) in self.ours}
        given = ", ".join(name for name in self.options | self.body if name not in ours)
        added = " ".join(dict.fromkeys(setting for setting, _ in self.ours if setting != "timeout"))
        return (
            f"Check --llm{f', and what you gave with -o or --extra-body: {given}' * bool(given)}."
            + f" To send none of the agent's options, add --leave-out {added}, or name only some."
            * bool(added)
        )


class OptionChooser:
    """Asks the model which options it has, and learns from the provider which of those it rejects."""

    def __init__(self, client: "PluginClient", settings: Settings) -> None:
        self._client, self._timeout = client, settings.request_timeout
        self._leave_out, self._unlisted = settings.leave_out, bool(settings.api_base)
        self._known = client.model.Options.model_fields
        self._rejected: list[Option] = []
        self._lowest: list[str] = []
        """The lowest effort that the provider listed as it rejected `none`."""
        self._chosen: dict[str, RequestOptions] = {}
        self._options = {name: value for name, value in settings.option.items() if name in self._known}
        unknown = {name: json_or_text(v) for name, v in settings.option.items() if name not in self._known}
        self._body = unknown | settings.extra_body
        has = f"Its options are: {', '.join(self._known) or 'none'}."
        if unknown and not client.custom_server:
            advice = " Send other fields with --extra-body." if client.takes_body else ""
            raise UsageError(f"{settings.llm} has no option {next(iter(unknown))}. {has}{advice}")
        if self._body and not client.takes_body:
            if "extra_body" not in self._known:
                raise UsageError(f"The plugin of {settings.llm} can't send --extra-body. Use -o. {has}")
            self._options["extra_body"], self._body = self._body, {}
        if problem := self._problem(self._options):
            raise UsageError(f"{settings.llm} does not take that -o. {problem}.")
        self._options = client.model.Options(**self._options).model_dump(
            mode="json", include=set(self._options)
        )

    def choose(self, call: CallSettings | dict[str, Any], suspects: Sequence[Option] = ()) -> RequestOptions:
        """The options to send, but for those that are known or suspected to be rejected."""
        rejected = [*self._rejected, *suspects]
        if not isinstance(call, CallSettings):
            return self._forward(call, rejected)
        key = repr((call, rejected, self._lowest))  # as text, because False == 0
        if key not in self._chosen:
            self._chosen[key] = self._make(call, rejected)
        return self._chosen[key]

    def for_one_token(
        self, call: CallSettings | dict[str, Any], suspects: Sequence[Option]
    ) -> list[dict[str, Any]]:
        """The options and the body for a reply of one token, whatever limit the user or a budget sets."""
        if isinstance(call, CallSettings):
            is_budget = type(call.reasoning) is int
            call = call._replace(max_tokens=1, reasoning=True if is_budget else call.reasoning)
        else:
            call = call | {"max_tokens": 1}
        chosen = self.choose(call, suspects)
        return [
            part | {name: 1 for name in _LIMITS if name in part} for part in (chosen.options, chosen.body)
        ]

    def _forward(self, request: dict[str, Any], rejected: list[Option]) -> RequestOptions:
        """The sampling fields of a chat request, as far as the model has them."""
        given = {name: request[name] for name in (*_SAMPLING, "max_completion_tokens") if name in request}
        if self._client.custom_server and self._client.speaks_chat:
            return RequestOptions(self._options, given | self._body, [], [])
        if limit := given.pop("max_completion_tokens", None):
            given["max_tokens"] = limit
        # Models that reason list the other sampling options, and refuse them.
        offered = {"max_tokens"} if "reasoning_effort" in self._known else self._known
        options = {name: value for name, value in given.items() if name in offered}
        chosen = RequestOptions(options | self._options, dict(self._body), [], [])
        if request.get("tools"):  # in a loop of tool calls, each request extends the last
            self._place(chosen, "cache", [("cache", True)], rejected)
        return chosen

    def suspect(self, chosen: RequestOptions, error: str, replies: int) -> list[Option]:
        """The options to try without after this error, from which it also learns the levels of effort."""
        blamed = chosen.blamed_by(error, replies)
        if any(value == "none" for _, value in blamed):
            listed = [level for level in _LEVELS if re.search(rf"\b{level}(['\"`,]| or | and )", error)]
            self._lowest = listed[:1] or self._lowest
        return blamed

    def confirm(self, suspects: Sequence[Option]) -> None:
        """A request got through without these. An error that merely names one is no proof."""
        self._rejected += [option for option in suspects if option not in self._rejected]

    def _make(self, call: CallSettings, rejected: list[Option]) -> RequestOptions:
        user_sets_thinking = re.search("think|reasoning", repr((self._options, self._body)))
        if call.answer_only and call.reasoning is None and not (call.paper or user_sets_thinking):
            call = call._replace(reasoning=False)
        chosen = RequestOptions(dict(self._options), dict(self._body), [], [], call.reasoning is False)
        if isinstance(budget := call.reasoning, int) and not isinstance(budget, bool):
            own_budget = self._place(chosen, "reasoning_effort", [("thinking_budget", budget)], rejected)
            call = call._replace(max_tokens=None if own_budget else budget)
        for setting, choices in self._choices(call):
            if not self._place(chosen, setting, choices, rejected) and setting in _NOTED:
                chosen.left_out.append(setting)
        return chosen

    def _choices(self, call: CallSettings) -> Iterator[tuple[str, list[Option]]]:
        """Each setting with the ways to say it, best first."""

        def each(value: object, *names: str) -> list[Option]:
            return [(name, value) for name in names]

        efforts = ("reasoning_effort", "thinking_effort", "thinking_level")
        lowest = [] if call.paper else [way for level in self._lowest for way in each(level, *efforts)]
        if call.temperature is not None:
            yield "temperature", each(call.temperature, "temperature")
        if call.max_tokens is not None:
            yield "max_tokens", each(call.max_tokens, *_LIMITS)
        if call.seed is not None:
            yield "seed", each(call.seed, "seed")
        if isinstance(call.reasoning, str):
            yield "reasoning_effort", each(call.reasoning, *efforts) + lowest * (call.reasoning == "none")
        if call.reasoning is not None:
            yield "thinking", each(call.reasoning not in (False, "none"), "thinking", "think")
        if call.reasoning is False:
            yield "thinking", [("chat_template_kwargs", {"enable_thinking": False})]
            # Of a model that `llm` does not list, a low effort may turn thinking on.
            levels = ("none",) if self._unlisted else ("none", "minimal", "low")
            if "thinking" not in self._known and not (call.paper and self._client.custom_server):
                no_budget = [] if call.paper else [("thinking_budget", 0)]
                ways = [way for level in levels for way in each(level, *efforts)]
                yield "thinking", [*no_budget, *ways, *lowest]
        if self._client.adds_summary:
            yield "reasoning_summary", each("auto", "reasoning_summary")
        if call.cache:
            yield "cache", each(True, "cache")
        if self._timeout and not self._client.takes_body:
            yield "timeout", each(self._timeout, "timeout")

    def _place(
        self, chosen: RequestOptions, setting: str, choices: list[Option], rejected: list[Option]
    ) -> bool:
        """Add the best of `choices`. Returns whether the setting is now as the user wants it."""
        if setting in self._leave_out or any(name in self._options | self._body for name, _ in choices):
            return True
        for name, value in choices:
            if (name, value) in rejected:
                continue
            if name in self._known and not self._problem(chosen.options | {name: value}):
                chosen.options[name] = value
            elif name in self._client.body_fields:
                chosen.body[name] = value
            else:
                continue
            chosen.ours.append((setting, (name, value)))
            return True
        return False

    def _problem(self, options: dict[str, Any]) -> str | None:
        try:
            self._client.model.Options(**options)
        except ValidationError as error:
            first = error.errors()[0]
            return ": ".join([*map(str, first["loc"][:1]), first["msg"]])
        return None
