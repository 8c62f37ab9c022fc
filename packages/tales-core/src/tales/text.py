"""Read the text that users write, and show any text so that it stays text."""

import difflib
import io
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TextIO

from tales.errors import UsageError
from tales.limits import TEXT_BYTES

if TYPE_CHECKING:
    from pydantic import ValidationError

__all__ = [
    "decode",
    "did_you_mean",
    "first_paragraph",
    "first_problem",
    "plain",
    "read_text",
    "require_known",
    "storable",
]

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
# What editors, spreadsheets and PowerShell write. With rarer ones on the list, short texts are misread.
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be cp1252 cp1250 cp1251 gb18030 cp932".split()  # noqa: SIM905


def read_text(path: Path, what: str = "") -> str:
    """The text of a file that a user wrote, as `decode` gives it.

    Raises `UsageError` if it can't be read. `what` begins that message, as in `--system-prompt: `.
    """
    try:
        with path.expanduser().open("rb") as file:
            return decode(file.read(TEXT_BYTES + 1), f"{what}{path}")
    except OSError as error:
        raise UsageError(f"{what}{path} can't be read: {error.strerror}. Check the path.") from None


def decode(content: bytes, name: str) -> str:
    """Text in any common encoding, with `\\n` for each line's end and no byte-order mark.

    Raises `UsageError`, which uses `name`, if `content` is too large or is no text.
    """
    if len(content) > TEXT_BYTES:
        raise UsageError(f"{name} is larger than the limit of {TEXT_BYTES >> 20} MiB. Is it the right file?")
    return as_text(io.BytesIO(content), content, name).read()


def as_text(stream: BinaryIO, start: bytes, name: str) -> TextIO:
    """A stream as text, in the encoding that its `start` shows."""
    import chardet

    if encoding := chardet.detect(start, include_encodings=_ENCODINGS, max_bytes=len(start) + 1)["encoding"]:
        return io.TextIOWrapper(stream, encoding.replace("ascii", "utf-8"), errors="replace")
    raise UsageError(f"{name} is not a text file. Save it from your spreadsheet as CSV, or as plain text.")


def did_you_mean(word: str, known: Iterable[str], most: int = 1) -> str:
    """`Did you mean …? `, with the known words closest to a mistyped one, or `""` if none is close."""
    spelled = {name.lower(): name for name in known}
    close = [spelled[name] for name in difflib.get_close_matches(word.lower(), spelled, most)]
    return f"Did you mean {' or '.join(close)}? " if close else ""


def storable(text: str) -> str:
    """The text with its lone surrogates replaced, as UTF-8 can't hold them."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def first_problem(error: "ValidationError") -> str:
    """The first thing that pydantic found wrong, without the value, which may be a secret."""
    first = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))


def first_paragraph(text: str) -> str:
    """Games wrap no lines, so each line is a paragraph."""
    return text.strip().partition("\n")[0]


def plain(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def require_known(given: Iterable[str], known: Collection[str], what: str) -> None:
    """Raise a `UsageError` for the first name that is not known. `what` is such as `a flag of react`."""
    for name in given:
        if name not in known:
            hint = did_you_mean(name, known)
            raise UsageError(f"{name} is not {what}. {hint}They are: {', '.join(sorted(known)) or 'none'}.")
