import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from support.mcp_servers import MCP, QUERIES, stdio, stored
from support.plugins import toy  # noqa: F401
from support.processes import running, wait_until
from tales import Episode
from tales.store import find_runs
from tales_hosting import Recorder

pytestmark = pytest.mark.usefixtures("toy", "workdir")


@pytest.mark.slow
def test_a_game_is_played_by_the_rules_and_stored():
    with stdio(env={"GAME": "ladder"}) as player:
        assert "Ladder test-0" in player.text("memory")
        assert player.play("up") == "Move 1: rung 1.\n\n[Score: 1 | Moves: 1]"
        assert [step.command for step in stored("logs")[0].steps] == ["up"]
        fall = player.call("play_action", action="jump")
        assert fall.content[0].text == (
            "Move 2: rung 1.\n\n[Score: 1 | Moves: 2]\n\nGAME OVER: you lost.\n\n"
            "-= Restarting =-\nLadder test-0, seed None.\n\n[Score: 0 | Moves: 0]"
        )
        facts = [fall.structured_content[name] for name in ("score", "moves", "after_restart")]
        assert facts == [1, 2, {"score": 0, "moves": 0}]
        assert "nothing was played" in player.play("up\nup")
        assert player.data("play_action", action=0)["moves"] == 1  # as a model answers a numbered menu
        player.play(*["wait"] * 100)
        assert player.play("up", "up", "up").endswith("GAME OVER: you won. Your highest score was 3 of 3.")
        assert "GAME OVER" in player.error("play_action", action="up")
        assert player.data("valid_actions") == {"items": []}
        assert player.data("memory")["over"]
    (run,) = find_runs(["logs"])
    (log,) = run.episodes()
    assert (log.status, log.summary.norm_score, len(log.steps)) == ("finished", 1, 107)
    assert [record.type for record in log.records].count("end") == 1
    settings = run.manifest.settings
    assert (settings.agent, settings.nb_steps) == ("mcp", None)
    assert settings.assists == tuple(sorted([*QUERIES, "play_action", "new_game", "list_games"]))


@pytest.mark.slow
def test_tools_say_when_the_engine_cannot_tell_and_looking_stores_nothing(workdir):
    with stdio("--game", "ladder", mode="legacy") as player:
        tools = player.tools()
        assert [name for name in tools if not tools[name].annotations.read_only_hint] == [
            "play_action",
            "new_game",
        ]
        assert [name for name in tools if tools[name].annotations.destructive_hint] == ["new_game"]
        assert list(tools["play_action"].input_schema["properties"]) == ["action"]
        for tool in ("location", "inventory", "objects_here", "objects"):
            assert "can't" in player.text(tool)
            assert set(player.data(tool).values()) == {None}
        assert player.text("valid_actions") == "Valid actions:\n- down\n- up"
        assert player.text("list_games", framework="toy") == "toy (3): ToyLadder, ToyStairs, ToyLift"
    assert not list(workdir.iterdir())


@pytest.mark.slow
def test_new_game_finishes_the_last_and_a_wrong_name_loses_nothing():
    with stdio() as player:
        assert "Call new_game" in player.error("play_action", action="up")
        assert player.text("new_game", game="ladder").endswith("[Score: 0 | Moves: 0]")
        player.play("up")
        assert "Did you mean ladder" in player.error("new_game", game="laddr")
        assert player.data("play_action", action="up")["score"] == 2
        for game, seed in (("ladder", None), ("ToyLift", None), ("ladder", 7)):
            player.call("new_game", game=game, seed=seed)
            assert {log.status for log in stored("logs")} == {"finished"}
            player.play("up")
    runs = {run.manifest.settings.game_seed: run for run in find_runs(["logs"])}
    assert runs[None].keys() == ["ToyLadder.r0", "ToyLadder.r1", "ToyLift.r0"]
    assert runs[None].manifest.games == {"ToyLadder": "toy", "ToyLift": "toy"}
    assert runs[None].manifest.sources == {"ToyLadder": "published", "ToyLift": "published"}
    assert runs[7].episode("ToyLadder.r0").opening.instance == "test-2"


