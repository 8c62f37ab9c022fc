"""Call a model inside an episode's journal, with no game."""

import asyncio
from contextlib import contextmanager

from tales.errors import RunStopped
from tales.journal import Message
from tales.store import EpisodeLog, Header
from tales_hosting._agent.journal import Journal

HELLO = [Message("system", "Play."), Message("user", "A hall.\n> ")]


class Tape:
    """A sink that keeps the records."""

    def __init__(self):
        self.records, self.stopping = [], False

    def append(self, *records):
        self.records += records

    def check(self):
        if self.stopping:
            raise RunStopped("The run is stopping.")

    @property
    def log(self):
        return EpisodeLog(Header(run="run", game="game", framework="test"), list(self.records))

    def notes(self, kind):
        return [note.message for note in self.log.notes if note.kind == kind]


@contextmanager
def journalled():
    tape = Tape()
    journal = Journal(tape.log, tape)
    journal.begin(1, "")
    with journal.active():
        yield tape


def in_turn(*outcomes):
    """A reply function that gives these, and then the last one again."""
    return lambda request: outcomes[min(request.number, len(outcomes)) - 1]


def instead_of_waiting(monkeypatch, action):
    """Call `action(seconds)` in place of each wait between tries."""
    monkeypatch.setattr(
        "tales_models._concurrency.ConcurrencyLimit.sleep",
        lambda self, seconds, _: asyncio.to_thread(action, seconds),
    )
