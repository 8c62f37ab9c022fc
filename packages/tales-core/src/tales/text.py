"""Read, show and compare the text of prompts, models and games."""

import re
from pathlib import Path

from tales.errors import UsageError

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def read_system_prompt(path: Path) -> str:
    """The text of the file that `--system-prompt` names."""
    try:
        return path.expanduser().read_text(encoding="utf-8-sig").strip()
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise UsageError(f"--system-prompt takes a text file, and {path} can't be read: {cause}.") from None


def first_paragraph(text: str) -> str:
    """Games wrap no lines, so each line is a paragraph."""
    return text.strip().partition("\n")[0]


def plain(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def shared_prefix(old: str, new: str) -> int:
    """How many characters they begin with in common."""
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if new.startswith(old[low:middle], low) else (low, middle - 1)
    return low
