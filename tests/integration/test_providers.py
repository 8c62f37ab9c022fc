"""What providers really answer, served on loopback to their real libraries and plugins.

Each case names its source. Shapes and key phrases are the source's, and the figures are ours.
"""

import json
from functools import partial
from types import SimpleNamespace

import httpx
import llm_gemini
import llm_openrouter
import pytest

from support.model_server import Answer, Failure, ModelServer
from tales.errors import RunStopped
from tales.journal import Message
from tales_agents.llm_agents import ReactAgent, ReasoningAgent, ZeroShotAgent
from tales_benchmark._executors.ray.executor import forwarded_variables
from tales_models import Model

pytestmark = pytest.mark.filterwarnings("ignore:The model .* is deprecated")

SOURCES = {
    "gemini-seed": "https://github.com/Vali-98/ChatterUI/issues/227",
    "gemini-504": "https://github.com/interviewstreet/hiring-agent/issues/284",
    "gemini-suspended": "https://github.com/google/generative-ai-docs/issues/356",
    "gemini-total": "https://github.com/openai/openai-python/issues/2544",
    "llm-gemini": "llm_gemini.py 0.35, which reads the body with no look at the status",
    "llm-openrouter": "llm_openrouter.py 0.7.1",
    "openrouter": "https://openrouter.ai/docs/api/reference/errors-and-debugging",
    "openrouter-types": "https://www.developersdigest.tech/errors/api/openrouter",
    "openrouter-usage": "https://openrouter.ai/docs/use-cases/usage-accounting",
    "openai-types": "the `Response` type of the openai library",
    "openai-summary": "https://github.com/OpenHands/software-agent-sdk/issues/987",
    "openai-terminated": "https://github.com/acheong08/ChatGPT/issues/533",
    "openai-flex": "OpenAI's guide to flex processing, as copied at https://hackmd.io/@ll-24-25/HkuqKfE1ll",
    "claude": "https://platform.claude.com/docs/en/build-with-claude/thinking-troubleshooting",
    "ollama": "https://github.com/odysseus-dev/odysseus/issues/5503",
    "litellm": "https://litellm.vercel.app/docs/completion/prompt_caching",
    "deepseek": "the `finish_reason` values of DeepSeek's API reference",
    "unconfirmed": "no source was found for this wording or shape",
}
HELLO = [Message("system", "Play."), Message("user", "A hall.\n> ")]
OWN, ROUTER, GEMINI = "own", "openrouter/lab/m", "gemini/gemini-2.5-flash"


def case(source, name, *values):
    assert source in SOURCES
    return pytest.param(*values, id=f"{source}:{name}")


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Every provider's address leads here."""

    def stream(method, url, **arguments):
        return httpx.stream(method, server.origin + httpx.URL(url).path, **arguments)

    def routed(klass, **arguments):
        return klass(**arguments | {"api_base": server.url})

    listing = [{"id": "lab/m", "supported_parameters": ["reasoning"]}]
    with ModelServer() as server:
        monkeypatch.setattr(llm_gemini, "httpx", SimpleNamespace(stream=stream))
        monkeypatch.setattr(llm_openrouter, "get_openrouter_models", lambda: listing)
        for name in ("OpenRouterResponses", "OpenRouterAsyncResponses"):
            monkeypatch.setattr(llm_openrouter, name, partial(routed, getattr(llm_openrouter, name)))
        monkeypatch.setenv("LLM_USER_PATH", str(tmp_path))
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.origin)
        for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "LLM_GEMINI_KEY", "OPENROUTER_KEY"):
            monkeypatch.setenv(name, "a-test-key")
        yield server


def ready(server, llm, klass=Model, **flags):
    built = klass(llm=llm, api_base=server.url if llm == OWN else flags.pop("api_base", None), **flags)
    built.check_setup()
    return built


def body(status, document, **headers):
    return Failure(status, headers=headers, body=json.dumps(document).encode())


def routers(status, headers=None, **metadata):
    return Failure(status, "Provider returned error", {"code": status, "metadata": metadata}, headers or {})


def chat(finish, **more):
    return body(200, {"choices": [{"message": {"content": "go no"}, "finish_reason": finish, **more}]})


