"""Keys stay out of what a run stores."""

import json
import os
import re
from collections.abc import Mapping
from typing import Any

from pydantic import JsonValue

from tales.store.records import storable

_SECRET = re.compile(r"(key|token|secret|password|passwd|credentials?|auth|authorization)$", re.IGNORECASE)
_ADDRESS = re.compile(r"(api_base|base_url|endpoint|api_url|server_url)$", re.IGNORECASE)
_LOGIN_IN_URL = re.compile(r"(?<=://)[^/\s@]+@")
_SHORTEST_KEY = 8


def recordable(params: Mapping[str, Any]) -> dict[str, JsonValue]:
    """Parameters as JSON, less keys and servers' addresses."""
    kept: dict[str, JsonValue] = {}
    for name, value in params.items():
        if isinstance(value, Mapping):
            kept[str(name)] = recordable(value)
        elif not (
            isinstance(value, str | None) and (_SECRET.search(str(name)) or _ADDRESS.search(str(name)))
        ):
            text = json.dumps(value, default=_describe, ensure_ascii=False)
            kept[str(name)] = json.loads(storable(_LOGIN_IN_URL.sub("", text)), parse_constant=str)
    return kept


def scrub(text: str, flags: Mapping[str, Any]) -> str:
    """An error's text, less the keys among the flags and in the environment."""
    for name, value in (*os.environ.items(), *flags.items()):
        if isinstance(value, str) and len(value) >= _SHORTEST_KEY and _SECRET.search(name):
            text = text.replace(value, "[hidden]")
    return _LOGIN_IN_URL.sub("", text)


def _describe(value: object) -> object:
    """The same for the same value in every process: no memory address, no set's order."""
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    return re.sub(r" at 0x[0-9a-fA-F]+", "", str(value))
