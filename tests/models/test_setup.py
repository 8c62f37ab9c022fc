"""Finding a model, its key, its options and its price."""

import base64
import json

import llm
import pytest
from llm.default_plugins.openai_models import Chat

from support.model_calls import HELLO, in_turn, journalled
from support.model_server import Answer, Failure, ModelServer
from tales.errors import RunStopped, UsageError
from tales_hosting.redaction import recordable
from tales_models import Model, ModelFailed

OPENAI_KEY = "sk-meant-for-openai"


@pytest.fixture(autouse=True)
def llm_home(tmp_path, monkeypatch):
    monkeypatch.setenv("LLM_USER_PATH", str(tmp_path))
    return tmp_path


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def openai_at(monkeypatch):
    def point(server):
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", OPENAI_KEY)

    return point


def ready(**flags):
    model = Model(**flags)
    model.check_setup()
    return model


def add_yaml_model(home, **fields):
    entry = {"model_id": "mine", "model_name": "served-name", **fields}
    (home / "extra-openai-models.yaml").write_text(json.dumps([entry]))


def test_a_built_in_model_gets_its_key_the_messages_and_the_options(server, openai_at):
    openai_at(server)
    with journalled() as tape:
        ready(llm="4o-mini").complete(HELLO, temperature=0, max_tokens=100)
    (request,) = server.requests
    assert (request.path, request.body["model"]) == ("/v1/chat/completions", "gpt-4o-mini")
    assert request.headers["authorization"] == f"Bearer {OPENAI_KEY}"
    assert request.messages == HELLO
    assert request.options == {"temperature": 0, "max_tokens": 100, "seed": 20241001}
    assert tape.log.calls[0].options == request.options
    assert not tape.log.notes


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ({"llm": "gpt-4o-mni"}, "no model 'gpt-4o-mni'. Did you mean gpt-4o-mini.*--api-base"),
        ({}, "no API key for gpt-4o-mini. Run `llm keys set openai`, set OPENAI_API_KEY, or pass --key"),
        ({"key": "two\nlines"}, "characters that no key has"),
        ({"api_base": "localhost:8000"}, "--api-base: Give an address such as"),
        ({"api_base": "http://user:hunter2@host:port"}, "--api-base: Give an address such as [^@]*$"),
        ({"extra_body": "{oops"}, "--extra-body: Give a JSON object"),
        ({"extra_body": "[1]"}, "--extra-body: Give a JSON object"),
        ({"request_timeout": 0}, "--request-timeout"),
        ({"max_retries": -1}, "--max-retries"),
        ({"price_input": float("nan"), "price_output": 1}, "--price-input"),
        ({"price_input": 1}, "Give both --price-input and --price-output"),
        ({"option": [["top_q", "1"]]}, "no option top_q. Its options are: temperature"),
        ({"option": [["top_p", "7"]]}, "top_p: Input should be less than or equal to 1"),
    ],
)
def test_a_bad_set_up_is_found_before_any_call(flags, said):
    with pytest.raises(UsageError, match=said):
        ready(**flags)


def test_a_missing_key_stops_the_run_of_an_agent_that_never_checked():
    with pytest.raises(RunStopped, match="no API key"):
        Model().complete(HELLO)


def test_a_broken_file_of_models_is_reported_without_quoting_it(llm_home):
    (llm_home / "extra-openai-models.yaml").write_text("- headers: {key: hunter2\n")
    with pytest.raises(UsageError, match="Run `llm models`") as error:
        ready(llm="mine")
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("how", ["flag", "yaml", "yaml-responses"])
def test_nothing_meant_for_openai_goes_to_another_address(how, server, llm_home, monkeypatch):
    (llm_home / "keys.json").write_text(json.dumps({"openai": "stored-for-openai"}))
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "for-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: for-openai\nAuthorization: for-openai")
    add_yaml_model(llm_home, api_base=server.url, responses=how == "yaml-responses")
    ready(**({"api_base": server.url} if how == "flag" else {"llm": "mine"})).complete(HELLO)
    assert "for-openai" not in str(server.requests[0].headers)


