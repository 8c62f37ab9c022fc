"""Run a command, then end every process that it started. This file is run as a script.

A process group is not enough: MCP clients start their server in a session of its own. The command
is also ended when this process's stdin closes, so nothing outlives a parent that was killed.
"""

import contextlib
import ctypes
import os
import select
import signal
import subprocess
import sys

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_ADOPTS_ORPHANS = sys.platform == "linux"


def main(command: list[str]) -> int:
    if _ADOPTS_ORPHANS:
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)
    except OSError as error:
        print(f"Can't run {command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    family: set[psutil.Process] = set()
    while child.poll() is None and not select.select([sys.stdin], [], [], 0.05)[0]:
        if not _ADOPTS_ORPHANS:
            family.update(psutil.Process().children(recursive=True))
    with contextlib.suppress(OSError):
        os.killpg(child.pid, signal.SIGKILL)
    code = child.wait()
    # A process may fork as it is killed, so look again until none is left.
    for _ in range(100):
        family.update(psutil.Process().children(recursive=True))
        if not family:
            break
        for process in family:
            with contextlib.suppress(psutil.Error):
                process.kill()
        family = set(psutil.wait_procs(list(family), timeout=0.1)[1])
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
