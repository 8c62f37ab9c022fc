"""Fast Downward's translator from PDDL, which was written to be a script, used as a library."""

import io
import sys
import threading
from contextlib import redirect_stdout
from typing import Any

_lock = threading.Lock()  # its options are module variables


def parse(domain: str, problem: str) -> Any:
    """The task: its types, objects, first facts, actions and goal."""
    with _lock, redirect_stdout(_Muted()):
        _import_options()
        from fast_downward.translate.pddl_parser import lisp_parser, parsing_functions

        return parsing_functions.parse_task(
            *(lisp_parser.parse_nested_list(text.split("\n")) for text in (domain, problem))
        )


def _import_options() -> None:
    """The module parses the command line when it is first imported."""
    if "fast_downward.translate.options" not in sys.modules:
        arguments, sys.argv = sys.argv, ["translate", "domain", "task"]
        try:
            import fast_downward.translate.options  # noqa: F401
        finally:
            sys.argv = arguments


class _Muted:
    """Standard output, less what this thread prints."""

    def __init__(self) -> None:
        self._stdout, self._thread = sys.stdout or io.StringIO(), threading.get_ident()

    def write(self, text: str) -> int:
        return len(text) if threading.get_ident() == self._thread else self._stdout.write(text)

    def flush(self) -> None:
        if threading.get_ident() != self._thread:
            self._stdout.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stdout, name)
