"""Runs checks in a process and a folder of their own, and sees what they leave behind."""

import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tales.adapter import Instance
from tales.conformance.result import Result
from tales.engines.process import worker_environment

_GRACE_SECONDS = 2


@dataclass(frozen=True)
class Visit:
    results: list[Result]
    """Of the checks that ended, in order."""
    death: str | None
    """How the process crashed or hung."""
    litter: list[str]


def visit(instance: Instance, count: int, names: list[str], desk: Path, hash_seed: int) -> Visit:
    (desk / "request").write_bytes(pickle.dumps((instance, count, names)))
    (desk / "results").write_bytes(pickle.dumps([]))
    (desk / "calls").write_text("the interpreter's start\n")
    folder = Path(tempfile.mkdtemp(dir=desk)).resolve()
    with (desk / "stderr").open("wb") as stderr:
        child = subprocess.Popen(
            [sys.executable, "-W", "ignore", "-m", "tales.conformance.worker", str(desk)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=stderr,
            cwd=folder,
            env=worker_environment(str(folder)) | {"PYTHONHASHSEED": str(hash_seed)},
            start_new_session=True,
        )
    try:
        code = child.wait()
        deadline = time.monotonic() + _GRACE_SECONDS
        while (running := processes_in(child.pid, folder)) and time.monotonic() < deadline:
            time.sleep(0.05)
    finally:
        _end(child, folder)
    results = pickle.loads((desk / "results").read_bytes())
    if code or len(results) < len(names):
        return Visit(results, _cause_of_death(code, desk), [])
    files = sorted(f"the file {path.name!r}" for path in folder.iterdir())
    return Visit(results, None, files + [f"the process {name!r}" for name in running.values()])


def processes_in(session: int, folder: Path) -> dict[int, str]:
    """The live processes of a session, and those that left it but work in its folder. Linux only."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            name, _, facts = (entry / "stat").read_text(errors="replace").partition("(")[2].rpartition(")")
            state, _, _, its_session, *_ = facts.split()
            if state != "Z" and (
                int(its_session) == session or (entry / "cwd").readlink().is_relative_to(folder)
            ):
                found[int(entry.name)] = name
    return found


def _end(child: subprocess.Popen[bytes], folder: Path) -> None:
    child.kill()
    child.wait()
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        for pid in processes_in(child.pid, folder):
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)


def _cause_of_death(code: int, desk: Path) -> str:
    call = (desk / "calls").read_text(errors="replace").splitlines()[-1]
    said = (desk / "stderr").read_text(errors="replace")
    if code < 0:
        return f"it crashed ({signal.strsignal(-code)}) in {call}"
    if re.search(r"^Timeout \(.*\)!$", said, re.MULTILINE):
        return f"it hung in {call}. TALES_ENGINE_TIMEOUT sets the limit"
    return ": ".join([f"it exited with code {code} in {call}", *said.strip().splitlines()[-1:]])
