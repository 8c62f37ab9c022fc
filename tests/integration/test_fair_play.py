"""Under `standard`: one command a step, no debugging verbs, and a save that lasts for the episode."""

import pickle
import random
import shutil
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.needs import need_games
from tales import Episode, registry
from tales._game.session import Session
from tales.adapter import Instance
from tales_frotz import special_commands
from tales_jericho import fetch_story
from tales_jericho._adapter import JerichoAdapter

TOLD = "one command at a time"
COOKING = "TWCookingLevel1"
JOINTS = [". ", ".", " then ", " THEN ", ", ", " and ", " and then ", ", then ", '" ']


def session(game, **rules):
    if game == COOKING:
        rules["source"] = "generated"
    elif isinstance(game, str):
        need_games(game)
    opened = Session(game, **rules)
    opened.reset()
    return opened


def after(game, commands, **rules):
    with session(game, **rules) as played:
        return [played.play(command) for command in commands][-1]


@pytest.mark.parametrize("joint", JOINTS[:6])
def test_a_chain_plays_its_first_command_and_says_so(joint):
    line, alone = joint.join(["open mailbox", "take leaflet", "north"]), after("zork1", ["open mailbox"])
    turn = after("zork1", [line])
    assert turn.text.startswith(alone.text)
    assert (turn.moves, TOLD in turn.text) == (1, True)
    assert (
        after("zork1", [line], protocol="paper").moves == after("zork1", [line], score_revision=0).moves == 3
    )


@pytest.mark.parametrize(
    ("game", "lines"),
    [
        ("detective", ["me, take paper. w. take gun"]),
        ("detective", ["x xyzzq. w", "oops paper"]),
        ("detective", ["quit. w. take gun", "no. w. take gun"]),
        ("advent", ["x xyzzq. e", "oops me"]),
        ("advent", ["examine", "me. e"]),
    ],
)
def test_a_chain_does_not_pass_behind_an_order_a_mistake_or_a_question(game, lines):
    def room_after(**rules):
        with session(game, **rules) as played:
            first = played.inspect().room_id
            for line in lines:
                played.play(line)
            return played.inspect().room_id != first

    assert (room_after(), room_after(score_revision=0)) == (False, True)


def test_single_commands_with_the_same_marks_are_played_whole():
    lead_in = ["north", "east", "open window", "west"]
    for line in (
        "take sack, bottle",
        "take sack and bottle.",
        'say "hello"',
        "say hello",
        "take all but sack",
    ):
        assert after("zork1", [*lead_in, line]) == after("zork1", [*lead_in, line], score_revision=0)
    assert after("zork1", [*lead_in, "take sack and bottle. west"]).text.count("Taken") == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "game", ["enchanter", "zork2", "zork3", "tryst205", "anchor", "planetfall", "sorcerer"]
)
def test_walkthroughs_keep_their_orders_and_their_score(game):
    with session(game) as new, session(game, score_revision=0) as old:
        turns = [new.play(command) for command in new.walkthrough()]
        assert turns[-1] == [old.play(command) for command in old.walkthrough()][-1]
    assert not any(TOLD in turn.text for turn in turns)


@pytest.mark.exhaustive
@pytest.mark.parametrize("spec", JerichoAdapter.games, ids=lambda spec: spec.name)
def test_no_way_to_join_a_walkthrough_gains_a_move(spec):
    need_games(spec.aliases[0])
    rng = random.Random(0)
    with closing(JerichoAdapter().open(Instance(spec.name), "standard")) as game:
        turn, route = game.start(None), game.walkthrough()
        for at, command in enumerate(route[:100]):
            machine = game.machine
            before = machine.image()
            if not (machine.waits_for_key or set(command) & set(',"') or len(command.split()) > 2):
                joined = game.play(rng.choice(JOINTS[:4]).join(route[at : at + 3]))
                machine.load(before)
                alone = game.play(command)
                machine.load(before)
                assert joined.score in (turn.score, alone.score), (at, command)
            if (turn := game.play(command)).done:
                break


def test_the_rules_hold_in_a_disguise_and_in_a_users_file(tmp_path):
    need_games("detective")
    story = shutil.copy(fetch_story("detective"), tmp_path / "mine.z5")
    story.write_bytes(story.read_bytes() + b"\0")  # Jericho no longer knows it
    for game, rules in ((story, {}), ("detective", {"options": {"disguise": 1}})):
        assert TOLD in after(game, ["take paper. inventory"], **rules).text
        assert "didn't understand" in after(game, ["purloin gun"], **rules).text
        assert "Purloined" in after(game, ["purloin gun"], score_revision=0, **rules).text


