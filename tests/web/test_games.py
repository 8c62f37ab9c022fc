"""Games at their addresses, with no browser and no HTTP."""

import queue
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from support.mcp_servers import stored
from support.processes import wait_until
from tales import journal
from tales.agent import Agent, register
from tales.errors import GameOver, RunStopped, StoreError, Unavailable, UsageError
from tales.store import RunSettings, find_runs
from tales_hosting import Recorder
from tales_hosting.open_games import OpenGames
from tales_web import _agent_game
from tales_web._addresses import Addresses, NoSuchGame
from tales_web._agents import WatchableAgents
from tales_web._game import Host
from tales_web._own_game import OutOfStep
from tales_web._requests import Command, Control, NewGame, Watch
from tales_web._service import Service

ANN, BOB = "a1" * 16, "b2" * 16
KEY = "sk-0123456789abcdef"


class Climber(Agent):
    """Its model answers with what the test puts in `replies`, or raises it."""

    operational = frozenset({"key"})
    replayable = True

    def __init__(self, **flags):
        self.built.append(flags)

    def act(self, obs, reward, done, infos):
        return journal.call([journal.Message("user", obs)], {}, self.ask).text

    def ask(self):
        self.asked.release()
        if isinstance(reply := self.replies.get(timeout=60), BaseException):
            raise reply
        return journal.Reply(text=reply)


@pytest.fixture
def logs(tmp_path):
    return tmp_path / "logs"


@pytest.fixture
def serve(toy, logs):
    """Starts a server, after stopping the one before."""

    def add_arguments(parser):
        parser.add_argument("--llm", default="small")
        parser.add_argument("--key")
        parser.add_argument("--seed", type=int, default=7)

    register("climber", "", Climber, add_arguments)
    Climber.built, Climber.replies, Climber.asked = deque(), queue.SimpleQueue(), threading.Semaphore(0)
    running = []

    def stop():
        for game in running.pop().close() if running else ():
            assert game.released.wait(60)

    def serve(max_games=4, idle=600, llm="large", protocol="standard"):
        stop()
        running.append(OpenGames(max_games, idle))
        agents = WatchableAgents(["climber"], {"llm": llm, "key": KEY, "api_base": "not one of its flags"})
        host = Host(None, Recorder(logs), Addresses(logs))
        return Service(host, running[0], agents, RunSettings(agent="", protocol=protocol))

    yield serve
    stop()


def start(server, address, *commands):
    server.create(address, NewGame(game="ladder"))
    for step, command in enumerate(commands, 1):
        play(server, address, step, command)


def play(server, address, step, command):
    return server.play(address, None, Command(step=step, command=command))


def watch(server, address, *replies, steps=9):
    server.create(address, NewGame(game="ladder", watch=Watch(agent="climber", steps=steps)))
    for reply in replies:
        Climber.replies.put(reply)


def reaches(server, address, **wanted):
    wait_until(lambda: wanted.items() <= server.view(address, None).items(), 60)
    return server.view(address, None)


def test_a_game_is_the_same_after_a_restart_and_goes_on_in_one_log(serve, logs):
    server = serve()
    start(server, ANN, "up", "jump", "up")
    before = server.view(ANN, None)
    assert [step["gain"] for step in before["steps"]] == [1, 0, 1]
    server = serve(protocol="paper")
    assert stored(logs)[0].status == "finished"
    assert server.view(ANN, None) == before
    play(server, ANN, 4, "up")
    assert play(server, ANN, 5, "up")["state"] == "over"
    with pytest.raises(GameOver):
        play(server, ANN, 6, "up")
    (log,) = stored(logs)
    assert (log.end.summary.highscore, log.end.resigned, log.first_edit()) == (3, False, None)


def test_looking_at_a_game_stores_nothing(serve, logs):
    server = serve()
    start(server, ANN)
    start(server, BOB, "up")
    server = serve()
    (log,) = stored(logs)
    assert [server.view(address, None)["count"] for address in (ANN, BOB)] == [0, 1]
    serve()
    assert stored(logs) == [log]


def test_a_request_that_comes_many_times_at_once_acts_once(serve, logs):
    server = serve()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: start(server, ANN, "up", "down"), range(8)))
    assert [[step.command for step in log.steps] for log in stored(logs)] == [["up", "down"]]


@pytest.mark.parametrize("step", [1, 3])
def test_a_command_for_another_step_is_not_played(serve, step):
    server = serve()
    start(server, ANN, "up")
    with pytest.raises(OutOfStep):
        play(server, ANN, step, "down")
    assert server.view(ANN, None)["count"] == 1


