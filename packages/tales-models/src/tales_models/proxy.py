"""A loopback server that takes another program's chat requests, so that the key stays in our process."""

import json
import secrets
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from tales.journal import Message, Reply
from tales_models._request import Json, message_text

__all__ = ["ChatProxy", "ProxyError", "chat_message"]

_MOST_BYTES = 16_000_000


class ProxyError(Exception):
    """An answer with an HTTP status other than 200. The client sees the message, so keep keys out of it."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class ChatProxy(ThreadingHTTPServer):
    """Serves OpenAI's chat protocol at `url`, inside a `with` block. A subclass defines `chat`."""

    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        # Other users of the machine can reach the port, but can't guess the path.
        self.prefix = f"/{secrets.token_urlsafe(16)}/v1"
        self.url = f"http://127.0.0.1:{self.server_port}{self.prefix}"
        self.ended = threading.Event()
        self.signed_turns: dict[str, Message] = {}

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.ended.set()
        self.shutdown()
        self.server_close()

    def chat(self, request: Json) -> Reply:
        """Give the reply to the body of a request, or raise `ProxyError`. Each request has its own thread."""
        raise NotImplementedError

    def unsupported(self) -> ProxyError:
        """Give the answer to a request for anything but a chat completion."""
        return ProxyError(404, "Only /chat/completions is served. Set the client to OpenAI's chat protocol.")

    def with_thinking(self, request: Json) -> Json:
        """Copy a request for `Model.chat`, with the signed thinking that the protocol has no place for."""
        messages = [self.signed_turns.get(_call_ids(message), message) for message in request["messages"]]
        return request | {"messages": messages}


def chat_message(reply: Reply) -> Json:
    """Return a reply as the `message` of OpenAI's chat protocol."""
    thinking = {"reasoning": reply.thinking, "reasoning_content": reply.thinking} if reply.thinking else {}
    return reply.message.as_dict() | thinking


def _call_ids(message: Json) -> str:
    return " ".join(str(call.get("id") or "") for call in message.get("tool_calls") or ()).strip()


class _Handler(BaseHTTPRequestHandler):
    server: ChatProxy
    timeout = 30

    def do_POST(self) -> None:
        with suppress(OSError):  # the client has gone
            try:
                request = self._read()
                reply = self.server.chat(request)
            except ProxyError as error:
                self._send(error.status, {"error": {"message": str(error)}})
                return
            if reply.provider_data and (ids := _call_ids(chat_message(reply))):
                self.server.signed_turns[ids] = reply.message
            self._send(200, _completion(request, reply), stream=bool(request.get("stream")))

    def _read(self) -> Json:
        if not self.path.startswith(self.server.prefix):
            raise ProxyError(404, "There is nothing here.")
        try:
            body = self.rfile.read(min(max(int(self.headers["Content-Length"]), 0), _MOST_BYTES + 1))
            if len(body) > _MOST_BYTES:
                raise ProxyError(400, f"The request is larger than the limit of {_MOST_BYTES // 10**6} MB.")
            if not self.path.endswith("/chat/completions"):
                raise self.server.unsupported()
            request: Json = json.loads(body)
            for message in request["messages"]:
                message_text(message), message["role"], _call_ids(message)
            # `huggingface_hub` sends a JSON schema in the shape of its own server.
            wanted = request.get("response_format") or {}
            if wanted.get("type") in ("json", "json_object") and wanted.get("value"):
                schema = {"name": "reply", "schema": wanted["value"]}
                request["response_format"] = {"type": "json_schema", "json_schema": schema}
            return {"model": "", **request}
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
            problem = "A chat request needs a list of messages, each with a role and text."
            raise ProxyError(400, problem) from None

    def _send(self, status: int, document: Json, stream: bool = False) -> None:
        body = json.dumps(document)
        content = (f"data: {body}\n\ndata: [DONE]\n\n" if stream else body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if stream else "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _completion(request: Json, reply: Reply) -> Json:
    """A stream gets the whole reply as its one chunk."""
    message, stream, usage = chat_message(reply), request.get("stream"), reply.usage
    if calls := message.get("tool_calls"):
        message["tool_calls"] = [{"index": index, **call} for index, call in enumerate(calls)]
    finish = {"stop": "tool_calls" if calls else "stop", "refusal": "content_filter"}.get(
        reply.finish, "length"
    )
    tokens = {"prompt_tokens": usage.prompt, "completion_tokens": usage.reply + usage.thinking}
    return {
        "id": secrets.token_hex(8),
        "object": "chat.completion.chunk" if stream else "chat.completion",
        "created": int(time.time()),
        "model": request["model"],
        "system_fingerprint": "",
        "choices": [{"index": 0, "delta" if stream else "message": message, "finish_reason": finish}],
        "usage": {**tokens, "total_tokens": sum(tokens.values())},
    }
