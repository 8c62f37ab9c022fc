"""No process of a trial outlives it, or its grader."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import CancelledError

import psutil
import pytest

from support.processes import running, wait_until
from tales_hosting import processes

SLEEPER = ["sh", "-c", "trap '' TERM; sleep 600 & echo $! > pid.partial; mv pid.partial pid; wait"]


def run(command, folder, watch=lambda: None, cancel=None):
    return processes.run(command, cwd=folder, env=os.environ, watch=watch, cancel=cancel or threading.Event())


def sleeper(folder):
    return int((folder / "pid").read_text())


def test_a_stop_ends_what_ignores_signals(tmp_path):
    ending = run(SLEEPER, tmp_path, lambda: "enough" if (tmp_path / "pid").exists() else None)
    assert ending.stopped == "enough"
    assert not psutil.pid_exists(sleeper(tmp_path))


def test_an_interruption_ends_it(tmp_path):
    cancel = threading.Event()
    with pytest.raises(CancelledError):
        run(SLEEPER, tmp_path, lambda: cancel.set() if (tmp_path / "pid").exists() else None, cancel)
    assert not psutil.pid_exists(sleeper(tmp_path))


def test_killing_the_grader_ends_it(tmp_path):
    code = (
        "import os, threading; from tales_hosting.processes import run;"
        f"run({SLEEPER}, cwd='.', env=os.environ, watch=lambda: None, cancel=threading.Event())"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as grader:
        while not (tmp_path / "pid").exists():
            assert grader.poll() is None
            time.sleep(0.05)
        orphan = psutil.Process(sleeper(tmp_path))
        grader.kill()
    wait_until(lambda: not running(orphan), 30)


def test_a_flood_keeps_its_start_and_its_end(tmp_path):
    ending = run([sys.executable, "-c", "print('first', 'x' * 20_000_000, 'last')"], tmp_path)
    assert (ending.output[:5], ending.output[-5:]) == ("first", "last\n")
    assert len(ending.output) < 3_000_000
