"""Run someone else's program so that none of its processes outlives it."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

__all__ = ["process_tree"]


@contextmanager
def process_tree(command: Sequence[str | Path], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Start a command with no input. All that it starts, in any session, ends with it or with the block,
    and also if this program is killed.

    Args:
        command: The program and its arguments.
        **options: Those of `subprocess.Popen`.

    Yields:
        A process that has the command's output and exit code. Close its `stdin` to end the command.

    Raises:
        OSError: It can't be started.
    """
    supervised = [sys.executable, "-P", Path(__file__).with_name("_supervisor.py"), *command]
    with subprocess.Popen(supervised, stdin=subprocess.PIPE, start_new_session=True, **options) as process:
        yield process
