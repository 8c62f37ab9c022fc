"""The inventory in the game's own words."""

from dataclasses import replace

import pytest

from support.needs import need_games
from tales import Episode
from tales_jericho._carried import listed


@pytest.mark.parametrize(
    ("wanted", "rest"),
    [
        ("You are carrying:\n  a cup\n    a bean", "\nA crow calls.\n"),
        ("You are holding:\nA cup.\nA bean.", "\n\nA crow calls."),
        ("You are empty-handed.", "\nA crow calls."),
        ("You are wearing:\n  a cap\nIn the cap you see:\n  a bean", "\nNoon."),
        ("", "Say yes or no."),
        ("", ""),
    ],
)
def test_the_list_is_whole_and_tells_nothing_of_the_next_turn(wanted, rest):
    assert listed(wanted + rest) == wanted


@pytest.mark.parametrize("game", ["enchanter", "hhgg", "afflicted"])
@pytest.mark.parametrize("options", [{}, {"disguise": 3}])
def test_it_is_what_the_game_answers(game, options):
    need_games(game)
    with Episode(game, options=options) as episode:
        seen = episode.inspect()
        assert seen.inventory_text.split() == episode.step("inventory").text.split()
    # Agents compare and print inspections, and their stored runs have to replay.
    without = replace(seen, inventory_text=None)
    assert (seen, repr(seen)) == (without, repr(without))
