"""What servers do at the level of HTTP, against the standard library's server."""

import asyncio
import gzip
import json
import multiprocessing
import os
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.model_calls import HELLO
from support.model_server import ModelServer
from tales.errors import RunStopped
from tales.journal import Message
from tales_models import Model
from tales_models._clients import http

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
def serving(answer, tls=None):
    with Server(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True) if tls else server.socket
        server.answer, server.seen, server.hung_up = answer, [], threading.Semaphore(0)
        server.origin = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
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


@pytest.mark.parametrize("exempt", ["127.0.0.1", "localhost, 127.0.0.0/8", "localhost,*", "127.0.0.1:{port}"])
def test_no_proxy_is_obeyed(exempt, monkeypatch):
    with serving(compressed) as proxy, serving(compressed) as server:
        monkeypatch.setenv("all_proxy", proxy.origin)
        monkeypatch.setenv("http_proxy", proxy.origin)
        monkeypatch.setenv("no_proxy", exempt.format(port=server.server_port))
        model_at(server.origin).complete(HELLO)
    assert (len(proxy.seen), len(server.seen)) == (0, 1)


@pytest.mark.parametrize("status", [100, 102, 103])
def test_each_reply_goes_to_its_own_request_after_an_interim_answer(status):
    def interim(handler):
        handler.take().wfile.write(b"HTTP/1.1 %d Wait\r\n\r\n" % status * 2)
        handler.reply(body=ANSWER.replace(b"look", b"%d" % len(handler.server.seen)))

    with serving(interim) as server:
        model = model_at(server.origin)
        assert [model.complete(HELLO).text for _ in range(3)] == ["1", "2", "3"]


@pytest.mark.slow
def test_an_idle_connection_is_given_up():
    """A router forgets one without a word to either end."""
    with serving(compressed) as server:
        model = model_at(server.origin)
        model.complete(HELLO)
        assert server.hung_up.acquire(timeout=60)
        assert model.complete(HELLO).text == "look"


@pytest.mark.slow
def test_a_certificate_must_be_trusted(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    monkeypatch.setattr(http, "_tls_context", http._tls_context.__wrapped__)
    with serving(compressed, tls) as server:
        with pytest.raises(RunStopped, match="certificate"):
            model_at(server.origin).complete(HELLO)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        model = model_at(server.origin)
        model.check_setup()
        assert model.complete(HELLO).text == "look"


def test_a_cancelled_call_gives_up_its_place():
    asked, over = threading.Event(), threading.Event()

    def reply(request):
        return "late" if request.number == 1 and (asked.set() or over.wait(60)) else "look"

    async def cancel_and_ask():
        first = asyncio.create_task(model.acomplete(HELLO))
        await asyncio.to_thread(asked.wait, 60)
        first.cancel()
        return await model.acomplete(HELLO)

    with ModelServer(reply) as server:
        model = model_at(server.origin)
        model._endpoint.concurrency.limit = 1
        assert asyncio.run(cancel_and_ask()).text == "look"
        assert server.in_flight == 1
        over.set()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_has_connections_of_its_own():
    with ModelServer() as server:
        model = model_at(server.origin)
        model.complete(HELLO)
        child = multiprocessing.get_context("fork").Process(target=model.complete, args=(HELLO,), daemon=True)
        child.start()
        child.join(60)
        model.complete(HELLO)
    assert (child.exitcode, server.count) == (0, 3)
    assert server.connections >= 2


@pytest.mark.slow
def test_the_import_is_light_and_the_exit_is_quiet():
    program = """
import sys, tales_models
assert not {"llm", "aiohttp", "httpx2"} & sys.modules.keys()
model = tales_models.Model(llm="m", api_base=sys.argv[1])
model.complete([("user", "Hello.")])
"""
    with ModelServer() as server:
        ended = subprocess.run([sys.executable, "-c", program, server.url], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr, server.count) == (0, "", 1)
