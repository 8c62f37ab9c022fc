"""Stories that Jericho does not know. One added byte makes a known story one of them."""

import pickle
import struct
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.needs import need_games
from tales import Episode
from tales.batch import Batch
from tales.errors import UsageError
from tales_frotz._chains import Chains
from tales_jericho import _screen as screen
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
    print(f"Read otherwise than by Jericho: {wrong}")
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


@pytest.mark.parametrize("name", ["curses", "zork1"])
def test_the_text_has_no_title_page_prompt_or_status_line(name, unknown):
    with opened(unknown(name)) as game, opened(fetch_story(name)) as known:
        game.start(None), known.start(None)
        for command in ("look", "inventory", "north"):
            assert game.play(command).text.split() == known.play(command).text.split()


def test_quitting_is_an_ending_and_a_death_is_a_loss(unknown):
    with Episode(unknown("detective")) as episode:
        last = [episode.step(command) for command in ("quit", "y")][-1]
        assert (last.done, last.won, last.lost, bool(last.restart)) == (True, False, False, True)
        assert any(episode.step(command).lost for command in ("n", "w", "n", "n"))


@pytest.mark.slow
def test_quitting_terminates_a_game_of_a_batch(unknown):
    with Batch([str(unknown("detective"))], 1) as batch:
        batch.reset()
        assert [batch.step([command])[2][0] for command in ("quit", "y")] == [False, True]


def test_the_first_reading_holds_for_stored_episodes(unknown):
    for rules in ({"score_revision": 0}, {"protocol": "paper"}):
        with Episode(unknown("detective"), **rules) as episode:
            step = episode.step("take paper")
            assert (episode.opening.max_score, step.score, "Moves: 2" in step.text) == (0, 20, True)


def test_a_snapshot_holds_an_ending(unknown):
    with opened(unknown("zork1")) as game, opened(unknown("zork1")) as other:
        game.start(None), game.play("quit")
        asked = pickle.dumps(game.snapshot())
        last = game.play("y")
        other.restore(pickle.loads(asked))
        assert (last.done, other.play("y")) == (True, last)
        assert not other.restart(None).done


@pytest.mark.parametrize(("name", "share"), [("zork1", 0.8), ("balances", 1), ("snacktime", 0.6)])
def test_the_assists_are_nearly_those_of_the_known_story(name, share, unknown):
    with opened(unknown(name)) as game, opened(fetch_story(name)) as known:
        game.start(facts_of(fetch_story(name)).get("seed")), known.start(None)
        for command in known.walkthrough()[:2]:
            facts, theirs = game.facts(), set(known.admissible_commands())
            assert len(theirs & set(game.admissible_commands())) >= share * len(theirs)
            assert (game.inspect(), game.facts()) == (known.inspect(), facts)
            game.play(command), known.play(command)


@pytest.mark.parametrize("name", ["detective", "zork1", "murdac"])
def test_no_chain_is_played_where_the_parser_cannot_be_watched(name, unknown, monkeypatch):
    monkeypatch.setattr(Chains, "_find_parser", lambda self: [])
    with opened(unknown(name)) as game:
        for joint in (". ", ".", " then ", ", ", " and ", " and then ", "; "):
            game.start(None)
            room = game.facts()
            game.play(f"look{joint}{'w' if name == 'detective' else 's'}")
            assert game.facts() == room, joint
        game.play("w" if name == "detective" else "s")
        assert game.facts() != room


def test_a_story_does_not_answer_a_request_for_its_solution(unknown):
    with opened(unknown("lostpig")) as game:
        for command in ("walkthrough", "WALKTHRU", "help walkthrough"):
            game.start(None)
            assert ("not shown" in game.play(command).text, game.machine.waits_for_key) == (True, False)
    with opened(fetch_story("lostpig")) as known:
        for command, opens_a_menu in (("walkthru", False), ("help", True)):
            known.start(None), known.play(command)
            assert known.machine.waits_for_key == opens_a_menu


def test_a_solution_is_told_from_instructions():
    assert screen.lists_a_route("N. Take key. E. Open door. S. Get cup. W. Drop key. U. Push bell.")
    assert not screen.lists_a_route("Try n, s, e, w, up, down, take lamp, drop lamp, open door, read sign.")
    assert screen.is_headed_solution("Full walkthrough\n" + "First go to the shed. " * 20)
    assert not screen.is_headed_solution("Help N = next subject\nWalkthrough\n" + "Another entry\n" * 20)


@pytest.mark.parametrize(
    ("banner", "is_full", "won"),
    [
        ("You win", False, True),
        ("You have died", True, False),
        ("You have lost your way", False, False),
        ("You won't be back", False, None),
        ("The End", False, None),
        ("The End", True, True),
    ],
)
def test_an_ending_is_read_from_its_banner_and_score(banner, is_full, won):
    assert screen.is_win(f"It is night.\n\n  *** {banner} ***\n", is_full) is won


@given(
    st.integers(-999, 9999),
    st.integers(1, 9999),
    st.sampled_from(["Day 1 of 3. Score: {} of {}.", "You scored {} (total of {} points) in 3 of 9 turns."]),
)
def test_a_told_score_is_read(score, maximum, wording):
    assert screen.told_score(wording.format(score, maximum)) == (score, maximum)
