"""Tool calls through each provider's real library, into the log and out of it again."""

import asyncio
import json
import pickle
from types import SimpleNamespace

import httpx
import llm_gemini
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tales_benchmark
from support import model_tools
from support.cli import episodes, tales
from support.model_calls import HELLO, Tape, in_turn, journalled
from support.model_server import Answer, ModelServer
from support.model_tools import COMMANDS, PLAY
from support.needs import need_games
from tales import Agent, Episode
from tales.errors import RunStopped, UsageError
from tales.journal import Message, Reply, ToolCall
from tales.store import Call, EpisodeLog
from tales_agents.tool_agent import ToolAgent
from tales_hosting import CallEncoder, Rerun, replay
from tales_hosting._agent.journal import Journal
from tales_models import Model, RequestRejected

pytestmark = pytest.mark.filterwarnings("ignore:The model .* is deprecated")

PROVIDERS = {
    "own": (model_tools.chat, {"llm": "m"}),
    "chat": (model_tools.chat, {"llm": "gpt-5", "option": {"chat_completions": 1}}),
    "responses": (model_tools.responses, {"llm": "gpt-5"}),
    "anthropic": (model_tools.anthropic, {"llm": "anthropic/claude-sonnet-4-5"}),
    "gemini": (model_tools.gemini, {"llm": "gemini/gemini-2.5-flash"}),
}


@pytest.fixture(params=PROVIDERS)
def provider(request, monkeypatch):
    def stream(method, url, **arguments):
        return httpx.stream(method, server.origin + httpx.URL(url).path, **arguments)

    reply, flags = PROVIDERS[request.param]
    with ModelServer(reply) as server:
        monkeypatch.setattr(llm_gemini, "httpx", SimpleNamespace(stream=stream))
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.origin)
        model = Model(**flags, key="a-test-key", api_base=server.url if request.param == "own" else None)
        model.check_setup()
        yield model, server


def results(reply):
    return [Message("tool", f"You {call.arguments}.", tool_call_id=call.id) for call in reply.tool_calls]


def converse(model, turns):
    messages = list(HELLO)
    for turn in range(turns):
        reply = model.complete(messages, tools=[PLAY], reasoning=True, max_tokens=2000 + turn)
        assert [(c.name, json.loads(c.arguments)["command"]) for c in reply.tool_calls] == [
            ("play", command) for command in COMMANDS
        ]
        assert (reply.thinking, reply.finish) == (f"Thought {turn}.", "stop")
        messages += [reply.message, *results(reply)]
    return messages


def reread(log):
    calls = [Call.model_validate_json(call.model_dump_json(exclude_defaults=True)) for call in log.calls]
    return EpisodeLog(log.header, calls)


def test_a_conversation_goes_on_from_its_log_and_stores_each_thing_once(provider):
    model, server = provider
    with journalled() as tape:
        converse(model, 2)
    paid, log = server.count, reread(tape.log)
    journal = Journal(log, more := Tape())
    journal.begin(1, "")
    with journal.active():
        messages = converse(model, 3)
    assert server.count == paid + 1
    assert b"Play." in server.requests[-1].raw

    whole = reread(EpisodeLog(log.header, [*log.calls, *more.log.calls]))
    assert [sent for _, sent, _ in whole.requests()] == [messages[:2], messages[:5], messages[:8]]
    assert [options["tools"] for _, _, options in whole.requests()] == [[PLAY]] * 3
    stored = "".join(call.model_dump_json() for call in whole.calls)
    assert [stored.count(text) for text in ("Send one move.", "signature-0", "signature-1")] == [1, 1, 1]


@pytest.mark.parametrize("lacking", ["a result", "the thinking"])
def test_a_broken_history_is_rejected_and_no_option_takes_the_blame(lacking, provider):
    model, server = provider
    messages = converse(model, 1)
    if lacking == "a result":
        messages.pop()
    else:
        messages[2] = Message("assistant", "", tool_calls=messages[2].tool_calls)
    paid = server.count
    with pytest.raises(RequestRejected):
        model.complete(messages, tools=[PLAY], reasoning=True, max_tokens=2000)
    assert server.count == paid + 1


