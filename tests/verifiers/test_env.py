"""The environment in verifiers' own evaluation, with a loopback model."""

import asyncio
import os
from statistics import fmean

import pytest

os.environ |= {"PRIME_RUNS_MODE": "disabled", "HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}

from verifiers.v1.cli.eval.runner import run_eval
from verifiers.v1.configs.cli.eval import EvalConfig

from support.model_server import Failure, ModelServer
from support.outside import RULES, SCORES, replayed, reply, write_suite
from tales.errors import UsageError


@pytest.fixture
def evaluate(toy, workdir):
    def run(server, taskset, rollouts=1, **env):
        config = EvalConfig(
            env={"taskset": {"id": "tales-verifiers", **taskset}, **env},
            model="mine",
            client={"base_url": server.url, "api_key_var": "LOOPBACK_KEY"},
            num_rollouts=rollouts,
            push=False,
            rich=None,
        )
        return asyncio.run(run_eval(config))

    return run


def rewards(episodes):
    assert [error for each in episodes for error in (*each.errors, *each.traces[0].errors)] == []
    return [episode.traces[0].reward for episode in episodes]


@pytest.mark.parametrize("rules", RULES)
def test_the_same_replies_give_the_scores_of_tales_run(evaluate, workdir, rules):
    with ModelServer(reply) as server:
        episodes = evaluate(server, {"suite": str(write_suite(workdir, rules))}, rollouts=2)
    scores = {each.task.data.name: score for each, score in zip(episodes, rewards(episodes), strict=True)}
    assert scores == pytest.approx(SCORES[rules])
    run = replayed("logs")
    assert run.manifest.settings.label == "verifiers mine" and run.manifest.repeats == 2
    assert {log.status for log in run.episodes()} == {"finished"}


def test_the_train_split_has_all_its_instances_and_a_limit_keeps_the_score_so_far(evaluate):
    taskset = {"games": ["ladder"], "split": "train", "admissible_commands": True}
    with ModelServer(lambda request: "I climb. <action>up</action>") as server:
        episodes = evaluate(server, taskset, extract="tag", player={"max_turns": 2})
    assert fmean(rewards(episodes)) == pytest.approx(2 / 3) and len(episodes) == 5
    assert all("Admissible commands:\ndown\nup" in request.messages[-1][1] for request in server.requests)
    logs = list(replayed("logs").episodes())
    assert {log.opening.instance for log in logs} == {f"train-{n}" for n in range(5)}
    assert all(log.end.resigned for log in logs)


def test_a_full_context_is_a_limit_too(evaluate):
    full = Failure(400, "The maximum context length is 9 tokens.", {"code": "context_length_exceeded"})
    with ModelServer(lambda request: full if request.number > 1 else "up") as server:
        assert rewards(evaluate(server, {"games": ["ladder"]})) == pytest.approx([1 / 3])


@pytest.mark.parametrize("retries", [0, 1])
def test_a_failed_rollout_has_no_score_and_its_retry_takes_its_place(evaluate, retries):
    with ModelServer(lambda request: Failure(401) if request.number == 2 else "up") as server:
        (episode,) = evaluate(server, {"games": ["ladder"]}, retries={"max_retries": retries})
    assert episode.ok == bool(episode.traces[0].rewards) == bool(retries)
    assert [log.status for log in replayed("logs").episodes()] == ["finished" if retries else "failed"]


def test_wrong_settings_are_refused_before_any_call(evaluate):
    with ModelServer() as server:
        for taskset, env, message in [
            ({}, {}, "Give a suite"),
            ({"games": ["ladder"]}, {"extract": "x"}, "extract"),
            ({"games": ["ladder"]}, {"player": {"harness": {"id": "bash"}}}, "sandbox"),
        ]:
            with pytest.raises(UsageError, match=message):
                evaluate(server, taskset, **env)
    assert server.count == 0 and not os.path.exists("logs")
