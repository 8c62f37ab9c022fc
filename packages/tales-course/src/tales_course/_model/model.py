"""Ask the teacher's model within a budget, and tell whose fault a failure is."""

import threading
from pathlib import Path
from typing import Any

from tales.errors import RunStopped
from tales.journal import Reply
from tales_course._model.providers import Provider
from tales_models import ModelFailed, RequestRejected

Json = dict[str, Any]

NO_MODEL = "it needs a model: give --llm, or set HF_TOKEN"

_FAILURES_IN_A_ROW = 5
_ORDINARY_REQUEST = {"messages": [{"role": "user", "content": "Say yes."}], "temperature": 0.0, "seed": 1}


class Refused(Exception):
    """The request was at fault. The submission is told so, and plays on."""


class NoReply(Exception):
    """The submission was not at fault, so its trial can't be graded."""


class Model:
    """Shared by all trials. `ledger` holds the tokens of each call, those of earlier runs too."""

    def __init__(self, provider: Provider | None, ledger: Path, budget: int | None) -> None:
        self.provider = provider
        self.tokens = sum(map(int, ledger.read_text().split())) if ledger.exists() else 0
        self.halted: str | None = None
        """Why no later call can succeed either."""
        self._ledger, self._budget = ledger, budget
        self._failures = 0
        self._lock = threading.Lock()

    def ask(self, request: Json, abandoned: threading.Event) -> Reply:
        try:
            return self._ask(request, abandoned)
        except Refused as refusal:
            # An empty account, or an option that the model lacks, is answered as a bad request too.
            try:
                self._ask({**_ORDINARY_REQUEST, "model": request["model"], "max_tokens": 16}, abandoned)
            except Refused:
                raise self._failed(f"the model refuses even a plain request: {refusal}") from None
            raise

    def _ask(self, request: Json, abandoned: threading.Event) -> Reply:
        if self.provider is None:
            raise NoReply(NO_MODEL)
        if self._budget is not None and self.tokens >= self._budget:
            self.halted = f"the budget is spent, at {self.tokens:,} tokens: raise --max-tokens"
        if self.halted:
            raise NoReply(self.halted)
        if not self.provider.any_model:
            request = {name: value for name, value in request.items() if name != "model"}
        try:
            reply, _ = self.provider.model.chat(request, abandoned)
        except RequestRejected as error:
            raise Refused(str(error)) from None
        except ModelFailed as error:
            raise self._failed(f"the provider failed: {error}") from None
        except RunStopped as error:
            self.halted = f"the provider refuses the key or the account: {error}"
            raise NoReply(self.halted) from None

        with self._lock, self._ledger.open("a") as ledger:
            self.tokens += reply.usage.total
            self._failures = 0
            ledger.write(f"{reply.usage.total}\n")
        return reply

    def _failed(self, cause: str) -> NoReply:
        with self._lock:
            self._failures += 1
            if self._failures >= _FAILURES_IN_A_ROW:
                self.halted = cause
        return NoReply(cause)
