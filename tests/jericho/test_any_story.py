"""Stories that Jericho does not know. One added byte makes a known story one of them."""

import struct
from contextlib import closing

import pytest

from support.needs import need_games
from tales import Episode
from tales.errors import UsageError
from tales_jericho import fetch_story
from tales_jericho._adapter import JerichoAdapter
from tales_jericho._game import facts_of


@pytest.fixture
def unknown(tmp_path):
    def copy(name):
        need_games(name)
        path = tmp_path / f"{name}.z5"
        path.write_bytes(fetch_story(name).read_bytes() + b"\0")
        return path

    return copy


def opened(path, protocol="standard"):
    return closing(JerichoAdapter().open_file(path, protocol))


def differences(name, path):
    """Where a story's reading departs from Jericho's along the walkthrough, or `None` if it has no points."""
    with opened(fetch_story(name)) as known, opened(path) as ours:
        theirs, turn = known.start(None), ours.start(facts_of(fetch_story(name)).get("seed"))
        if theirs.max_score <= 1:
            return None
        for at, command in enumerate(known.walkthrough()):
            theirs, turn = known.play(command), ours.play(command)
            read = [(each.score, each.max_score, each.won, each.lost) for each in (turn, theirs)]
            if read[0] != read[1]:
                return [(at, *read)]
            if theirs.done:
                break
    return []


@pytest.mark.parametrize("name", ["zork1", "infidel", "library", "reverb"])
def test_the_score_maximum_and_ending_are_jerichos(name, unknown):
    assert differences(name, unknown(name)) == []


@pytest.mark.exhaustive
def test_they_are_in_nearly_all_of_the_games(unknown):
    names = [spec.aliases[0] for spec in JerichoAdapter.games]
    found = {name: differences(name, unknown(name)) for name in names}
    wrong = {name: each for name, each in found.items() if each}
    print(wrong)
    assert sum(each is not None for each in found.values()) == 49
    assert len(wrong) <= 49 - 42, wrong


def blorb(kind, program):
    def chunk(name, data):
        return name + struct.pack(">I", len(data)) + data + b"\0" * (len(data) % 2)

    return chunk(b"FORM", b"IFRS" + chunk(b"AUTH", b"odd") + chunk(kind, program))


def test_a_blorb_is_played_and_glulx_is_named(unknown, tmp_path):
    path, story = tmp_path / "story.zblorb", unknown("detective").read_bytes()
    path.write_bytes(blorb(b"ZCOD", story))
    with Episode(path) as episode:
        assert (episode.opening.max_score, episode.step("take paper").score) == (360, 20)
    for name, data, message in (
        ("a.zblorb", blorb(b"ZCOD", story)[:5000], "not a whole"),
        ("a.gblorb", blorb(b"GLUL", b"Glul" + bytes(99)), "Glulx"),
        ("a.ulx", b"Glul" + bytes(99), "Glulx"),
    ):
        (tmp_path / name).write_bytes(data)
        with pytest.raises(UsageError, match=message):
            Episode(tmp_path / name)
