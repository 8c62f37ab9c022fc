"""Tells from a game's answer whether it rejected the command."""

import re

from tales.adapter import NOT_UNDERSTOOD

_REFUSAL = re.compile(
    "|".join(
        [re.escape(NOT_UNDERSTOOD), r"not a verb I recogni[sz]e", r"no known action", r"^nothing happens\.$"]
    ),
    re.IGNORECASE,
)


def is_refusal(text: str) -> bool:
    return _REFUSAL.search(text.strip()[:300]) is not None
