"""The server, started by its command's code and played with OpenEnv's own client."""

import argparse
import asyncio
import json
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from functools import partialmethod
from importlib.metadata import entry_points
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest
import uvicorn
from openenv import GenericEnvClient
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from support.docs import blocks
from support.processes import running, wait_until
from tales.adapter import NOT_UNDERSTOOD
from tales.errors import UsageError
from tales.limits import REQUEST_BYTES
from tales_hosting import serving
from tales_openenv import command
from tales_openenv._environment import GameEnvironment, Settings


def parse(*flags):
    parser = argparse.ArgumentParser()
    entry_points(group="tales.commands")["openenv"].load().add_arguments(parser)
    return parser.parse_args([*flags, "--port", "0"])


@pytest.fixture
def serve(toy, monkeypatch):
    """Starts a server on a thread, since a process would take seconds to import OpenEnv. Gives its URL."""
    monkeypatch.setenv("TALES_ENGINE_TIMEOUT", "15")
    started, run = [], uvicorn.Server.run

    def remember(server, listeners):
        started.append((server, serving.address(listeners[0])))
        run(server, listeners)

    def start(*flags):
        thread = threading.Thread(target=command.run, args=(parse(*flags),), daemon=True)
        thread.start()
        server, url = wait_until(lambda: started and started.pop(), 30)
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        return url

    monkeypatch.setattr(uvicorn.Server, "run", remember)
    with ExitStack() as stack:
        yield start


def play(env, command):
    return env.step({"command": command})


def socket(url, **options):
    return connect(url.replace("http", "ws") + "/ws", proxy=None, **options)


def fetch(url, data=None, **headers):
    try:
        response = build_opener(ProxyHandler({})).open(Request(url, data, headers))
    except HTTPError as error:
        response = error
    with response:
        return response.status, response.read().decode()


def has_room(url):
    with GenericEnvClient(url) as env:
        try:
            return bool(env.reset())
        except RuntimeError as error:
            assert "CAPACITY_REACHED" in str(error)
            return False


def test_a_game_is_played_to_its_win(serve):
    url = serve("--game", "ladder", "--admissible-commands")
    assert url.startswith("http://127.0.0.1:")
    with GenericEnvClient(url) as env:
        first = env.reset(seed=7, episode_id="mine")
        assert first.observation == {
            "text": "Ladder test-2, seed 7.",
            "score": 0,
            "max_score": 3,
            "won": False,
            "lost": False,
            "truncated": False,
            "admissible_commands": ["down", "up"],
            "metadata": {},
        }
        results = [play(env, each) for each in ("up", "down", "up\nup", "up", "up", "up")]
        assert [each.reward for each in results] == [1, -1, 0, 1, 1, 1]
        assert [each.done for each in results] == [False] * 5 + [True]
        assert results[-1].observation["won"]
        assert env.state() == {
            "episode_id": "mine",
            "step_count": 6,
            "game": "ToyLadder",
            "split": "test",
            "seed": 7,
            "instance": "test-2",
        }


@pytest.mark.parametrize(("last", "ending"), [("jump", "lost"), ("leave", "won"), ("wait", "truncated")])
def test_a_game_that_has_ended_waits_for_a_reset(serve, last, ending):
    steps = "2" if ending == "truncated" else "9"
    with GenericEnvClient(serve("--game", "ladder", "--nb-steps", steps, "--admissible-commands")) as env:
        env.reset()
        play(env, "up")
        end = play(env, last)
        seen = end.observation
        assert (end.done, end.reward, seen["score"], seen["text"]) == (True, 0, 1, "Move 2: rung 1.")
        assert [key for key in ("won", "lost", "truncated", "admissible_commands") if seen[key]] == [ending]
        with pytest.raises(RuntimeError, match="The game has ended"):
            play(env, "up")
        assert not env.reset().done
        assert play(env, "up").reward == 1


def test_a_training_reset_draws_a_seed_that_plays_it_again(serve):
    with GenericEnvClient(serve("--game", "ladder", "--split", "train")) as env:
        first, second = env.reset().observation, env.reset().observation
        assert first != second
        assert env.reset(seed=env.state()["seed"]).observation == second
        assert second["admissible_commands"] is None
        assert env.reset(game="ToyLift", split="test").observation["text"] == "Ladder test-0, seed None."