def test_a_named_key_that_is_missing_does_not_fall_back_to_openais(server, llm_home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", OPENAI_KEY)
    add_yaml_model(llm_home, api_base=server.url, api_key_name="lab")
    with pytest.raises(UsageError, match="`llm keys set lab`, or pass --key"):
        ready(llm="mine")
    (llm_home / "keys.json").write_text(json.dumps({"lab": "lab-key"}))
    ready(llm="mine").complete(HELLO)
    assert server.requests[0].headers["authorization"] == "Bearer lab-key"
    assert server.requests[0].body["model"] == "served-name"


@pytest.mark.parametrize("key", ["lab", "lab-key", "lab-key\n"])
def test_the_key_flag_takes_a_key_or_its_name(key, server, llm_home):
    (llm_home / "keys.json").write_text(json.dumps({"lab": "lab-key"}))
    ready(llm="m", api_base=server.url, key=key).complete(HELLO)
    assert server.requests[0].headers["authorization"] == "Bearer lab-key"


def test_credentials_in_the_address_are_sent_and_never_shown():
    def echo(request):
        return Failure(401, f"No: {request.path} {request.headers} p@ss-word own-key sk-ab****yz body-key")

    with ModelServer(echo) as server:
        address = server.url.replace("//", "//me:p%40ss-word@") + "?api-key=query-key"
        model = ready(llm="m", api_base=address, key="own-key", extra_body={"api_key": "body-key"})
        with pytest.raises(RunStopped) as error:
            model.complete(HELLO)
    login = base64.b64encode(b"me:p@ss-word").decode()
    assert server.requests[0].path == "/v1/chat/completions?api-key=query-key"
    assert server.requests[0].headers["authorization"] == f"Basic {login}"
    assert f"m at {server.url} did not accept the key" in str(error.value)
    for secret in ("ss-word", login, "query-key", "own-key", "sk-ab", "body-key"):
        assert secret not in f"{error.value} {error.value.__context__} {model.params}"


def test_the_users_options_reach_the_server_and_override_the_agents(server):
    options = [["temperature", "0.7"], ["top_k", "20"], ["max_completion_tokens", "9"]]
    model = ready(llm="m", api_base=server.url, option=options, extra_body='{"seed": 1, "api_key": "k"}')
    with journalled() as tape:
        model.complete(HELLO, temperature=0, max_tokens=100)
    sent = {"temperature": 0.7, "top_k": 20, "max_completion_tokens": 9, "seed": 1, "api_key": "k"}
    assert server.requests[0].options == sent
    assert tape.log.calls[0].options == sent | {"api_key": "[hidden]"}


def test_an_option_that_the_model_lacks_is_left_out_and_noted(server, openai_at):
    openai_at(server)
    with journalled() as tape:
        ready().complete(HELLO, reasoning="high")
    assert server.requests[0].options == {"seed": 20241001}
    assert tape.notes("option-left-out") == [
        "gpt-4o-mini does not take reasoning_effort as given, so it was left out."
    ]


def test_options_that_only_the_provider_knows_to_be_wrong_are_learned(openai_at):
    def strict(request):
        if "temperature" in request.body:
            return Failure(400, "Unsupported parameter: 'temperature' is not supported with this model.")
        return Answer("look", fields={"summary": "Why not."})

    with ModelServer(strict) as server, journalled() as tape:
        openai_at(server)
        model = ready(llm="gpt-5", extra_body={"user": "me"})
        reply = model.complete(HELLO, temperature=0, reasoning="low")
        Model(llm="gpt-5", extra_body={"user": "me"}).complete(HELLO, temperature=0)
    assert (reply.text, reply.thinking) == ("look", "Why not.")
    assert [request.path for request in server.requests] == ["/v1/responses"] * 3
    body = server.requests[1].body
    assert (body["reasoning"]["effort"], body["instructions"], body["user"]) == ("low", "Play.", "me")
    assert sorted(note.split()[4] for note in tape.notes("option-left-out")) == ["seed", "temperature"]


def test_a_model_can_be_sent_to_chat_completions_with_its_other_name_for_the_limit(openai_at):
    def strict(request):
        wrong = Failure(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        return wrong if "max_tokens" in request.body else "look"

    with ModelServer(strict) as server:
        openai_at(server)
        ready(llm="gpt-5", option={"chat_completions": "1"}).complete(HELLO, max_tokens=50)
    assert server.requests[-1].path == "/v1/chat/completions"
    assert server.requests[-1].options == {"max_completion_tokens": 50, "seed": 20241001}
    assert server.connections == 1


def test_the_responses_api_gets_the_body_that_llm_itself_would_send(server, openai_at):
    openai_at(server)
    turns = [*HELLO, HELLO[1]._replace(role="assistant", content="\n"), HELLO[1]._replace(content="B")]
    ready(llm="gpt-5").complete(turns, max_tokens=20)
    messages = [llm.Message(role, [llm.parts.TextPart(text)]) for role, text in turns]
    llm.get_model("gpt-5").prompt(messages=messages, options={"max_tokens": 20}, stream=False).text()
    ours, its = server.requests
    assert ours.body == its.body


def test_a_plugin_that_writes_its_own_messages_keeps_them(server):
    class Shouting(Chat):
        def build_messages(self, prompt, conversation, image_detail=None):
            turns = super().build_messages(prompt, conversation)
            return [turn | {"content": turn["content"].upper()} for turn in turns]

        @llm.hookimpl
        def register_models(self, register):
            register(self)

    llm.plugins.pm.register(Shouting("shouting", key="k", api_base=server.url), name="shouting")
    try:
        ready(llm="shouting").complete(HELLO)
    finally:
        llm.plugins.pm.unregister(name="shouting")
    assert server.requests[0].messages == [(role, text.upper()) for role, text in HELLO]


def test_an_error_that_only_echoes_an_option_teaches_nothing():
    def echo(request):
        return Failure(422, f"Bad input: {request.raw}") if "odd" in request.messages[-1][1] else "look"

    with ModelServer(echo) as server:
        model = ready(llm="m", api_base=server.url)
        with pytest.raises(ModelFailed, match="rejected a request"):
            model.complete([HELLO[1]._replace(content="odd")], temperature=0)
        model.complete(HELLO, temperature=0)
    assert server.requests[-1].options == {"temperature": 0, "seed": 20241001}


def test_an_option_of_the_users_is_never_given_up():
    with ModelServer(in_turn(Failure(400, "top_p is not allowed"))) as server:
        model = ready(llm="m", api_base=server.url, option={"top_p": 0.5})
        with pytest.raises(RunStopped, match="with -o or --extra-body: top_p"):
            model.complete(HELLO)
    assert [request.body["top_p"] for request in server.requests] == [0.5] * 2


def test_a_template_with_no_system_role_gets_the_prompt_in_the_first_turn():
    replies = in_turn(Failure(400, "System role not supported"), "look")
    with ModelServer(replies) as server, journalled() as tape:
        ready(llm="m", api_base=server.url).complete(HELLO)
    assert server.requests[1].messages == [("user", "Play.\n\nA hall.\n> ")]
    assert tape.notes("no-system-role")


class Plugin(llm.Model):
    """It reads a prompt both as older plugins do and as newer ones do."""

    model_id = "plugin"

    class Options(llm.Options):
        max_output_tokens: int | None = None

    def execute(self, prompt, stream, response, conversation):
        past = [[each.prompt.prompt, each.text()] for each in conversation.responses]
        chain = [message.parts[0].text for message in prompt.messages]
        yield json.dumps([prompt.system, past, prompt.prompt, chain, prompt.options.max_output_tokens])

    @llm.hookimpl
    def register_models(self, register):
        register(self)


@pytest.fixture
def plugin():
    llm.plugins.pm.register(Plugin(), name="test-plugin")
    yield
    llm.plugins.pm.unregister(name="test-plugin")


def test_any_plugin_gets_the_whole_history_and_its_own_names_for_options(plugin):
    messages = [*HELLO, HELLO[1]._replace(role="assistant", content="wait\n"), HELLO[1]._replace(content="B")]
    with journalled() as tape:
        reply = ready(llm="plugin", request_timeout=5).complete(messages, max_tokens=7)
    chain = [message.content for message in messages]
    assert json.loads(reply.text) == ["Play.", [["A hall.\n> ", "wait\n"]], "B", chain, 7]
    assert [note.split()[4] for note in tape.notes("option-left-out")] == ["seed"]
    with pytest.raises(UsageError, match="can't send --extra-body"):
        ready(llm="plugin", extra_body={"a": 1})


def test_an_estimate_needs_no_key_and_knows_when_the_price_is_unknown(server):
    calls = [(100_000, 1000)] * 10
    hosted = Model().estimate(calls)
    assert (hosted.calls, hosted.tokens) == (10, 1_010_000)
    assert hosted.cost == pytest.approx(0.15 + 0.006)
    assert Model(api_base=server.url).estimate(calls) == hosted
    assert Model(llm="deepseek-r1", api_base=server.url).estimate(calls).cost is None
    own = Model(llm="m", api_base=server.url, price_input=2, price_output=100)
    assert own.estimate(calls).cost == pytest.approx(3)
    assert server.count == 0


@pytest.mark.parametrize("name", ["stop_token", "eos_token", "cache_key", "vendor_token"])
def test_options_that_are_named_like_keys_set_runs_apart(name):
    first, second = (recordable(Model(option={name: value}).params) for value in "AB")
    assert first != second


def test_a_model_that_only_completes_text_gets_the_extra_body(tmp_path, monkeypatch):
    answer = b'{"choices": [{"index": 0, "text": "look", "finish_reason": "stop"}]}'
    with ModelServer(lambda request: Failure(200, body=answer)) as server:
        listing = [{"model_id": "base", "model_name": "base", "api_base": server.url, "completion": True}]
        (tmp_path / "extra-openai-models.yaml").write_text(json.dumps(listing))
        monkeypatch.setenv("LLM_USER_PATH", str(tmp_path))
        assert Model(llm="base", extra_body={"top_k": 3}).complete(HELLO).text == "look"
    assert (server.requests[0].path, server.requests[0].body["top_k"]) == ("/v1/completions", 3)
