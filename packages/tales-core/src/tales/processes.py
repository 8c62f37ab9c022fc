"""Start, watch and end a child process, so that nothing of it is left behind."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NoReturn, Self

from tales.settings import cache_home, writable_cache

__all__ = ["Child", "exit_with_parent", "python_environment"]

Scope = Literal["process", "group"]


class Child:
    """A child process. It is ended by `stop`, by leaving a `with` block, or when this program exits.

    Args:
        command: The program and its arguments.
        scope: What ends with it. `process` is the child alone, which stays in our process group. `group`
            is a process group of its own, which Ctrl-C does not reach.
        scratch: A temporary folder that it works in, and that is removed with it.
        **options: Those of `subprocess.Popen`.

    Raises:
        OSError: It can't be started.
    """

    def __init__(
        self, command: Sequence[str | Path], scope: Scope, scratch: str | None = None, **options: Any
    ) -> None:
        try:
            options = {"cwd": scratch, "start_new_session": scope != "process", **options}
            self.process = subprocess.Popen(command, **options)
        except BaseException:
            _remove(scratch)
            raise
        self._scope = scope
        self.stop = weakref.finalize(self, _stop, self.process, scope, scratch, os.getpid())
        """End it, wait for it, and close its pipes."""

    def alive(self) -> bool:
        """Whether it is still running."""
        return self.stop.alive and self.process.poll() is None

    def kill(self) -> None:
        """End it without waiting. Another thread may be reading from it."""
        _kill(self.process, self._scope)

    def cause_of_death(self, stderr: Path, place: str = "") -> str:
        """Say how it ended, such as `it crashed (Killed)`.

        Args:
            stderr: The file that holds its standard error, whose last line is quoted.
            place: Words to add about where it happened, such as ` in start()`.
        """
        with suppress(subprocess.TimeoutExpired, OSError):
            if (code := self.process.wait(1)) < 0:
                return f"it crashed ({signal.strsignal(-code)}){place}"
            last_words = stderr.read_text(errors="replace").strip().splitlines()[-1:]
            return ": ".join([f"it exited with code {code}{place}", *last_words])
        return "it stopped answering"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def python_environment(**variables: str) -> dict[str, str]:
    """The environment for a Python child that works in another folder and has to import what this one does.

    Args:
        **variables: Further variables to set.
    """
    java_home = os.environ.get("JAVA_HOME")
    return os.environ | {
        "TALES_CACHE_HOME": str(cache_home()),
        "TALES_WRITABLE_CACHE": str(writable_cache()),
        "PYTHONPATH": os.pathsep.join(os.path.abspath(path) for path in sys.path),
        "PYTHONSAFEPATH": "1",
        "OPENBLAS_NUM_THREADS": "1",
        **({"JAVA_HOME": os.path.abspath(java_home)} if java_home else {}),
        **variables,
    }


def exit_with_parent(parent: int, scratch: str | None = None) -> None:
    """Call it in a `group` child, so that the group ends if its parent is killed.

    Args:
        parent: The parent's process id.
        scratch: A folder to remove then.
    """

    def follow() -> None:
        while os.getppid() == parent or sys.platform == "win32":
            time.sleep(0.5)
        exit_group(scratch)

    threading.Thread(target=follow, daemon=True).start()


def exit_group(scratch: str | None) -> NoReturn:
    _remove(scratch)
    if sys.platform != "win32":
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(0)


def _kill(process: "subprocess.Popen[Any]", scope: Scope) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if scope == "group" and sys.platform != "win32":
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()


def _stop(process: "subprocess.Popen[Any]", scope: Scope, scratch: str | None, owner: int) -> None:
    if os.getpid() == owner:  # and not a fork of it
        _kill(process, scope)
        with suppress(OSError), process:  # closes the pipes, and waits
            pass
        process.wait()
        _remove(scratch)


def _remove(scratch: str | None) -> None:
    if scratch:
        shutil.rmtree(scratch, ignore_errors=True)