def test_mistakes_are_explained_and_the_game_goes_on(serve, tmp_path):
    (story := tmp_path / "game.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with GenericEnvClient(serve()) as env:
        with pytest.raises(RuntimeError, match="Call reset"):
            play(env, "up")
        env.reset(game="ladder")
        play(env, "up")
        for arguments, said in [
            ({}, "Name a game"),
            ({"game": "ToyLader"}, "ToyLadder"),
            ({"game": str(story)}, "game.py"),
            ({"game": "ToyLift", "split": "train"}, "train"),
            ({"game": "ladder", "seed": -1}, "seed: .* 0"),
            ({"game": "ladder", "seed": "3"}, "seed: .*integer"),
            ({"game": "ladder", "sead": 3}, "sead: "),
        ]:
            with pytest.raises(RuntimeError, match=said):
                env.reset(**arguments)
        with pytest.raises(RuntimeError, match="VALIDATION_ERROR"):
            env.step({"text": "up"})
        assert play(env, "up").observation["text"] == "Move 2: rung 2."
    assert not (tmp_path / "ran").exists()


def test_many_sessions_each_have_their_own_game(serve):
    url, count = serve("--game", "ladder"), 64

    async def session(seed, everyone):
        async with GenericEnvClient(url, connect_timeout_s=120) as env:
            opening = await env.reset(seed=seed)
            await everyone.wait()
            for _ in range(seed % 7):
                await play(env, "down")
            return opening.observation["text"], (await play(env, "wait")).observation["text"]

    async def sessions():
        everyone = asyncio.Barrier(count)
        return await asyncio.gather(*(session(seed, everyone) for seed in range(count)))

    expected = [
        (f"Ladder test-{n % 5}, seed {n}.", f"Move {n % 7 + 1}: rung {-(n % 7)}.") for n in range(count)
    ]
    assert asyncio.run(sessions()) == expected


@pytest.mark.parametrize("harm", ["crash", "hang"])
def test_a_broken_engine_costs_no_session_its_game(serve, monkeypatch, harm):
    monkeypatch.setenv("TALES_ENGINE_TIMEOUT", "1")
    url = serve("--game", "ladder")
    with GenericEnvClient(url) as one, GenericEnvClient(url) as other:
        for env in (one, other):
            env.reset()
            play(env, "up")
        result = play(one, harm)
        assert (result.observation["text"], result.reward, result.done) == (NOT_UNDERSTOOD, 0, False)
        assert [play(env, "up").observation["text"] for env in (other, one)] == ["Move 2: rung 2."] * 2


def test_a_session_over_the_limit_is_refused_until_one_leaves(serve):
    url = serve("--game", "ladder", "--max-games", "1")
    with GenericEnvClient(url) as env:
        env.reset()
        assert not has_room(url)
        assert play(env, "up").reward == 1
    wait_until(lambda: has_room(url))


def test_an_idle_session_is_ended_and_frees_its_place(serve):
    url = serve("--game", "ladder", "--max-games", "1", "--idle-timeout", "1")
    with socket(url) as idle, pytest.raises(ConnectionClosed, match="Idle for 1 s"):
        idle.recv(60)
    wait_until(lambda: has_room(url))


def test_a_trainer_that_blocks_its_loop_keeps_its_session(serve, monkeypatch):
    hasty = partialmethod(uvicorn.Config.__init__, ws_ping_interval=0.02, ws_ping_timeout=0.02)
    monkeypatch.setattr(uvicorn.Config, "__init__", hasty)  # in place of its defaults of 20 seconds

    async def train(url):
        async with GenericEnvClient(base_url=url) as env:
            await env.reset()
            time.sleep(0.5)
            return await play(env, "up")

    assert asyncio.run(train(serve("--game", "ladder"))).reward > 0


def test_a_session_that_openenv_has_ended_starts_no_game(toy):
    environment = GameEnvironment(Settings("ToyLadder", "test", 5, False, {}), None)
    environment.reset()
    environment.close()
    with pytest.raises(Exception, match="Connect again"):
        environment.reset()


def test_it_answers_only_under_its_names_and_within_its_size_limit(serve):
    url = serve("--game", "ladder", "--allow-host", "lab.test")
    senders = [{}, {"Host": "lab.test"}, {"Host": "other.test"}, {"Origin": "http://other.test"}]
    assert [fetch(f"{url}/health", **headers)[0] for headers in senders] == [200, 200, 421, 403]
    assert fetch(f"{url}/mcp", b"", **{"Content-Length": str(REQUEST_BYTES + 1)})[0] == 413
    with pytest.raises(InvalidStatus, match="403"), socket(url, origin="http://other.test"):
        pass
    with socket(url) as large, pytest.raises(ConnectionClosed, match="1009"):
        large.send(" " * (REQUEST_BYTES + 1))
        large.recv(60)
    for path in ("reset", "step"):
        status, said = fetch(f"{url}/{path}", b"{}")
        assert (status, "/ws" in said) == (400, True)
    assert json.loads(fetch(f"{url}/schema")[1])["action"]["required"] == ["command"]


def test_a_game_that_cant_be_served_is_reported_at_the_start(toy):
    with pytest.raises(UsageError, match="train"):
        command.run(parse("--game", "ToyLift", "--split", "train"))


def test_the_manuals_client_plays_and_a_signal_ends_the_server_and_its_engines(toy, capsys):
    words = [sys.executable, "-m", "tales_openenv", "--game", "ladder", "--split", "train", "--port", "0"]
    env = {name: value for name, value in os.environ.items() if name != "TALES_ENGINE_TIMEOUT"}
    with subprocess.Popen(
        [*words, "--admissible-commands"], stderr=subprocess.PIPE, env=env, text=True
    ) as server:
        try:
            url = re.search(r" at (http://\S+)", server.stderr.readline())[1]
            exec(blocks("docs/servers.md", "python")[1].replace("http://127.0.0.1:8000", url), {})
            assert re.fullmatch(r"Scored -?\d+ of 3\n", capsys.readouterr().out)
            (engine,) = psutil.Process(server.pid).children()
            assert engine.environ()["TALES_ENGINE_TIMEOUT"] == "15"
            server.terminate()
            assert (server.wait(60), server.stderr.read()) == (0, "")
            wait_until(lambda: not running(engine))
        finally:
            server.kill()
