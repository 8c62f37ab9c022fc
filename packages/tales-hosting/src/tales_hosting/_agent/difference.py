"""What is new in a request, given the one before. `tales._run.requests` spells it out again."""

from collections.abc import Sequence

from tales._run.records import Message, NewMessage
from tales._run.requests import Difference
from tales_hosting.text import shared_prefix

_WORTH_KEEPING = 32


def difference(messages: Sequence[Message], last: Sequence[Message], observation: str) -> Difference:
    shared = len(last) if list(messages[: len(last)]) == list(last) else 0
    pieces: Difference = [(0, shared)] if shared else []
    # Where a message stands more than once, the first is most likely to start a long slice.
    places = {} if shared else {message: place for place, message in reversed(list(enumerate(last)))}
    for place, message in enumerate(messages[shared:], shared):
        piece = pieces[-1] if pieces else None
        if isinstance(piece, tuple) and piece[1] < len(last) and last[piece[1]] == message:
            pieces[-1] = (piece[0], piece[1] + 1)
        elif message in places:
            pieces.append((places[message], places[message] + 1))
        else:
            keep = shared_prefix(last[place].content, message.content) if place < len(last) else 0
            keep = keep if keep >= _WORTH_KEEPING else 0
            rest = message.content[keep:]
            parts = rest.split(observation) if observation else [rest]
            pieces.append(NewMessage(role=message.role, keep=keep, parts=parts, **vars(message)))
    return pieces


def new_characters(pieces: Difference) -> int:
    return sum(len(part) for piece in pieces if isinstance(piece, NewMessage) for part in piece.parts)
