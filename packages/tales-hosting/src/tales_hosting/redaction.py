"""What is a secret, and how it is kept out of records and messages.

A value's name decides. `api_key`, `password`, `headers` and `base_url` always hold a secret. Another
name that ends in `key` or `token` holds one if its value looks like a key, unless the name is that
of a well-known setting, such as `stop_token`.
"""

import hashlib
import json
import os
import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from tales.text import storable

__all__ = [
    "HIDDEN",
    "bare_url",
    "basic_login",
    "guessed_secrets",
    "hide",
    "is_secret",
    "scrub",
    "without_keys",
    "without_login",
]

HIDDEN = "[hidden]"
"""Stands where a secret was."""

_CREDENTIAL_NAME = re.compile(
    r"(api|access|auth|secret|hf)[_-]?(keys?|token)$|(secret|password|passwd|credential)s?$"
    r"|(^|[_-])(auth|authorization|api_base|base_url|api_url|server_url|endpoint)$",
    re.IGNORECASE,
)
_LIKELY_NAME = re.compile(r"^[_-]?(keys?|token)$|headers?$", re.IGNORECASE)
_POSSIBLE_NAME = re.compile(r"(key|token)s?$", re.IGNORECASE)
_SETTING_NAME = re.compile(
    r"(^|[_-])(stop|eos|bos|eot|pad|unk|sep|mask|start|end|think|cache|sort)[_-]?(key|token)s?$",
    re.IGNORECASE,
)
_VARIABLE_NAME = re.compile("key|token|secret|password", re.IGNORECASE)
_LIKE_A_KEY = re.compile(r"(?=.*\d)[\w.:+/=-]{12,}")
_PROVIDERS_KEY = re.compile(r"(sk-|hf_|gsk_|xai-|AIza)[\w-]{8,}")
_KEY_IN_TEXT = re.compile(
    r"(?<=://)[^/\s@]+@|(?<=[?&])[\w-]*(key|token|sig|secret)=[^&\s\"\\]+|(?<![a-z])sk-[\w-]{16,}",
    re.IGNORECASE,
)
_HALF_MASKED = re.compile(r"(?<![\w-])[\w-]+\*{3,}[\w-]*")  # how providers quote a wrong key
_SHORTEST_KEY = 8


def is_secret(name: str, value: object) -> bool:
    """Whether a flag, a field of a request or an environment variable holds a key or a server's address."""
    if isinstance(value, int | float):
        return False
    if _CREDENTIAL_NAME.search(name) or _LIKELY_NAME.search(name):
        return True
    if _SETTING_NAME.search(name) and value is not None:
        return _holds(_PROVIDERS_KEY, value)
    return may_be_key(name, value)


def hide(fields: Any, name: str = "") -> Any:
    """Copy the fields of a request, with `[hidden]` in place of each secret at any depth.

    A value that may be either a key or a setting becomes a short hash, so that two of them still differ.

    Args:
        fields: A dictionary, a list or a single value.
        name: The name of the field that holds it.
    """
    if is_secret(name, fields):
        return HIDDEN
    if isinstance(fields, Mapping):
        return {inner: hide(value, str(inner)) for inner, value in fields.items()}
    if isinstance(fields, list | tuple):
        return [hide(value) for value in fields]
    if (
        isinstance(fields, str)
        and re.search("[_-](key|token)$", name, re.I)
        and not _SETTING_NAME.search(name)
    ):
        return f"[hash {hashlib.sha256(fields.encode(errors='replace')).hexdigest()[:6]}]"
    return fields


def recordable(value: Any) -> Any:
    """Parameters as JSON, with the secrets left out at any depth."""
    if isinstance(value, Mapping):
        return {str(name): recordable(each) for name, each in value.items() if not is_secret(str(name), each)}
    if isinstance(value, list | tuple):
        return [recordable(each) for each in value]
    text = json.dumps(value, default=_describe, ensure_ascii=False)
    return json.loads(storable(_KEY_IN_TEXT.sub("", text)), parse_constant=str)


def guessed_secrets(value: Any) -> Iterator[tuple[str, Any]]:
    """The names and values that are left out as secrets, though they may be settings.

    Args:
        value: Flags or the fields of a request, at any depth.
    """
    for name, each in _entries(value):
        certain = each is None or _CREDENTIAL_NAME.search(name) or _holds(_PROVIDERS_KEY, each)
        if not is_secret(name, each) and each != HIDDEN:
            yield from guessed_secrets(each)
        elif not certain:
            yield name, each


def scrub(text: str, flags: Mapping[str, Any] | None = None) -> str:
    """An error's text, without the secrets that are among `flags` or in the environment."""
    ambient = (secret for secret in _secrets(os.environ) if len(secret) >= _SHORTEST_KEY)
    for secret in sorted(filter(None, {*_secrets(flags), *ambient}), key=len, reverse=True):
        # A dummy key such as "x" is not to be found inside every word.
        pattern = re.escape(secret) if len(secret) >= _SHORTEST_KEY else rf"(?<!\w){re.escape(secret)}(?!\w)"
        text = re.sub(pattern, HIDDEN, text)
    return _HALF_MASKED.sub(HIDDEN, _KEY_IN_TEXT.sub("", text))


def without_keys(environment: Mapping[str, str]) -> dict[str, str]:
    """Environment variables for a program that needs no secret, without any that might hold one."""
    return {name: value for name, value in environment.items() if not _VARIABLE_NAME.search(name)}


def without_login(text: str) -> str:
    """The text without the passwords and tokens in its addresses. `ssh://git@host` stays whole."""
    return re.sub(r"(?<=://)[^/\s@]*:[^/\s@]*@|(?<=https://)[^/\s@]+@", "", text)


def bare_url(url: str) -> str:
    """An address without its credentials and its query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def basic_login(url: str) -> str:
    """An address's user name and password as HTTP sends them, or `""` if it has none."""
    parts = urlsplit(url)
    login = unquote(f"{parts.username or ''}:{parts.password or ''}")
    return "" if login == ":" else b64encode(login.encode()).decode()


def _secrets(value: Any, secret: bool = False) -> Iterator[str]:
    for name, each in _entries(value):
        yield from _secrets(each, secret or is_secret(name, each))
    if secret and isinstance(value, str):
        yield value.removeprefix("Bearer ")
        with suppress(ValueError):
            if (url := urlsplit(value)).netloc:
                password = url.password or url.username or ""
                yield from (password, unquote(password), basic_login(value), url.query)
                yield from _secrets(dict(parse_qsl(url.query)))


def _entries(value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, Mapping):
        return [(str(name), each) for name, each in value.items()]
    return [("", each) for each in value] if isinstance(value, list | tuple) else []


def may_be_key(name: str, value: object) -> bool:
    return bool(_POSSIBLE_NAME.search(name)) and (value is None or _holds(_LIKE_A_KEY, value))


def _holds(pattern: re.Pattern[str], value: object) -> bool:
    parts = value if isinstance(value, list | tuple) else [value]
    return any(isinstance(part, str) and pattern.fullmatch(part) for part in parts)


def _describe(value: object) -> object:
    """The same for the same value in every process: no memory address, no set's order."""
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    return re.sub(r" at 0x[0-9a-fA-F]+", "", str(value))
