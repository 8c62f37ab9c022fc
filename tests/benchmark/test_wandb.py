"""The real client, offline. Only `wandb.Api`, which needs the service, has a stand-in."""

import inspect
import json
import os
import signal
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

import tales_benchmark
from support.cli import episodes
from support.model_calls import HELLO, journalled
from support.model_server import Answer, ModelServer
from support.processes import wait_until
from support.wandb_offline import logged
from tales import processes
from tales.agent import Thought
from tales.store import RunSettings, find_runs
from tales_benchmark._interop.weights_and_biases import logger as wandb_logger
from tales_benchmark._interop.weights_and_biases import parents

wandb = pytest.importorskip("wandb")
API, Runs = wandb.Api, wandb.apis.public.Runs

KEY = "0123456789abcdef0123456789abcdef01234567"


class Remote:
    state = "finished"

    def __init__(self, id, config, table):
        self.id, self.config, self.table = id, config, table
        self.summary = {"episode/rollout": {"path": "t.json"}, "total/Env. Steps": len(table["data"])}

    def file(self, name):
        def download(root, replace):
            Path(root, name).write_text(json.dumps(self.table))
            return Path(root, name).open()

        return SimpleNamespace(download=download)


@pytest.fixture
def service(monkeypatch):
    """The runs that `wandb.Api()` answers with, by path."""
    runs = {}

    def run(path):
        if path not in runs:
            raise wandb.errors.CommError(f"Could not find run {path}")
        return runs[path]

    monkeypatch.setattr(wandb, "Api", lambda: SimpleNamespace(run=run, runs=lambda *_, **__: runs.values()))
    # Only the search goes online: the process that uploads keeps TALES_OFFLINE.
    monkeypatch.setattr("tales_benchmark._interop.weights_and_biases.parents.offline", lambda: False)
    return runs


def their_run(id, steps, uid="scripted", game="ToyLadder"):
    texts = ["Ladder test-0, seed None.", *(f"Move {n}: rung 0." for n in range(1, steps + 1))]
    columns = [
        "Step",
        "Score",
        "Max Score",
        "Moves",
        "Observation",
        "Action",
        "Feedback",
        "Response",
        "Token Usage",
    ]
    data = [[n, 0, 3, n, texts[n - 1], "wait", texts[n], "wait", 77] for n in range(1, steps + 1)]
    config = {"game": game, "agent": uid, "max_steps": steps, "game_seed": None, "admissible_commands": False}
    return Remote(id, config, {"columns": columns, "data": data})


@pytest.mark.exhaustive
def test_each_attempt_is_logged_and_only_the_first_can_be_continued(scripted, service):
    scripted("--envs", "ToyLadder", "--attempts", 2, "--wandb")
    first, second = sorted(logged(), key=lambda each: each.config["attempt"])
    assert (first.config["attempt"], second.run.display_name) == (0, "ToyLadder - scripted_s10 - attempt 2")
    service["tales/later"] = Remote("later", second.config, second.table)
    assert "it is a later attempt" in scripted("--continue-from", "later", "--log-dir", "elsewhere", code=2)


