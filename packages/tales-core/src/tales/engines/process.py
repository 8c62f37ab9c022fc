"""One engine process, as its parent sees it. `worker.py` is the other end."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

from tales.errors import EngineError, RunStopped
from tales.settings import cache_home, writable_cache


class EngineProcess:
    """It works in a private folder and leads its own process group: `stop` leaves nothing of either."""

    def __init__(self) -> None:
        try:
            folder = tempfile.mkdtemp(prefix="tales-engine-")
            self._stderr = Path(folder, "stderr.txt")
            with self._stderr.open("ab") as stderr:
                self._child = subprocess.Popen(
                    [sys.executable, "-W", "ignore", "-m", "tales.engines.worker", str(os.getpid())],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=stderr,
                    cwd=folder,
                    env=worker_environment(folder),
                    start_new_session=True,
                )
        except OSError as error:
            raise RunStopped(f"Can't start an engine process: {error}. Free memory or disk space.") from error
        self._deadline: list[float] = []
        self._stopped = threading.Event()
        self._finalizer = weakref.finalize(self, _stop, self._child, folder, self._stopped, os.getpid())
        threading.Thread(
            target=_watch, args=(self._child, self._deadline, self._stopped), daemon=True
        ).start()

    def alive(self) -> bool:
        return not self._stopped.is_set() and self._child.poll() is None

    def stop(self) -> None:
        self._finalizer()

    def request(self, message: object, timeout: float) -> Any:
        assert self._child.stdin and self._child.stdout
        deadline = time.monotonic() + timeout
        self._deadline[:] = [deadline]
        try:
            self._child.stdin.write(pickle.dumps(message))
            self._child.stdin.flush()
            succeeded, result = pickle.load(self._child.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            cause = f"it hung for {timeout:g} s" if time.monotonic() > deadline else self._cause_of_death()
            self.stop()
            raise EngineError(cause) from None
        except BaseException:
            self.stop()  # its answer would be taken for the next request's
            raise
        finally:
            self._deadline.clear()
        if not succeeded:
            raise result
        return result

    def _cause_of_death(self) -> str:
        with suppress(subprocess.TimeoutExpired, OSError):
            if (code := self._child.wait(1)) < 0:
                return f"it crashed ({signal.strsignal(-code)})"
            last_words = self._stderr.read_text(errors="replace").strip().splitlines()[-1:]
            return ": ".join([f"it exited with code {code}", *last_words])
        return "it stopped answering"


def worker_environment(folder: str) -> dict[str, str]:
    """Ours, with what depends on the working directory spelled out."""
    environment = os.environ | {
        "TALES_CACHE_HOME": str(cache_home()),
        "TALES_WRITABLE_CACHE": str(writable_cache()),
        "PYTHONPATH": os.pathsep.join(os.path.abspath(path) for path in sys.path),
        "PYTHONSAFEPATH": "1",
        "TMPDIR": folder,
        "OPENBLAS_NUM_THREADS": "1",
    }
    if java_home := environment.get("JAVA_HOME"):
        environment["JAVA_HOME"] = os.path.abspath(java_home)
    return environment


def _watch(child: subprocess.Popen[bytes], deadline: list[float], stopped: threading.Event) -> None:
    while not stopped.wait(0.25):
        if any(time.monotonic() > moment for moment in deadline[:]):
            _kill(child)
            return


def _kill(child: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            child.kill()
        else:
            os.killpg(child.pid, signal.SIGKILL)


def _stop(child: subprocess.Popen[bytes], folder: str, stopped: threading.Event, owner: int) -> None:
    if os.getpid() != owner:  # a fork of the owner is exiting
        return
    stopped.set()
    _kill(child)
    child.wait()
    for pipe in (child.stdin, child.stdout):
        with suppress(OSError):
            assert pipe
            pipe.close()
    shutil.rmtree(folder, ignore_errors=True)
