"""Run a command that may hang, flood its output or leave processes behind."""

import codecs
import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, STDOUT

from tales_hosting.process_tree import process_tree

__all__ = ["Exit", "run", "time_limit"]

_KEPT_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Exit:
    """How a command ended."""

    code: int
    output: str
    """Both streams. Of a long one, the start and the end."""
    stopped: str | None
    """Why it was ended before its time."""

    @property
    def problem(self) -> str:
        """Its last words, on one line."""
        return self.stopped or " ".join(self.output.split())[-400:] or f"exit code {self.code}"


def run(
    command: Sequence[str | Path],
    *,
    cwd: Path,
    env: Mapping[str, str],
    watch: Callable[[], str | None],
    cancel: threading.Event,
    echo: Callable[[str], None] | None = None,
) -> Exit:
    """Run until it ends, or `watch` gives a reason to stop. With no terminal, it can't prompt."""
    if cancel.is_set():
        raise CancelledError
    with process_tree(command, cwd=cwd, env=env, stdout=PIPE, stderr=STDOUT) as child:
        assert child.stdout
        output = _Output(os.dup(child.stdout.fileno()), echo)
        output.start()
        stopped = None
        while not stopped and child.poll() is None:
            if cancel.wait(0.05):
                raise CancelledError
            stopped = watch()
    output.join(5)
    return Exit(child.returncode, output.text, stopped)


def time_limit(seconds: float) -> Callable[[], str | None]:
    """A `watch` for `run`, which stops the command that many seconds from now."""
    deadline = time.monotonic() + seconds
    return lambda: f"it took more than {seconds:g} seconds" if time.monotonic() > deadline else None


class _Output(threading.Thread):
    def __init__(self, pipe: int, echo: Callable[[str], None] | None) -> None:
        super().__init__(daemon=True)
        self._pipe, self._echo = pipe, echo
        self._start = self._end = ""
        self._cut = False

    @property
    def text(self) -> str:
        return self._start + ("\n[output left out]\n" if self._cut else "") + self._end

    def run(self) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        with open(self._pipe, "rb", buffering=0) as pipe:
            while chunk := pipe.read(65536):
                text = decoder.decode(chunk)
                if len(self._start) < _KEPT_CHARACTERS:
                    self._start += text
                else:
                    self._cut |= len(self._end) + len(text) > _KEPT_CHARACTERS
                    self._end = (self._end + text)[-_KEPT_CHARACTERS:]
                if self._echo:
                    try:
                        self._echo(text)
                    except OSError:  # nobody is reading any more
                        self._echo = None
