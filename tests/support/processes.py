"""Watch the processes that a test has started."""

import time

import psutil


def wait_until(condition, seconds=120):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def marked(name, value):
    """The live processes that inherited this environment variable, orphans included."""
    found = psutil.process_iter(["environ"])
    return [p for p in found if (p.info["environ"] or {}).get(name) == str(value) and running(p)]
