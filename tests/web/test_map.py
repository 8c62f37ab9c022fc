"""How the page lays out a map."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tales.adapter import Inspection
from tales.mapping import COMPASS, GameMap
from tales_web import _layout as layout
from tales_web._chart import chart


def walk(moves):
    game_map = GameMap()
    game_map.start("", Inspection("Start", "0"))
    for way, room in moves:
        game_map.record(way, "", Inspection(f"Room {room}", str(room)))
    return game_map


def test_a_room_lies_in_its_direction_even_where_another_was():
    cells = layout.place(walk([("north", 1), ("east", 2), ("west", 3)]))
    assert cells["1"][0] < cells["3"][0] < cells["2"][0]
    assert cells["1"][1] == cells["3"][1] == cells["2"][1] < cells["0"][1]


@given(st.lists(st.tuples(st.sampled_from([*COMPASS, "enter", "pray"]), st.integers(0, 15)), max_size=40))
def test_rooms_never_overlap_and_no_passage_crosses_one(moves):
    game_map = walk(moves)
    cells = layout.place(game_map)
    assert len(set(cells.values())) == len(game_map.rooms)
    for passage in layout.passages(game_map, cells):
        points = passage.bends or [passage.start.cell, passage.end.cell]
        ends = set() if passage.bends else set(points)
        for (x, y), (to_x, to_y) in itertools.pairwise(points):
            way = [(x + (to_x - x) * n / 64, y + (to_y - y) * n / 64) for n in range(65)]
            for room in set(cells.values()) - ends:
                assert all(max(abs(x - room[0]), abs(y - room[1])) > 0.4 for x, y in way)
    assert len(chart(game_map)["rooms"]) == len(game_map.rooms)


@pytest.mark.parametrize("side", ["east", "west", "north", "south"])
def test_a_room_entered_by_name_lies_opposite_the_way_back(side):
    cells = layout.place(walk([("enter hatch", 1), (side, 0)]))
    assert cells["1"] == tuple(-step for step in layout.COMPASS[side])


def test_before_the_way_back_is_walked_the_other_exits_tell_the_side():
    game_map = GameMap()
    game_map.start("A lane runs east.", Inspection("Yard", "0"))
    game_map.record(
        "enter hatch", "There is a hatch to the east and a door to the west.", Inspection("Shed", "1")
    )
    assert layout.place(game_map) == {"0": (0, 0), "1": (-1, 0)}


def test_an_exit_that_names_its_room_is_drawn_and_the_map_is_left_as_it_was():
    game_map = walk([("go to room 1", 1), ("go to the moon", 1)])
    game_map.suggest(["go to start", "go to attic"])
    before = game_map.render()
    drawing = chart(game_map)
    assert [(room["lines"], room["kind"]) for room in drawing["rooms"]] == [
        (["Start"], "room"),
        (["Room 1"], "room here"),
        (["attic"], "room unseen"),
    ]
    assert [passage["kind"] for passage in drawing["passages"]] == ["passage other", "untried"]
    assert game_map.render() == before


@given(st.lists(st.tuples(st.sampled_from(["north", "south", "look"]), st.integers(0, 3)), max_size=12))
def test_a_map_that_is_drawn_at_every_step_looks_like_one_drawn_once(moves):
    game_map = walk([])
    for count, (way, room) in enumerate(moves, 1):
        game_map.record(way, "", Inspection(f"Room {room}", str(room)))
        drawn = chart(game_map)
        assert drawn == chart(walk(moves[:count]))
        here = [each["lines"] for each in drawn["rooms"] if each["kind"] == "room here"]
        assert here == [[f"Room {room}"]]
