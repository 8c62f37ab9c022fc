"""The journal of one episode: it stores each model call, and answers from the log on a second run."""

import threading
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from pydantic import JsonValue

from tales._run.episodes import EpisodeLog, Sink
from tales._run.messages import Message, storable_json
from tales._run.migrations import as_asked_then
from tales._run.records import Call, Note, Reply
from tales._run.requests import spell_out, with_reply
from tales.agent import Resign
from tales.errors import RunStopped, TalesError
from tales.journal import acting, current, models_built
from tales_hosting._agent.calling import MemoryLost
from tales_hosting._agent.difference import difference, new_characters

_MUCH_NEW_TEXT = 1000


class Diverged(TalesError):
    """The game or the agent no longer does as it did when the log was written."""


class OutOfCalls(Resign):
    """The episode has made all the model calls that its run allows."""


@contextmanager
def outside_episodes() -> Iterator[list[Any]]:
    """Around an agent's code: a model call that it makes outside any episode gets a warning.

    It gives a list, which fills with each `tales_models.Model` that the code builds.
    """
    models: list[Any] = []
    acting.add(marker := object())
    token = models_built.set(models)
    try:
        yield models
    finally:
        models_built.reset(token)
        acting.discard(marker)


class CallEncoder:
    """Turns an episode's calls, in order, into records.

    Args:
        earlier: The longest request of the attempt before, which a prompt that holds all attempts repeats.
    """

    def __init__(self, earlier: Sequence[Message] = ()) -> None:
        self._earlier = earlier
        self._messages: Sequence[Message] = []
        self._options: dict[str, JsonValue] = {}
        self._tools: JsonValue = None

    def follow(
        self, messages: Sequence[Message], options: dict[str, JsonValue], reply: Reply | None = None
    ) -> None:
        """Take note of a call that is stored already, as the next is encoded against it.

        Args:
            messages: Its request.
            options: Its options.
            reply: Its reply. It is needed if it calls tools.
        """
        self._messages = with_reply(messages, reply) if reply else messages
        self._options, self._tools = options, options.get("tools") or self._tools

    def encode(
        self,
        step: int,
        observation: str,
        messages: Sequence[Message],
        options: Mapping[str, JsonValue],
        reply: Reply,
        seconds: float = 0,
    ) -> Call:
        """Make the record of the episode's next call.

        Args:
            step: The step that it was made for, from 1.
            observation: What the agent saw before that step.
            messages: The request.
            options: What was sent with it. Keep keys out.
            reply: What came back.
            seconds: How long it took.

        Returns:
            A record that holds only what differs from the last request.
        """
        options = self._options if options == self._options else storable_json(dict(options))
        changed = None if options == self._options else dict(options)
        same_tools = bool(changed and self._tools and changed.get("tools") == self._tools)
        if changed and same_tools:
            del changed["tools"]
        request = usual = difference(messages, self._messages, observation)
        if self._earlier and new_characters(usual) > _MUCH_NEW_TEXT:
            request = min(usual, difference(messages, self._earlier, observation), key=new_characters)
        record = Call(
            step=step,
            request=request,
            from_last_attempt=request is not usual,
            options=changed,
            same_tools=same_tools,
            reply=reply,
            seconds=round(seconds, 2),
        )
        self.follow(list(messages), dict(options), reply)
        return record


