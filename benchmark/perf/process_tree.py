"""Measure a command with all the processes that it starts."""

import os
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_SAMPLE_SECONDS = 0.25


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    memory: float
    """The peak of the processes' resident sets added up, in MB. Shared pages count in each."""
    output: str


def cpu() -> float:
    """The CPU seconds so far of this process and all that it has started."""
    children, ended = psutil.Process().children(recursive=True), sum(os.times()[2:4])
    return time.process_time() + ended + sum(sum(child.cpu_times()[:4]) for child in children)


def measure(command: Sequence[object], env: Mapping[str, str], cwd: Path) -> Cost:
    cpu: dict[psutil.Process, float] = {}
    peak = 0
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        child = psutil.Popen(list(map(str, command)), env=env, cwd=cwd, stdout=output, stderr=errors)
        while True:
            memory = 0
            with suppress(psutil.NoSuchProcess):
                for process in (psutil.Process(child.pid), *child.children(recursive=True)):
                    with suppress(psutil.NoSuchProcess):
                        cpu[process] = sum(process.cpu_times()[:2])
                        memory += process.memory_info().rss
            peak = max(peak, memory)
            with suppress(psutil.TimeoutExpired):
                code = child.wait(_SAMPLE_SECONDS)
                break
        wall = time.perf_counter() - began
        output.seek(0)
        errors.seek(0)
        if code:
            raise subprocess.SubprocessError(f"{command} exited with {code}:\n{errors.read()[-3000:]}")
        return Cost(wall, sum(cpu.values()), peak / 1e6, output.read())
