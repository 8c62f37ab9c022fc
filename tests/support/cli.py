"""Run the `tales` command as a user does, and read what it stored."""

import os
import subprocess
import sys


def command(*args):
    return [sys.executable, "-m", "tales_benchmark", *map(str, args)]


def tales(*args, code=0, env=None, **how):
    """Run it to its end, and check its exit code. No error may come with a traceback."""
    environment = os.environ | {name: str(value) for name, value in (env or {}).items()}
    how = {"stdin": subprocess.DEVNULL, **how} if "input" not in how else how
    done = subprocess.run(command(*args), capture_output=True, text=True, env=environment, **how)
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr or "--debug" in args, done.stderr
    return done


def episodes(folder):
    """The episodes of the one run in a folder, by key."""
    from tales.store import find_runs

    (run,) = find_runs([folder])
    return {log.header.key: log for log in run.episodes()}


def transcripts(folder):
    """All that was played, with nothing that depends on time."""
    return {key: (log.status, log.opening, log.steps) for key, log in episodes(folder).items()}
