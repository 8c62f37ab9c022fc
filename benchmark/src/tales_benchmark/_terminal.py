"""Tables and progress bars, in which what a model or a game wrote stays plain text."""

import shutil
import sys

from rich.console import Console


def console(*, stderr: bool = False) -> Console:
    """A console that reads no markup, and cuts no table short when its output is piped."""
    stream = sys.stderr if stderr else sys.stdout
    width = shutil.get_terminal_size().columns if stream.isatty() else 200
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)