@pytest.mark.parametrize(
    ("game", "lines"),
    [
        *(("detective", [line]) for line in ("GOTO 36", "tree", "showverb look", "me, purloin gun")),
        ("omniquest", ["tree"]),
        ("omniquest", ["restart", "y", "showobj me"]),
        *(
            ("zork1", ["$verify"]),
            ("zork2", ["debug"]),
            ("enchanter", ["#random 5"]),
            ("sherlock", ["$verify"]),
        ),
        *(
            (COOKING, [line])
            for line in ("print_state", "PRINT_STATUS", "tw-trace-actions", "restrict commands")
        ),
        *((COOKING, [line]) for line in ("enable print state option", "tw-extra-infos description")),
        (COOKING, ["restart", "y", "tw-print max_score"]),
    ],
)
def test_debugging_verbs_are_not_understood(game, lines):
    is_refusal = registry.adapter_of(registry.resolve(game)).is_refusal
    new, old = after(game, lines).text, after(game, lines, score_revision=0).text
    assert (is_refusal(new), is_refusal(old)) == (True, False), new


@pytest.mark.parametrize(
    ("game", "line"), [("advent", "goto building"), ("omniquest", "x tree"), ("detective", "verify")]
)
def test_real_words_of_the_same_spelling_work(game, line):
    assert after(game, [line]) == after(game, [line], protocol="paper")


@pytest.mark.parametrize("joint", JOINTS)
def test_a_cooking_game_plays_no_chain(joint):
    with session(COOKING) as game:
        assert game.play(joint.join(game.walkthrough())).score == 0
        game.reset()
        assert game.play(joint.join(game.walkthrough()[-3:])).score <= 1


@pytest.mark.slow
@pytest.mark.parametrize("game", ["ScienceWorldBoil", "TWXCoinCollector", "ALFWorldLookAtObjInLightSeen"])
def test_the_other_engines_take_no_chain(game):
    with session(game) as played:
        first, second, *_ = played.walkthrough()
        for joint in (*JOINTS, "; ", " "):
            assert played.adapter.is_refusal(played.play(first + joint + second).text), joint


@pytest.mark.parametrize("game", ["detective", "omniquest", "zork2", COOKING])
def test_admissible_commands_hold_no_chain_and_no_debugging_verb(game):
    with session(game) as played:
        for command in played.walkthrough()[:4]:
            assert not any(
                special_commands(each) & {"chain", "debug"} for each in played.admissible_commands()
            )
            played.play(command)


def test_a_long_line_overwrites_nothing():
    assert "understand that command" not in after("detective", ["take " + ", ".join(["paper"] * 40)]).text


@pytest.mark.parametrize(("revision", "kept"), [(None, True), (0, False)])
def test_a_save_lasts_for_the_episode_and_is_in_its_snapshots(revision, kept):
    need_games("detective")
    with Episode("detective", score_revision=revision) as episode, session("detective") as other:
        steps = [episode.step(command) for command in ("take paper", "save", "n", "w", "n", "n")]
        assert any(step.restart for step in steps)
        snapshot = pickle.loads(pickle.dumps(episode.session.snapshot()))
        machine = snapshot.native
        of_another_build = replace(machine, image=replace(machine.image, build=0))
        for native in (machine, of_another_build, None):
            other.restore(replace(snapshot, native=native))
            assert other.play("restore").score == (20 if kept else 10)
        other.reset()
        assert other.play("restore").score == 10


def test_a_cooking_game_scores_through_its_own_restart_and_restore():
    with session(COOKING) as game:
        *route, eat = game.walkthrough()
        for _ in range(2):
            assert [game.play(command).score for command in (*route, "save", "restart", "y")][-2:] == [2, 0]
        assert [game.play(command).score for command in ("restore", "undo", eat)] == [2, 2, 3]
        assert game.turn.won


def test_a_cooking_game_keeps_a_save_and_its_world_after_an_ending():
    with Episode(COOKING, source="generated") as episode:
        *route, prepare, eat = episode.session.walkthrough()
        for command in (*route, "save"):
            saved = episode.step(command)
        commands = episode.session.admissible_commands()
        assert episode.step(route[-1].replace("take", "eat").split(" from ")[0]).lost
        episode.step("look")
        assert episode.step("restore").score == saved.score == 1
        assert episode.session.admissible_commands() == commands
        assert [episode.step(command) for command in (prepare, eat)][-1].won


@pytest.mark.parametrize(
    ("command", "kinds"),
    [
        *((line, "chain") for line in ("n. e", "n, e", "take key and go n", "me, n. e", "N THEN E")),
        *((line, "") for line in ("x Mr. Alltext", "take sack, bottle", "turtle, se then nw", "look.", "")),
        *((line, "") for line in ("goto building", "x tree", "save the princess", 'say "a. b"')),
        *((line, "debug") for line in ("GOTO 36", "$verify", "print_state", "oops purloin")),
        *((line, line) for line in ("save", "restore", "undo", "restart", "hint")),
        ("save. n", "chain save"),
    ],
)
def test_stored_commands_are_sorted_by_their_words(command, kinds):
    assert special_commands(command) == set(kinds.split())


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*JOINTS, "n", "e", "look", "me", "g", "oops", "xyzzq", " ", "é"]), max_size=9)
)
def test_no_line_takes_more_than_one_move(words):
    assert after("zork1", ["".join(words)]).moves <= 1 + ("me" in words)
