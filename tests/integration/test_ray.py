import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import files
from pathlib import Path

import pytest

from support import ray_cluster
from support.cli import episodes, tales, transcripts
from support.needs import need_games
from support.processes import wait_until
from tales_benchmark._executors.ray.connection import _STAY_LOCAL

GAMES = ("zork1", "detective", "TWXCookingWorld", "ALFWorldPickAndPlaceSimpleSeen")
AGENT = """
import os, pathlib, sys, time
import tales
from tales import journal
from phrases import COMMANDS

class Wanderer(tales.Agent):
    replayable = True

    def __init__(self, **_):
        self.seen = []

    def act(self, obs, reward, done, infos):
        self.seen.append(journal.Message("user", obs))
        return journal.call(self.seen, {}, self.ask).text

    def ask(self):
        node = os.environ.get("NODE_NAME", "driver")
        if ray := sys.modules.get("ray"):
            with open("addresses", "a") as file:
                print(*(each["NodeManagerAddress"] for each in ray.nodes()), file=file)
        while node == "second" and len(self.seen) == 5:  # waits here to be killed
            pathlib.Path(os.environ["TALES_CACHE_HOME"], "waiting").touch()
            time.sleep(1)
        command = COMMANDS[len(str(self.seen)) % len(COMMANDS)]
        return journal.Reply(text=command, thinking=node, usage=journal.Usage(prompt=10))

tales.agent.register("wanderer", "wanders", Wanderer)
"""


@pytest.fixture
def run(workdir, tmp_path):
    need_games(*GAMES)
    Path("wanderer.py").write_text(AGENT)
    Path("phrases.py").write_text("COMMANDS = ['north', 'east', 'look', 'take all', 'inventory']")
    env = ray_cluster.environment(tmp_path / "home")
    return lambda *args: tales("run", "--agent", "wanderer.py", "wanderer", "--nb-steps", 10, *args, env=env)


def test_ray_still_reads_the_private_settings_that_keep_it_on_this_machine(tmp_path):
    source = b"".join(file.read_binary() for file in files("ray") if file.suffix == ".py")
    names = [*_STAY_LOCAL, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", "ray_bootstrap_config.yaml", '"_node_ip_address"']
    assert [name for name in names if name.encode() not in source] == []
    assert ray_cluster.environment(tmp_path).items() >= _STAY_LOCAL.items()


@pytest.mark.slow
def test_two_nodes_with_no_data_share_a_budget_and_survive_a_lost_node(run, tmp_path):
    (tmp_path / "second").mkdir()
    script = [sys.executable, ray_cluster.__file__, tmp_path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": tmp_path / "second"}
    with ThreadPoolExecutor() as threads, subprocess.Popen(script, **pipes) as cluster:
        on_ray = ("--envs", *GAMES, "--executor", "ray", "--ray-address", cluster.stdout.readline().strip())
        assert "--max-tokens" in run(*on_ray, "--max-tokens", 10).stderr
        assert 1 <= sum(len(log.calls) for log in episodes("logs").values()) <= len(GAMES)

        running = threads.submit(run, *on_ray)
        wait_until(lambda: (tmp_path / "second/waiting").exists() or running.done())
        print("kill", file=cluster.stdin, flush=True)
        assert "worker was lost" in running.result().stderr

    nodes = [[call.reply.thinking for call in log.calls] for log in episodes("logs").values()]
    assert all(len(calls) == 10 for calls in nodes)
    assert any(calls[3:5] == ["second", "first"] for calls in nodes)
    run("--envs", *GAMES, "--log-dir", "local")
    assert transcripts("logs") == transcripts("local")


@pytest.mark.exhaustive
def test_with_no_address_a_local_cluster_is_started(run):
    run("--envs", "zork1", "--executor", "ray", "--attempts", 2)
    assert set(Path("addresses").read_text().split()) == {"127.0.0.1"}
    run("--envs", "zork1", "--log-dir", "local", "--attempts", 2)
    assert transcripts("logs") == transcripts("local")


@pytest.mark.exhaustive
def test_an_agent_that_cannot_remember_starts_again_on_a_node(run):
    Path("wanderer.py").write_text(AGENT.replace("replayable = True", "replayable = False"))
    run("--envs", "zork1", "--max-tokens", 30)
    assert "starts again" in run("--envs", "zork1", "--executor", "ray").stderr
    run("--envs", "zork1", "--log-dir", "local")
    assert transcripts("logs") == transcripts("local")
