"""A plugin's models, through the real llm-anthropic and Anthropic's own library."""

from contextlib import contextmanager

import pytest

from support.model_calls import HELLO, in_turn, instead_of_waiting, journalled
from support.model_server import DROP, Answer, Failure, ModelServer
from tales.errors import RunStopped, UsageError
from tales_agents.llm_agents import ReasoningAgent, ZeroShotAgent
from tales_models import Model

CLAUDE = "anthropic/claude-sonnet-4-5"

pytestmark = pytest.mark.filterwarnings("ignore:The model .* is deprecated")


@pytest.fixture
def anthropic(monkeypatch):
    @contextmanager
    def serve(reply):
        with ModelServer(reply) as server, journalled() as server.tape:
            monkeypatch.setenv("ANTHROPIC_BASE_URL", server.origin)
            yield server

    monkeypatch.setenv("ANTHROPIC_API_KEY", "for-anthropic")
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    instead_of_waiting(monkeypatch, lambda seconds: None)
    return serve


def ready(klass, llm=CLAUDE, **flags):
    built = klass(llm=llm, **flags)
    built.check_setup()
    return built


@pytest.mark.slow
def test_a_missing_key_names_the_plugins_variable():
    with pytest.raises(UsageError, match="`llm keys set anthropic`, set ANTHROPIC_API_KEY"):
        ready(Model)


def test_the_history_goes_over_one_connection_and_is_cached(anthropic):
    with anthropic(in_turn("", "look")) as server:
        agent = ready(ZeroShotAgent, option=[["top_k", "5"]], extra_body={"a": 1}, request_timeout=77)
        assert [agent.act(room, 0, False, {}) for room in "AB"] == ["", "look"]
    request, cached = server.requests[1], {"cache_control": {"type": "ephemeral"}}
    assert request.messages == [
        ("user", [{"type": "text", "text": "A\n> ", **cached}]),
        ("assistant", [{"type": "text", "text": "(nothing)"}]),
        ("user", [{"type": "text", "text": "B\n> ", **cached}]),
    ]
    assert request.body["system"] == ZeroShotAgent.default_system_prompt
    assert request.body.items() >= {"temperature": 0, "max_tokens": 100, "top_k": 5, "a": 1}.items()
    assert request.headers["x-api-key"] == "for-anthropic"
    assert request.headers["x-stainless-read-timeout"] == "77.0"
    assert "for-openai" not in str(request.headers)
    assert server.connections == 1
    assert server.tape.notes("option-left-out") == [
        f"{CLAUDE} does not take seed as given, so it was left out."
    ]


def test_a_sliding_window_is_not_cached(anthropic):
    with anthropic(in_turn("look")) as server:
        ready(ZeroShotAgent, context_limit=3).act("A", 0, False, {})
    assert b"cache_control" not in server.requests[0].raw


def test_the_caches_tokens_are_counted_and_priced(anthropic):
    figures = {
        "input_tokens": 10,
        "output_tokens": 20,
        "cache_read_input_tokens": 1000,
        "cache_creation_input_tokens": 100,
    }
    with anthropic(in_turn(Answer("look", usage=figures))):
        usage = ready(Model).complete(HELLO).usage
    assert (usage.prompt, usage.cached, usage.reply) == (1110, 1000, 20)
    assert usage.cost == pytest.approx((10 * 3 + 1000 * 0.3 + 100 * 3.75 + 20 * 15) / 1e6)


def test_a_budget_is_the_thinking_budget_and_the_temperature_gives_way(anthropic):
    def strict(request):
        if request.body["temperature"] != 1:
            return Failure(400, "`temperature` may only be set to 1 when thinking is enabled.")
        return Answer("look", fields={"thinking": "Hm."})

    with anthropic(strict) as server:
        assert ready(ReasoningAgent, reasoning_effort=2000).act("A", 0, False, {}) == "look"
    body = server.requests[-1].body
    assert (body["thinking"], body["max_tokens"]) == ({"type": "enabled", "budget_tokens": 2000}, 2100)
    assert server.tape.log.calls[0].reply.thinking == "Hm."
    assert any("temperature" in note for note in server.tape.notes("option-left-out"))


@pytest.mark.parametrize(
    ("llm", "thinking"),
    [("anthropic/claude-opus-4-6", "disabled"), ("anthropic/claude-opus-5-5", "adaptive")],
)
def test_a_level_is_the_effort_and_the_further_call_thinks_as_little_as_it_can(llm, thinking, anthropic):
    with anthropic(in_turn(Answer(None, "length", {"thinking": "Hm."}), "look")) as server:
        assert ready(ReasoningAgent, llm, reasoning_effort="high").act("A", 0, False, {}) == "look"
    first, further = (request.body for request in server.requests)
    assert first["output_config"] == {"effort": "high"}
    assert further["thinking"]["type"] == thinking


def test_a_forwarded_request_has_its_tools_in_anthropics_shape(anthropic):
    call = {"id": "c1", "type": "function", "function": {"name": "go", "arguments": '{"way": "up"}'}}
    messages = [
        {"role": "user", "content": "A"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "A wall."},
    ]
    tool = {"type": "function", "function": {"name": "go", "parameters": {"type": "object"}}}
    with anthropic(in_turn("look")) as server:
        reply, calls = ready(Model).chat({"messages": messages, "tools": [tool], "seed": 1, "max_tokens": 9})
    body = server.requests[0].body
    assert (reply.text, calls, body["max_tokens"], body["tools"][0]["name"]) == ("look", [], 9, "go")
    assert [turn["content"][0]["type"] for turn in body["messages"]] == ["text", "tool_use", "tool_result"]
    [(_, stored, options)] = server.tape.log.requests()
    assert [message.as_dict() for message in stored] == [{"content": ""} | each for each in messages]
    assert options["tools"] == [tool]


def test_failures_are_retried_only_by_us(anthropic):
    with anthropic(in_turn(Failure(529), DROP, Failure(429), "look", Failure(500))) as server:
        model = ready(Model, max_retries=3)
        assert model.complete(HELLO).text == "look"
        with pytest.raises(RunStopped, match="4 tries"):
            model.complete(HELLO)
    assert server.count == 8 + 1  # and the test message


def test_an_error_in_mid_stream_is_retried(anthropic):
    event = b'event: error\ndata: {"type": "error", "error": {"type": "overloaded_error"}}\n\n'
    stream = {"Content-Type": "text/event-stream"}
    broken = [Failure(200, headers=stream, body=body) for body in (event, b"")]
    with anthropic(in_turn(*broken, "look")):
        assert ready(Model).complete(HELLO).text == "look"


def test_a_refusal_an_overflow_and_a_bad_key(anthropic):
    replies = in_turn(Answer(None, "refusal"), Failure(400, "prompt is too long"), Failure(401))
    with anthropic(replies):
        model = ready(Model)
        refusal = model.complete(HELLO)
        assert (refusal.finish, refusal.usage.cost > 0) == ("refusal", True)
        assert model.complete(HELLO).finish == "overflow"
        with pytest.raises(RunStopped, match="ANTHROPIC_API_KEY"):
            model.complete(HELLO)
