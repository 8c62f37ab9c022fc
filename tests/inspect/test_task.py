"""The task in Inspect itself, with a loopback model."""

import json
import logging
from importlib.util import find_spec

import inspect_ai
import pytest
from inspect_ai.model import ModelAPI
from inspect_ai.solver import generate

from support.cli import tales, transcripts
from support.model_server import Answer, Failure, ModelServer
from support.outside import RULES, SCORES, replayed, reply, write_suite
from tales.errors import UsageError
from tales.store import find_runs
from tales_inspect import tales as task
from tales_inspect import tool_player

pytestmark = pytest.mark.slow
MODEL = "openai-api/loopback/mine"


@pytest.fixture
def evaluate(toy, workdir, monkeypatch):
    async def count(self, text):  # Inspect's own downloads a vocabulary
        return len(text) // 4

    def run(server, what, **how):
        (log,) = inspect_ai.eval(
            what, model=MODEL, model_base_url=server.url, log_dir="inspect", **quiet, **how
        )
        return log

    quiet = {"display": "none", "ctl_server": False, "log_realtime": False, "max_retries": 0}
    monkeypatch.setenv("LOOPBACK_API_KEY", "none")
    monkeypatch.setattr(logging.root, "handlers", logging.root.handlers[:])  # Inspect adds one for good
    monkeypatch.setattr(ModelAPI, "count_text_tokens", count)
    return run


def overall(log):
    assert log.status == "success", log.error.traceback
    return log.results.scores[0].metrics["overall"].value


def calls(*commands):
    functions = [{"name": "play", "arguments": json.dumps({"command": command})} for command in commands]
    listed = [{"id": f"call_{n}", "type": "function", "function": each} for n, each in enumerate(functions)]
    return Answer(None, "tool_calls", {"tool_calls": listed})


def test_agents_play_by_the_tool_and_each_evaluation_is_a_run(evaluate):
    ladder = task(games="ladder", nb_steps=4)
    with ModelServer(lambda request: calls("wait", "up", "up")) as server:
        assert overall(evaluate(server, ladder, solver=tool_player())) == pytest.approx(2 / 3)
    assert "Ladder test-0" in server.requests[0].messages[-1][1] and server.count == 2
    (log,) = replayed("logs").episodes()
    assert [step.command for step in log.steps] == ["wait", "up", "up", "wait"]

    for solver, count in ((tool_player(), 4), (generate(), 2)):
        with ModelServer(lambda request: calls("up") if request.number == 1 else "I give up.") as server:
            assert overall(evaluate(server, ladder, solver=solver)) == pytest.approx(1 / 3)
        assert server.count == count
    assert sorted(log.end.resigned for run in find_runs(["logs"]) for log in run.episodes()) == [0, 1, 1]


@pytest.mark.skipif(not find_spec("tales_benchmark"), reason="needs the tales command")
@pytest.mark.parametrize("rules", RULES)
def test_the_same_replies_give_the_run_and_the_score_of_tales_run(evaluate, workdir, rules):
    import tales_benchmark
    from tales_benchmark.results import summarize

    suite = write_suite(workdir, rules)
    with ModelServer(reply) as theirs, ModelServer(reply) as ours:
        log = evaluate(theirs, "tales_inspect/tales", task_args={"suite": str(suite)}, epochs=2)
        model = {"llm": "mine", "api_base": ours.url}
        own = tales_benchmark.run("zero-shot", agent_args=model, suite=str(suite), repeats=2, log_dir="own")
    assert sorted(each.messages for each in theirs.requests) == sorted(
        each.messages for each in ours.requests
    )
    assert transcripts("logs") == transcripts("own")
    assert overall(log) == pytest.approx(own.overall) == summarize(*find_runs(["logs"])).overall
    assert {each.id: each.scores["game_score"].value for each in log.samples} == pytest.approx(SCORES[rules])
    if rules == "attempts":
        assert f"inspect {MODEL} (outside TALES)" in tales("report", "logs").stdout
        tales("verify", "logs")


def test_a_failed_sample_has_no_score_and_its_retry_takes_its_place(evaluate):
    with ModelServer(lambda request: Failure(401) if request.number == 3 else "up") as server:
        log = evaluate(server, "tales_inspect/tales", task_args={"games": "ladder", "nb_steps": 3})
        assert log.status == "error" and [each.status for each in replayed("logs").episodes()] == ["failed"]
        (log,) = inspect_ai.eval_retry(log, log_dir="inspect", display="none", ctl_server=False)
    assert overall(log) == 1 and [each.status for each in replayed("logs").episodes()] == ["finished"]
    scorer = task(games="ladder").scorer
    assert overall(inspect_ai.score(log, scorer, action="overwrite", display="none")) == 1


def test_a_sample_that_is_tried_again_starts_its_game_anew(evaluate):
    with ModelServer(lambda request: Failure(401) if request.number == 3 else "up") as server:
        assert overall(evaluate(server, task(games="ladder"), retry_on_error=1)) == 1
    assert [len(log.steps) for log in replayed("logs").episodes()] == [3] and server.count == 6


def test_a_limit_keeps_the_score_so_far_and_a_full_context_is_cut(evaluate):
    full = Failure(
        400, "This model's maximum context length is 9 tokens.", {"code": "context_length_exceeded"}
    )
    with ModelServer(lambda request: full if len(request.messages) > 4 else "up") as server:
        assert overall(evaluate(server, task(games="ladder", log_dir="cut"))) == 1
        assert overall(evaluate(server, task(games="ladder"), message_limit=4)) == pytest.approx(1 / 3)
    assert [log.end.resigned for log in replayed("logs").episodes()] == [True]


def test_wrong_settings_are_refused_at_once(toy, workdir):
    suite = str(write_suite(workdir, "score"))
    for settings, message in [
        ({}, "Give a suite"),
        ({"suite": suite, "nb_steps": 3}, "Leave those out"),
        ({"suite": suite, "games": "ToyStairs"}, "not in the suite"),
        ({"games": "ToyLift", "split": "train"}, "no 'train' split"),
        ({"games": "ladder", "instances": 0}, "whole number"),
    ]:
        with pytest.raises(UsageError, match=message):
            task(**settings)
    assert len(task(games=["ladder", "ToyStairs"], split="train").dataset) == 10
