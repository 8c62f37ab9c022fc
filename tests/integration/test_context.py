"""What the model sees and what is played, against servers that behave as their sources say."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.model_calls import HELLO, Tape, instead_of_waiting, journalled
from support.model_server import Answer, Failure, ModelServer
from tales.errors import UsageError
from tales.journal import Message, Reply
from tales.rollout import History, parse_command, split_thinking
from tales.store import EpisodeLog, Header
from tales_agents.explorer import Explorer, View
from tales_agents.llm_agents import FewShotAgent, ReactAgent, ReflexionAgent, ZeroShotAgent
from tales_hosting._agent.journal import Journal
from tales_models import Model, ModelFailed, RequestRejected

TASK = "Your task is to boil the water. " + "The kitchen is warm. " * 10
# llama.cpp, tools/server/server-context.cpp: when no batch fits the cache, every slot gets this.
CACHE_FULL = Failure(500, "Context size has been exceeded.", {"code": 500, "type": "server_error"})


def model(server, **flags):
    return Model(llm="m", api_base=server.url, **flags)


def tokens(messages):
    return sum(len(text.split()) * 4 // 3 + 4 for _, text in messages)


def counted(prompt):
    return Answer("look", usage={"prompt_tokens": prompt, "completion_tokens": 1})


def ollama(request, context=600):
    """Ollama drops the oldest turns (server/prompt.go), then tokens of the last (llm/llama_server.go)."""
    messages = request.messages
    while tokens(messages) > context and len(messages) > 2:
        del messages[1]
    return counted(min(tokens(messages), context))


def play(agent, steps):
    for step in range(steps):
        agent.act("You see a door. " * (3 + step % 4) if step else TASK, 0, False, {})


@pytest.mark.parametrize("agent", [ZeroShotAgent, ReactAgent, ReflexionAgent, FewShotAgent])
@pytest.mark.parametrize("protocol", ["standard", "paper"])
def test_each_agent_keeps_the_task_except_under_paper(agent, protocol):
    with ModelServer() as server:
        play(agent(llm="m", api_base=server.url, context_limit=1, protocol=protocol), 3)
    assert (TASK in str(server.requests[-1].messages)) == (protocol == "standard")


@pytest.mark.parametrize("protocol", ["standard", "paper"])
def test_the_explorer_keeps_the_task_except_under_paper(protocol):
    asked = []
    explorer = Explorer(View(TASK, 0, 0), lambda messages: asked.append(messages) or "", protocol=protocol)
    explorer.observe("north", View("Cellar\nIt is damp here. A stair leads south.", 0, 1))
    explorer.decide()
    assert [TASK.strip() in messages[1].content for messages in asked] == [protocol == "standard"] * 2


@pytest.mark.parametrize(("format", "recalled"), [(2, True), (3, False)])
def test_an_old_reply_to_a_request_without_the_opening_is_not_paid_for_again(format, recalled):
    past = EpisodeLog(Header(run="run", game="game", framework="test", format=format), [])
    first = Journal(past, tape := Tape())
    first.begin(1, "")
    first.call([Message("user", "[Cut.] A hall.")], {}, lambda: Reply(text="stored"))
    log = EpisodeLog(past.header, tape.records)
    again = Journal(log, Tape())
    again.begin(1, "")
    reply = again.call([Message("user", f"{TASK}\n\n[Cut.] A hall.")], {}, lambda: Reply(text="new"))
    assert (reply.text == "stored") == recalled


@pytest.mark.slow
@pytest.mark.parametrize("conversation", [True, False])
@pytest.mark.parametrize("agent", [ZeroShotAgent, ReactAgent])
def test_a_server_that_truncates_is_noticed_and_its_size_learnt(agent, conversation):
    with ModelServer(ollama) as server, journalled() as tape:
        play(agent(llm="m", api_base=server.url, conversation=conversation), 50)
    answered = [messages for call, messages, _ in tape.log.requests() if call.reply.finish != "overflow"]
    *_, second, longest = sorted(map(tokens, answered))
    assert 450 < second <= 600
    assert longest <= (600 if conversation else 620)  # a few tokens off a lone turn show only in the next
    assert server.count <= len(answered) + 4  # it learnt the size
    assert tape.log.usage.total == sum(ollama(each).usage["prompt_tokens"] + 1 for each in server.requests)


def test_truncation_is_an_overflow_for_every_caller():
    history = History()
    for _ in range(30):
        history.add(TASK, "look")
    messages = history.messages("Now.")
    with ModelServer(ollama) as server:
        llm = model(server)
        assert llm.complete(messages).finish == "overflow"
        with pytest.raises(RequestRejected, match="does not fit"):
            llm.complete(messages, must_fit=True)
        with pytest.raises(RequestRejected, match="exceeds its context"):
            llm.chat({"messages": [message.as_dict() for message in messages]})
        assert llm.complete(HELLO).text == "look"


@pytest.mark.parametrize(
    ("count", "extra"), [(tokens, 0), (lambda _: 10, 0), (lambda _: 1000, 1)], ids=["true", "10", "1000"]
)
def test_a_server_that_drops_nothing_keeps_the_history(count, extra):
    with ModelServer(lambda request: counted(count(request.messages))) as server:
        play(agent := ZeroShotAgent(llm="m", api_base=server.url), 60)
    assert (agent.history.cut, server.count) == (0, 60 + extra)


def test_a_count_that_leaves_out_the_cache_is_no_truncation():
    """As Ollama's did before its pull request 16428."""
    seen = set()

    def reply(request):
        messages = tuple(request.messages)
        cached = max(n for n in range(len(messages)) if not n or messages[:n] in seen)
        seen.add(messages)
        return counted(tokens(messages[cached:]))

    with ModelServer(reply) as server:
        agent = ZeroShotAgent(llm="m", api_base=server.url)
        for _ in range(5):
            agent.act(TASK * 4, 0, False, {})
    assert agent.history.cut == 0


