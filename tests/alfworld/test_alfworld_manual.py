"""The programs of docs/search.md, which use state keys and plans."""

import random

import pytest

import tales
from support.docs import blocks
from support.needs import need_games

pytestmark = pytest.mark.slow


def random_play(seed):
    rng = random.Random(seed)
    with tales.Episode("ALFWorldPickAndPlaceSimpleUnseen", seed=seed, nb_steps=30) as episode:
        while not episode.over:
            episode.step(rng.choice(episode.admissible_commands()))
        return episode.highscore


def run_example(word):
    need_games("alfworld")
    (source,) = (block for block in blocks("docs/search.md", "python") if word in block)
    exec(source, names := {})
    return names


def test_dagger_beats_random_play_in_unseen_rooms():
    assert run_example("weights")["wins"] >= sum(map(random_play, range(24))) + 5


def test_the_tree_search_wins_as_soon_as_the_plan():
    route = run_example("deque")["route"]
    with tales.Episode("ALFWorldLookAtObjInLightUnseen", seed=0) as episode:
        assert len(route) == len(episode.plan())
        for command in route:
            episode.step(command)
        assert episode.info["won"]
