"""A real model plays through llama.cpp. It is too small to play well: this proves the plumbing.

To run it, put `llama-server` on PATH and set TALES_TESTS_GGUF to a GGUF file of
HuggingFaceTB/SmolLM2-135M-Instruct.
"""

import os
import shutil
import socket
import subprocess
import time
import urllib.request
from contextlib import suppress

import pytest

from support.cli import episodes, tales
from support.needs import need_games

GAMES = [
    "JerichoEnvZork1",
    "TWCookingLevel1",
    "TWXCookingWorld",
    "ScienceWorldBoil",
    "ALFWorldPickAndPlaceSimpleSeen",
]
STEPS = 6
CONTEXT = 768

pytestmark = pytest.mark.skipif(
    not os.environ.get("TALES_TESTS_GGUF"), reason="opt-in: set TALES_TESTS_GGUF to a small model's GGUF file"
)


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    yield from serve(tmp_path_factory.mktemp("llama") / "server.log", "-np", "1")


@pytest.fixture
def shared_llama(tmp_path):
    """By default its four slots share one cache."""
    yield from serve(tmp_path / "server.log")


def serve(output, *flags):
    assert shutil.which("llama-server"), "llama-server is not on PATH"
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = ["llama-server", "-m", os.environ["TALES_TESTS_GGUF"], "--alias", "smol", "-c", str(CONTEXT)]
    command += ["--host", "127.0.0.1", "--port", str(port), "-t", "1", *flags, "--offline", "--no-webui"]
    with output.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as server:
        try:
            while not is_up(port):
                assert server.poll() is None, output.read_text()
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def is_up(port):
    with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5):
        return True
    return False


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("agent", ["zero-shot", "react"])
def test_it_finishes_each_framework_through_a_real_overflow(agent, llama, tmp_path):
    need_games(*GAMES)
    tales(
        *("run", agent, "--llm", "smol", "--api-base", llama, "-o", "max_tokens", "16"),
        *("--envs", *GAMES, "--nb-steps", STEPS, "--concurrency", 1, "--log-dir", tmp_path),
    )
    logs = episodes(tmp_path).values()
    assert len({log.header.framework for log in logs}) == 5
    assert {(log.status, len(log.steps)) for log in logs} == {("finished", STEPS)}
    assert all(log.usage.prompt and log.usage.reply for log in logs)
    overflowed = [log for log in logs if any(call.reply.finish == "overflow" for call in log.calls)]
    assert overflowed
    assert all("context-cut" in [note.kind for note in log.notes] for log in overflowed)
    tales("verify", tmp_path)


@pytest.mark.timeout(1800)
def test_requests_that_fill_the_shared_cache_together_keep_their_history(shared_llama, tmp_path):
    need_games(GAMES[0])
    tales(
        *("run", "zero-shot", "--llm", "smol", "--api-base", shared_llama, "-o", "max_tokens", "16"),
        *("--envs", GAMES[0], "--repeats", 4, "--nb-steps", 4, "--concurrency", 4),
        *("--log-dir", tmp_path / "logs"),
    )
    assert "Context size has been exceeded" in (tmp_path / "server.log").read_text()
    logs = episodes(tmp_path / "logs").values()
    assert [(log.status, len(log.calls)) for log in logs] == [("finished", 4)] * 4


@pytest.mark.timeout(1800)
def test_the_explorer_falls_back_on_its_policies(llama, tmp_path):
    need_games(*GAMES)
    tales(
        *("run", "explorer", "--llm", "smol", "--api-base", llama, "--reply-tokens", 16),
        *("--envs", *GAMES, "--admissible-commands", "--nb-steps", STEPS, "--log-dir", tmp_path),
    )
    logs = episodes(tmp_path).values()
    assert [(log.status, len(log.steps)) for log in logs] == [("finished", STEPS)] * len(GAMES)
    assert {"reply-cut", "context-overflow"} <= {note.kind for log in logs for note in log.notes}
    assert any(log.summary.highscore > 0 for log in logs)
    tales("verify", tmp_path)
