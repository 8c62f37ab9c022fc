"""Prices, budgets and the limit on calls, from a server's answers to the command line."""

import json
from contextlib import suppress

import pytest

import tales
import tales_benchmark
from support.cli import episodes
from support.model_calls import HELLO, in_turn
from support.model_server import OVERFLOW, Answer, Failure, ModelServer
from tales.errors import TalesError
from tales.store import RunSettings
from tales_benchmark.cli import main
from tales_models import Model

COUNTS = {"prompt_tokens": 9, "completion_tokens": 1}
PRICES = {"price_input": 1e5, "price_output": 1e5}
"""A dollar for each reply with `COUNTS`."""


class Own(tales.Agent):
    """It has no `estimate`, and makes `asks` calls for a step."""

    replayable = True
    operational = Model.operational
    asks = 1

    def __init__(self, **flags):
        self.model = Model(**flags)

    def act(self, obs, reward, done, infos):
        for _ in range(self.asks):
            with suppress(Exception):
                self.model.chat({"messages": [{"role": "user", "content": obs}]})
        return "look"


@pytest.fixture
def server(toy, workdir):
    with ModelServer(lambda _: Answer("look", usage=COUNTS)) as server:
        yield server


def run(server, agent="zero-shot", flags=None, **options):
    flags = {"llm": "m", "api_base": server.url, **(flags or {})}
    return tales_benchmark.run(agent, "ladder", agent_args=flags, **{"tag": "t", "quiet": True, **options})


def tier_cost(llm, served, **flags):
    message = {"role": "assistant", "content": "look"}
    document = {"choices": [{"message": message}], "usage": COUNTS, "service_tier": served}
    with ModelServer(lambda _: Failure(200, body=json.dumps(document).encode())) as server:
        return Model(llm=llm, api_base=server.url, **flags).complete(HELLO).usage.cost


def test_each_tier_has_its_price_or_none():
    """The ratios are those of the `genai-prices` library."""
    standard, asked = tier_cost("gpt-5.5", "default"), {"extra_body": {"service_tier": "priority"}}
    assert tier_cost("gpt-5.5", "priority") == pytest.approx(2.5 * standard)
    assert tier_cost("gpt-5.5", "flex") == pytest.approx(standard / 2)
    assert tier_cost("gpt-5.5", "scale") is None
    assert tier_cost("gpt-5.5", None, **asked) == pytest.approx(2.5 * standard)
    assert tier_cost("gpt-5.5", "default", **asked) == standard


def test_anthropic_says_its_speed_and_tier_in_the_usage(monkeypatch):
    """As `BetaUsage` in the `anthropic` library has it."""
    counts = {"input_tokens": 9, "output_tokens": 1, "service_tier": "standard"}
    modes = {"speed": "standard"}, {"speed": "fast"}, {"service_tier": "priority"}
    with ModelServer(in_turn(*(Answer("look", usage=counts | mode) for mode in modes))) as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.origin)
        model = Model(llm="anthropic/claude-opus-4-8", key="a-test-key")
        standard, fast, priority = (model.complete(HELLO).usage.cost for _ in modes)
    assert (fast, priority) == (pytest.approx(2 * standard), None)


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_server_can_forbid_a_retry(status):
    """The `openai` and `anthropic` libraries obey this header."""
    with ModelServer(fail=lambda _: Failure(status, headers={"x-should-retry": "false"})) as server:
        with pytest.raises(TalesError, match="asked for no more tries"):
            Model(api_base=server.url).complete(HELLO)
        assert sum(len(request.messages) == len(HELLO) for request in server.requests) == 1


def test_a_test_message_is_charged_once():
    with ModelServer(in_turn(OVERFLOW, Answer("OK", usage=COUNTS))) as server:
        model = Model(api_base=server.url, **PRICES)
        with pytest.raises(TalesError):
            model.complete(HELLO, must_fit=True)
        usages = [model.complete(HELLO).usage for _ in range(2)]
    assert (server.count, [(usage.total, usage.cost) for usage in usages]) == (4, [(20, 2), (10, 1)])


def test_a_budget_holds_on_estimates_and_says_so(server, capsys):
    server.reply = lambda _: Answer("look", usage=None)
    flags = ["--llm", "m", "--api-base", server.url, "--envs", "ladder", "--max-tokens", "500"]
    main(["run", "zero-shot", *flags])
    assert 0 < server.count < 10
    shown = "".join(capsys.readouterr())
    assert "has used an estimated" in shown
    assert "Tokens (estimated)" in shown


def test_a_limit_on_cost_holds_for_any_agent_with_a_model(server):
    run(server, Own, PRICES, max_cost=2.5)
    assert server.count == 3


def test_calls_that_had_no_price_count_at_the_present_one(server):
    run(server, max_tokens=30)
    run(server, flags=PRICES, max_cost=4.5)
    assert server.count == 5


def test_a_shard_leaves_the_budget_of_those_that_it_cannot_see(server):
    run(server, repeats=4, shard="1/4", max_tokens=120)
    assert server.count == 3


def test_a_shard_counts_what_another_spends_meanwhile(server):
    class Other(tales_benchmark.Observer):
        def on_run_start(self, *_):
            run(server, repeats=2, shard="2/2", max_tokens=70)

    run(server, repeats=2, shard="1/2", max_tokens=100, observers=[Other()])
    assert sorted(len(log.calls) for log in episodes("logs").values()) == [3, 7]


@pytest.mark.parametrize(("agent", "steps"), [("zero-shot", 5), ("react", 2)])
def test_a_limit_on_calls_holds_across_resuming_and_is_verified(server, capsys, agent, steps):
    run(server, agent, max_calls=5, max_tokens=30)
    (episode,) = run(server, agent, max_calls=5).finished
    assert (server.count, episode.steps, [note.kind for note in episode.notes]) == (5, steps, ["max-calls"])
    assert main(["verify", "logs"]) == 0
    assert "against the game and the agent" in capsys.readouterr().out


def test_each_attempt_has_its_calls_and_its_reflection(server, capsys):
    run(server, "reflexion", max_calls=2, attempts=2, max_tokens=40)
    result = run(server, "reflexion", max_calls=2, attempts=3)
    assert ([episode.steps for episode in result.finished], server.count) == ([2, 2, 2], 9)
    assert main(["verify", "logs"]) == 0
    assert "against the game and the agent" in capsys.readouterr().out


def test_a_class_gives_the_default_and_cannot_play_on_by_catching_the_refusal(server):
    class Careless(Own):
        max_calls, asks = 5, 2

    result = run(server, Careless)
    assert (result.settings.max_calls, result.finished[0].steps, server.count) == (5, 2, 5)
    assert run(server, Careless, max_calls=6).finished[0].steps == 3


def test_calls_that_an_agent_only_reports_count_too(toy, workdir):
    class Reporter(tales.Agent):
        def act(self, obs, reward, done, infos):
            return "look", {"prompt": obs, "response": "look", "nb_tokens": 5}

    assert tales_benchmark.run(Reporter, "ladder", max_calls=3, quiet=True).finished[0].steps == 3


def test_the_limit_on_calls_is_in_the_id_only_if_it_is_set():
    plain = RunSettings(agent="a")
    assert "max_calls" not in plain.model_dump()
    assert plain.id != RunSettings(agent="a", max_calls=1).id