@pytest.mark.slow
def test_tools_and_steps_can_be_limited_and_each_start_is_a_new_run():
    with stdio("--game", "ladder", "--tools", "memory,get-map", "--nb-steps", 2) as player:
        assert list(player.tools()) == ["play_action", "memory", "get_map"]
        player.error("valid_actions")
        assert "GAME OVER: all 2 steps are used." in player.play("up", "up")
        assert "GAME OVER" in player.error("play_action", action="up")
    (run,) = find_runs(["logs"])
    assert run.manifest.settings.assists == ("get_map", "memory", "play_action")

    with Episode("ladder") as episode:  # as the next start of the same server would
        Recorder(Path("logs")).begin(run.manifest.settings, episode)
    assert len(find_runs(["logs"])) == 2


@pytest.mark.slow
def test_calls_sent_together_keep_their_order_and_a_broken_engine_costs_one_step():
    actions = ["up", "crash", "scribble", *(f"wait {number}" for number in range(30))]
    with stdio("--game", "ladder") as player:
        player.tools()
        answers = [call.result() for call in [player.begin("play_action", action=a) for a in actions]]
    assert [answer.structured_content["moves"] for answer in answers] == [1, 1, *range(2, 33)]
    (log,) = stored("logs")
    assert [step.command for step in log.steps] == actions
    assert [(note.step, note.kind) for note in log.notes] == [(2, "incident")]


@pytest.mark.slow
def test_a_read_only_working_directory_sends_the_run_to_the_home(workdir, tmp_path):
    workdir.chmod(0o555)
    with stdio("--game", "ladder", env={"HOME": str(tmp_path), "XDG_STATE_HOME": ""}) as player:
        player.play("up")
    assert not list(workdir.iterdir())
    assert stored(tmp_path / ".local/state/tales/logs")[0].summary.highscore == 1


@pytest.mark.slow
def test_a_step_that_cannot_be_stored_ends_the_game(workdir):
    with stdio("--game", "ladder", "--log-dir", "kept") as player:
        player.play("up")
        (workdir / "kept").rename("moved")
        assert "ToyLadder.r0.jsonl was deleted" in player.error("play_action", action="up")
        (workdir / "moved").rename("kept")
        assert "GAME OVER" in player.error("play_action", action="up")
    assert len(stored("kept")[0].steps) == 1


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it has no signals")
@pytest.mark.parametrize(
    ("stop", "code"), [(None, 0), ("SIGTERM", 0), pytest.param("SIGINT", 130, marks=pytest.mark.exhaustive)]
)
def test_stopping_finishes_the_run_and_leaves_no_engine(stop, code):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*MCP, "--game", "ladder"], text=True, **pipes) as server:

        def send(method, **fields):
            print(json.dumps({"jsonrpc": "2.0", "method": method, **fields}), file=server.stdin, flush=True)

        def answer():
            return json.loads(server.stdout.readline())

        client = {"name": "test", "version": "1"}
        send(
            "initialize",
            id=1,
            params={"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client},
        )
        assert "ToyLadder" in answer()["result"]["instructions"]
        send("notifications/initialized")
        send("tools/call", id=2, params={"name": "play_action", "arguments": {"action": "scribble"}})
        assert answer()["id"] == 2
        (engine,) = psutil.Process(server.pid).children()
        if stop:  # while the engine hangs, which must not hold up the server
            send("tools/call", id=3, params={"name": "play_action", "arguments": {"action": "hang"}})
            send("tools/call", id=4, params={"name": "list_games"})
            assert answer()["id"] == 4
            server.send_signal(getattr(signal, stop))
        else:
            server.stdin.close()
        assert server.wait(25) == code
        assert all(json.loads(line)["jsonrpc"] for line in server.stdout)
        assert "Traceback" not in server.stderr.read()
    (log,) = stored("logs")
    assert (log.status, len(log.steps)) == ("finished", 1)
    wait_until(lambda: not running(engine), 60)


@pytest.mark.parametrize(
    ("args", "cure"),
    [
        (["--game", "laddr"], "Did you mean ladder"),
        (["--game", "toy"], "Name one"),
        (["--tools", "cheat"], "--tools takes: play_action"),
        (["--nb-steps", "0"], "from 1 to 1000000"),
        (["--log-dir", os.path.join(__file__, "logs")], "Give --log-dir"),
    ],
)
def test_bad_flags_name_the_cure(args, cure):
    done = subprocess.run([*MCP, *args], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert (done.returncode, done.stdout) == (2, "")
    assert cure in done.stderr
    assert "Traceback" not in done.stderr
