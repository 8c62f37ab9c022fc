"""How much of a long episode's prompts the built-in agents read from each provider's cache.

The rules are those of:

- OpenAI: `prompt_cache_options` in the `openai` library, and
  https://developers.openai.com/api/docs/guides/prompt-caching. It takes no mark on the model's turns:
  https://github.com/BerriAI/litellm/pull/37628
- Anthropic: https://platform.claude.com/docs/en/build-with-claude/prompt-caching
- Claude behind a gateway: https://github.com/microsoft/vscode/issues/312939
- Gemini: https://ai.google.dev/gemini-api/docs/caching
"""

import json
from itertools import accumulate
from types import SimpleNamespace

import httpx
import llm_gemini
import pytest

import tales_benchmark
from support.model_calls import HELLO
from support.model_server import COMMANDS, Answer, Failure, ModelServer
from support.needs import need_games
from tales.journal import Message
from tales_models import Model

OPENAI, ANTHROPIC = "prompt_cache_breakpoint", "cache_control"
SHORTEST = 1024
"""Tokens. A shorter prefix is not cached."""
SETTINGS = "reasoning", "reasoning_effort", "thinking", "output_config"
"""A change in one of these makes the cache miss."""


def any_prefix(marks, last):
    return range(last + 1), range(last + 1)


def breakpoints(marks, last):
    return [*marks[OPENAI][-79:], last], [*marks[OPENAI][-3:], last]


def lookback(marks, last):
    assert len(marks[ANTHROPIC]) <= 4
    return [place for mark in marks[ANTHROPIC] for place in range(max(mark - 19, 0), mark + 1)], marks[
        ANTHROPIC
    ]


PROVIDERS = {
    "gpt-5.6": (breakpoints, {"llm": "gpt-5.6-sol"}),
    "gpt-5.6-chat": (breakpoints, {"llm": "gpt-5.6-sol", "api_base": True}),
    "gpt-5": (any_prefix, {"llm": "gpt-5"}),
    "anthropic": (lookback, {"llm": "anthropic/claude-sonnet-4-5"}),
    "claude-chat": (lookback, {"llm": "anthropic/claude-sonnet-4.5", "api_base": True}),
    "gemini": (any_prefix, {"llm": "gemini/gemini-2.5-flash"}),
}


