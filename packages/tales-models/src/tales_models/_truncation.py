"""Notices a server that fits a prompt to its context with no error.

Ollama drops the oldest turns, or the middle of a lone one, and counts only what is left. A word is at least
one token, so the sign is a count that grows by less than the words. It has innocent causes too, such as a
template that drops old thinking, so a probe decides: the same request with its oldest turn made longer.
"""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from tales import journal
from tales.journal import Message
from tales_models._request import EachMessage

_SMALLEST_CONTEXT = 128
_NOISE = 16
"""Tokens by which two requests of as many words may differ."""
_PADDING = "word " * 32
_BEGUN_AGAIN = 0.75
"""A request with less than this share of the words has other text, such as a summary, to compare with."""
_ROOM = 0.9
"""The share of a truncated request's words to stay under, as other words may take more tokens."""


@dataclass
class _Sizes:
    words: int = 0
    """Of the longest request that the model saw whole, since the history last began again."""
    tokens: int = 0
    most_tokens: int = 0
    too_many_words: float = math.inf


class Truncation:
    """Each episode learns the size for itself, so that its score does not depend on the others."""

    def __init__(self) -> None:
        self._episodes: WeakKeyDictionary[object, _Sizes] = WeakKeyDictionary()
        self._counts: set[int] = set()
        self._tested = False
        self._words = EachMessage(_words)

    def expected(self, messages: list[Message]) -> bool:
        """Whether these are about as long as some that were truncated."""
        most = self._sizes().too_many_words
        return most < math.inf and sum(self._words(messages)) > most

    async def happened(
        self, messages: list[Message], tokens: int, count: Callable[[list[Message]], Awaitable[int]]
    ) -> bool:
        """`tokens` is the server's count of the messages. `count` asks for that of others, or gives 0."""
        sizes, words = self._sizes(), sum(self._words(messages))
        self._note(tokens)
        missing = (words - sizes.words) - (tokens - sizes.tokens)
        at_ceiling = tokens == sizes.most_tokens and words != sizes.words
        sizes.most_tokens = max(sizes.most_tokens, tokens)
        if words < sizes.words * _BEGUN_AGAIN and not at_ceiling:
            sizes.words, sizes.tokens, sizes.most_tokens = words, tokens, tokens
        unclear = words <= sizes.words or 0 < missing <= _NOISE
        if tokens < _SMALLEST_CONTEXT or (unclear and not at_ceiling):
            return False
        if missing > 0 or at_ceiling:
            if len(self._counts) < 2 and tokens < words and not self._tested:
                self._tested = True
                self._note(await count([Message("user", "Hello.")]))
            if len(self._counts) < 2:  # a count that never changes is made up
                return False
            if 0 < await count(_padded(messages, words)) <= tokens:
                sizes.too_many_words = min(sizes.too_many_words, words * _ROOM)
                return True
        sizes.words, sizes.tokens = words, tokens
        return False

    def _note(self, tokens: int) -> None:
        if tokens and len(self._counts) < 2:
            self._counts.add(tokens)

    def _sizes(self) -> _Sizes:
        return self._episodes.setdefault(journal.current.get() or self, _Sizes())


def _words(message: Message) -> int:
    return len(message.content.split()) + sum(len(call.arguments.split()) for call in message.tool_calls)


def _padded(messages: list[Message], words: int) -> list[Message]:
    place = next((place for place, message in enumerate(messages) if message.role != "system"), 0)
    # The number keeps it from matching an earlier probe, as some servers don't count what they have cached.
    longer = messages[place]._replace(content=f"{words} {_PADDING}{messages[place].content}")
    return [*messages[:place], longer, *messages[place + 1 :]]
