"""`--wandb`. W&B's client lives in a process of its own, where it can fail or hang and harm no episode."""

import json
import logging
import os
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from queue import SimpleQueue
from subprocess import DEVNULL, PIPE

from tales.processes import Child
from tales.settings import offline
from tales.store import Header, Record, Run
from tales_benchmark._observer import Observer

log = logging.getLogger("tales")

TIMEOUT = 30.0
"""Seconds that the end of a run waits for the next upload."""
_TIMEOUT_WHEN_STOPPED = 2.0
_SILENT_WAIT = 10.0
_PIPE_CLOSED = OSError, ValueError
"""By the uploader's death, or by the end of the run while a thread still uses it."""


class WandbLogger(Observer):
    """Logs those of the given episodes that are finished, now or earlier, and have not been logged."""

    def __init__(self, episodes: Sequence[Header]) -> None:
        self._episodes = episodes
        self._keys: SimpleQueue[str | None] = SimpleQueue()
        self._offered: list[str] = []
        self._answered = self._logged = 0
        self._error: str | None = None
        self._last_answer = 0.0

    def on_run_start(self, run: Run, todo: Sequence[Header]) -> None:
        command = [sys.executable, "-P", "-m", f"{__package__}.uploader", str(os.getpid())]
        env = os.environ | ({"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"} if offline() else {})
        pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": DEVNULL, "bufsize": 0}
        self._child = Child([*command, *run.folders], "group", None, env=env, **pipes)
        self._listener = threading.Thread(target=self._read_answers, daemon=True)
        self._listener.start()
        threading.Thread(target=self._send_keys, daemon=True).start()
        unfinished = {header.key for header in todo}
        for key in (header.key for header in self._episodes if header.key not in unfinished):
            self._offer(key)

    def on_record(self, header: Header, record: Record) -> None:
        if record.type == "end" and record.status == "finished":
            self._offer(header.key)

    def on_run_end(self, stopped: BaseException | None) -> None:
        """Wait while uploads keep finishing, and say what is left."""
        hurry = isinstance(stopped, KeyboardInterrupt)
        self._keys.put(None)
        began = self._last_answer = time.monotonic()
        told = False
        with suppress(KeyboardInterrupt):  # it skips the wait, and the scores are still shown
            while self._child.alive() and time.monotonic() < (
                began + _TIMEOUT_WHEN_STOPPED if hurry else self._last_answer + TIMEOUT
            ):
                time.sleep(0.05)
                if not told and time.monotonic() > began + _SILENT_WAIT:
                    told = True
                    log.warning("Waiting for W&B. Ctrl-C skips that, and the same command logs the rest.")
        self._child.kill()
        self._listener.join(1)
        self._child.stop()
        log.info(f"{self._logged} episodes were logged to W&B.")
        if left := len(self._offered) - self._answered:
            log.warning(
                f"{left} episodes may not be in W&B ({self._error or 'it did not answer in time'}). "
                "They are stored here, and the same command logs them."
            )

    def _offer(self, key: str) -> None:
        self._offered.append(key)
        self._keys.put(key)

    def _send_keys(self) -> None:
        assert self._child.process.stdin
        with suppress(*_PIPE_CLOSED), self._child.process.stdin as pipe:
            for key in iter(self._keys.get, None):
                pipe.write(json.dumps(key).encode() + b"\n")
                pipe.flush()

    def _read_answers(self) -> None:
        assert self._child.process.stdout
        with suppress(*_PIPE_CLOSED), self._child.process.stdout as pipe:
            for line in pipe:
                try:
                    answer = json.loads(line)
                except ValueError:  # something that the client printed
                    continue
                if "logged" in answer:
                    self._answered += 1
                    self._logged += answer["logged"]
                    self._last_answer = time.monotonic()
                elif self._error is None:
                    self._error = answer["error"]
                    log.warning(f"W&B failed, and the run goes on. {self._error}")
