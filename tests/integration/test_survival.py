"""Nothing that is paid for is lost, on the real engines."""

import os
import random
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from support.cli import command, episodes, tales, transcripts
from support.model_server import ModelServer, default_reply
from support.needs import need_games
from support.processes import marked, wait_until

pytestmark = pytest.mark.slow

GAMES = (
    "zork1",
    "TWCookingLevel4",
    "TWXMapReader",
    "ScienceWorldGrowFruit",
    "ALFWorldPickAndPlaceSimpleSeen",
)
WORST = (
    *("\\boxed{north}", "\\", "look \\U", "\x0e", "\0", "undo", "take her", "showverb eight"),
    *("é" * 150, "look \ud800", "take " + "paper, " * 17, "north\nsouth", "x" * 100_000, ""),
    *("save", "script", "transcript", "recording on", "restore", "help", "look", "reset task"),
    *("OPEN DOOR THEN GO NORTH", "restart", "quit", "y"),
)


@pytest.fixture
def scratch(workdir, tmp_path, monkeypatch):
    """The temporary folder of all that the test starts. It also marks their processes."""
    need_games(*GAMES)
    (folder := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    wait_until(lambda: not marked("RUN_MARK", folder), 30)
    assert list(folder.iterdir()) == []


def zero_shot(server, *args, games=GAMES):
    return "run", "zero-shot", "--llm", "loopback", "--api-base", server.url, "--envs", *games, *args


def start(args, scratch):
    env = os.environ | {"RUN_MARK": str(scratch)}
    return subprocess.Popen(command(*args), env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """The requests and the transcripts of 30 steps that nothing disturbs."""
    need_games(*GAMES)
    folder = tmp_path_factory.mktemp("clean")
    with ModelServer() as server:
        tales(*zero_shot(server, "--log-dir", folder, "--nb-steps", 30))
    return {request.raw for request in server.requests}, transcripts(folder)


def test_sigkill_again_and_again_repeats_only_the_calls_in_flight(scratch, clean):
    (expected, played), chance, kills = clean, random.Random(0), 0
    with ModelServer(latency=0.02) as server:
        while True:
            moment = server.count + chance.randint(10, 40)
            with start(zero_shot(server, "--nb-steps", 30), scratch) as run:
                wait_until(lambda: server.count >= moment or run.poll() is not None)  # noqa: B023
                time.sleep(chance.random() / 20)
                run.kill()
            if run.returncode == 0:
                break
            kills += 1
            assert kills < 30
    assert kills >= 3
    assert transcripts("logs") == played
    assert {request.raw for request in server.requests} == expected
    assert server.count <= len(expected) + kills * len(GAMES)


def test_killing_engines_and_jvms_changes_no_transcript(scratch, clean):
    plan, killed = {5: "py4j.GatewayServer", 15: "tales._game.worker"}, set()

    def kill_and_reply(request):
        """ScienceWorld's episode waits for this reply, so its processes are still there."""
        if "fruit" in request.messages[1][1] and (wanted := plan.get(len(request.messages) // 2)):
            for child in psutil.Process(run.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    if wanted in child.cmdline():
                        child.kill()
                        killed.add(wanted)
        return default_reply(request)

    with (
        ModelServer(kill_and_reply, latency=0.05) as server,
        start(zero_shot(server, "--nb-steps", 30), scratch) as run,
    ):
        run.wait()
    assert (run.returncode, killed) == (0, set(plan.values()))
    assert transcripts("logs") == clean[1]


@pytest.mark.exhaustive
def test_extending_pays_for_the_new_steps_and_cutting_for_none(scratch):
    calls, games = [], GAMES[:3]
    with ModelServer(record=False) as server:
        for steps in (100, 150, 50):
            before = server.count
            tales(*zero_shot(server, "--nb-steps", steps, "--continue-from", games=games))
            calls.append((server.count - before) / len(games))
    assert calls == [100, 50, 0]


@pytest.mark.parametrize("protocol", [pytest.param("paper", marks=pytest.mark.exhaustive), "standard"])
def test_the_worst_commands_finish_every_episode_and_leave_nothing(scratch, protocol):
    games = (*GAMES, "sherlock", "balances", "detective", "anchor")
    env = {"RUN_MARK": scratch}
    with ModelServer(lambda request: WORST[(len(request.messages) // 2 - 1) % len(WORST)]) as server:
        tales(*zero_shot(server, "--nb-steps", len(WORST), "--protocol", protocol, games=games), env=env)
    played = episodes("logs").values()
    assert [(log.status, len(log.steps)) for log in played] == [("finished", len(WORST))] * len(games)
    tales("verify", "logs", env=env)
    assert [path.name for path in Path().iterdir()] == ["logs"]
