"""The conversation with the model, and its compaction."""

from collections.abc import Callable, Sequence

from tales import journal
from tales.journal import Message, Reply, ToolCall
from tales_agents.tool_agent import _prompts as prompts
from tales_models import estimate_tokens

KEPT_STEPS = 5
_LONGEST_SUMMARY = 1000
"""In words."""


class History:
    """Messages are only ever added, so that a provider can cache them, until a compaction starts afresh.

    Args:
        system_prompt: The first message.
        limit: The tokens at which it is `full`.
    """

    def __init__(self, system_prompt: str, limit: int) -> None:
        self.messages = [Message("system", system_prompt)]
        self.notes: dict[int, str] = {}
        self.limit = limit
        """It is also the most characters of the notes, and of the summary: each a quarter of the whole."""
        self.steps: list[str] = []
        """What the messages tell of the game, as text. After a compaction the last steps are shown so, as a
        provider may refuse signed thinking once what came before it has changed."""
        self._summary = ""
        self._counted = self._floor = 0
        self._estimated = _size(self.messages[0])

    @property
    def full(self) -> bool:
        return self._tokens >= max(self.limit, self._floor)

    @property
    def shortest(self) -> bool:
        """Whether a compaction would leave it as it is."""
        return len(self.messages) <= 2 and len(self.steps) <= 1

    @property
    def _tokens(self) -> int:
        """A server may give no count, or that of a request which it has cut."""
        return max(self._counted, self._estimated)

    def add_reply(self, reply: Reply) -> None:
        if len(self.messages) == 2:  # or a low limit would have it compacted at every call
            self._floor = max(reply.usage.prompt, self._tokens) * 3 // 2
        self._counted = reply.usage.total
        message = reply.message
        blank = not (message.tool_calls or message.content.strip())
        self._add(message._replace(content="(nothing)") if blank else message)

    def add_result(self, call: ToolCall, result: str) -> None:
        self._add(Message("tool", result, tool_call_id=call.id))

    def say(self, text: str) -> None:
        if self.messages[-1].role == "user":
            self._estimated -= _size(unanswered := self.messages.pop())
            text = f"{unanswered.content}\n\n{text}"
        self._add(Message("user", text))

    def _add(self, message: Message) -> None:
        self.messages.append(message)
        self._estimated += _size(message)

    def compact(self, ask: Callable[..., Reply], answer: Callable[[ToolCall], str], overflowed: bool) -> None:
        """Replace the messages with the notes, a summary and the last steps.

        Args:
            ask: Calls the model with some messages, and with its tools unless `tools=()`.
            answer: Gives the result of a tool call.
            overflowed: The messages don't fit the model's context. Later compactions then come sooner.
        """
        if overflowed:
            self.limit = min(self.limit, self._tokens * 3 // 4)
        question = prompts.COMPACT.format(words=min(self.limit // 10, _LONGEST_SUMMARY))
        summary = "" if overflowed else self._summarise_messages(ask, answer, question)
        covered = len(self.steps)
        if not summary:
            summary, covered = self._summarise_steps(ask, question)
        if not summary:
            journal.note("no-summary", "The model gave no summary, so some of its history was lost.")
        self._summary = (summary or self._summary)[: self.limit]
        kept = max(min(KEPT_STEPS, len(self.steps) // 2), 1)
        del self.steps[: min(covered, len(self.steps) - kept)]
        self.messages, self._counted = self._afresh(self.steps), 0
        self._estimated = sum(map(_size, self.messages))

    def _summarise_messages(
        self, ask: Callable[..., Reply], answer: Callable[[ToolCall], str], question: str
    ) -> str:
        """The request extends the last, so it is cached. A model may first want to write some notes."""
        # What we have just said has not been sent, and some servers refuse two user messages in a row.
        messages = self.messages[: -1 if self.messages[-1].role == "user" else None]
        messages.append(Message("user", question))
        if (reply := ask(messages)).tool_calls:
            results = [Message("tool", answer(call), tool_call_id=call.id) for call in reply.tool_calls]
            reply = ask([*messages, reply.message, *results, messages[-1]])
        return _summary_in(reply)

    def _summarise_steps(self, ask: Callable[..., Reply], question: str) -> tuple[str, int]:
        """With no tools to call, and of as many of the oldest steps as fit. It also gives their number."""
        count = len(self.steps)
        while True:
            reply = ask(self._afresh(self.steps[:count], question), tools=())
            if reply.finish != "overflow" or count == 1:
                return _summary_in(reply), count
            count = count * 2 // 3

    def _afresh(self, steps: Sequence[str], *preface: str) -> list[Message]:
        notes = "\n".join(f"{number}. {text}" for number, text in self.notes.items())
        parts = {prompts.NOTES: notes, prompts.SUMMARY: self._summary, prompts.LAST_STEPS: "\n\n".join(steps)}
        text = "\n\n".join([*preface, *(f"{heading}\n{part}" for heading, part in parts.items() if part)])
        return [self.messages[0], Message("user", text)]


def _size(message: Message) -> int:
    return estimate_tokens(message.content, *(call.arguments for call in message.tool_calls))


def _summary_in(reply: Reply) -> str:
    return "" if reply.tool_calls or reply.finish == "refusal" else reply.text.strip()
