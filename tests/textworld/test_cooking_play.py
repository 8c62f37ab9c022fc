import gc
import pickle
import random
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import psutil
import pytest

from tales._game.session import Session
from tales_textworld._adapter import _story

MAX_SCORES = dict(enumerate([3, 4, 4, 3, 3, 3, 5, 5, 11, 11], start=1))
STRAY = [
    *("", "xyzzy", "i", "undo", "save", "restore", "quit", "restart", "y", "no", "again", "help", "score"),
    *("n", "s", "e", "w", "look. i", "take all", "drop all", "take it", "OPEN DOOR THEN GO NORTH", "é"),
]


def cooking(level, **rules):
    session = Session(f"TWCookingLevel{level}", source="generated", **rules)
    session.reset()
    return session


def textworlds_own(session, **asked):
    import textworld

    return textworld.start(str(_story(session.instance)), textworld.EnvInfos(moves=True, **asked))


def mixed(walkthrough, rng):
    """The walkthrough, with some commands chained and stray ones between."""
    while walkthrough:
        if rng.random() < 0.5:
            yield rng.choice(STRAY)
        else:
            count = rng.choice([1, 1, 2])
            yield " then ".join(walkthrough[:count]).upper()
            walkthrough = walkthrough[count:]


def view(session):
    return session.admissible_commands(), session.inspect()


@pytest.mark.parametrize("level", MAX_SCORES)
def test_the_walkthrough_wins_at_the_maximum(level):
    with cooking(level) as session:
        turns = [session.play(command) for command in session.walkthrough()]
    assert turns[-1].won
    assert turns[-1].score == turns[-1].max_score == MAX_SCORES[level]


def test_spoiling_an_ingredient_loses():
    with cooking(2) as session:
        *lead_in, cook, _, _ = session.walkthrough()
        turns = [session.play(command) for command in (*lead_in, cook, cook)]
    assert (turns[-1].lost, turns[-1].won) == (True, False)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("level", [1, 5, 7, 10])
def test_play_equals_textworlds_own_whatever_is_asked(level, seed, workdir):
    with cooking(level, score_revision=0) as session:
        theirs = textworlds_own(session)
        turn, state = session.turn, theirs.reset()
        commands = mixed(session.walkthrough(), random.Random(seed))
        while True:
            assert (turn.text, turn.score, turn.max_score, turn.moves, turn.won, turn.lost) == (
                (state.feedback, state.score, state.max_score, state.moves, state.won, state.lost)
            )
            if turn.done or (command := next(commands, None)) is None:
                break
            if seed:
                view(session)
            turn, (state, _, _) = session.play(command), theirs.step(command)


@pytest.mark.filterwarnings("ignore:Unable to find valid actions")
@pytest.mark.parametrize("level", [3, 7, 10])
def test_admissible_commands_equal_textworlds_own(level):
    rng = random.Random(level)
    with cooking(level) as session:
        theirs = textworlds_own(session, admissible_commands=True)
        for wander in (False, True):
            session.reset()
            state = theirs.reset()
            for command in session.walkthrough():
                if session.turn.done:
                    break
                assert session.admissible_commands() == state.admissible_commands
                if wander and rng.random() < 0.5:
                    command = rng.choice(state.admissible_commands)
                session.play(command)
                state, _, _ = theirs.step(command)


def test_under_the_old_rules_a_chain_counts_as_its_commands():
    with cooking(10) as apart, cooking(10, score_revision=0) as chained:
        commands = apart.walkthrough()[:-1]
        assert any("door" in command for command in commands)
        for pair in zip(commands[::2], commands[1::2], strict=False):
            for command in pair:
                apart.play(command)
            chained.play(" THEN ".join(pair).upper())
            assert view(chained) == view(apart)


@pytest.mark.parametrize(
    ("commands", "same_as"),
    [
        (["open fridge", "undo"], ["open fridge"]),
        (["open fridge", "restore"], ["open fridge"]),
        (["open fridge", "quit", "y", "take knife"], ["open fridge", "take knife"]),
        (["open fridge", "restart", "no", "take knife"], ["open fridge", "take knife"]),
        (["open fridge", "restart", "y", "take knife"], ["take knife"]),
        (["open fridge", "save", "take knife", "restore", "get cookbook"], ["open fridge", "take cookbook"]),
        (["open fridge", "save", "restart", "y", "restore", "get knife"], ["open fridge", "take knife"]),
        (["save. open fridge", "get cookbook", "restore", "take knife"], ["take knife"]),
        (["get knife", "drop it on stove"], ["take knife from counter", "put knife on stove"]),
        (["take knife and cookbook", "drop all"], ["take knife", "take cookbook", "drop knife, cookbook"]),
    ],
)
def test_the_world_is_followed_through_the_games_own_commands(commands, same_as):
    with cooking(3) as session:
        first, views = view(session), []
        for way in (commands, same_as):
            session.reset()
            for command in way:
                session.play(command)
            views.append(view(session))
    assert views[0] == views[1] != first


