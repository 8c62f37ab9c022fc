"""What servers do at the level of HTTP, against the standard library's server."""

import gzip
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.model_calls import HELLO
from tales.journal import Message
from tales_models import Model

ANSWER = json.dumps({"choices": [{"message": {"content": "look"}}]}).encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.server.seen.append((self.path, self.headers.keys()))
        self.server.answer(self)

    def reply(self, status=200, body=ANSWER, **headers):
        self.send_response(status)
        for name, text in ({"Content_Length": len(body)} | headers).items():
            if text is not None:
                self.send_header(name.replace("_", "-"), text)
        self.end_headers()
        self.wfile.write(body)

    def take(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        return self

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def shutdown_request(self, request):
        super().shutdown_request(request)
        self.hung_up.release()


@contextmanager
def serving(answer):
    with Server(("127.0.0.1", 0), Handler) as server:
        server.answer, server.seen, server.hung_up = answer, [], threading.Semaphore(0)
        server.origin = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def model_at(origin):
    return Model(llm="m", api_base=f"{origin}/v1", max_retries=0)


def chunked(handler):
    body = b"%x\r\n%s\r\n0\r\n\r\n" % (len(ANSWER), ANSWER)
    handler.take().reply(body=body, Content_Length=None, Transfer_Encoding="chunked")


def compressed(handler):
    handler.take().reply(body=gzip.compress(ANSWER), Content_Encoding="gzip")


def ended_by_closing(handler):
    handler.take().reply(Content_Length=None, Connection="close")


def moved_after_the_first(handler):
    stays = len(handler.server.seen) == 1 or handler.path == "/new"
    handler.take().reply() if stays else handler.take().reply(307, b"", Location="/new")


@pytest.mark.parametrize("answer", [chunked, compressed, ended_by_closing, moved_after_the_first])
def test_each_kind_of_answer_is_read_and_no_header_is_sent_twice(answer):
    with serving(answer) as server:
        model = model_at(server.origin)
        assert [model.complete(HELLO).text for _ in range(3)] == ["look"] * 3
    for _, names in server.seen:
        assert len({name.lower() for name in names}) == len(names)


def test_a_connection_that_the_server_closed_while_idle_costs_no_try():
    def hang_up_unannounced(handler):
        handler.take().reply()
        handler.close_connection = True

    with serving(hang_up_unannounced) as server:
        model = model_at(server.origin)
        for _ in range(3):
            assert model.complete(HELLO).text == "look"
            assert server.hung_up.acquire(timeout=60)


def test_a_refusal_that_comes_before_the_request_is_read_is_understood():
    def refuse_long(handler):
        long = int(handler.headers["Content-Length"]) > 1000
        handler.reply(413, b"Too long.", Connection="close") if long else handler.take().reply()

    with serving(refuse_long) as server:
        model = model_at(server.origin)
        model.complete(HELLO)
        assert model.complete([Message("user", "x" * 20_000_000)]).finish == "overflow"


def test_a_proxy_is_used(monkeypatch):
    with serving(compressed) as proxy, serving(compressed) as server:
        monkeypatch.setenv("http_proxy", proxy.origin)
        monkeypatch.setenv("no_proxy", "")
        model = model_at(server.origin)
        assert [model.complete(HELLO).text for _ in range(2)] == ["look"] * 2
    assert ([path for path, _ in proxy.seen], server.seen) == (
        [f"{server.origin}/v1/chat/completions"] * 2,
        [],
    )
