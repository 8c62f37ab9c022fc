"""Runs checks in a process and a folder of their own, and sees what they leave behind."""

import os
import pickle
import re
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL

import psutil

from tales.adapter import Instance
from tales.conformance import Result
from tales.processes import Child, python_environment

_GRACE_SECONDS = 2


@dataclass(frozen=True)
class Outcome:
    results: list[Result]
    """Of the checks that ended, in order."""
    death: str | None
    """How the process crashed or hung."""
    leftovers: list[str]


def run_checks(instance: Instance, count: int, names: list[str], shared: Path, hash_seed: int) -> Outcome:
    """`shared` is the folder through which the two processes talk."""
    (shared / "request").write_bytes(pickle.dumps((instance, count, names)))
    (shared / "results").write_bytes(pickle.dumps([]))
    (shared / "calls").write_text("the interpreter's start\n")
    folder = Path(tempfile.mkdtemp(dir=shared)).resolve()
    command = [sys.executable, "-W", "ignore", "-m", f"{__package__}.worker", str(shared)]
    env = python_environment(TMPDIR=str(folder), PYTHONHASHSEED=str(hash_seed))
    with (shared / "stderr").open("wb") as stderr:
        child = Child(command, "group", stdin=DEVNULL, stdout=DEVNULL, stderr=stderr, cwd=folder, env=env)
    try:
        code = child.process.wait()
        psutil.wait_procs(processes_in(child.process.pid, folder), _GRACE_SECONDS)
        running = [f"the process {each.info['name']!r}" for each in processes_in(child.process.pid, folder)]
    finally:
        child.stop()
        for process in processes_in(child.process.pid, folder):
            with suppress(psutil.Error):
                process.kill()
    results = pickle.loads((shared / "results").read_bytes())
    if code or len(results) < len(names):
        return Outcome(results, _cause_of_death(child, shared), [])
    return Outcome(results, None, sorted(f"the file {path.name!r}" for path in folder.iterdir()) + running)


def processes_in(session: int, folder: Path) -> list[psutil.Process]:
    """The live processes of a session, and those that left it but work in its folder."""
    found = []
    for process in psutil.process_iter(["name"]) if sys.platform != "win32" else ():
        with suppress(psutil.Error, OSError):
            ours = os.getsid(process.pid) == session or Path(process.cwd()).is_relative_to(folder)
            found += [process] if ours and process.status() != psutil.STATUS_ZOMBIE else []
    return found


def _cause_of_death(child: Child, shared: Path) -> str:
    call = (shared / "calls").read_text(errors="replace").splitlines()[-1]
    if re.search(r"^Timeout \(.*\)!$", (shared / "stderr").read_text(errors="replace"), re.MULTILINE):
        return f"it hung in {call}. TALES_ENGINE_TIMEOUT sets the limit"
    return child.cause_of_death(shared / "stderr", f" in {call}")
