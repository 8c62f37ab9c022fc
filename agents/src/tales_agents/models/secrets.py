"""Keeps keys and passwords out of records and messages."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

HIDDEN = "[hidden]"

_SECRET_NAME = re.compile(r"(?:^|[_-]|api)(?:key|token|secret|password|authorization)$", re.IGNORECASE)
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
_HALF_MASKED = re.compile(r"[\w-]+\*{3,}[\w-]*")  # how providers quote a wrong key


def without_secrets(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields, with the values hidden whose names say that they are secret."""
    shown = {name: without_secrets(v) if isinstance(v, Mapping) else v for name, v in fields.items()}
    return {name: HIDDEN if _SECRET_NAME.search(name) else value for name, value in shown.items()}


def secrets_of_fields(fields: Mapping[str, Any]) -> Iterator[str]:
    for name, value in fields.items():
        if isinstance(value, Mapping):
            yield from secrets_of_fields(value)
        elif _SECRET_NAME.search(name):
            yield str(value).removeprefix("Bearer ")


def secrets_of_url(url: str) -> Iterator[str]:
    parts = urlsplit(url)
    if secret := parts.password or parts.username:
        yield from (secret, unquote(secret), basic_login(url))
    yield parts.query
    yield from secrets_of_fields(dict(parse_qsl(parts.query)))


def basic_login(url: str) -> str:
    """The address's user name and password as HTTP sends them, if it has any."""
    parts = urlsplit(url)
    login = unquote(f"{parts.username or ''}:{parts.password or ''}")
    return "" if login == ":" else b64encode(login.encode()).decode()


def bare_url(url: str) -> str:
    """Without its credentials and its query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def scrub(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        # A dummy key such as "x" is not to be found inside every word.
        pattern = re.escape(secret) if len(secret) >= 8 else rf"(?<!\w){re.escape(secret)}(?!\w)"
        text = re.sub(pattern, HIDDEN, text)
    return _HALF_MASKED.sub(HIDDEN, _URL_CREDENTIALS.sub("", text[:2000]))