def failed(output, code="server_error", message="It broke."):
    error = {"code": code, "message": message}
    return body(200, {"object": "response", "status": "failed", "error": error, "output": output})


def googles(status, message):
    return body(status, [{"error": {"code": status, "message": message}}])


def gemini(finish="STOP"):
    candidate = {"content": {"parts": [{"text": "look"}]}, "finishReason": finish}
    return body(200, [{"candidates": [candidate], "modelVersion": "m"}])


def look(request):
    return gemini() if "GenerateContent" in request.path else "look"


FRAGMENT = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "go no"}]}]
BLOCKED = {"promptFeedback": {"blockReason": "OTHER"}, "usageMetadata": {"promptTokenCount": 9}}
TOO_LONG = "This model's maximum context length is 8 tokens."


@pytest.mark.slow
@pytest.mark.parametrize(
    ("llm", "answer", "meaning"),
    [
        case("openrouter", "overflow in raw", OWN, routers(400, raw=TOO_LONG), "overflow"),
        case("openrouter-types", "type", OWN, routers(400, error_type="context_length_exceeded"), "overflow"),
        case("openrouter", "moderation", OWN, routers(403, flagged_input="key banned"), "refusal"),
        case("unconfirmed", "policy", OWN, routers(403, error_type="content_policy_violation"), "refusal"),
        case("unconfirmed", "account", OWN, Failure(403, "Your account has been flagged."), "stopped"),
        case("unconfirmed", "flagged use", OWN, Failure(403, "Flagged for unusual activity."), "stopped"),
        case("openai-terminated", "429", OWN, Failure(429, "Your access was terminated."), "stopped"),
        case("gemini-suspended", "403", GEMINI, googles(403, "Consumer 'x' has been suspended."), "stopped"),
        case("openrouter", "fragment", OWN, chat("error", error={"code": 502, "message": "No."}), "retried"),
        case("openrouter", "bare fragment", OWN, chat("error"), "retried"),
        case("openrouter", "late overflow", OWN, chat("error", error={"message": TOO_LONG}), "overflow"),
        case("deepseek", "no resources", OWN, chat("insufficient_system_resource"), "retried"),
        case("openai-types", "failed", "gpt-5", failed(FRAGMENT), "retried"),
        case("openai-types", "failed at OpenRouter", ROUTER, failed(FRAGMENT), "retried"),
        case("openai-types", "failed with no output", "gpt-5", failed(None), "retried"),
        case("openai-types", "failed overflow", ROUTER, failed([], "invalid_prompt", TOO_LONG), "overflow"),
        case("openrouter-types", "402 for now", OWN, routers(402, {"Retry-After": "0.01"}), "retried"),
        case("gemini-504", "deadline", GEMINI, googles(504, "Deadline expired before operation"), "retried"),
        case("llm-gemini", "a page", GEMINI, Failure(502, body=b"<html>Bad gateway</html>"), "retried"),
        case("llm-gemini", "no body", GEMINI, Failure(502, body=b"[]"), "retried"),
        case("llm-gemini", "blocked", GEMINI, body(200, [BLOCKED | {"modelVersion": "m"}]), "refusal"),
        case("llm-gemini", "blocked, no version", GEMINI, body(200, [BLOCKED]), "refusal"),
        case("llm-gemini", "recitation", GEMINI, gemini("RECITATION"), "refusal"),
    ],
)
def test_an_answer_is_taken_for_what_it_means(llm, answer, meaning, server):
    server.reply = lambda request: answer if request.number == 1 else look(request)
    model = ready(server, llm)
    if meaning == "stopped":
        with pytest.raises(RunStopped, match="did not accept the key"):
            model.complete(HELLO)
    elif meaning == "retried":
        assert model.complete(HELLO).text == "look"
        assert server.requests[0].raw == server.requests[1].raw
    else:
        assert model.complete(HELLO).finish == meaning
    assert server.count == (2 if meaning == "retried" else 1)


def test_an_invalid_prompt_is_no_refusal(server):
    """See SOURCES["openrouter-types"]."""
    server.reply = lambda request: Failure(400, "Unsupported role.", {"code": "invalid_prompt"})
    with pytest.raises(RunStopped, match="Unsupported role"):
        ready(server, OWN).complete(HELLO)