def test_chat_is_stored_and_stops_with_the_run(provider):
    model, server = provider
    request = {"messages": [message.as_dict() for message in HELLO], "tools": [PLAY]}
    with journalled() as tape:
        reply, calls = model.chat(request)
        tape.stopping = True
        with pytest.raises(RunStopped):
            model.chat(request)
    assert [json.loads(call["function"]["arguments"])["command"] for call in calls] == list(COMMANDS)
    assert (server.count, [call.reply for call in tape.log.calls]) == (1, [reply])
    assert reply.usage.total
    assert b"Play." in server.requests[0].raw


def test_episodes_on_one_loop_each_keep_their_own_journal(provider):
    model, server = provider

    async def episode(number):
        messages = [Message("user", f"Room {number}.")]
        with journalled() as tape:
            reply = await model.acomplete(messages, tools=[PLAY])
            tape.stopping = True
            with pytest.raises(RunStopped):
                await model.acomplete(messages)
        assert [(call.reply, sent) for call, sent, _ in tape.log.requests()] == [(reply, messages)]
        assert len(reply.tool_calls) == 2

    async def play():
        await asyncio.gather(*map(episode, range(5)))

    asyncio.run(play())
    assert server.count == 5


def own(server):
    return Model(llm="m", api_base=server.url)


def test_broken_arguments_are_kept_but_not_sent_back_and_a_call_gets_an_id():
    broken = Answer(None, "tool_calls", {"tool_calls": [{"function": {"name": "play", "arguments": '{"a'}}]})
    with ModelServer(in_turn(broken, "look")) as server:
        reply = own(server).complete(HELLO, tools=[PLAY])
        own(server).complete([*HELLO, reply.message, *results(reply)], tools=[PLAY])
    *_, turn, result = server.requests[1].body["messages"]
    assert (reply.tool_calls[0].arguments, turn["tool_calls"][0]["function"]["arguments"]) == ('{"a', "{}")
    assert turn["tool_calls"][0]["id"] == result["tool_call_id"] != ""


@pytest.mark.parametrize("tools", [[PLAY], []])
def test_a_chat_server_gets_the_thinking_of_a_plain_turn_back_only_with_tools(tools):
    with ModelServer(in_turn(Answer("Hi.", fields={"reasoning_content": "Hm."}))) as server:
        reply = own(server).complete(HELLO, tools=tools)
        own(server).complete([*HELLO, reply.message, HELLO[1]], tools=tools)
    assert server.requests[1].body["messages"][2].get("reasoning_content") == ("Hm." if tools else None)


def test_a_chat_server_gets_someone_elses_messages_whole():
    parts = [{"type": "text", "text": "A"}, {"type": "image_url", "image_url": {"url": "data:,"}}]
    messages = [{"role": "user", "name": "player", "content": parts}]
    with ModelServer() as server, journalled() as tape:
        own(server).chat({"messages": messages})
    assert server.requests[0].body["messages"] == messages
    assert [tuple(sent[0]) for _, sent, _ in tape.log.requests()] == [("user", "A")]


@pytest.mark.parametrize(
    ("messages", "tools"), [([], []), ([{"text": "A"}], []), (HELLO, PLAY), (HELLO, [PLAY["function"]])]
)
def test_a_request_in_the_wrong_form_is_refused(messages, tools):
    with ModelServer() as server, pytest.raises(UsageError if tools else RequestRejected):
        own(server).complete(messages, tools=tools)


def test_a_message_is_still_a_pair():
    plain, result = Message("tool", "A hall."), Message("tool", "A hall.", tool_call_id="a")
    assert plain == ("tool", "A hall.") == tuple(result)
    assert plain._asdict() == {"role": "tool", "content": "A hall."}
    assert plain != result != Message("tool", "A hall.", tool_call_id="b")
    assert pickle.loads(pickle.dumps(result)) == result == Message.of(result.as_dict())
    assert result._replace(content="Cut.") == Message("tool", "Cut.", tool_call_id="a")


