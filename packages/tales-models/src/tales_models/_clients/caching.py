"""Where to mark a request, for the providers that cache a prompt only up to a mark."""

import re

from tales_models._request import Json

ANTHROPIC_MARK: Json = {"cache_control": {"type": "ephemeral"}}
OPENAI_MARK: Json = {"prompt_cache_breakpoint": {"mode": "explicit"}}


def mark_of(name: str) -> Json | None:
    """The mark that a model needs over OpenAI's protocols. Other models cache any prefix unasked."""
    if re.search(r"\bgpt-(5\.([6-9]|\d\d)|[6-9]\b)", name):
        return OPENAI_MARK
    return ANTHROPIC_MARK if re.search(r"\bclaude-", name) else None


def mark_turns(turns: list[Json], mark: Json, part_type: str = "text") -> None:
    """Mark the user's three turns before the last, which the provider or its plugin marks.

    The last turn or two may not come again as they are now, as when they list commands or ask for a
    thought. OpenAI reads a cache only at a mark, so the one that the last request wrote is marked again.
    Both providers write at most four marks, and OpenAI takes none on the model's turns.
    """
    earlier = [turn for turn in turns[:-1] if turn.get("role") == "user" and turn["content"]]
    for turn in earlier[-3:]:
        content = turn["content"]
        *first, last = [{"type": part_type, "text": content}] if isinstance(content, str) else content
        turn["content"] = [*first, last | mark]