NO_SEED = googles(400, 'Invalid JSON payload received. Unknown name "seed": Cannot find field.')
UNVERIFIED = Failure(400, "Your organization must be verified to generate reasoning summaries.")
NOT_ADAPTIVE = Failure(400, "adaptive thinking is not supported on this model")


@pytest.mark.parametrize(
    ("llm", "word", "rejection", "kept"),
    [
        case("gemini-seed", "seed", OWN, b'"seed"', NO_SEED, b'"reasoning_effort":"medium"'),
        case("openai-summary", "summary", "gpt-5", b'"summary"', UNVERIFIED, b'"effort":"medium"'),
        case("claude", "opus 4.5", "claude-opus-4.5", b"adaptive", NOT_ADAPTIVE, b'"budget_tokens":4096'),
    ],
)
def test_a_provider_that_rejects_a_field_still_reasons(llm, word, rejection, kept, server):
    server.reply = lambda request: rejection if word in request.raw else "look"
    agent = ready(server, llm, ReasoningAgent)
    assert [agent.act(room, 0, False, {}) for room in "AB"] == ["look"] * 2
    assert kept in server.requests[-1].raw.replace(b" ", b"")
    assert server.count <= 3


@pytest.mark.parametrize("klass", [ZeroShotAgent, ReactAgent, ReasoningAgent])
@pytest.mark.parametrize(
    ("llm", "switch"),
    [
        case("ollama", "effort", OWN, b'"reasoning_effort":"none"'),
        case("claude", "sonnet 5", "claude-sonnet-5", b'"thinking":{"type":"disabled"}'),
        case("llm-openrouter", "effort", ROUTER, b'"effort":"none"'),
        case("llm-gemini", "budget", GEMINI, b'"thinkingBudget":0'),
        case("llm-gemini", "level", "gemini/gemini-3-flash-preview", b'"thinkingLevel":"minimal"'),
    ],
)
def test_a_call_for_the_command_alone_does_not_think(llm, switch, klass, server):
    def think(request):
        if switch in request.raw.replace(b" ", b""):
            return look(request)
        spent = body(200, [{"candidates": [{"finishReason": "MAX_TOKENS"}], "modelVersion": "m"}])
        return spent if "gemini" in llm else Answer(None, "length", {"reasoning": "Hm."})

    server.reply = think
    assert ready(server, llm, klass).act("A", 0, False, {}) == "look"


@pytest.mark.parametrize(
    "flags",
    [
        {"protocol": "paper"},
        {"leave_out": ["thinking"]},
        {"option": {"reasoning_effort": "high"}},
        {"extra_body": {"chat_template_kwargs": {"enable_thinking": True}}},
    ],
)
def test_thinking_is_left_alone_under_paper_or_when_the_user_chose(flags, server):
    ready(server, OWN, ZeroShotAgent, **flags).act("A", 0, False, {})
    given = flags.get("option", {}) | flags.get("extra_body", {})
    assert server.requests[0].options == {"temperature": 0, "max_tokens": 100, "seed": 20241001, **given}


def test_a_server_that_rejects_the_switches_without_naming_them_is_not_sent_them_again(server):
    server.reply = lambda request: Failure(400, "Bad.") if b"chat_template" in request.raw else "look"
    agent = ready(server, OWN, ZeroShotAgent)
    assert [agent.act(room, 0, False, {}) for room in "AB"] == ["look"] * 2
    assert server.count == 3


@pytest.mark.parametrize("chat_class", [False, True])
def test_openrouters_routing_is_a_field_of_the_request(chat_class, server, monkeypatch):
    """See SOURCES["llm-openrouter"]. For chat requests it wraps the field in `extra_body`."""
    options = {"provider": '{"only": ["lab"]}'}
    if chat_class:
        model = llm_openrouter.OpenRouterChat(ROUTER, api_base=server.url)
        monkeypatch.setattr(llm_openrouter, "OpenRouterResponses", lambda **_: model)
    else:
        options["chat_completions"] = "1"
    ready(server, ROUTER, option=options).complete(HELLO)
    assert server.requests[0].options == {"provider": {"only": ["lab"]}, "seed": 20241001}