def test_the_log_folder_holds_no_address(serve, logs):
    server = serve()
    start(server, ANN, "up")
    files = [path for path in logs.rglob("*") if path.is_file()]
    assert len(files) > 2
    assert not [path for path in files if ANN in str(path) or ANN in path.read_text()]
    with pytest.raises(NoSuchGame):
        server.view(BOB, None)


def test_an_idle_game_is_closed_and_opened_again(serve, logs):
    server = serve(idle=0.05)
    start(server, ANN, "up")
    wait_until(lambda: stored(logs)[0].status == "finished", 60)
    assert play(server, ANN, 2, "up")["score"] == 2


def test_a_full_server_closes_a_game_unless_its_agent_is_playing(serve):
    server = serve(max_games=1)
    start(server, ANN, "up")
    watch(server, BOB)
    with pytest.raises(Unavailable, match="--max-games"):
        server.view(ANN, None)
    Climber.replies.put(RunStopped("No model."))
    reaches(server, BOB, state="stopped", notice="No model.")
    assert play(server, ANN, 2, "up")["score"] == 2


def test_a_step_that_could_not_be_stored_was_not_played(serve, logs):
    server = serve()
    start(server, ANN, "up")
    path = stored(logs)[0].path
    path.rename(aside := path.with_name(".aside"))
    with pytest.raises(RunStopped):
        play(server, ANN, 2, "up")
    with pytest.raises(NoSuchGame, match="moved or deleted"):
        server.view(ANN, None)
    aside.rename(path)
    assert play(server, ANN, 2, "down")["score"] == 0


def test_a_game_that_now_answers_differently_is_not_reopened(serve, monkeypatch):
    start(serve(), ANN, "up")
    monkeypatch.setenv("TOY_TEXT", " It is new.")
    monkeypatch.setenv("TOY_DATA", "b" * 64)
    with pytest.raises(StoreError, match="other game data"):
        serve().view(ANN, None)


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ({"game": "laddre"}, "ladder"),
        ({"game": __file__}, "game"),
        ({"seed": "-1"}, "whole number"),
        ({"like": BOB}, "no game at this address"),
        ({"watch": {"agent": "human", "steps": 1}}, "offers no agent"),
        ({"watch": {"agent": "climber", "steps": 1001}}, "from 1 to 1000 steps"),
    ],
)
def test_a_bad_wish_leaves_nothing_behind(serve, logs, wanted, message):
    server = serve(max_games=1)
    with pytest.raises(UsageError, match=f"(?i){message}"):
        server.create(ANN, NewGame(**wanted))
    assert not logs.exists()
    start(server, ANN, "up")


def test_the_servers_own_game_is_started_when_none_is_named(serve):
    server = replace(serve(), first_game="ToyLift")
    server.create(ANN, NewGame(seed="3"))
    server.create(BOB, NewGame(like=ANN))
    assert {"title": "Toy Lift", "seed": "3"}.items() <= server.view(BOB, None).items()


def test_a_long_list_of_commands_is_given_whole(serve, monkeypatch):
    commands = [*(f"connect {number}" for number in range(400)), "wait"]
    monkeypatch.setattr("toy.Ladder.admissible_commands", lambda _: commands)
    start(server := serve(), ANN)
    assert server.valid_commands(ANN)["commands"] == commands


def test_play_by_hand_goes_on_in_one_run_unless_that_is_damaged(serve, logs):
    for address in (ANN, BOB):
        start(serve(), address, "up")
    serve()
    (run,) = find_runs([logs])
    assert [log.header.repeat for log in stored(logs)] == [0, 1]
    assert run.manifest.repeats_of("ToyLadder") == {0: 2}
    next(logs.glob("*/run.json")).write_text("{")
    start(serve(), "c3" * 16, "up")
    assert len(list(logs.glob("*/run.json"))) == 2


def test_an_agent_is_built_and_seeded_as_in_a_run(serve, logs):
    server = serve(protocol="paper")
    for address, seed in ((ANN, 7), (BOB, 8)):
        watch(server, address, "up", "up", steps=2)
        reaches(server, address, state="over")
        general = {"nb_steps": 2, "protocol": "paper", "game_seed": None, "admissible_commands": False}
        assert Climber.built[-1] == {"llm": "large", "key": KEY, "seed": seed, **general}
    assert [(log.header.agent_seed, len(log.calls)) for log in stored(logs)] == [(7, 2), (8, 2)]
    assert find_runs([logs])[0].manifest.settings.params["llm"] == "large"
    with pytest.raises(UsageError, match="played by an agent"):
        play(server, ANN, 3, "up")