class Cache:
    """`rule` gives the turns at whose ends it is read, and those at whose ends it is written."""

    def __init__(self, rule):
        self.rule, self.kept, self.read, self.sent = rule, set(), 0, 0

    def __call__(self, request):
        body = request.body
        turns = body.get("messages") or body.get("input") or body["contents"]
        marks = {
            mark: [n for n, turn in enumerate(turns) if mark in str(turn)] for mark in (OPENAI, ANTHROPIC)
        }
        assert all(turns[place].get("role") != "assistant" for place in marks[OPENAI])
        start = str([body.get(name) for name in ("tools", "system", "instructions", "systemInstruction")])
        texts = [start, *map(words, turns)]
        sizes = [size // 4 for size in accumulate(map(len, texts))][1:]
        first = str([body.get(name) for name in SETTINGS])
        prefixes = list(accumulate(texts, lambda *both: hash(both), initial=first))[2:]
        reads, writes = self.rule(marks, len(turns) - 1)
        self.sent += sizes[-1]
        self.read += max((sizes[place] for place in reads if prefixes[place] in self.kept), default=0)
        self.kept |= {prefixes[place] for place in writes if sizes[place] >= SHORTEST}
        return answer(request)


def words(value):
    """A turn's text, whatever its form and its marks."""
    if isinstance(value, dict):
        value = [inner for name, inner in value.items() if name not in (OPENAI, ANTHROPIC, "type")]
    return "".join(map(words, value)) if isinstance(value, list) else str(value)


def answer(request):
    command, name = COMMANDS[request.number // 2 % len(COMMANDS)], f"call{request.number}"
    tools, given = "tools" in request.body, {"command": command}
    call = {"name": "play", "arguments": json.dumps(given)}
    if "contents" in request.body:
        part = {"functionCall": {"name": "play", "args": given}} if tools else {"text": command}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": len(request.raw), "candidatesTokenCount": 1}
        document = [{"candidates": [candidate], "modelVersion": "m", "usageMetadata": usage}]
        return Failure(200, body=json.dumps(document).encode())
    if not tools:
        return command
    if "input" in request.body:
        return Failure(
            200, body=json.dumps({"output": [{"type": "function_call", "call_id": name, **call}]}).encode()
        )
    if request.path.endswith("completions"):
        return Answer(None, fields={"tool_calls": [{"id": name, "type": "function", "function": call}]})
    block = {"type": "tool_use", "id": name, "name": "play", "input": given}
    message = {"role": "assistant", "content": [block], "stop_reason": "tool_use", "usage": {}}
    event = json.dumps({"type": "message_start", "message": message})
    stream = f"event: message_start\ndata: {event}\n\n".encode()
    return Failure(200, headers={"Content-Type": "text/event-stream"}, body=stream)


def cases():
    for provider in PROVIDERS:
        for agent in ("zero-shot", "few-shot", "reasoning", "react", "reflexion", "llm-walkthrough", "tools"):
            for assists in ([], ["admissible-commands"]):
                usual = provider == "gpt-5.6" and agent in ("react", "tools") and not assists
                mark = pytest.mark.slow if usual else pytest.mark.exhaustive
                yield pytest.param(
                    provider, agent, assists, marks=mark, id="-".join([provider, agent, *assists])
                )


@pytest.mark.parametrize(("provider", "agent", "assists"), list(cases()))
def test_most_of_a_long_episode_is_read_from_the_cache(
    provider, agent, assists, workdir, monkeypatch, record_property
):
    def stream(method, url, **arguments):
        return httpx.stream(method, server.origin + httpx.URL(url).path, verify=False, **arguments)

    need_games("JerichoEnvZork1")
    rule, flags = PROVIDERS[provider]
    with ModelServer(cache := Cache(rule), record=False) as server:
        monkeypatch.setattr(llm_gemini, "httpx", SimpleNamespace(stream=stream))
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.origin)
        flags = flags | {
            "key": "a-test-key",
            "api_base": flags.get("api_base") and server.url,
            "max_retries": 0,
        }
        result = tales_benchmark.run(
            agent, "zork1", agent_args=flags, assists=assists, nb_steps=150, quiet=True
        )
    record_property("share", round(cache.read / cache.sent, 3))
    assert [episode.steps for episode in result.finished] == [150]
    assert cache.read >= 0.8 * cache.sent


PLAY = {"type": "function", "function": {"name": "play", "parameters": {"type": "object"}}}
CONVERSATION = [*HELLO, Message("assistant", "look"), Message("user", "A hall.")]


@pytest.mark.parametrize(
    "flags", [{"llm": "gpt-5.5"}, {"llm": "gpt-35-turbo"}, {"llm": "qwen"}, {"llm": "gpt-6", "cache": False}]
)
def test_no_mark_is_sent_where_none_is_needed(flags):
    with ModelServer() as server:
        Model(api_base=server.url, **flags).complete(CONVERSATION)
    assert b"cache" not in server.requests[0].raw


@pytest.mark.parametrize(("llm", "mark"), [("gpt-6", OPENAI), ("claude-opus-5", ANTHROPIC)])
def test_a_gateway_that_rejects_the_mark_gets_none(llm, mark):
    def fail(request):
        return mark in request.raw.decode() and Failure(400, f"Unknown parameter: 'messages[1].{mark}'.")

    with ModelServer(lambda _: "look", fail=fail) as server:
        model = Model(llm=llm, api_base=server.url)
        assert [model.complete(CONVERSATION).text for _ in range(2)] == ["look"] * 2
    assert [mark in request.raw.decode() for request in server.requests] == [True, False, False]


@pytest.mark.parametrize("provider", ["gpt-5.6", "anthropic"])
def test_a_harnesss_loop_of_tool_calls_is_cached_and_keeps_its_limit(provider, monkeypatch):
    rule, flags = PROVIDERS[provider]
    messages = [{"role": "user", "content": "Play on. " * 600}]
    with ModelServer(cache := Cache(rule)) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.origin)
        model = Model(key="a-test-key", **flags)
        for _ in range(10):
            reply, (call,) = model.chat({"messages": messages, "tools": [PLAY], "max_completion_tokens": 777})
            result = {"role": "tool", "tool_call_id": call["id"], "content": "A hall."}
            messages = [*messages, reply.message.as_dict(), result]
    assert cache.read >= 0.8 * cache.sent
    assert 777 in server.requests[0].options.values()


def test_a_harness_goes_on_where_our_mark_is_rejected(monkeypatch):
    def fail(request):
        return OPENAI in request.raw.decode() and Failure(400, f"Unknown parameter: '{OPENAI}'.")

    with ModelServer(lambda _: "look", fail=fail) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        request = {"messages": [message.as_dict() for message in CONVERSATION], "tools": [PLAY]}
        assert Model(llm="gpt-5.6-sol", key="a-test-key").chat(request)[0].text == "look"
    assert server.count == 2
