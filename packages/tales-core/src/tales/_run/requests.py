"""A request repeats nearly all of the one before, so only the difference is stored."""

from collections.abc import Sequence

from tales._run.records import Message, NewMessage
from tales.text import shared_prefix

Difference = list[tuple[int, int] | NewMessage]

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
            pieces.append(NewMessage(role=message.role, keep=keep, parts=parts))
    return pieces


def spell_out(pieces: Difference, last: Sequence[Message], observation: str) -> list[Message]:
    messages: list[Message] = []
    for piece in pieces:
        if isinstance(piece, tuple):
            messages += last[piece[0] : piece[1]]
        else:
            start = last[len(messages)].content[: piece.keep] if len(messages) < len(last) else ""
            messages.append(Message(piece.role, start + observation.join(piece.parts)))
    return messages


def new_characters(pieces: Difference) -> int:
    return sum(len(part) for piece in pieces if isinstance(piece, NewMessage) for part in piece.parts)