@pytest.mark.parametrize("restart", [False, True])
def test_a_reply_that_comes_after_stop_is_stored_and_paid_for_once(serve, logs, restart):
    server = serve()
    watch(server, ANN, steps=1)
    assert Climber.asked.acquire(timeout=60)
    assert server.control(ANN, None, Control(playing=False))["state"] == "stopped"
    Climber.replies.put("up")
    wait_until(lambda: stored(logs)[0].calls, 60)
    server = serve() if restart else server
    assert (stored(logs)[0].status, server.view(ANN, None)["count"]) == ("unfinished", 0)
    server.control(ANN, None, Control(playing=True))
    reaches(server, ANN, state="over", score=1)
    assert len(stored(logs)[0].calls) == 1


def test_a_new_pace_ends_the_pause_that_is_under_way(serve):
    server = serve()
    server.create(ANN, NewGame(game="ladder", watch=Watch(agent="climber", steps=2, pace=60)))
    assert not Climber.asked.acquire(timeout=0.1)
    server.control(ANN, None, Control(pace=0))
    assert Climber.asked.acquire(timeout=50)
    server.control(ANN, None, Control(playing=False))
    Climber.replies.put("up")


def test_a_reply_that_comes_as_the_server_stops_is_stored(serve, logs):
    server = serve()
    watch(server, ANN)
    assert Climber.asked.acquire(timeout=60)
    (game,) = server.open_games.close()
    assert not game.released.is_set()
    Climber.replies.put("up")
    assert game.released.wait(60)
    assert [(log.status, len(log.calls), log.steps) for log in stored(logs)] == [("unfinished", 1, [])]


def test_an_agent_that_cannot_remember_starts_its_game_again(serve, logs, monkeypatch):
    monkeypatch.setattr(Climber, "replayable", False)
    server = serve()
    watch(server, ANN, "up", RunStopped("No model."), steps=2)
    reaches(server, ANN, state="stopped", count=1)
    Climber.replies.put("wait")
    Climber.replies.put("up")
    server.control(ANN, None, Control(playing=True))
    view = reaches(server, ANN, state="over", starts=1)
    assert [step["command"] for step in view["steps"]] == [step.command for step in stored(logs)[0].steps]
    assert (view["steps"][0]["command"], len(find_runs([logs])[0].superseded())) == ("wait", 1)


def test_each_build_of_an_agent_that_played_is_recorded(serve, logs, monkeypatch):
    monkeypatch.setattr(_agent_game, "agent_build", lambda _: "first")
    watch(server := serve(), ANN, "up", RunStopped("No model."), steps=2)
    reaches(server, ANN, state="stopped")
    monkeypatch.setattr(_agent_game, "agent_build", lambda _: "second")
    Climber.replies.put("up")
    (server := serve()).control(ANN, None, Control(playing=True))
    reaches(server, ANN, state="over")
    assert stored(logs)[0].agent_builds == ["first", "second"]


def test_an_agent_does_not_go_on_with_another_model(serve):
    server = serve()
    watch(server, ANN, RunStopped("No model."))
    reaches(server, ANN, state="stopped")
    with pytest.raises(UsageError, match="another llm"):
        serve(llm="other").control(ANN, None, Control(playing=True))


def test_an_agent_that_fails_shows_no_key_and_can_try_again(serve, logs):
    server = serve()
    watch(server, ANN, "up", SystemExit(f"bad {KEY}"))
    view = reaches(server, ANN, state="failed")
    assert "SystemExit: bad" in view["notice"]
    assert stored(logs)[0].status == "failed"
    assert KEY not in str([view, server.offer(), *(path.read_text() for path in logs.rglob("*.json*"))])
    server.control(ANN, None, Control(playing=True))
    for _ in range(2):
        Climber.replies.put("up")
    assert reaches(server, ANN, state="over")["count"] == 3


def test_an_agent_that_nobody_watches_spends_no_more(serve, logs, monkeypatch):
    server = serve()
    watch(server, ANN)
    assert Climber.asked.acquire(timeout=60)
    monkeypatch.setattr(_agent_game, "UNWATCHED_SECONDS", -1)
    Climber.replies.put("up")
    reaches(server, ANN, state="stopped", notice="Nobody was watching.")
    assert len(stored(logs)[0].calls) == 1


def test_an_unknown_agent_is_refused():
    with pytest.raises(UsageError, match=r"no agent 'nobody'|No agent is installed"):
        WatchableAgents(["nobody"], {})
