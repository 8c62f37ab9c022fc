"""A story's facts are its world, and not the route that led there."""

from contextlib import closing

import pytest

from support.needs import need_games
from tales_frotz import FrotzGame
from tales_jericho import fetch_story


def facts_after(story, commands, seed=1):
    need_games(story)
    with closing(FrotzGame(fetch_story(story))) as game:
        game.start(seed)
        for command in filter(None, commands.split(", ")):
            game.play(command)
        before = game.machine.image()
        facts = set(game.facts())
        assert game.machine.image() == before
        return facts


@pytest.mark.parametrize(
    ("story", "one", "other"),
    [
        ("zork1", "north, east", "wait, south, east, look"),
        ("zork1", "", "open mailbox, close mailbox"),
        ("advent", "east, take keys, take lamp", "south, north, east, take lamp, inventory, take keys, look"),
    ],
)
def test_two_routes_to_one_world(story, one, other):
    assert facts_after(story, one) == facts_after(story, other, seed=2)


@pytest.mark.parametrize(
    ("story", "route", "command"),
    [
        ("zork1", "north, east", "open window"),
        ("advent", "east, take keys, west, south, south, south, unlock grate with keys", "open grate"),
    ],
)
def test_an_opened_door_is_one_more_fact(story, route, command):
    closed, opened = facts_after(story, route), facts_after(story, f"{route}, {command}")
    assert closed < opened and len(opened - closed) == 1
