"""A game goes by the same rules however it is played."""

import pytest

from support import ways

pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("workdir"),
    pytest.mark.parametrize("way", [ways.env, ways.episode, ways.batch, ways.mcp, ways.web]),
]


def test_the_rules_of_a_step(way, toy):
    ways.keeps_the_rules_of_a_step(way)


def test_fair_play(way):
    ways.plays_no_chain_and_no_debugging_verb(way)


def test_a_disguise(way):
    ways.names_no_disguised_game(way)
