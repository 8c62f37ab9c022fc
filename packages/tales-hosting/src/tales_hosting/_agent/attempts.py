"""One agent plays an instance several times in a row. Each attempt is an episode, with its own log."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from tales._run.episodes import EpisodeLog, Sink
from tales._run.records import Message, Record
from tales.episode import Episode
from tales_hosting._agent.calling import NO_WAY_BACK, MemoryLost, can_resume
from tales_hosting._agent.journal import Diverged, Journal
from tales_hosting._agent.play import Player


def play_attempts(
    build: Callable[[], Any],
    open_game: Callable[[EpisodeLog], Episode],
    stored: Sequence[EpisodeLog],
    sink: Sink,
    attempts: int,
    until_won: bool = False,
    max_calls: int | None = None,
) -> None:
    """Let one agent make its attempts, from where their logs end.

    Args:
        build: Makes the agent. It is called once.
        open_game: Opens a new episode of a log's instance.
        stored: The finished attempts in order, and then the one to play next. The agent first goes through
            the finished ones again, with no model call.
        sink: Takes the new records. A `Header` among them begins the log of the next attempt.
        attempts: How many the agent has in all.
        until_won: Whether a win ends them.
        max_calls: Each attempt ends after this many model calls. Those of `episode_over` are not refused.

    Raises:
        MemoryLost: The agent can't get back its memory of `stored`. Set them all aside, and start again.
        RunStopped: The sink refuses to go on.
        TalesError: The game no longer answers as it did in `stored`.
        Exception: Whatever the agent raises, even in `episode_over`: the next attempt would lack its memory.
    """
    build = cache(build)
    request: list[Message] = []
    *finished, past = stored
    for log in finished:
        sink.check()
        log = replace(log, earlier_request=request.copy)
        with open_game(log) as episode:
            try:
                _remember(Player(build, episode, log, Journal(log, Sink(), max_calls), learning=True))
            except Diverged as error:
                raise Diverged(f"In the earlier attempt {log.header.key}: {error}") from None
        request = log.longest_request()

    while True:
        past, copy = replace(past, earlier_request=request.copy), _Copy(sink)
        with open_game(past) as episode:
            sink.check()
            began = time.monotonic()
            if past.opening is None:
                copy.append(episode.opening)
            player = Player(build, episode, past, Journal(past, copy, max_calls), learning=True)
            player.play_on()
            ending = {"reflection": player.reflect()}
            sink.append(episode.finish(time.monotonic() - began).model_copy(update=ending))
        log = replace(past, records=[*past.records, *copy.records])
        if log.header.attempt + 1 >= attempts or (until_won and log.won):
            return
        sink.check()
        past = EpisodeLog(log.header.model_copy(update={"attempt": log.header.attempt + 1, "parent": None}))
        sink.append(past.header)
        request = log.longest_request()


def _remember(player: Player) -> None:
    """Take the agent through a finished attempt, so that it knows what it knew after it."""
    if not can_resume(player.agent):  # an attempt with no steps may have taught it something too
        raise MemoryLost(NO_WAY_BACK)
    player.catch_up()
    then = player.past.end and player.past.end.reflection
    if player.replayable:
        resigns_as_then = player.episode.over or player.act_again() is None
        same = player.reflect() == then and resigns_as_then
    else:  # it may have paid for its reflection in a way that the journal never saw
        same = player.reflect(reflection=then) == then
    if not same:
        raise MemoryLost("On replay the agent ended an earlier attempt in another way.")


class _Copy(Sink):
    """Passes records on, and keeps them."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self.records: list[Record] = []

    def append(self, *records: Record) -> None:
        self._sink.append(*records)
        self.records += records

    def check(self) -> None:
        self._sink.check()
