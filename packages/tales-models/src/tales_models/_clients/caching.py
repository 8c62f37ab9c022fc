"""Where to mark a request, for the providers that cache a prompt only up to a mark."""

import re
from itertools import pairwise

from tales_models._request import Json

ANTHROPIC_MARK: Json = {"cache_control": {"type": "ephemeral"}}
OPENAI_MARK: Json = {"prompt_cache_breakpoint": {"mode": "explicit"}}


def mark_of(name: str) -> Json | None:
    """The mark that a model needs over OpenAI's protocols. Other models cache any prefix unasked."""
    if re.search(r"\bgpt-(5\.([6-9]|\d\d)|[6-9]\b)", name):
        return OPENAI_MARK
    return ANTHROPIC_MARK if re.search(r"\bclaude-", name) else None


def mark_turns(turns: list[Json], mark: Json, part_type: str = "text") -> None:
    """Mark the last three places where the model answered. The provider or its plugin marks the very end.

    The last turn or two may not come again as they are now, as when they list commands or ask for a
    thought. OpenAI reads a cache only at a mark, so the one that the last request wrote is marked again.
    Both providers write at most four marks, and OpenAI takes none on the model's turns.
    """
    inputs = enumerate(pairwise(map(_is_input, turns)))
    for place in [place for place, (this, after) in inputs if this and not after][-3:]:
        turn = turns[place]  # it is replaced, as a later request may hold it too
        field = "output" if "output" in turn else "content"
        if content := turn[field]:
            *first, last = [{"type": part_type, "text": content}] if isinstance(content, str) else content
            turns[place] = turn | {field: [*first, last | mark]}


def _is_input(turn: Json) -> bool:
    return turn.get("role") in ("user", "tool") or turn.get("type") == "function_call_output"
