"""Keys stay out of what a run stores."""

import json
import os
import re
from collections.abc import Mapping
from typing import Any

from pydantic import JsonValue

from tales.store.records import storable

_ALWAYS = re.compile(
    r"(^|api|access|auth|secret|hf)[_-]?(keys?|token)$|(secret|password|passwd|credential|header)s?$"
    r"|(^|_)(auth|authorization|api_base|base_url|api_url|server_url|endpoint)$",
    re.IGNORECASE,
)
# `--anthropic-key` holds a key, and `--sort-key` or `--stop-token` a setting.
_PERHAPS = re.compile(r"(key|token)s?$", re.IGNORECASE)
_LIKE_A_KEY = re.compile(r"(?=.*\d)[\w.:+/=-]{12,}")
_KEY_IN_TEXT = re.compile(
    r"(?<=://)[^/\s@]+@|(?<=[?&])[\w-]*(key|token|sig|secret)=[^&\s\"\\]+|(?<![a-z])sk-[\w-]{16,}",
    re.IGNORECASE,
)
_SHORTEST_KEY = 8


def recordable(params: Mapping[str, Any]) -> dict[str, JsonValue]:
    """Parameters as JSON, less keys and servers' addresses."""
    kept: dict[str, JsonValue] = {}
    for name, value in params.items():
        if _is_secret(str(name), value):
            continue
        if isinstance(value, Mapping):
            kept[str(name)] = recordable(value)
        else:
            text = json.dumps(value, default=_describe, ensure_ascii=False)
            kept[str(name)] = json.loads(storable(_KEY_IN_TEXT.sub("", text)), parse_constant=str)
    return kept


def scrub(text: str, flags: Mapping[str, Any]) -> str:
    """An error's text, less the keys among the flags and in the environment."""
    for name, value in (*os.environ.items(), *flags.items()):
        for secret in _strings(value) if _is_secret(name, value) else ():
            text = text.replace(secret, "[hidden]") if len(secret) >= _SHORTEST_KEY else text
    return _KEY_IN_TEXT.sub("", text)


def _is_secret(name: str, value: object) -> bool:
    if isinstance(value, int | float):
        return False
    like_a_key = value is None or any(map(_LIKE_A_KEY.fullmatch, _strings(value)))
    return bool(_ALWAYS.search(name) or (_PERHAPS.search(name) and like_a_key))


def _strings(value: object) -> list[str]:
    return [part for part in (value if isinstance(value, list | tuple) else [value]) if isinstance(part, str)]


def _describe(value: object) -> object:
    """The same for the same value in every process: no memory address, no set's order."""
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    return re.sub(r" at 0x[0-9a-fA-F]+", "", str(value))
