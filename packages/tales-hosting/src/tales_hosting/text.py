"""Text that only commands read and write: piped lines, a prompt's file, and sheets."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

from tales.text import as_text, plain, read_text

__all__ = ["read_lines", "read_system_prompt", "write_sheet"]

_SIGNS, _EQUALS = r"+\-\uff0b\uff0d", r"=@\uff1d\uff20"
# Where the list separator is a semicolon, a spreadsheet may start a cell after each one, and on each line.
# There a sign counts only before a call or a link, so that a game's lists and rules stay as they are.
_FORMULA = re.compile(
    rf'^(?=\t|[\s"]*[{_EQUALS}{_SIGNS}])|(?<=[;\n])(?=[ \t"]*([{_EQUALS}]|[{_SIGNS}][^;\n]*[(|]))'
)


def read_lines(stream: io.BufferedReader, name: str) -> Iterator[str]:
    """The lines of a pipe or a file, as `tales.text.decode` gives them, without their ends.

    Each comes as soon as it has arrived, since a program may wait for our answer before it writes the next.
    """
    return (line.removesuffix("\n") for line in as_text(stream, stream.peek(), name))


def read_system_prompt(path: Path) -> str:
    """The prompt in the file that `--system-prompt` names."""
    return read_text(path, "--system-prompt ").strip()


def write_sheet(file: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """Add rows to a CSV file. An apostrophe goes before any text that a spreadsheet would run."""
    cells = ([_FORMULA.sub("'", plain(c)) if isinstance(c, str) else c for c in row] for row in rows)
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(cells)


def shared_prefix(old: str, new: str) -> int:
    """How many characters they begin with in common."""
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if new.startswith(old[low:middle], low) else (low, middle - 1)
    return low
