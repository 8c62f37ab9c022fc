"""The work of resuming grows with the steps, not with their square."""

import sys
import threading
from pathlib import Path

import pytest

import tales
from support.cli import episodes
from support.model_server import ModelServer
from support.needs import needs_our_agents

pytestmark = pytest.mark.slow


def lines_run(action):
    """How many lines of tales-core it runs, in any thread."""
    count, core = 0, str(Path(tales.__file__).parent) + "/"

    def trace(frame, event, _):
        nonlocal count
        count += event == "line"
        return trace if frame.f_code.co_filename.startswith(core) else None

    before = sys.gettrace(), threading.gettrace()
    sys.settrace(trace), threading.settrace(trace)
    try:
        action()
    finally:
        sys.settrace(before[0]), threading.settrace(before[1])
    return count


@pytest.mark.parametrize("agent", ["zero-shot", pytest.param("react", marks=pytest.mark.exhaustive)])
@needs_our_agents
def test_twice_the_steps_take_twice_the_work(cli, agent):
    def work(steps):
        model = "--llm", "loopback", "--api-base", server.url
        run = "run", agent, *model, "--envs", "ladder", "--nb-steps", steps, "--log-dir", steps
        cli(*run)
        (log,) = episodes(str(steps)).values()
        assert len(log.steps) == steps
        log.path.write_text("".join(log.path.read_text().splitlines(keepends=True)[:-1]))
        calls = server.count
        counts = lines_run(lambda: cli(*run)), lines_run(lambda: cli("verify", steps))
        assert server.count == calls
        return counts

    with ModelServer() as server:
        for short, long in zip(work(40), work(80), strict=True):
            assert long < 2.1 * short