def usage(prompt, total, **more):
    return {"prompt_tokens": prompt, "completion_tokens": 10, "total_tokens": total, **more}


READ = {"cache_read_input_tokens": 800}
HIT = {"prompt_tokens_details": {"cached_tokens": 800}}
WRITTEN = {"prompt_tokens_details": {"cache_write_tokens": 800}}
BILL = {"cost": 0.002, "cost_details": {"upstream_inference_cost": 0.04}}
FEW = {"completion_tokens_details": {"reasoning_tokens": 6}}
SONNET = "claude-sonnet-4.5"


@pytest.mark.parametrize(
    ("llm", "figures", "counts", "millionths"),
    [
        case("litellm", "cache inside", SONNET, usage(1000, 1010, **READ, **HIT), (1000, 800, 10, 0), 990),
        case("unconfirmed", "cache beside", SONNET, usage(200, 1010, **HIT), (1000, 800, 10, 0), 990),
        case("openrouter-usage", "written", SONNET, usage(1000, 1010, **WRITTEN), (1000, 0, 10, 0), 3750),
        case("gemini-total", "thinking", "gpt-4o-mini", usage(1000, 1300), (1000, 0, 10, 290), 330),
        case("unconfirmed", "few", "gpt-4o-mini", usage(1000, 1016, **FEW), (1000, 0, 10, 6), 159.6),
        case("openrouter-usage", "bill", SONNET, usage(9, 19, **BILL), (9, 0, 10, 0), 2000),
        case(
            "openrouter-usage", "own key", SONNET, usage(9, 19, **BILL, is_byok=True), (9, 0, 10, 0), 42_000
        ),
    ],
)
def test_a_gateways_figures_are_counted_and_priced(llm, figures, counts, millionths, server):
    server.reply = lambda request: Answer("look", usage=figures)
    used = ready(server, llm, api_base=server.url).complete(HELLO).usage
    assert (used.prompt, used.cached, used.reply, used.thinking) == counts
    assert used.cost == pytest.approx(millionths / 1e6)


@pytest.mark.parametrize(
    ("llm", "tier", "more", "millionths"),
    [
        case("openai-flex", "half", "gpt-5", "flex", {}, (1250 + 100) / 2),
        case("openrouter-usage", "bill", ROUTER, "default", BILL, 2000),
    ],
)
def test_the_responses_api_is_priced_by_its_tier_or_its_bill(llm, tier, more, millionths, server):
    figures = {"input_tokens": 1000, "output_tokens": 10, "total_tokens": 1010, **more}
    answer = {"object": "response", "output": FRAGMENT, "service_tier": tier, "usage": figures}
    server.reply = lambda request: body(200, answer)
    assert ready(server, llm).complete(HELLO).usage.cost == pytest.approx(millionths / 1e6)


@pytest.mark.parametrize("llm", [OWN, "gpt-5", "claude-sonnet-5", GEMINI])
def test_a_reply_that_drips_times_out(llm, server):
    server.reply, server.drip = look, 0.02
    with pytest.raises(RunStopped, match="whole reply did not come"):
        ready(server, llm, request_timeout=0.3, max_retries=0, seed=None).complete(HELLO)


@pytest.mark.parametrize(
    ("llm", "wanted"),
    [
        (GEMINI, {"LLM_GEMINI_KEY"}),
        (ROUTER, {"OPENROUTER_KEY"}),
        ("gpt-5", {"OPENAI_API_KEY", "OPENAI_BASE_URL"}),
        (OWN, set()),
    ],
)
def test_ray_gets_the_variables_of_the_chosen_model_alone(llm, wanted, server, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", "unrelated")
    monkeypatch.delenv("TALES_ENGINE_TIMEOUT", raising=False)
    assert set(forwarded_variables(ready(server, llm, ZeroShotAgent))) == wanted
    # A user's agent may call anything.
    users = forwarded_variables(ready(server, llm, type("Mine", (ZeroShotAgent,), {})))
    assert set(users) >= wanted | {"WANDB_API_KEY"}
