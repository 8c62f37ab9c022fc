"""Retries, backing off and stopping."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from email.utils import formatdate

import openai
import pytest

from support.model_calls import HELLO, in_turn, instead_of_waiting, journalled
from support.model_server import DROP, OVERFLOW, Failure, ModelServer
from tales.errors import RunStopped
from tales.utils import is_recoverable_error
from tales_models import Model, ModelFailed, _retries
from tales_models._loop import run
from tales_models._request import Request


@pytest.fixture
def pauses(monkeypatch):
    """The waits between tries, which are skipped."""
    taken = []
    instead_of_waiting(monkeypatch, lambda seconds: taken.append(seconds))
    return taken


def at(server, **flags):
    model = Model(llm="m", api_base=server.url, **flags)
    model.check_setup()
    return model


@pytest.mark.parametrize(
    "failure",
    [
        *(Failure(status) for status in (408, 429, 500, 502, 503, 504, 529)),
        DROP,
        Failure(502, body=b"<html>Bad gateway</html>"),
        Failure(200, body=b'{"choices": ['),
        Failure(200, body=b'{"choices": []}'),
        Failure(200, "Upstream is busy.", {"code": 429}),
        Failure(429, "You exceeded your current quota for this minute. Please retry in 3s."),
        Failure(429, "Too many tokens, please wait."),
    ],
)
def test_a_passing_failure_is_retried_with_the_same_request(failure, pauses):
    with ModelServer(in_turn(failure, failure, "look")) as server, journalled() as tape:
        assert at(server).complete(HELLO).text == "look"
    assert len({request.raw for request in server.requests}) == 1
    assert (server.count, len(pauses), len(tape.records)) == (3, 2, 1)


@pytest.mark.parametrize(
    "failure",
    [
        *(
            Failure(status)
            for status in (400, 401, 402, 403, 404, 408, 409, 413, 422, 425, 429, 500, 503, 529)
        ),
        DROP,
        Failure(429, fields={"code": "insufficient_quota"}),
    ],
)
def test_the_helper_for_tale_suites_agents_retries_what_we_retry(failure, pauses):
    with ModelServer(in_turn(failure, failure, "look")) as server:
        client = openai.OpenAI(base_url=server.url, api_key="none", max_retries=0)
        with client, pytest.raises(openai.APIError) as error:
            client.chat.completions.create(model="m", messages=[])
        with suppress(ModelFailed, RunStopped):
            Model(llm="m", api_base=server.url, seed=None).complete(HELLO)
    assert is_recoverable_error(error.value) == bool(pauses)


def test_a_cancelled_chat_request_is_not_sent_again():
    cancelled = threading.Event()
    with ModelServer(
        lambda request: cancelled.set() or Failure(429, headers={"Retry-After": "800"})
    ) as server:
        model = at(server)
        with pytest.raises(ModelFailed, match="cancelled"):
            model.chat({"messages": [{"role": "user", "content": "A"}]}, cancelled)
    assert server.count == 1


@pytest.mark.slow
def test_a_slow_reply_times_out_and_is_asked_for_again(pauses):
    over = threading.Event()
    with ModelServer(lambda request: "late" if request.number == 1 and over.wait(60) else "look") as server:
        assert at(server, request_timeout=1).complete(HELLO).text == "look"
        over.set()


def test_waits_grow_with_jitter_and_the_run_stops_when_nothing_gets_through(pauses):
    with (
        ModelServer(in_turn(Failure(500))) as server,
        pytest.raises(RunStopped, match="no reply in 13 tries"),
    ):
        at(server).complete(HELLO)
    ceilings = [0.25, 0.5, 1, 2, 4, 8, 16, 32, 60, 60, 60, 60]
    assert all(top / 2 <= pause <= top for pause, top in zip(pauses, ceilings, strict=True))
    assert len(set(pauses[-4:])) == 4
    assert server.count == 13 + 1  # and the test message


@pytest.mark.parametrize("header", ["seconds", "ms", "date", "nonsense"])
def test_retry_after_is_obeyed(header, pauses):
    headers, least, most = {
        "seconds": ({"Retry-After": "40"}, 40, 41),
        "ms": ({"Retry-After-Ms": "2500"}, 2.5, 3),
        "date": ({"Retry-After": formatdate(time.time() + 600, usegmt=True)}, 500, 601),
        "nonsense": ({"Retry-After": "nan"}, 0, 1),
    }[header]
    with ModelServer(in_turn(Failure(429, headers=headers), "look")) as server:
        at(server).complete(HELLO)
    assert least <= pauses[0] <= most


@pytest.mark.parametrize(
    ("failure", "said"),
    [
        (Failure(401), "did not accept the key. Pass --key"),
        (Failure(403), "did not accept the key"),
        (Failure(400, "API key not valid."), "did not accept the key"),
        (Failure(402), "quota .* is used up"),
        (Failure(429, fields={"code": "insufficient_quota"}), "quota .* is used up"),
        (Failure(400, "Your credit balance is too low."), "quota .* is used up"),
        (Failure(404, "No such model."), "was not found.*No such model"),
        (Failure(429, headers={"Retry-After": "7200"}), "no more requests for 120 minutes"),
    ],
)
def test_a_fatal_answer_stops_every_episodes_requests(failure, said, pauses):
    with ModelServer(in_turn(failure)) as server:
        first = at(server)
        for model in (first, Model(llm="m", api_base=server.url, seed=2)):
            with pytest.raises(RunStopped, match=said):
                model.complete(HELLO)
    assert server.count == 1


def test_a_stop_wakes_those_that_wait_to_retry():
    replies = in_turn(Failure(429, headers={"Retry-After": "800"}), Failure(401))
    with ModelServer(replies) as server, ThreadPoolExecutor(2) as pool:
        model = at(server)
        calls = [pool.submit(model.complete, HELLO) for _ in range(2)]
        assert all(isinstance(call.exception(60), RunStopped) for call in calls)
    assert server.count == 2


def test_a_run_that_is_stopping_does_not_wait_to_retry():
    def fail(request):
        tape.stopping = True
        return Failure(429, headers={"Retry-After": "800"})

    with ModelServer(fail) as server, journalled() as tape, pytest.raises(RunStopped, match="is stopping"):
        at(server).complete(HELLO)


def test_a_later_run_in_the_same_process_is_not_blocked(monkeypatch):
    with ModelServer(in_turn(Failure(402), "look", Failure(402), "look")) as server:
        stopped = at(server)
        with pytest.raises(RunStopped):
            stopped.complete(HELLO)
        checked = at(server)
        assert checked.complete(HELLO).text == "look"

        with pytest.raises(RunStopped):
            checked.complete(HELLO)
        monkeypatch.setattr("tales_models._model._STOP_LASTS", 0)
        assert Model(llm="m", api_base=server.url).complete(HELLO).text == "look"


def test_an_address_where_nothing_ever_answered_is_soon_given_up(pauses):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        model = Model(llm="m", api_base=f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        with pytest.raises(RunStopped, match=r"can't be reached, after 5 tries.*refused"):
            model.complete(HELLO)
    assert sum(pauses) < 4


def test_an_address_that_serves_a_web_page_is_soon_given_up(pauses):
    with ModelServer(in_turn(Failure(200, body=b"<html>"))) as server:
        model = at(server)
        with pytest.raises(RunStopped, match=r"Check the address.*not a chat completion"):
            model.complete(HELLO)
    assert server.count == 5


def test_a_server_that_goes_away_is_waited_for(pauses):
    with ModelServer() as server:
        model = at(server)
        model.complete(HELLO)
    with pytest.raises(RunStopped, match="can't be reached, after 13 tries"):
        model.complete(HELLO)


def test_a_request_that_fails_while_others_succeed_fails_only_its_episode(monkeypatch):
    with ModelServer(lambda request: "look" if len(request.messages) == 1 else Failure(500)) as server:
        model = at(server, max_retries=3)
        instead_of_waiting(monkeypatch, lambda seconds: model.complete(HELLO[1:]))
        with pytest.raises(ModelFailed, match="failed on one request in 4 tries"):
            model.complete(HELLO)
        assert model.complete(HELLO[1:]).text == "look"


def test_a_request_too_large_for_the_rate_limit_is_not_retried():
    with ModelServer(in_turn("look", Failure(429, "Request too large for m on tokens per min."))) as server:
        model = at(server)
        model.complete(HELLO)
        with pytest.raises(ModelFailed, match="tokens per min"):
            model.complete(HELLO)
    assert server.count == 2


def test_a_request_that_is_only_ever_told_to_wait_keeps_its_place_while_others_succeed(monkeypatch):
    def crowded(request):
        return "look" if len(request.messages) == 1 or request.number > 20 else Failure(429)

    with ModelServer(crowded) as server:
        model = at(server, max_retries=3)
        instead_of_waiting(monkeypatch, lambda seconds: model.complete(HELLO[1:]))
        assert model.complete(HELLO).text == "look"


@pytest.mark.parametrize(
    "failure",
    [
        OVERFLOW,
        Failure(400, "Too long.", {"code": "context_length_exceeded"}),
        Failure(400, "This model's maximum context length is 2048 tokens. Reduce max_tokens."),
        Failure(400, "The decoder prompt (length 9) is longer than the maximum model length of 8."),
        Failure(400, "prompt is too long: 9 tokens > 8 maximum"),
        Failure(413),
    ],
)
def test_an_overflow_is_a_stored_reply(failure):
    with ModelServer(in_turn(failure)) as server, journalled() as tape:
        assert at(server).complete(HELLO, max_tokens=5).finish == "overflow"
    assert (server.count, tape.log.calls[0].reply.finish) == (1, "overflow")


@pytest.mark.slow
def test_concurrency_backs_off_to_what_the_server_takes_and_recovers(monkeypatch):
    monkeypatch.setattr(_retries, "FIRST_WAIT", 0.01)
    monkeypatch.setattr(_retries, "LONGEST_WAIT", 0.05)
    threads, crowd = 16, threading.Barrier(16)

    def two_at_a_time(request):
        if request.number == 1:  # it goes alone
            return None
        if request.number <= 1 + threads:
            crowd.wait(60)
            return Failure(429)
        return Failure(429) if server.in_flight > 2 else None

    def play(calls):
        for _ in range(calls):
            model.complete(HELLO)

    with ModelServer(latency=0.02, fail=two_at_a_time) as server, ThreadPoolExecutor(threads) as pool:
        model = at(server)
        play(1)
        list(pool.map(play, [4] * threads))
        assert server.count - 1 - threads < 1.3 * 4 * threads

        server.fail = None
        list(pool.map(play, [6] * threads))
        server.fail = lambda request: crowd.wait(60) is None  # passes only with all in flight at once
        list(pool.map(play, [1] * threads))
    assert not crowd.broken
    assert server.connections == threads


@pytest.mark.parametrize(
    "failure",
    [Failure(429, headers={"Retry-After": "3"}), Failure(502, body=b"<p>Down"), Failure(0), OVERFLOW],
)
def test_a_later_request_is_sent_and_fails_as_the_first(failure):
    request = Request(HELLO, {}, {}, {})
    with ModelServer(fail=lambda request: request.number != 2 and failure) as server:
        endpoint = at(server)._endpoint
        first, _, later = (run(endpoint.attempt(request)) for _ in range(3))
    assert first == later
    assert len({(sent.path, tuple(sent.headers.items()), sent.raw) for sent in server.requests}) == 1


@pytest.mark.slow
def test_a_later_reply_that_drips_times_out_and_the_next_is_whole():
    with ModelServer(lambda request: f"reply {request.number}") as server:
        model = at(server, request_timeout=3, max_retries=0)
        model.complete(HELLO)
        server.drip = 0.5
        with pytest.raises(ModelFailed, match="whole reply did not come in 3 seconds"):
            model.chat({"messages": [{"role": "user", "content": "Hello"}]})
        server.drip = 0
        assert model.complete(HELLO).text == "reply 3"


def test_a_cookie_that_the_server_sets_is_sent_back():
    cookie = Failure(500, headers={"Set-Cookie": "route=a"})
    with ModelServer(fail=lambda request: request.number == 2 and cookie) as server:
        model = at(server)
        for _ in range(3):
            model.complete(HELLO)
    assert [sent.headers.get("cookie") for sent in server.requests] == [None, None, "route=a", "route=a"]