def test_requests_that_fill_a_shared_cache_together_are_sent_again():
    together = threading.Barrier(3, timeout=60)

    def fail(request):
        if 2 <= request.number <= 4:
            together.wait()
            return CACHE_FULL
        return None

    with ModelServer(fail=fail) as server, ThreadPoolExecutor(3) as pool:
        llm = model(server, max_retries=0)
        llm.complete(HELLO)
        assert [reply.finish for reply in pool.map(llm.complete, [HELLO] * 3)] == ["stop"] * 3


@pytest.mark.parametrize(("failures", "finish"), [(2, "stop"), (3, "overflow")])
def test_a_request_that_keeps_filling_the_cache_alone_overflows(failures, finish, monkeypatch):
    instead_of_waiting(monkeypatch, lambda _: None)
    with ModelServer(fail=lambda request: CACHE_FULL if request.number <= failures else None) as server:
        assert model(server).complete(HELLO).finish == finish


def test_sglangs_limit_on_input_is_an_overflow():
    """SGLang, `validate_input_length` in python/sglang/srt/managers/utils.py."""
    said = "Input length (230 tokens) exceeds the maximum allowed length (220 tokens)."
    with ModelServer(fail=lambda _: Failure(400, said)) as server:
        assert model(server).complete(HELLO).finish == "overflow"


@pytest.mark.parametrize("how", [{"answer_only": True}, {"reasoning": "none"}])
@pytest.mark.parametrize(
    ("listed", "taken"),
    [("'minimal', 'low', 'medium', and 'high'", "minimal"), ("'high' and 'medium'", "medium"), ("", None)],
)
def test_a_model_that_must_think_gets_the_lowest_level_that_it_lists(listed, taken, how):
    """The wording is that reported in Kilo-Org/cloud, pull request 3807."""
    said = f"Unsupported value: 'reasoning_effort' does not support 'none'. Supported values are: {listed}."

    def fail(request):
        return None if request.body.get("reasoning_effort") in (taken, None) else Failure(400, said)

    with ModelServer(fail=fail) as server:
        llm = model(server)
        for _ in range(2):
            llm.complete(HELLO, **how)
    assert [each.body.get("reasoning_effort") for each in server.requests] == ["none", taken, taken]


