"""A trial's way to the teacher's model."""

import threading
from pathlib import Path

from tales.journal import Reply
from tales_course._inside import events
from tales_course._model.model import Json, Model, NoReply, Refused
from tales_models.proxy import ChatProxy, ProxyError, chat_message

_UNGRADED = "The model is not available. This trial is left ungraded."


class Proxy(ChatProxy):
    """What went wrong is kept here, where the submission can't swallow it."""

    def __init__(self, model: Model, log: Path, max_calls: int) -> None:
        super().__init__()
        self.calls = self.tokens = self.waiting = self.refusals = 0
        self.failure: str | None = None
        self.has_model = model.provider is not None
        self._model, self._log, self._max_calls = model, log, max_calls
        self._lock = threading.Lock()

    @property
    def overused(self) -> bool:
        return self.calls > self._max_calls

    def unsupported(self) -> ProxyError:
        self.failure = "it uses InferenceClient for more than chat, and only chat is supported"
        return ProxyError(503, _UNGRADED)

    def chat(self, request: Json) -> Reply:
        with self._lock:
            self.calls += 1
            if self.overused:
                raise ProxyError(400, "This trial has used up its model calls.")
            self.waiting += 1
        try:
            reply = self._model.ask(self.with_thinking(request), self.ended)
        except (Refused, NoReply) as error:
            with self._lock:
                if isinstance(error, NoReply):
                    self.failure = self.failure or str(error)
                else:
                    self.refusals += 1
            self._record(request, error=str(error))
            # Any other cause may quote the provider about the key.
            told = (400, str(error)) if isinstance(error, Refused) else (503, _UNGRADED)
            raise ProxyError(*told) from None
        finally:
            with self._lock:
                self.waiting -= 1
        with self._lock:
            self.tokens += reply.usage.total
        self._record(request, reply=chat_message(reply))
        return reply

    def _record(self, request: Json, **outcome: object) -> None:
        if not self.ended.is_set():
            events.append(self._log, "model", messages=request["messages"], **outcome)
