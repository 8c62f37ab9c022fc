from hypothesis import given
from hypothesis import strategies as st

from tales._run.requests import spell_out
from tales.journal import ToolCall
from tales.store import Call, Message, Reply
from tales_hosting._agent.difference import difference

texts = st.lists(st.sampled_from(["a", "room", "long " * 10, "\n"]), max_size=4).map("".join)
requests = st.lists(st.builds(Message, st.sampled_from(["user", "assistant"]), texts), max_size=6)


@given(requests, requests, texts)
def test_any_request_is_recovered_from_its_difference(last, messages, observation):
    for request in (messages, last + messages, last[1:] + messages):
        assert spell_out(difference(request, last, observation), last, observation) == request


def test_a_difference_does_not_grow_with_the_history():
    turns = [Message("user", f"Room {n}. " * 20) for n in range(101)]
    growing, sliding = (turns[:-1], turns), ([turns[0], *turns[10:-1]], [turns[0], *turns[11:]])
    merged = [[Message("user", "".join(turn.content for turn in request))] for request in growing]
    for last, request in (growing, sliding, merged):
        call = Call(step=1, request=difference(request, last, turns[-1].content), reply=Reply())
        assert len(call.model_dump_json(include={"request"}, exclude_defaults=True)) < 90


def test_a_conversation_with_tools_is_searched_without_comparing_every_pair_of_turns(monkeypatch):
    calls = [ToolCall(id=str(number), name="play", arguments="{}") for number in range(300)]
    last = [Message("assistant", "", tool_calls=[call]) for call in calls]
    last += [Message("tool", "OK.", tool_call_id=call.id) for call in calls]
    compared, equal = [], Message.__eq__
    monkeypatch.setattr(Message, "__eq__", lambda *pair: compared.append(pair) or equal(*pair))
    assert difference(last[200:], last, "") == [(200, 600)]
    assert len(compared) < len(last)
