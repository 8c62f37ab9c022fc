"""What servers answer, as it is stored."""

import pytest

from support.model_calls import HELLO, in_turn, journalled
from support.model_server import Answer, Failure, ModelServer
from tales.journal import Message, Usage
from tales_models import Model

USAGE = {
    "prompt_tokens": 1000,
    "completion_tokens": 50,
    "total_tokens": 1050,
    "prompt_tokens_details": {"cached_tokens": 400},
    "completion_tokens_details": {"reasoning_tokens": 30},
}


def reply_to(outcome, llm="m", **flags):
    with ModelServer(in_turn(outcome)) as server, journalled() as tape:
        reply = Model(llm=llm, api_base=server.url, **flags).complete(HELLO)
    assert [call.reply for call in tape.log.calls] == [reply]
    return reply


@pytest.mark.parametrize(
    "answer",
    [
        Answer("> look", fields={"reasoning": "Hm."}),
        Answer("> look", fields={"reasoning_content": "Hm."}),
        Answer("> look", fields={"reasoning": "Hm.", "reasoning_content": "Hm."}),
        Answer("<think>Hm.</think>> look"),
        Answer("Hm.</think>> look"),
    ],
)
def test_thinking_is_stored_apart_from_the_raw_reply(answer):
    reply = reply_to(answer)
    assert (reply.text, reply.thinking) == ("> look", "Hm.")


def test_under_paper_tags_stay_unless_thinking_was_asked_for():
    assert reply_to("<think>Hm.</think>look", protocol="paper").text == "<think>Hm.</think>look"


@pytest.mark.parametrize(
    ("outcome", "text", "finish"),
    [
        (Answer(None), "", "stop"),
        (Answer("go no", "length"), "go no", "length"),
        (Answer(None, fields={"refusal": "I won't."}), "I won't.", "refusal"),
        (Answer("", "content_filter"), "", "refusal"),
        (Failure(400, "Blocked.", {"code": "content_filter"}), "", "refusal"),
        (Answer([{"type": "thinking"}, {"type": "text", "text": "look"}]), "look", "stop"),
        (Answer(None, "tool_calls", {"tool_calls": [{"function": {"arguments": "{"}}]}), "", "stop"),
        (Answer("a\ud83d", fields={"reasoning": "\udc00"}), "a\ufffd", "stop"),
        (Failure(200, body=b'{"choices": [{"message": {"content": "a\xff"}}]}'), "a\ufffd", "stop"),
    ],
)
def test_odd_answers_are_replies(outcome, text, finish):
    reply = reply_to(outcome)
    assert (reply.text, reply.finish) == (text, finish)
    reply.model_dump_json()


def test_a_lone_surrogate_in_a_request_is_replaced():
    with ModelServer() as server:
        Model(llm="m", api_base=server.url).complete([Message("user", "a\ud83d"), *HELLO])
    assert server.requests[0].messages[0] == ("user", "a\ufffd")


def test_tokens_are_the_providers_and_are_priced_by_the_library():
    usage = reply_to(Answer("look", usage=USAGE), llm="gpt-4o-mini").usage
    assert (usage.prompt, usage.cached, usage.reply, usage.thinking) == (1000, 400, 20, 30)
    assert usage.cost == pytest.approx((600 * 0.15 + 400 * 0.075 + 50 * 0.6) / 1e6)


@pytest.mark.parametrize(
    ("prices", "millionths"),
    [
        ({"price_input": 2, "price_output": 10}, 2500),
        ({"price_input": 2, "price_output": 10, "price_cached": 0}, 1700),
        ({"price_input": 0, "price_output": 0}, 0),
    ],
)
def test_the_users_prices_come_first(prices, millionths):
    cost = reply_to(Answer("look", usage=USAGE), llm="gpt-4o-mini", **prices).usage.cost
    assert cost == pytest.approx(millionths / 1e6)


@pytest.mark.parametrize(
    ("figures", "usage"),
    [
        ({"prompt_tokens": 70}, Usage(prompt=70, reply=1)),
        ({"prompt_tokens": 7, "prompt_cache_hit_tokens": 3}, Usage(prompt=7, cached=3, reply=1)),
        ({"completion_tokens": 2, "reasoning_tokens": 9}, Usage(prompt=7, reply=2, thinking=9)),
        (
            {"prompt_tokens": "many", "completion_tokens": -1, "prompt_tokens_details": None},
            Usage(prompt=7, reply=1),
        ),
    ],
)
def test_partial_figures_count_and_the_rest_is_estimated(figures, usage):
    found = reply_to(Answer("look", usage=figures)).usage
    assert found.model_copy(update={"cost": None}) == usage.model_copy(update={"estimated": True})


def test_a_reply_with_no_figures_plays_and_is_noted():
    with ModelServer(in_turn(Answer("look", usage=None))) as server, journalled() as tape:
        reply = Model(api_base=server.url).complete(HELLO)
    assert (reply.text, reply.usage.total, reply.usage.estimated) == ("look", 8, True)
    assert tape.notes("no-usage")
