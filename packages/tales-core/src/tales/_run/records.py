"""The lines of an episode's file."""

import re
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue

from tales._game.steps import End, Model, Opening, Step, Text
from tales._run.messages import Message as Message
from tales._run.messages import ProviderData, ToolCall

FORMAT = 3
"""The version of the run format that is written. Every earlier one is read."""


class Usage(Model):
    """Tokens as the provider counted them. `prompt` includes `cached`; `reply` leaves out `thinking`."""

    prompt: int = 0
    cached: int = 0
    reply: int = 0
    thinking: int = 0
    unknown: int = 0
    """Those that were reported only in a total, so their kind is not known."""
    cost: float | None = None
    """In US dollars, if the price is known."""
    estimated: bool = False
    """Whether some of the tokens are estimates, because the provider gave no count."""

    @property
    def total(self) -> int:
        """All the tokens, each counted once."""
        return self.prompt + self.reply + self.thinking + self.unknown

    @classmethod
    def reported(cls, total: int, prompt: int, reply: int, thinking: int) -> Self:
        """Build it from a total and its parts, each 0 if it was not given.

        Args:
            total: All the tokens.
            prompt: Those of the request.
            reply: Those of the reply.
            thinking: Those spent on thinking.

        Returns:
            The usage. What the parts leave of the total is the prompt's if only that is missing, and else
            `unknown`.
        """
        rest = max(total - prompt - reply - thinking, 0)
        if reply and not prompt:
            prompt, rest = rest, 0
        return cls(prompt=prompt, reply=reply, thinking=thinking, unknown=rest)

    @classmethod
    def sum(cls, usages: Iterable[Self]) -> Self:
        """Add up usages.

        Args:
            usages: Any number of them.

        Returns:
            The total. Its cost is unknown if that of any tokens is.
        """
        parts = list(usages)
        costs = [part.cost for part in parts if part.cost is not None]
        known = costs and all(part.cost is not None for part in parts if part.total)
        return cls(
            prompt=sum(part.prompt for part in parts),
            cached=sum(part.cached for part in parts),
            reply=sum(part.reply for part in parts),
            thinking=sum(part.thinking for part in parts),
            unknown=sum(part.unknown for part in parts),
            cost=sum(costs) if known else None,
            estimated=any(part.estimated for part in parts),
        )


class Reply(Model):
    """What came of one model call."""

    text: Text = ""
    thinking: Text | None = None
    usage: Usage = Usage()
    finish: Literal["stop", "length", "refusal", "overflow"] = "stop"
    """`overflow`: the request did not fit the model's context, and was not answered."""
    tool_calls: tuple[ToolCall, ...] = ()
    provider_data: ProviderData | None = None
    """What the provider needs sent back in a conversation with tools, such as signed thinking."""

    @property
    def message(self) -> Message:
        """The reply as the model's turn in a later request."""
        details = {name: getattr(self, name) for name in ("thinking", "tool_calls", "provider_data")}
        return Message("assistant", self.text, **details)


class NewMessage(Model):
    """A message that the last request did not have."""

    role: str
    keep: int = 0
    """It starts with this many characters of the last request's message at the same place."""
    parts: list[Text]
    """The rest of it, once these are joined with the step's observation between them."""
    thinking: Text | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: Text | None = None
    provider_data: ProviderData | None = None


class Header(Model):
    """The first line of an episode's file: its run, its game and its seeds."""

    type: Literal["episode"] = "episode"
    format: int = FORMAT
    run: str
    game: str
    framework: str
    repeat: int = 0
    variant: int = 0
    """Which of the run's `--instances` this is."""
    attempt: int = 0
    """Which of the run's `--attempts` this is."""
    game_seed: int | None = None
    agent_seed: int | None = None
    agent_build: str | None = None
    """A hash of the code of the built-in agent that began it. See `EpisodeLog.agent_builds`."""
    parent: str | None = None
    """The run that its first steps come from."""
    inherited: int = Field(default=0, ge=0, exclude_if=lambda steps: not steps)
    """How many steps another agent had played when this one took over."""

    @property
    def key(self) -> str:
        """Names the episode within its run."""
        return episode_key(self.game, self.variant, self.repeat, self.attempt)

    @property
    def series(self) -> str:
        """Names the attempts that one agent makes in a row. It is the key of the first."""
        return episode_key(self.game, self.variant, self.repeat)


def episode_key(game: str, variant: int, repeat: int, attempt: int = 0) -> str:
    """Name an episode within its run.

    Args:
        game: The game's full name.
        variant: Which of the run's instances it is, from 0.
        repeat: Which repeat it is, from 0.
        attempt: Which attempt it is, from 0.

    Returns:
        A key such as `JerichoEnvZork1.r0`, which also names the episode's file.
    """
    return f"{game}{f'.i{variant}' if variant else ''}.r{repeat}{f'.a{attempt}' if attempt else ''}"


def parse_episode_key(key: str) -> tuple[str, int, int, int] | None:
    """Undo `episode_key`.

    Args:
        key: Such as `TWXMapReader.i2.r0`.

    Returns:
        The game, variant, repeat and attempt, or `None` if this is no key.
    """
    match = re.fullmatch(r"(.+?)(?:\.i(\d+))?\.r(\d+)(?:\.a(\d+))?", key)
    return (match[1], int(match[2] or 0), int(match[3]), int(match[4] or 0)) if match else None


class Call(Model):
    """One model call: the request, the reply, and the step that it was made for."""

    type: Literal["call"] = "call"
    step: int
    request: list[tuple[int, int] | NewMessage]
    """The messages, as slices of the last request's and new ones. `EpisodeLog.requests` spells them out.
    A reply that called tools counts as the last message of its request."""
    from_last_attempt: bool = False
    """Whether `request` builds on the longest request of the attempt before, and not on the last request."""
    options: dict[str, JsonValue] | None = None
    """`None` when they are those of the last call."""
    same_tools: bool = False
    """Whether `options` leaves out its `tools`, which are the last that were offered."""
    reply: Reply
    seconds: float = 0


class Choice(Model):
    """The command of an agent that can't be run again, stored before it is played."""

    type: Literal["choice"] = "choice"
    step: int
    command: Text
    thought: bool = False


class Note(Model):
    """Something that a reader of the results should know."""

    type: Literal["note"] = "note"
    step: int
    kind: str
    message: Text


Record = Annotated[Header | Opening | Call | Choice | Step | Note | End, Field(discriminator="type")]
"""Any line of an episode's file. Its `type` says which."""