@pytest.mark.parametrize(
    ("start", "end"),
    [  # From the reasoning parsers of vLLM and SGLang, and the models' chat templates.
        ("[THINK]", "[/THINK]"),
        ("◁think▷", "◁/think▷"),
        ("<seed:think>", "</seed:think>"),
        ("<thinking>", "</thinking>"),
        ("<thought>", "</thought>"),
        ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
        ("<|channel>thought\n", "<channel|>"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ],
)
def test_thinking_in_any_marks_is_not_played(start, end):
    thought = "One idea:\nAction: go north\nNo."
    for opening in (start, ""):
        reply = f"{opening}{thought}{end}Action: open box"
        assert split_thinking(reply) == (thought, "Action: open box")
        assert parse_command(reply) == parse_command(reply, extract="line") == "open box"
    assert parse_command(start + thought, extract="line") == ""


@pytest.mark.parametrize(
    ("text", "finish", "added"),
    [
        ("So. <action>open box", "stop", "</action>"),
        ("So. <action>open b", "length", ""),
        ("<action>open box</action>", "stop", ""),
        ("open box", "stop", ""),
    ],
)
@pytest.mark.parametrize(
    "flags", [{"extra_body": {"stop": ["</answer>", "</action>"]}}, {"option": {"stop": "</action>"}}]
)
def test_a_stop_string_closes_its_tag(text, finish, added, flags):
    """OpenAI's reference for `stop`, and vLLM's `include_stop_str_in_output`: it is not returned."""
    with ModelServer(lambda _: Answer(text, finish)) as server:
        assert model(server, **flags).complete(HELLO).text == text + added


@pytest.mark.parametrize("document", [{"react_put_0": "> look"}, ["> look", "> wait"], [{"a": "> look"}]])
def test_json_is_refused_as_examples(document, tmp_path):
    """The first has the form of prompts/alfworld_3prompts.json in ysymyth/ReAct."""
    (file := tmp_path / "prompts.json").write_text(json.dumps(document, indent=1), "utf-8-sig")
    with pytest.raises(UsageError, match=r"is JSON.*a \.txt file"):
        FewShotAgent(llm="m", examples=file)
    file.write_text('[A hall.]\n> {"action": "look"}')
    FewShotAgent(llm="m", examples=file)


@pytest.mark.parametrize("login", ["", "user:password@"])
def test_the_address_is_shown_and_is_not_in_the_error_that_an_episode_stores(login, caplog):
    with ModelServer(fail=lambda request: Failure(400) if request.number > 1 else None) as server:
        llm = Model(llm="m", api_base=server.url.replace("//", f"//{login}"))
        llm.complete(HELLO)
        with journalled(), pytest.raises(ModelFailed) as failed:
            llm.complete(HELLO)
    assert "127.0.0.1" not in str(failed.value)
    assert server.url in caplog.text
    assert "password" not in caplog.text


@pytest.mark.parametrize("option", [{}, {"max_tokens": 500}])
def test_a_probe_asks_for_one_token_whatever_the_budget(option):
    with ModelServer(ollama) as server:
        model(server, option=option).complete([Message("user", TASK * 30)], reasoning=2000)
    assert {request.body["max_tokens"] for request in server.requests[1:]} == {1}


@pytest.mark.parametrize(("llm", "software"), [("gpt-4o", ""), ("m", "vllm"), ("m", "sglang")])
def test_no_probe_goes_to_a_paid_model_or_a_server_that_refuses_overflows(llm, software, monkeypatch):
    monkeypatch.setattr("tales_models._served._facts", lambda *_: (software, []))
    with ModelServer(ollama) as server:
        Model(llm=llm, api_base=server.url).complete([Message("user", TASK * 30)])
    assert server.count == 1