class Journal:
    """An agent may make the calls of one step side by side, from several threads or coroutines.

    It is found through a context variable and holds no lock while a reply is awaited, so the journals of
    many episodes can share one event loop.
    """

    def __init__(self, past: EpisodeLog, sink: Sink, max_calls: int | None = None) -> None:
        self.sink, self._max_calls = sink, max_calls
        self._past = past
        self._encoder = CallEncoder(past.earlier_request() if past.earlier_request else ())
        self._lock = threading.RLock()
        self._noted = {(note.kind, note.message) for note in past.notes}
        # Requests are spelled out a step at a time, as together they grow with the square of the steps.
        self._unread, self._requests = deque(call.step for call in past.calls), past.requests()
        self._stored: list[tuple[list[Message], Reply]] = []
        self._step, self._observation = 0, ""
        self.stopped: RunStopped | None = None
        """Why a call was refused, even if the agent caught that."""
        self.calls_this_step = 0
        # Calls count by their place in the episode, stored or not, so that a replay ends where the play did.
        self._call_steps, self._calls = list(self._unread), 0
        self._limited = self._refused = False

    @contextmanager
    def limited(self) -> Iterator[None]:
        """Around the agent's play. Once a call is refused, it ends in `OutOfCalls` whatever follows."""
        self._limited = True
        try:
            yield
        except Exception as error:
            if isinstance(error, RunStopped) or not self._refused:
                raise
        finally:
            self._limited = False
        if self._refused:
            self._refuse()

    def require_calls_left(self) -> None:
        with self._lock:
            if self._limited and self._max_calls is not None and self._calls >= self._max_calls:
                self._refuse()

    def _refuse(self) -> NoReturn:
        self._refused = True
        self.note("max-calls", f"The episode ended at its limit of {self._max_calls:,} model calls.")
        raise OutOfCalls

    @contextmanager
    def active(self) -> Iterator[None]:
        token = current.set(self)
        try:
            with outside_episodes():  # for any thread that the agent starts
                yield
        finally:
            current.reset(token)

    def begin(self, step: int, observation: str) -> None:
        if step != self._step:
            self._stored, self._calls = [], bisect_left(self._call_steps, step)
        self._step, self._observation, self.calls_this_step = step, observation, 0
        while self._unread and self._unread[0] <= step:
            call, messages, options = next(self._requests)
            self._encoder.follow(messages, options, call.reply)
            if self._unread.popleft() == step:
                self._stored.append((messages, call.reply))

    def call(
        self, messages: Sequence[Message], options: Mapping[str, JsonValue], send: Callable[[], Reply]
    ) -> Reply:
        messages = self._admit(messages)
        if stored := self.recall(messages, options):
            return stored
        with self._sending(messages, options) as store:
            return store(send())

    async def acall(
        self,
        messages: Sequence[Message],
        options: Mapping[str, JsonValue],
        send: Callable[[], Awaitable[Reply]],
    ) -> Reply:
        messages = self._admit(messages)
        if stored := self.recall(messages, options):
            return stored
        with self._sending(messages, options) as store:
            return store(await send())

    def _admit(self, messages: Sequence[Message]) -> list[Message]:
        with self._lock:
            self.require_calls_left()
            self._calls += 1
        return Message.list_of(messages)

    def recall(self, messages: list[Message], options: Mapping[str, JsonValue]) -> Reply | None:
        """The stored reply to a call that the agent makes now, or `None` if the call is to be sent."""
        with self._lock:
            self.calls_this_step += 1
            return self._recall(messages)

    @contextmanager
    def _sending(
        self, messages: list[Message], options: Mapping[str, JsonValue]
    ) -> Iterator[Callable[[Reply], Reply]]:
        """Around a call that is paid for. It checks the budget, and gives what stores the reply."""

        def store(reply: Reply) -> Reply:
            with self._lock:
                self.sink.append(self.encode(messages, options, reply, time.monotonic() - began))
            return reply

        if self.stopped:
            raise self.stopped
        try:
            self.sink.check()
            self.waiting()
            began = time.monotonic()
            yield store
        except RunStopped as stop:
            self.stopped = stop
            raise

    def encode(
        self, messages: Sequence[Message], options: Mapping[str, JsonValue], reply: Reply, seconds: float
    ) -> Call:
        self._call_steps.append(self._step)
        return self._encoder.encode(self._step, self._observation, messages, options, reply, seconds)

    def note(self, kind: str, message: str) -> None:
        with self._lock:
            if (kind, message) not in self._noted:
                self._noted.add((kind, message))
                self.sink.append(Note(step=self._step, kind=kind, message=message))

    def check(self) -> None:
        self.sink.check()

    def waiting(self, setback: str | None = None) -> None:
        if isinstance(self.sink, Sink):  # any object with `append` and `check` serves as a sink
            self.sink.waiting(setback)

    def _recall(self, messages: list[Message]) -> Reply | None:
        stored = self._stored
        for place, (sent, _) in enumerate(stored):
            if same_request(sent, as_asked_then(self._past.header.format, sent, messages)):
                return stored.pop(place)[1]
        if self._step > len(self._past.steps):
            if self._past.status != "finished":
                return None
            if not stored:
                self.stopped = MemoryLost(
                    f"On replay the agent calls its model after {self._past.header.key}, "
                    "and the log has no such call."
                )
                raise self.stopped
        # A step that was played is never paid for again, though it had another prompt or was imported.
        return stored.pop(0)[1] if stored else Reply(text=self._past.steps[self._step - 1].command)


def same_request(stored: list[Message], messages: list[Message]) -> bool:
    """Whether a request from `EpisodeLog.requests` is the one that an agent makes now."""
    if stored == messages:
        # The next request is cut from this list. Holding the agent's own objects, it compares by identity.
        stored[:] = messages
        return True
    return len(stored) == len(messages) and all(map(same_message, stored, messages))


def same_message(stored: Message, message: Message) -> bool:
    """Whether a stored message is what storing the other gives."""
    return stored == message or [stored] == spell_out(difference([message], [], ""), [], "")
