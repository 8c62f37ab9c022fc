"""What tale-suite keeps of an episode: a row for each step, and a summary."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
)

from tales.adapter import Protocol
from tales.errors import StoreError
from tales.store import Message, Text
from tales.text import first_problem

M = TypeVar("M", bound=BaseModel)

_MESSAGE_END = "\n```\n\n"
_NEXT_MESSAGE = re.compile(_MESSAGE_END + "#### (System|User|Assistant)\n\n```\n")

Tokens = Annotated[NonNegativeInt, BeforeValidator(lambda count: count or 0)]


class Row(BaseModel):
    # A log that was continued went through pandas, which reads the reply "1" as a number.
    model_config = ConfigDict(
        alias_generator=lambda name: name.replace("_", " ").title(),
        populate_by_name=True,
        coerce_numbers_to_str=True,
    )

    step: int
    score: int
    max_score: PositiveInt
    normalized_score: float | None = None
    moves: int
    observation: Text
    """What the agent saw before the step."""
    action: Text
    feedback: Text
    """The game's last answer, which is an earlier step's if this one was not played."""
    prompt: Text | None = None
    response: Text | None = None
    thinking: Text | None = None
    token_usage: Tokens = 0
    prompt_tokens: Tokens = 0
    response_tokens: Tokens = 0
    thinking_tokens: Tokens = 0


class Totals(BaseModel):
    """The part of a summary that says something about the rows."""

    status: Literal["finished", "failed", "killed", "running"]
    nb_steps: int | None = None
    nb_wins: int | None = None
    nb_losts: int | None = None
    nb_resets: int | None = None
    highscore: int | None = None
    max_score: int | None = None
    norm_score: float | None = None
    duration: float = Field(default=0, allow_inf_nan=False)
    # Only an export has these, and only where tale-suite could not have played the episode.
    resigned: bool = False
    thoughts: frozenset[int] = frozenset()
    """The steps that never reached the game. A row can't tell them from commands."""
    source: str | None = None
    score_revision: int = 0
    protocol: Protocol = "paper"


def read_rows(path: Path) -> list[Row]:
    return parse_rows((f"{path}, line {number},", line) for number, line in read_lines(path))


def read_totals(path: Path) -> Totals | None:
    return _parse(Totals, f"{path}", _read(path)) if path.exists() else None


def read_lines(path: Path) -> list[tuple[int, str]]:
    lines = re.split("\r\n?|\n", _read(path))
    return [(number, line) for number, line in enumerate(lines, 1) if line.strip(" \t\x1a")]


def parse_rows(placed: Iterable[tuple[str, object]]) -> list[Row]:
    """Rows from JSON text or dictionaries, each given with its place for an error to name."""
    rows: list[Row] = []
    for place, content in placed:
        rows.append(_parse(Row, place, content))
        if rows[-1].step != len(rows):
            raise StoreError(
                f"{place} has step {rows[-1].step} where step {len(rows)} belongs. Restore it from a copy."
            )
    return rows


def split_prompt(prompt: str | None) -> list[Message]:
    """The messages that a Prompt cell holds as Markdown. Any other text is one message."""
    if not prompt:
        return []
    before, *parts = _NEXT_MESSAGE.split(_MESSAGE_END + prompt.removesuffix(_MESSAGE_END))
    if before or not prompt.endswith(_MESSAGE_END):
        return [Message("user", prompt)]
    return [Message(role.lower(), content) for role, content in zip(parts[::2], parts[1::2], strict=True)]


def _parse(model: type[M], place: str, content: object) -> M:
    try:
        return model.model_validate(json.loads(content) if isinstance(content, str) else content)
    except ValidationError as error:
        cause = first_problem(error)
    except (ValueError, RecursionError):
        cause = "it is not JSON, or is cut short"
    raise StoreError(f"{place} is not as tale-suite writes it ({cause}). Restore it from a copy.")


def _read(path: Path) -> str:
    try:
        content = path.read_bytes()
        return content.decode(json.detect_encoding(content))  # PowerShell saves UTF-16
    except OSError as error:
        raise StoreError(f"Can't read {path}: {error.strerror}.") from error
    except UnicodeError:
        raise StoreError(f"{path} is not Unicode text. Save it as UTF-8.") from None