@pytest.mark.slow
def test_each_episode_is_logged_once_and_can_be_continued(cli, scripted, paid, service, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", KEY)
    flags = ("--script", "up,jump", "--api-key", KEY)
    scripted(*flags, "--envs", "ToyLadder")
    for _ in range(2):
        assert "may not be in W&B" not in scripted(*flags, "--envs", "ToyLadder", "ToyLift", "--wandb")
    ladder, lift = logged()
    assert (ladder.run.project, lift.run.display_name) == ("tales", "ToyLift - scripted_s10")
    config = {
        "game": "ToyLadder",
        "framework": "toy",
        "max_steps": 4,
        "seed": 10,
        "admissible_commands": False,
    }
    assert ladder.config.items() >= config.items()
    assert [step["episode/score"] for step in ladder.history] == [0, 1, 1, 1, 1]
    assert [step["episode/token_usage"] for step in ladder.history] == [0, 10, 10, 10, 10]
    totals = {"total/Env. Steps": 4, "total/Losts": 2, "total/Tokens": 40, "final/Normalized Score": 1 / 3}
    assert ladder.history[-1].items() >= (totals | {"episode/normalized_highscore": 1 / 3}).items()
    assert [row[ladder.table["columns"].index("Action")] for row in ladder.table["data"]] == [
        "up",
        "jump",
    ] * 2
    # What the private settings switch off: the machine's load, its description, and the installed packages.
    assert not ladder.kinds & {"stats", "environment"} and ladder.files == {"media"}
    assert not [path for path in Path().rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]

    paid()
    service["tales/ours"] = Remote("ours", ladder.config, ladder.table)
    scripted(*flags, "--nb-steps", 6, "--continue-from", "ours", "--log-dir", "elsewhere")
    assert paid() == ["ToyLadder 5", "ToyLadder 6"]
    assert cli("verify", "elsewhere").count("1 of 1") == 2


@pytest.mark.slow
def test_thoughts_come_back_as_thoughts(cli, service):
    class Thinker:
        def act(self, obs, reward, done, infos):
            return "up" if obs == "OK." else Thought("jump")

    tales_benchmark.run(Thinker, "ladder", nb_steps=2, wandb=True, quiet=True)
    (sent,) = logged()
    service["tales/ours"] = Remote("ours", sent.config, sent.table)
    result = tales_benchmark.run(
        Thinker, "ladder", nb_steps=4, continue_from="ours", log_dir="new", quiet=True
    )
    assert [(e.highscore, e.diagnosis.thoughts) for e in result.finished] == [(2, 2)]
    assert cli("verify", "new").count("1 of 1") == 2


@pytest.mark.slow
def test_a_failure_spares_the_run_and_is_made_up_for(scripted, monkeypatch):
    monkeypatch.setenv("WANDB_PROJECT", "no:such/name")
    assert "1 episodes may not be in W&B" in scripted("--envs", "ladder", "--wandb")
    assert episodes("logs")["ToyLadder.r0"].status == "finished"
    monkeypatch.setenv("WANDB_PROJECT", "mine")
    scripted("--envs", "ladder", "--wandb")
    assert [each.run.project for each in logged()] == ["mine"]


def test_a_hang_holds_up_neither_play_nor_the_exit(scripted, monkeypatch):
    started = []

    def start_frozen(*args, **how):
        started.append(processes.Child(*args, **how))
        os.kill(started[0].process.pid, signal.SIGSTOP)
        return started[0]

    monkeypatch.setattr(wandb_logger, "TIMEOUT", 0.2)
    monkeypatch.setattr(wandb_logger, "Child", start_frozen)
    assert "3 episodes may not be in W&B (it did not answer in time)" in scripted("--wandb")
    assert {log.status for log in episodes("logs").values()} == {"finished"}
    assert started[0].process.returncode == -signal.SIGKILL


def test_giving_up_before_a_key_is_sent_shows_no_traceback(scripted, monkeypatch):
    senders, raised, given_up = [], [], threading.Event()

    def late(key):
        senders.append(threading.current_thread())
        given_up.wait(60)
        return json.dumps(key)

    monkeypatch.setattr(wandb_logger, "TIMEOUT", 0)
    monkeypatch.setattr(wandb_logger, "json", SimpleNamespace(dumps=late, loads=json.loads))
    monkeypatch.setattr(threading, "excepthook", raised.append)
    assert "may not be in W&B" in scripted("--envs", "ladder", "--wandb")
    given_up.set()
    wait_until(lambda: senders and not senders[0].is_alive(), 60)
    assert raised == []


def test_a_missing_extra_stops_the_run_before_play(scripted, paid, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    assert "--extra wandb" in scripted("--wandb", code=2)
    assert paid() == []


def test_a_run_of_tale_suites_is_continued_by_its_id(scripted, paid, service):
    service["tales/abc123"] = their_run("abc123", 3)
    scripted("--continue-from", "abc123")
    assert paid() == ["ToyLadder 4"]
    (child,) = [run for run in find_runs(["logs"]) if run.manifest.parents]
    assert child.manifest.settings.protocol == "paper"
    assert child.episode("ToyLadder.r0").usage.total == 3 * 77 + 10
    service.clear()
    assert "Nothing is left" in scripted("--continue-from", "abc123")
    assert "Could not find run tales/other" in scripted("--continue-from", "other", code=2)


def test_the_search_takes_the_longest_match_for_each_game(scripted, paid, service, monkeypatch):
    monkeypatch.setattr(wandb_logger, "TIMEOUT", 0)
    runs = [their_run("short", 1), their_run("long", 3), their_run("other", 4, "RandomAgent_s1")]
    runs += [their_run("lift", 2, game="ToyLift"), Remote("foreign", {}, {"data": []})]
    service.update({run.id: run for run in runs})
    scripted("--envs", "ToyLadder", "ToyLift", "--wandb", "--continue-from")
    assert paid() == ["ToyLadder 4", "ToyLift 3", "ToyLift 4"]
    assert sorted(os.listdir("logs/from-wandb")) == ["lift", "long"]


def test_a_run_whose_table_lacks_calls_is_not_continued(scripted, paid, service):
    service["tales/abc123"] = their_run("abc123", 3)
    service["tales/abc123"].config |= {"several_calls": True}
    assert "continue it from its folder" in scripted("--continue-from", "abc123", code=2)
    assert paid() == []


def test_the_search_asks_once_for_each_page_of_runs(service, monkeypatch, tmp_path):
    """With the library's own list of runs, over a stand-in for the service."""
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))  # it makes a folder for each run
    config = {name: {"value": value} for name, value in their_run("any", 1).config.items()}
    heavy, queries, seen = {"config": json.dumps(config), "summaryMetrics": "{}"}, [], []

    def execute_graphql(query, variables, **_):
        queries.append(query)
        node = {"state": "finished", "projectId": "1"} | (heavy if "summaryMetrics" in query else {})
        edges = [{"node": node | {"name": f"run{n}"}, "cursor": str(n)} for n in range(20)]
        return {"project": {"run": node, "runs": {"edges": edges, "pageInfo": {"hasNextPage": False}}}}

    def runs(path, **how):
        inspect.signature(API.runs).bind(None, path, **how)
        return Runs(SimpleNamespace(execute_graphql=execute_graphql), "me", path, **({"lazy": True} | how))

    monkeypatch.setattr(wandb, "Api", lambda: SimpleNamespace(runs=runs))
    parents.search(["ToyLadder"], None, lambda settings: not seen.append(settings), [], tmp_path)
    assert (len(seen), len(queries)) == (20, 1)


def test_offline_the_api_is_never_called(scripted, monkeypatch):
    calls = []
    monkeypatch.setattr(wandb, "Api", lambda: calls.append("Api"))
    monkeypatch.setattr(wandb_logger, "TIMEOUT", 0)
    assert "TALES_OFFLINE" in scripted("--continue-from", "abc123", code=2)
    assert "TALES_OFFLINE" in scripted("--envs", "ladder", "--wandb", "--continue-from")
    assert calls == []


@pytest.mark.parametrize("usage", [True, None])
def test_estimated_tokens_are_marked(usage):
    from tales_benchmark._interop.weights_and_biases.uploader import _config

    with ModelServer(lambda _: Answer("look", usage=usage)) as server, journalled() as tape:
        pytest.importorskip("tales_models").Model(llm="m", api_base=server.url).complete(HELLO)
    assert _config(RunSettings(agent="any"), tape.log).get("tokens_estimated", False) == (not usage)
