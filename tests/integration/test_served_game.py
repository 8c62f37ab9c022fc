"""What the servers share does no work that nobody has asked for."""

import socket
from functools import partial

import pytest

from support.needs import need_games
from tales import Episode
from tales.store import Sink
from tales_hosting import serving
from tales_hosting.served_game import ServedGame

# It has a step that is not played, rooms with one name, and a loss, after which the game restarts.
COMMANDS = [
    "take paper",
    "west",
    "north\nnorth",
    "west",
    "north",
    "north",
    "west",
    "north",
    "east",
    "north",
] * 3


class Nowhere(Sink):
    def append(self, *records):
        pass


def seen(game):
    rooms = [vars(room) for room in game.map.rooms.values()]
    return game.map.render(), rooms, game.inspection


@pytest.mark.parametrize("first_asked", [1, 3, 25])
def test_a_map_that_is_made_late_is_the_same_and_costs_nothing_until_then(first_asked, monkeypatch):
    need_games("JerichoEnvDetective")
    new = partial(Episode, "JerichoEnvDetective")
    with new() as first, new() as second:
        eager, late = ServedGame(first, Nowhere), ServedGame(second, Nowhere, new)
        with monkeypatch.context() as patch:
            patch.setattr(second.session, "inspect", None)
            for command in COMMANDS[:first_asked]:
                assert late.play(command) == eager.play(command)
        for command in COMMANDS[first_asked:]:
            assert seen(late) == seen(eager)
            assert late.play(command) == eager.play(command)
    assert any(step.restart for step in late.steps[:25])


def test_answers_are_sent_without_waiting_for_an_acknowledgement():
    with (
        serving.listen("127.0.0.1", 0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as connection,
    ):
        assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