@pytest.mark.parametrize(
    ("level", "lives"),
    [(9, 3), *(pytest.param(level, 15, marks=pytest.mark.exhaustive) for level in (7, 10))],
)
def test_inspection_agrees_with_the_game_after_free_play(level, lives):
    forms = [
        *("take {}", "drop {}", "open {}", "close {}", "enter {}", "eat {}", "put {} on {}", "put {} in {}"),
        *("cook {} with {}", "slice {} with knife", "take {} from {}", "take all from {}", "throw {} at {}"),
    ]
    with cooking(level) as session:
        for life in range(lives):
            rng, _ = random.Random(life), session.reset()
            lead_in = session.walkthrough()[: rng.randrange(len(session.walkthrough()) - 2)]
            played = []
            for _ in range(60):
                commands, seen = view(session)
                moment = session.snapshot()
                session.play("no")  # in case it has asked a question
                room = re.search(r"-= (.*?) =-", session.play("look").text)[1]
                carried = session.play("inventory").text
                session.restore(moment)
                assert room.lower() == seen.room, played
                assert {thing for thing in seen.objects if thing in carried} >= set(seen.inventory), played
                assert len(re.findall(r"\b(?:a|an|some) ", carried)) == len(seen.inventory), played
                free = rng.choice(forms).format(
                    *rng.choices(seen.objects_here + seen.inventory or ["me"], k=2)
                )
                choices = [free, free, free, rng.choice(commands), rng.choice(STRAY)]
                played.append(lead_in.pop(0) if lead_in else rng.choice(choices))
                if session.play(played[-1]).done:
                    break


def test_a_closed_container_hides_what_it_holds():
    with cooking(9) as session:
        commands = session.walkthrough()
        for command in commands[: commands.index("open fridge")]:
            session.play(command)
        closed = session.inspect()
        text = session.play("open fridge").text
        revealed = set(session.inspect().objects_here) - set(closed.objects_here)
    assert closed.room == "kitchen"
    assert revealed
    assert all(thing in text and thing in closed.objects for thing in revealed)


def test_a_snapshot_is_native_and_restores_in_another_env():
    with cooking(9) as one, cooking(9) as other:
        commands = one.walkthrough()
        for command in commands[:12]:
            one.play(command)
        other.play("go north")
        view(other)
        snapshot = pickle.loads(pickle.dumps(one.snapshot()))
        assert snapshot.native is not None
        other.restore(snapshot)
        assert view(other) == view(one)
        for command in ["xyzzy", *commands[12:]]:
            assert other.play(command) == one.play(command)


def test_threads_play_as_one_does():
    def play(level):
        with cooking(level) as session:
            return [(session.play(command), view(session)) for command in session.walkthrough()]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(play, range(1, 5))) == [play(level) for level in range(1, 5)]


def test_play_does_not_import_textworld(workdir):
    cooking(1).close()
    script = """
import sys, gymnasium, tales
assert "tales_frotz" not in sys.modules
env = gymnasium.make("tales/TWCookingLevel1-v0", walkthrough=True)
for command in ["save", "script", *env.reset()[1]["extra.walkthrough"]]:
    *_, info = env.step(command)
assert info["won"] and "textworld" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert list(workdir.iterdir()) == []


@pytest.mark.exhaustive
def test_ten_thousand_resets_leak_nothing():
    process = psutil.Process()

    def play(resets):
        for count in range(resets):
            env.reset(seed=count // 10 % 2)
            env.step("open fridge")
        gc.collect()
        return process.memory_info().rss, process.num_fds(), len(process.children())

    with gym.make("tales/TWCookingLevel1-v0") as env:
        memory, *counts = play(200)
        memory_after, *counts_after = play(10_000)
    assert counts_after == counts
    assert memory_after - memory < 10 * 2**20
