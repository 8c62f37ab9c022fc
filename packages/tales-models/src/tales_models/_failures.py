"""Tells what a failed request means, whichever library raised the error.

A new provider's error goes here: add its wording to the pattern of its `Kind`.
"""

import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from itertools import islice


class Kind(Enum):
    BAD_KEY = auto()
    NO_QUOTA = auto()
    NOT_FOUND = auto()
    OVERFLOW = auto()
    CACHE_FULL = auto()
    """llama.cpp's requests share one cache, and all fail when it fills. For one alone, it is an overflow."""
    NO_SYSTEM_ROLE = auto()
    REFUSAL = auto()
    BUSY = auto()
    """The server wants fewer requests."""
    UNREACHABLE = auto()
    TRANSIENT = auto()
    REJECTED = auto()
    """Sending the same again would not help."""


class BadAnswer(Exception):
    """The server reported success, and sent something other than a reply."""

    def __init__(self, message: str, error: object = None) -> None:
        super().__init__(message)
        code = error.get("code") if isinstance(error, dict) else None
        self.body, self.status_code = error, code if isinstance(code, int) and 400 <= code < 600 else None


@dataclass(frozen=True)
class Failure:
    kind: Kind
    message: str
    status: int | None
    retry_after: float
    final: bool = False
    """The server says not to send it again."""


# Providers agree on little but the status, and many plugins keep only the message.
_NO_QUOTA = (
    r"insufficient[_ ](quota|balance|credits|funds)|credit balance|billing_(hard_limit|not_active)"
    r"|reached your specified api usage limits|budget has been exceeded"
    r"|exceeded your current quota(?!.*retry)"
)
_BAD_KEY = (
    r"(invalid|incorrect)[_ ](x-)?api[_ -]key|api[_ ]key[_ ](not valid|invalid|expired)|access was terminated"
)
_BAD_ACCOUNT = r"\b(account|organi[sz]ation|project|key|consumer)\b[^.]{0,80}\b(flagged|suspended|banned)"
_OVERFLOW = (
    r"context[_ ]?(length|size|window|limit)|maximum (model|prompt) length|(prompt|input) is too long"
    r"|too many (input )?tokens|input token count.*exceeds|`inputs` tokens|reduce the length of the messages"
    r"|input length.{0,40}exceeds"
)
_NO_SYSTEM_ROLE = r"system (role|message|prompt)s? (is |are )?not (supported|allowed)|support .?.system"
_REFUSAL = (
    r"content[_ ](filter|policy|management policy)|(prompt|input|content) (was|has been) flagged"
    r"|flagged_input|limited access to this content|refused this request"
)
_BUSY = r"rate.?limit|overloaded|too many requests|resource.{0,10}exhausted|high demand"
_TRANSIENT = r"timed? ?out|temporar|unavailable|try again|internal (server )?error|api_error|deadline"
# Parts of the names of errors, since each provider brings its own HTTP library.
_UNREACHABLE_ERRORS = "ConnectError|ConnectTimeout|ConnectionRefused|gaierror"
_TRANSIENT_ERRORS = "Timeout|Connection|NetworkError|RemoteProtocolError|DecodingError|BadAnswer"
_UNREADABLE_ERRORS = "JSONError|JSONDecodeError|IndexError"
"""From a plugin that parses a gateway's error page, or an empty body, without a look at the status."""


def diagnose(error: BaseException) -> Failure:
    response = getattr(error, "response", None)
    status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
    causes = list(_causes(error))
    if not isinstance(status, int) or status == 200:  # an error can come in mid-stream
        status = None
    message = " ".join(str(error).split()) or type(error).__name__
    body = getattr(error, "body", None) or {name: getattr(error, name, None) for name in ("code", "type")}
    with suppress(Exception):  # the libraries keep only the part that is in OpenAI's shape
        body = response.json()  # type: ignore[union-attr]
    for name, text in islice(_texts(body), 50):
        if text not in message:
            message += f" ({name}: {text})"
    if status is None and error.__cause__ and str(error.__cause__) not in message:
        message += f" ({error.__cause__})"
    elif status and str(status) not in message:
        message = f"Error code: {status} - {message}"
    names = " ".join(base.__name__ for cause in causes for base in type(cause).__mro__)
    headers = getattr(response, "headers", None) or {}
    wait = _retry_after(headers)
    # Such a 402 says that the requests in flight have reserved the credit, not that it is spent.
    kind = Kind.BUSY if status == 402 and wait else _kind(status, message[:4000].lower(), names)
    return Failure(kind, message, status, wait, headers.get("x-should-retry") == "false")


def _texts(body: object, name: str = "error") -> Iterator[tuple[str, str]]:
    """Each text in an error's body, at any depth, with the name of its field."""
    if isinstance(body, dict | list):
        for inner, value in body.items() if isinstance(body, dict) else ((name, each) for each in body):
            yield from _texts(value, inner)
    elif isinstance(body, str):  # the words of a game must not pass for the provider's
        yield name, "[left out]" if name == "flagged_input" else " ".join(body.split())


def _kind(status: int | None, message: str, names: str) -> Kind:
    def says(pattern: str) -> bool:
        return re.search(pattern, message) is not None

    if status == 401 or says(_BAD_KEY) or "NeedsKey" in names:
        return Kind.BAD_KEY
    if status == 402 or says(_NO_QUOTA):
        return Kind.NO_QUOTA
    if status in (403, None) and says(_BAD_ACCOUNT):
        return Kind.BAD_KEY
    if status == 429:
        return Kind.REJECTED if says("request too large") else Kind.BUSY  # more than a minute's allowance
    if says("context size has been exceeded"):
        return Kind.CACHE_FULL
    if status == 413 or says(_OVERFLOW):
        return Kind.OVERFLOW
    if says(_NO_SYSTEM_ROLE):
        return Kind.NO_SYSTEM_ROLE
    if says(_REFUSAL):
        return Kind.REFUSAL
    if status == 403:
        return Kind.BAD_KEY
    if status in (404, 405):
        return Kind.NOT_FOUND
    if status in (503, 529):
        return Kind.BUSY
    if status:
        return Kind.TRANSIENT if status >= 500 or status in (408, 409, 425) else Kind.REJECTED
    if re.search(_UNREACHABLE_ERRORS, names):
        return Kind.UNREACHABLE
    if says(_BUSY) or "Timeout" in names:
        return Kind.BUSY
    if re.search(f"{_TRANSIENT_ERRORS}|{_UNREADABLE_ERRORS}", names) or says(_TRANSIENT):
        return Kind.TRANSIENT
    return Kind.REJECTED


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is None:
            return
        yield error
        error = error.__cause__


def _retry_after(headers: Mapping[str, str]) -> float:
    value, seconds = headers.get("retry-after", ""), 0.0
    with suppress(ValueError, OverflowError):
        seconds = parsedate_to_datetime(value).timestamp() - time.time()
    with suppress(ValueError):
        seconds = float(value)
    with suppress(ValueError):
        seconds = float(headers.get("retry-after-ms", "")) / 1000
    return seconds if 0 < seconds < math.inf else 0