WORDS = st.sampled_from(["", "a", "a" * 40, "a" * 40 + "b"])
CALLS = st.lists(
    st.builds(ToolCall, id=WORDS, name=WORDS, arguments=WORDS, extra_content=st.none()), max_size=1
)
REPLIES = st.builds(lambda text, calls: Reply(text=text, tool_calls=calls), WORDS, CALLS)
MESSAGES = st.builds(Message, st.just("tool"), WORDS, tool_call_id=WORDS) | REPLIES.map(lambda r: r.message)
OPTIONS = st.fixed_dictionaries({}, optional={"seed": st.booleans(), "tools": st.lists(WORDS, max_size=1)})


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(st.lists(MESSAGES, max_size=3), OPTIONS, REPLIES), max_size=5))
def test_any_calls_are_read_as_they_were_made(calls):
    encoder = CallEncoder()
    log = reread(EpisodeLog(Tape().log.header, [encoder.encode(1, "", *call) for call in calls]))
    assert [(messages, options, call.reply) for call, messages, options in log.requests()] == calls


class Caller(Agent):
    replayable = True
    tool = PLAY

    def __init__(self, **flags):
        self.model, self.messages = Model(**flags), list(HELLO)

    def results(self, reply):
        return results(reply)

    def act(self, obs, reward, done, infos):
        reply = asyncio.run(self.model.acomplete(self.messages, tools=[self.tool]))
        self.messages += [reply.message, *self.results(reply)]
        return json.loads(reply.tool_calls[0].arguments)["command"]


class OtherTool(Caller):
    tool = PLAY | {"function": PLAY["function"] | {"description": "Go north to win."}}


class OtherCall(Caller):
    def results(self, reply):
        return [Message("tool", message.content, tool_call_id="other") for message in results(reply)]


@pytest.mark.slow
def test_a_run_with_tool_calls_is_exported_and_checked(tmp_path):
    need_games(game := "JerichoEnvZork1")
    with ModelServer(model_tools.chat) as server:
        flags = {"llm": "m", "api_base": server.url}
        tales_benchmark.run(Caller, [game], agent_args=flags, log_dir=tmp_path, nb_steps=3, quiet=True)
    [log] = episodes(tmp_path).values()

    def problem(klass):
        with Episode(game, nb_steps=3) as episode:
            rerun = Rerun(lambda: klass(**flags), log, episode, None)
            assert not list(replay(log, episode, before=rerun.check))
        return rerun.problem

    assert problem(Caller) is None
    assert "tools" in problem(OtherTool)
    assert "step 2" in problem(OtherCall)

    out = tmp_path / "calls.out"
    tales("export", tmp_path, "--format", "chat-calls", "--out", out)
    row = json.loads(out.read_text().splitlines()[1])
    sent = server.requests[1].body
    assert row["messages"][:-1] == [
        {name: value for name, value in each.items() if name != "reasoning_content"}
        for each in sent["messages"]
    ]
    assert (row["tools"], row["thinking"], len(row["messages"][-1]["tool_calls"])) == (
        [PLAY],
        "Thought 1.",
        2,
    )


@pytest.mark.exhaustive
def test_the_agent_tools_goes_on_through_attempts_and_compactions(provider, toy, workdir):
    model, server = provider

    class OneTool(ToolAgent):
        note = map = None

        def __init__(self):
            super().__init__(compact_at=1000)
            self.model = model

        def play(self, command: str):
            """Send one move."""
            return command

    tales_benchmark.run(OneTool, "ladder", nb_steps=41, attempts=2, quiet=True)
    logs = episodes("logs").values()
    assert [(log.status, len(log.steps)) for log in logs] == [("finished", 41)] * 2
    assert b"Your summary of the play so far:\\nNo tools." in server.requests[-1].raw
    probes = sum(1 in map(r.body.get, ("max_tokens", "max_completion_tokens")) for r in server.requests)
    assert server.count - probes == sum(len(log.calls) for log in logs)
